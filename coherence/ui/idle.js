// A rerun carries the address and the widgets as the browser has them. Asked for while another is
// under way, it puts the old ones back. So a component that asks of its own accord waits for `isIdle`.

const ANSWER_MS = 1500;
const screenState = (window.coherenceScreen ??= watchScreen());

function watchScreen() {
  const app = document.querySelector("[data-test-script-state]");
  const state = { app, asked: -Infinity, typedIn: null, pressed: false };
  const on = (name, handle) => document.addEventListener(name, (event) => handle(event, event.composedPath()[0]), true);
  // A click or a key may have asked for a rerun that the server has yet to begin.
  const touched = (event, target) => {
    if (target.getRootNode() === document) state.asked = performance.now();
  };
  for (const name of ["click", "keydown", "focusout", "drop"]) on(name, touched);
  for (const name of ["pointerdown", "pointermove", "pointerup"]) on(name, (event) => (state.pressed = event.buttons > 0));
  // A chat field keeps its text through a rerun, so nothing waits for it.
  const fields = "textarea:not([data-testid=stChatInputTextArea]), [type=text], [type=number]";
  on("input", (event, target) => (state.typedIn = target.matches(fields) ? target : null));
  on("keydown", (event, target) => event.key === "Enter" && target.matches("input") && (state.typedIn = null));
  on("focusout", () => (state.typedIn = null));
  new MutationObserver(() => {
    if (app.dataset.testScriptState === "running") state.asked = -Infinity;
  }).observe(app, { attributeFilter: ["data-test-script-state"] });
  return state;
}

function isIdle() {
  const { app, asked, typedIn, pressed } = screenState;
  if (app.dataset.testScriptState !== "notRunning" || performance.now() - asked < ANSWER_MS) return false;
  return !pressed && !typedIn?.isConnected && !document.querySelector("[data-testid=stDialog], [role=listbox]");
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Call `ask`, which starts a rerun, as soon as that disturbs nothing, unless it is no longer `wanted`.
async function whenIdle(ask, wanted) {
  while (wanted() && !isIdle()) await pause(50);
  if (!wanted()) return;
  screenState.asked = performance.now();
  ask();
}
