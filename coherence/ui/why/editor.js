// A form for the fields of one item: texts, a label, and lists whose entries can be dragged.

const titled = (name) => (name === "gold" ? "GOLD" : name[0].toUpperCase() + name.slice(1));
const ENTRY = { turns: "turn", context: "turn", candidates: "candidate", references: "reference", questions: "question" };

class ItemEditor {
  // `values` is changed in place. `parts` has, for each list, the parts of an entry.
  constructor(values, original, parts) {
    Object.assign(this, { values, original, parts });
    this.node = el("div", { class: "fields" }, Object.keys(values).map((name) => this.field(name)));
  }

  field(name) {
    if (typeof this.values[name] === "boolean") {
      const box = el("input", { type: "checkbox", checked: this.values[name], onchange: () => (this.values[name] = box.checked) });
      return el("label", { class: "flag" }, box, " The hypothesis follows");
    }
    const label = el("div", { class: "co-label" }, titled(name), name === "questions" && ", each with its right answer");
    if (!this.parts[name]) return el("div", {}, label, this.text(this.values, name, titled(name), [this.original]));
    const list = el("ol", { class: "entries" });
    this.drawList(list, name);
    const add = () => {
      const rows = this.values[name];
      // Speakers mostly take turns.
      rows.push(Object.fromEntries(this.parts[name].map((part) => [part, part === "speaker" ? (rows.at(-2) ?? rows.at(-1))?.speaker ?? "A" : ""])));
      this.drawList(list, name);
      list.lastChild.querySelector("textarea:not(.speaker)").focus();
    };
    return el("div", {}, label, list, el("button", { type: "button", onclick: add }, `Add a ${ENTRY[name]}`));
  }

  text(holder, part, label, originals) {
    const mark = () => box.classList.toggle("changed", !originals.some((old) => old[part] === box.value));
    const oninput = () => {
      holder[part] = box.value;
      mark();
    };
    const box = el("textarea", { class: part, rows: 1, dir: "auto", "aria-label": label, placeholder: titled(part), oninput }, holder[part]);
    mark();
    return box;
  }

  drawList(list, name) {
    const rows = this.values[name];
    const move = (from, to) => {
      if (!(to in rows)) return;
      rows.splice(to, 0, ...rows.splice(from, 1));
      this.drawList(list, name);
      list.children[to].querySelector(".handle").focus();
    };
    const remove = (k) => {
      rows.splice(k, 1);
      this.drawList(list, name);
      (list.children[Math.min(k, rows.length - 1)]?.querySelector(".remove") ?? list.nextSibling).focus();
    };
    list.replaceChildren(...rows.map((row, k) => {
      const what = `${ENTRY[name]} ${k + 1}`;
      const handle = el("span", {
        class: "handle", role: "button", tabindex: 0, draggable: "true",
        "aria-label": `Move ${what}`, title: "Drag, or press ↑ or ↓",
        ondragstart: (event) => {
          list.dragged = k;
          event.dataTransfer.setData("application/x-entry", what);
          event.dataTransfer.setDragImage(entry, 0, 0);
        },
        ondragend: () => delete list.dragged,
        onkeydown: (event) => {
          const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
          if (!step) return;
          event.preventDefault();
          move(k, k + step);
        },
      }, `⠿ ${k + 1}`);
      const entry = el("li", {
        ondragover: (event) => {
          if (list.dragged === undefined) return;
          event.preventDefault();
          entry.className = list.dragged < k ? "drop-after" : "drop-before";
        },
        ondragleave: () => (entry.className = ""),
        ondrop: (event) => {
          if (list.dragged === undefined) return;
          event.preventDefault();
          move(list.dragged, k);
          delete list.dragged;
        },
      },
      handle,
      this.parts[name].map((part) => this.text(row, part, `${titled(part)} of ${what}`, this.original[name])),
      el("button", { type: "button", class: "remove", "aria-label": `Remove ${what}`, title: "Remove", onclick: () => remove(k) }, "×"));
      return entry;
    }));
  }
}
