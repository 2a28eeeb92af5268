// One example in full, with its tags, note and actions. Its neighbours are loaded ahead.

const AHEAD = [1, -1, 2, 3, 4, 5, 6, -2];
const MOST_KEPT = 300;
const NOTE_PAUSE_MS = 600;
const PLAY_MS = 2500;

// Markup is the product's own, made with every person's text escaped.
function drawBlocks(parent, blocks) {
  for (const { kind, content } of blocks) {
    const place = parent.appendChild(el("div", { class: "ex-block" }));
    if (kind === "html") place.innerHTML = content;
    else if (kind === "board") new Board(place).show(content);
    else place.append(el("p", { class: "co-muted" }, "This example has a chart. Pin the example to see it."));
  }
}

class ExampleView {
  constructor(explorer) {
    Object.assign(this, { explorer, kept: new Map() });
    const stepper = (label, by, key) => el("button", { onclick: () => this.step(by), "aria-keyshortcuts": key }, label);
    this.previous = stepper("Previous", -1, "ArrowLeft");
    this.next = stepper("Next", 1, "ArrowRight");
    this.previous.prepend(el("kbd", { "aria-hidden": "true" }, "←"));
    this.next.append(el("kbd", { "aria-hidden": "true" }, "→"));
    this.position = el("span", { class: "ex-position", role: "status", tabindex: -1 });
    this.marks = el("span", { class: "ex-marks" });
    this.facts = el("div", { class: "ex-bar co-muted" });
    this.actions = el("div", { class: "ex-bar" });
    this.drawing = el("div", { class: "ex-drawing" });
    const below = el("div");
    this.panels = explorer.source.panels?.(below, drawBlocks);
    this.node = el("div", {}, el("div", { class: "ex-bar" }, this.previous, this.next, this.position, this.marks), this.actions, this.drawing, this.facts, below);
  }

  step(by) {
    const row = this.listed.rows[this.index + by];
    if (row) this.explorer.go({ item: row.key }, { replace: true });
  }

  show(listed, row) {
    const { listing, address } = this.explorer;
    const isAnother = row !== this.row;
    Object.assign(this, { listed, row, index: listed.index.get(row.key) ?? -1 });
    const total = listed.rows.length.toLocaleString("en");
    this.position.replaceChildren(el("b", {}, row.key), " · ", this.index < 0
      ? `Outside the filters, which leave ${total}`
      : `${capitalised(listing.noun)} ${(this.index + 1).toLocaleString("en")} of ${total}`);
    this.previous.setAttribute("aria-disabled", this.index < 1);
    this.next.setAttribute("aria-disabled", this.index + 1 >= listed.rows.length);
    if (isAnother) this.drawMarks();
    this.drawTags();
    this.options = Object.fromEntries([...address].filter(([name]) => listing.drawnBy.includes(name)));
    this.draw();
    this.panels?.show(row.key, address.get("panel") ?? "", (panel) => this.explorer.go({ panel }, { replace: true }));
  }

  load(keys) {
    const name = (key) => JSON.stringify([key, this.options]);
    const missing = keys.filter((key) => !this.kept.has(name(key)));
    const asked = missing.length && this.explorer.source.examples({ keys: missing, address: this.options });
    for (const [k, place] of missing.map(name).entries()) {
      const entry = {};
      entry.ready = asked.then((found) => (entry.value = found[k]), (error) => {
        this.kept.delete(place);
        entry.value = { error: error.message };
      });
      this.kept.set(place, entry);
      if (this.kept.size > MOST_KEPT) this.kept.delete(this.kept.keys().next().value);
    }
    return this.kept.get(name(keys[0]));
  }

  async draw() {
    const entry = this.load([this.row.key]);
    if (entry === this.entry) return;
    this.entry = entry;
    clearTimeout(this.timer);
    if (!entry.value) {
      // What is still on screen belongs to another example, and must not be acted on.
      this.drawing.setAttribute("aria-busy", (this.actions.inert = true));
      await entry.ready;
      if (entry !== this.entry) return;
    }
    const { blocks = [], actions = [], error } = entry.value;
    this.drawing.setAttribute("aria-busy", (this.actions.inert = false));
    this.drawing.dataset.key = this.row.key;
    this.drawing.replaceChildren(...(error ? [el("p", { class: "ex-problem", role: "alert" }, error)] : []));
    drawBlocks(this.drawing, blocks);
    this.explorer.keepingFocus(() => this.drawActions(actions), this.focused);
    this.focused = null;
    const near = AHEAD.map((by) => this.listed.rows[this.index + by]?.key).filter((key) => key !== undefined);
    // After the frame, so that the step is seen first.
    if (near.length) requestAnimationFrame(() => setTimeout(() => this.load(near)));
  }

  drawActions(actions) {
    const offered = actions.filter((action) => !action.do || this.explorer.source.act);
    const groups = [...Map.groupBy(offered, ({ group }) => group)].map(([group, own]) =>
      el("span", { class: "ex-group", role: "group", "aria-label": group || null }, group && el("span", { class: "co-muted" }, group),
        own.map((action) => this.action(action)), own[0].plays && this.player(own)));
    this.actions.replaceChildren(...groups);
  }

  action({ label, group, help, pressed, link, sets, asks }) {
    if (link) return el("a", { class: "co-link", href: link }, label);
    const { explorer, row, options } = this;
    const focus = `action-${group}-${label}`;
    const act = (answer) => explorer.attempt(async () => {
      const { go } = await explorer.source.act({ key: row.key, address: options, group, label, pressed, answer });
      if (go) return location.assign(go);
      this.kept.clear();
      this.focused = focus;
      await explorer.refreshMarks();
    });
    if (asks) {
      const input = el("input", { type: "text", required: true });
      return menuOf(label, el("form", { onsubmit: (event) => (event.preventDefault(), act(input.value)) },
        el("label", {}, asks, input), el("button", { class: "ex-main" }, "Send")));
    }
    const choose = () => ((this.focused = focus), explorer.go(sets, { replace: true }));
    const attributes = { title: help || null, "aria-pressed": pressed === null ? null : String(pressed), "data-focus": focus };
    return el("button", { ...attributes, onclick: () => (sets ? choose() : act("")) }, label);
  }

  player(actions) {
    const following = actions[actions.findIndex(({ pressed }) => pressed) + 1];
    const advance = () => this.node.isConnected && !this.node.hidden && this.explorer.go(following.sets, { replace: true });
    clearTimeout(this.timer);
    this.playing &&= Boolean(following);
    if (this.playing) this.timer = setTimeout(advance, PLAY_MS);
    const onclick = () => {
      this.playing = !this.playing;
      this.explorer.keepingFocus(() => this.drawActions(this.entry.value.actions));
    };
    return el("button", { onclick, disabled: !following, "aria-pressed": String(Boolean(this.playing)), "data-focus": "play" }, "Play");
  }

  // Each example has fields of its own, so a late change cannot land on the next one.
  drawMarks() {
    const { explorer, row } = this;
    const { listing } = explorer;
    const own = listing.marksOf(row);
    this.tags = el("span", { class: "ex-group" });
    this.known = el("datalist", { id: "ex-known-tags" });
    const addTag = ({ target }) => {
      const tag = target.value.trim().replace(/\s+/g, " ");
      target.value = "";
      if (tag) explorer.queue.add(row, { add: [tag] });
    };
    this.tagField = el("input", { type: "text", list: "ex-known-tags", maxlength: 100, placeholder: "Add a tag (t)", "aria-label": "Add a tag", class: "ex-tag", onchange: addTag });
    const typed = ({ target }) => explorer.queue.add(row, { note: target.value }, NOTE_PAUSE_MS);
    this.noteField = el("input", { type: "text", maxlength: 10000, placeholder: "Write a note (n)", "aria-label": "Note", class: "ex-note", oninput: typed, onchange: () => explorer.queue.save() });
    this.noteField.value = own.note;
    this.marks.replaceChildren(this.tags, ...(explorer.source.mark ? [this.tagField, this.known, this.noteField] : []));
    const facts = listing.columns.filter(({ kind }) => ["column", "topic"].includes(kind))
      .map((column) => [column.label, listing.value(column, row)]).filter(([, value]) => value !== null);
    this.facts.replaceChildren(...facts.map(([label, value]) => el("span", { dir: "auto" }, el("b", {}, label), ` ${value}`)));
  }

  drawTags() {
    const { explorer, row } = this;
    const own = explorer.listing.marksOf(row);
    const remove = (tag) => (explorer.queue.add(row, { remove: [tag] }), this.tagField.focus());
    this.tags.replaceChildren(
      ...own.tags.map((tag) => el("button", { class: "ex-chip", "aria-label": `Remove the tag ${tag}`, onclick: () => remove(tag) }, `${tag} ×`)),
      ...own.others.map(({ author, tags, note }) => el("span", { dir: "auto" }, el("b", {}, `${author}: `), [...tags, note].filter(Boolean).join(" · "))));
    const known = [...explorer.listing.column("tag").slices.keys()].filter((tag) => tag !== NO_VALUE);
    this.known.replaceChildren(...known.map((tag) => el("option", { value: tag })));
    if (this.noteField.getRootNode().activeElement !== this.noteField) this.noteField.value = own.note;
  }
}
