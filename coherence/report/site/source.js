// Mounts the explorer on a published site, where its source is the files that explorer_data.py wrote.

const [OBJECT, TEXT] = [1, 2];

// The inverse of `packed` in packing.py.
function unpack(parts) {
  const made = [];
  for (const part of parts) made.push(Array.isArray(part) ? assemble(part, made) : part);
  return made.at(-1);
}

function assemble(part, made) {
  if (part[0] === OBJECT) {
    const [keys, object] = [made[part[1]], { __proto__: null }];
    keys.forEach((key, k) => (object[key] = made[part[k + 2]]));
    return object;
  }
  const values = part.slice(1).map((place) => made[place]);
  return part[0] === TEXT ? values.join("") : values;
}

function fileReader({ folder, version }) {
  const files = new Map();
  const load = (name) => new Promise((resolve, reject) => {
    const fail = () => {
      files.delete(name);
      reject(new Error(`The site's file ${folder}/${name}.js could not be read. Check the connection, and that the whole folder was copied.`));
    };
    const script = el("script", { src: `${folder}/${name}.js?v=${version}`, onerror: fail, onload: () => (script.packed ? resolve(unpack(script.packed)) : fail()) });
    document.head.append(script);
    script.remove();
  });
  return (name) => files.get(name) ?? files.set(name, load(name)).get(name);
}

// The drawing and the buttons that an address asks for. See drawings.py.
function drawnAt({ buttons, drawings, offered }, address) {
  const { show = "", of = "" } = address;
  const places = offered[`${show} ${of}`] ?? offered[`${show} `] ?? [...buttons.keys()];
  const isAsked = (place) => Object.entries(buttons[place].sets).every(([name, value]) => address[name] === value);
  const chosen = places.find(isAsked) ?? places[0] ?? 0;
  return { blocks: drawings[chosen], actions: places.map((place) => ({ ...buttons[place], pressed: place === chosen })) };
}

function siteSource(read) {
  const fileOf = async (key) => (await read("keys")).findIndex((keys) => keys.includes(key));
  // Unless the address filters them, the rows around what it shows will do until all have come.
  async function firstTable() {
    const address = new URLSearchParams(location.search);
    if ([...address.keys()].some((name) => [...FILTERS, "tab"].includes(name) || name.startsWith(WHERE))) return "table";
    const file = address.has("item") ? await fileOf(address.get("item")) : 0;
    return file < 0 ? "table" : `rows-${file}`;
  }
  let table;
  return {
    async table({ again }) {
      return (table = await read(table || again ? "table" : await firstTable()));
    },
    marks: () => read("marks"),
    texts: () => read("texts"),
    examples: ({ keys, address }) => Promise.all(keys.map(async (key) => drawnAt((await read(`examples-${await fileOf(key)}`))[key], address))),
    async slices({ by, metric }) {
      const byMetric = await read(`slices-${table.sliced.indexOf(by)}`);
      return byMetric[by in table.partColumns ? table.metrics[0].name : metric];
    },
    weakSpots: async ({ metric }) => (await read("weak-spots"))[metric],
    async narrowed({ address: { of, ...wheres } }) {
      const parts = await read("parts");
      const asked = Object.entries(wheres).map(([name, value]) => parts[`${name}=${value}`] ?? { label: `${value}: no such slice`, keys: {} });
      const [first, ...others] = asked.map(({ keys }) => new Set(keys[of]));
      return { keys: [...first].filter((key) => others.every((keys) => keys.has(key))), label: asked.map(({ label }) => label).join(", ") };
    },
  };
}

async function mountExplorer(root) {
  const explorer = new Explorer(root, siteSource(fileReader(root.dataset)));
  await explorer.loading.catch(() => null);
  const { listing, chips, wheres, views } = explorer;
  if (!listing || listing.rows.length === listing.total) return;
  // What counts the rows would count only the first few, so it waits for the rest.
  explorer.isLoading = wheres.hidden = true;
  const loading = () => el("span", { role: "status" }, `Loading all ${counted(listing.total, listing.noun)}…`);
  chips.replaceChildren(loading());
  views.example.position.replaceChildren(loading());
  await views.example.entry?.ready;
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  await explorer.replace();
  explorer.drawWheres();
  wheres.hidden = false;
}

mountExplorer(document.getElementById("explorer"));
