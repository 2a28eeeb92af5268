// Moves a replay on to its next question, once this one has been on screen for long enough.

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".root");
  if (root.following === data.following) return;
  root.following = data.following;
  const wanted = () => root.isConnected && root.following === data.following;
  pause(data.seconds * 1000).then(() => whenIdle(() => setTriggerValue("due", data.following), wanted));
}
