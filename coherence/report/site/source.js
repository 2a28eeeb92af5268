// Mounts the explorer on a published site, where its source is the files that explorer_data.py wrote.

// The inverse of `packed` in packing.py.
function unpack(parts) {
  const made = [];
  for (const part of parts) made.push(Array.isArray(part) ? assemble(part, made) : part);
  return made.at(-1);
}

function assemble(part, made) {
  const values = part.slice(1).map((place) => made[place]);
  if (part[0] === 0) return values;
  if (part[0] === 2) return values.join("");
  return Object.fromEntries(values[0].map((key, k) => [key, values[k + 1]]));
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

function siteSource(read, firstTable) {
  let table;
  return {
    async table({ again }) {
      return (table = await read(table || again ? "table" : firstTable));
    },
    marks: () => read("marks"),
    texts: () => read("texts"),
    examples: ({ keys, address }) => Promise.all(keys.map(async (key) => {
      const place = table.rows.findIndex((row) => row.key === key);
      const file = await read(`examples-${Math.floor(place / table.examplesInAFile)}`);
      return drawnAt(file[place % table.examplesInAFile], address);
    })),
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

// An address without filters shows the first rows at once, however long the table is.
async function mountExplorer(root) {
  const explorer = new Explorer(root, siteSource(fileReader(root.dataset), location.search ? "table" : "first-rows"));
  await explorer.loading.catch(() => null);
  const { listing, chips, wheres } = explorer;
  if (!listing || listing.rows.length === listing.total) return;
  chips.replaceChildren(el("span", { role: "status" }, `Loading all ${counted(listing.total, listing.noun)}…`));
  wheres.hidden = true;
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  await explorer.replace();
  explorer.drawWheres();
  wheres.hidden = false;
}

mountExplorer(document.getElementById("explorer"));
