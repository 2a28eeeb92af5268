// The panels under an example. A closed panel asks the server nothing, so stepping stays instant.

const PANEL_POLL_MS = 400;
const PANEL_DWELL_MS = 80; // Holding an arrow key down asks for no example on the way.

async function askPanel(route, body) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(routeUrl(`/api/why/${route}`), request).catch(() => null);
  const answer = await reply?.json().catch(() => null);
  if (reply?.ok && answer) return answer;
  throw new Error(answer?.error ?? "The server did not answer. Check that Coherence is running, and try again.");
}

// One panel for one example. It goes on asking while the worker has work of its own.
class Panel {
  constructor(example, drawBlocks, route) {
    Object.assign(this, { example, drawBlocks, route, asked: 0 });
    this.problem = el("p", { class: "co-problem", role: "alert" });
    this.result = el("div", { class: "result", "aria-live": "polite" });
    this.node = el("div", { class: "panel" }, this.problem);
  }

  async call(route = this.route, more = {}) {
    if (!this.node.isConnected) return;
    const { runs, choice, key } = this.example;
    const asked = ++this.asked;
    try {
      const answer = await askPanel(route, { runs, choice, key, ...more });
      if (asked !== this.asked) return;
      if (route !== this.route) this.problem.textContent = "";
      this.draw(answer);
      const drawn = JSON.stringify(answer.blocks);
      if (drawn !== this.drawn) {
        this.result.replaceChildren();
        this.drawBlocks(this.result, answer.blocks);
      }
      this.drawn = drawn;
      this.waiting = answer.waiting;
    } catch (error) {
      this.problem.textContent = error.message;
    }
    if (this.waiting) setTimeout(() => asked === this.asked && this.call(), PANEL_POLL_MS);
  }
}

class WhyPanel extends Panel {
  constructor(example, drawBlocks) {
    super(example, drawBlocks, "explanations");
    this.about = el("span", { class: "co-muted" });
    this.asking = el("div", { class: "row", hidden: true }, el("button", { class: "main", onclick: () => this.call("ask") }, "Ask why"), this.about);
    this.node.append(this.asking, this.result);
  }

  draw({ explains, unasked }) {
    this.about.textContent = explains;
    this.asking.hidden = !(unasked && this.example.canRun);
  }
}

// Edits that have not been tried yet survive a step to another example and back.
const drafts = new Map();
const unchosen = new Set();

class WhatIfPanel extends Panel {
  constructor(example, drawBlocks) {
    super(example, drawBlocks, "edits");
  }

  draw(answer) {
    if (!this.form) this.build(answer);
    this.list?.replaceChildren(...answer.edits.map(({ name, item, line }) => {
      const onchange = (event) => (event.target.checked ? unchosen.delete(name) : unchosen.add(name));
      return el("label", {}, el("input", { type: "checkbox", value: name, checked: !unchosen.has(name), onchange }), " ", el("b", {}, item), ` ${line}`);
    }));
    if (this.saving) this.saving.hidden = !answer.edits.length;
  }

  build({ original, edited, parts, obstacle, suggested }) {
    const fields = el("div");
    const place = `${this.example.runs[0]} ${this.example.key}`;
    const fill = (values) => {
      drafts.set(place, values);
      fields.replaceChildren(new ItemEditor(values, original, parts).node);
    };
    const attempt = async (event) => {
      event.preventDefault();
      await this.call("attempt", { changes: drafts.get(place) });
      this.form.lastChild.scrollIntoView({ block: "center" });
    };
    const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && attempt(event);
    this.form = el("form", { onsubmit: attempt, onkeydown }, fields, el("div", { class: "row" },
      el("button", { class: "main", title: "Ctrl+Enter" }, "Run the systems on this"),
      el("button", { type: "button", onclick: () => fill(structuredClone(original)) }, "Back to the original"),
      el("span", { class: "co-muted" }, "Each system keeps its run's settings and seed. No run changes.")));
    if (obstacle || !Object.keys(original).length) {
      this.node.append(el("p", { class: "co-muted" }, `No edit can be tried here. ${obstacle}`), this.result);
      return;
    }
    fill(drafts.get(place) ?? edited);
    this.node.append(this.form, this.problem, this.result, this.saveForm(suggested));
  }

  saveForm(suggested) {
    const name = el("input", { type: "text", value: suggested, required: true, "aria-label": "Name of the new dataset" });
    const said = el("span", { role: "status" });
    const onsubmit = async (event) => {
      event.preventDefault();
      const chosen = [...this.list.querySelectorAll(":checked")].map((box) => box.value);
      try {
        const { runs, key } = this.example;
        const saved = await askPanel("save", { runs, key, name: name.value, chosen });
        said.replaceChildren("Saved as ", el("a", { class: "co-link", href: `data?dataset=${saved.id}` }, saved.name), ".");
      } catch (error) {
        said.replaceChildren(el("span", { class: "co-problem" }, error.message));
      }
    };
    this.list = el("div", { class: "edits" });
    this.saving = el("form", { onsubmit }, el("div", { class: "co-label" }, "Edited examples of this dataset"), this.list,
      el("div", { class: "row" }, name, el("button", {}, "Save as a dataset"), said));
    return this.saving;
  }
}

const PANELS = { why: ["Why", WhyPanel], "what-if": ["What if", WhatIfPanel] };

class ExamplePanels {
  constructor(root, drawBlocks) {
    this.drawBlocks = drawBlocks;
    this.buttons = Object.entries(PANELS).map(([name, [label]]) =>
      el("button", { "data-panel": name, onclick: () => this.toggle(name) }, label));
    this.body = el("div");
    root.classList.add("panels");
    root.replaceChildren(el("div", { class: "row tabs" }, this.buttons), this.body);
  }

  // `panel` names the open panel, and `onPanel` is told when the person opens or closes one.
  show(example) {
    this.example = example;
    const name = Object.hasOwn(PANELS, example.panel) && (example.panel === "why" || example.canRun) ? example.panel : "";
    const shown = JSON.stringify([example.runs, example.choice, example.key, name]);
    if (shown === this.shown) return;
    this.shown = shown;
    for (const button of this.buttons) {
      button.setAttribute("aria-expanded", button.dataset.panel === name);
      button.hidden = button.dataset.panel !== "why" && !example.canRun;
    }
    const panel = (this.panel = name ? new PANELS[name][1](example, this.drawBlocks) : null);
    this.body.replaceChildren(...(panel ? [panel.node] : []));
    if (panel) setTimeout(() => panel.asked || panel.call(), PANEL_DWELL_MS);
  }

  // Opening Why asks at once. After a step it takes a click, for a server's answers cost money.
  async toggle(name) {
    const panel = this.example.panel === name ? "" : name;
    this.show({ ...this.example, panel });
    this.example.onPanel?.(panel);
    await this.panel?.call(panel === "why" && this.example.canRun ? "ask" : undefined);
    if (panel) this.body.parentElement.scrollIntoView({ block: "nearest" });
  }
}
