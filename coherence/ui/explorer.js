// Mounts the explorer in the app, where its source is the server.

const tables = (window.coherenceTables ??= new Map()); // A screen that is drawn anew finds its table here.

// Streamlit keeps its own copy of the address, which it sends with every rerun and would put back.
function tellStreamlit() {
  const app = screenState.app;
  let fiber = app[Object.keys(app).find((name) => name.startsWith("__reactFiber"))];
  while (fiber && !fiber.stateNode?.syncQueryParams) fiber = fiber.return;
  if (fiber) fiber.stateNode.syncQueryParams(location.search.slice(1));
  else dispatchEvent(new PopStateEvent("popstate"));
}

function serverSource(root) {
  const post = async (route, question) => {
    const { api, source, choice } = root.data;
    const body = JSON.stringify({ source, choice, ...question });
    const reply = await fetch(routeUrl(`${api}/${route}`), { method: "POST", body, keepalive: route === "mark" }).catch(() => null);
    if (reply?.ok) return reply;
    const answer = await reply?.json().catch(() => null);
    const message = answer?.error ?? "The server did not answer. Check that Coherence is running.";
    throw Object.assign(new Error(message), { isRefusal: reply?.status === 400 });
  };
  const json = (route) => async (question) => (await post(route, question)).json();
  const routes = ["texts", "marks", "examples", "narrowed", "slices", "topics", "act", ...(root.data.isOwner ? ["mark", "save", "pin"] : [])];
  return {
    ...Object.fromEntries(routes.map((route) => [route, json(route)])),
    async table({ again }) {
      const { version } = root.data;
      const table = (!again && tables.get(version)) || (await json("table")());
      tables.clear();
      tables.set(version, table);
      return table;
    },
    weakSpots: json("weak_spots"),
    exported: async (question) => (await post("export", question)).blob(),
    addressChanged: tellStreamlit,
    panels(place, drawBlocks) {
      const panels = root.data.runs.length ? new ExamplePanels(place, drawBlocks) : null;
      return panels && { show: (key, panel, onPanel) => panels.show({ runs: root.data.runs, choice: root.data.choice, key, canRun: root.data.isOwner, panel, onPanel }) };
    },
  };
}

export default function ({ data, parentElement }) {
  const root = parentElement.querySelector(".root");
  const before = root.data;
  root.data = data;
  if (!root.explorer) root.explorer = new Explorer(root, serverSource(root));
  else if (before.version === data.version) root.explorer.readAddress();
  else root.explorer.replace();
}
