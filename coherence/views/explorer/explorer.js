// The explorer: its address, its toolbar and its keys.
//
// All its data comes through one `source`, whose methods return promises. See README.md.

const ADDRESS_PAUSE_MS = 120; // Browsers refuse to change the address many times a second.
const MOST_OPTIONS = 300;
const FILTERS = ["show", "of", "text", "sort"];

class Explorer {
  constructor(root, source) {
    Object.assign(this, { root, source, queue: new MarkQueue(this), address: new URLSearchParams(location.search) });
    const tab = (label, tab) => el("button", { title: !tab && "Esc, from an example", onclick: () => this.go({ tab, item: null }) }, label);
    this.tabs = [tab("Table", null), tab("Slices", "slices")];
    const oninput = ({ target }) => this.filter({ text: target.value }, { replace: this.address.has("text") && !this.address.has("item") });
    this.search = el("input", { type: "search", placeholder: "Search words or an id (/)", "aria-label": "Search", oninput });
    this.choices = el("span", { class: "ex-choices" });
    this.wheres = el("div", { class: "ex-wheres" });
    this.filterMenu = menuOf("Filter", this.wheres);
    this.filterMenu.addEventListener("toggle", () => this.filterMenu.open && this.listing && this.drawWheres());
    this.chips = el("div", { class: "ex-bar" });
    this.said = el("p", { class: "ex-said", role: "status" });
    this.views = { table: new ExampleList(this), slices: new SlicesView(this), example: new ExampleView(this) };
    this.waiting = el("p", { class: "ex-empty" }, "Loading the examples…");
    for (const view of Object.values(this.views)) view.node.hidden = true;
    this.node = el("div", { class: "ex" },
      el("div", { class: "ex-bar ex-top" }, el("span", { class: "ex-tabs" }, this.tabs), this.search, this.choices, this.filterMenu, source.exported && exportMenu(this)),
      this.chips, this.said, this.waiting, Object.values(this.views).map((view) => view.node));
    root.replaceChildren(this.node);
    this.listen();
    this.load();
  }

  listen() {
    const ended = new AbortController();
    const stopKeys = onKeys((key, event) => (this.node.isConnected ? this.listing && !this.isLoading && this.press(key, event) : (stopKeys(), ended.abort())));
    const on = (name, handle) => addEventListener(name, (event) => (this.node.isConnected ? handle(event) : ended.abort()), { capture: true, signal: ended.signal });
    on("popstate", () => ((this.pending = clearTimeout(this.pending)), this.readAddress()));
    on("pointerdown", (event) => {
      this.writeAddress();
      for (const menu of this.node.querySelectorAll(".ex-menu[open]")) menu.open = event.composedPath().includes(menu);
    });
    on("focusin", () => this.writeAddress());
    on("pagehide", () => this.queue.save());
    on("beforeunload", (event) => this.queue.failed && event.preventDefault());
    on("visibilitychange", () => (document.hidden ? this.queue.save() : this.listing && this.attempt(() => this.refreshMarks())));
    this.node.addEventListener("keydown", (event) => event.key === "Escape" && this.leaveField(event));
  }

  // With `again`, the table is asked for anew, although its version has not changed.
  async load(again) {
    const loading = (this.loading = Promise.all([this.source.table({ again }), this.source.marks()]));
    try {
      const [table, marks] = await loading;
      if (loading !== this.loading) return;
      const isFirst = !this.listing;
      this.isLoading = false;
      this.listing = new Listing(table, marks);
      this.narrowed = this.drawnFor = null;
      this.views.example.kept.clear();
      this.waiting.hidden = true;
      this.dropUnoffered(isFirst);
      this.draw();
    } catch (error) {
      this.waiting.hidden = true;
      this.say(error.message, true, el("button", { onclick: () => (this.say(""), this.load(true)) }, "Try again"));
    }
  }

  // The source now has other examples, or more. Until they come, the screen stays as it is.
  async replace() {
    if (!this.pending) this.address = new URLSearchParams(location.search);
    this.isLoading = true;
    await this.load();
  }

  // What a link asks for is not replaced in silence. A filter of one's own lapses with its system.
  dropUnoffered(isFromLink) {
    const { listing } = this;
    const isOffered = ([name, value]) => {
      if (name.startsWith(WHERE)) return listing.column(name.slice(WHERE.length)) || listing.narrowedBy.includes(name);
      if (name === "item") return listing.byKey.has(value);
      if (name === "of") return value === "any" || listing.systems.some(({ key }) => key === value);
      return name !== "show" || listing.shows.has(value);
    };
    const unmet = [...this.address].filter((entry) => !isOffered(entry));
    if (!unmet.length) return;
    const sentence = ([name, value]) => (name === "item"
      ? `This link names “${value.slice(0, 80)}”, which is not among the ${listing.rows.length.toLocaleString("en")} here.`
      : "This link asks for a filter that is not offered here. It is left out.");
    if (isFromLink) this.say([...new Set(unmet.map(sentence))].join(" "), true);
    this.go(Object.fromEntries(unmet.map(([name]) => [name, null])), { replace: true });
  }

  changed(changes) {
    const address = new URLSearchParams(this.address);
    for (const [name, value] of Object.entries(changes)) {
      if (value === null || value === undefined || value === "") address.delete(name);
      else address.set(name, value);
    }
    return address;
  }

  linkTo(changes) {
    return `?${this.changed(changes)}`.replaceAll("%2C", ",");
  }

  // Back undoes each change, except those that `replace` the last, as steps and typing do.
  go(changes, { replace } = {}) {
    if (!replace) this.writeAddress();
    const before = String(this.address);
    this.address = this.changed(changes);
    if (replace) this.pending ??= setTimeout(() => this.writeAddress(), ADDRESS_PAUSE_MS);
    else if (String(this.address) !== before) {
      if (!this.queue.failed) this.say("");
      history.pushState(null, "", this.linkTo({}));
      this.source.addressChanged?.();
    }
    this.draw();
  }

  writeAddress() {
    if (!this.pending) return;
    this.pending = clearTimeout(this.pending);
    if (!this.node.isConnected) return;
    history.replaceState(null, "", this.linkTo({}));
    this.source.addressChanged?.();
  }

  readAddress() {
    if (this.pending) return;
    this.address = new URLSearchParams(location.search);
    this.draw();
  }

  open(key) {
    this.go({ item: key, tab: null });
  }

  filter(changes, how) {
    this.go({ ...changes, item: null, tab: null }, how);
  }

  clearFilters(instead = {}) {
    const names = [...this.address.keys()].filter((name) => name.startsWith(WHERE));
    this.filter({ ...Object.fromEntries([...FILTERS, ...this.listing.narrowedBy, ...names].map((name) => [name, null])), ...instead });
  }

  // The words to search, and the filters that only the source can apply, come when first needed.
  isReady() {
    const { listing, address, source } = this;
    const wait = (name, asked, ask, keep) => {
      if (listing[name] !== asked) this.attempt(async () => {
        listing[name] = asked;
        const answer = await ask().catch((error) => ((listing[name] = null), Promise.reject(error)));
        if (listing === this.listing && listing[name] === asked) (keep(answer), this.draw());
      });
      return false;
    };
    if (address.get("text")?.trim() && !listing.texts) {
      return wait("askedTexts", true, () => source.texts(), (texts) => (listing.texts = texts.map((text) => text.toLowerCase())));
    }
    const narrowing = [...address].filter(([name]) => listing.narrowedBy.includes(name));
    const question = { address: { ...Object.fromEntries(narrowing), of: address.get("of") ?? "any" } };
    const asked = JSON.stringify(question);
    if (!narrowing.length) this.narrowed = listing.askedKeys = null;
    if (!narrowing.length || this.narrowed?.asked === asked) return true;
    return wait("askedKeys", asked, () => source.narrowed(question), ({ keys, label }) => (this.narrowed = { asked, label, keys: new Set(keys) }));
  }

  draw() {
    const { listing, address, views } = this;
    if (!listing || this.isLoading || !this.isReady()) return;
    const listed = listing.list(address, this.narrowed?.keys);
    const row = listing.byKey.get(address.get("item"));
    const name = row ? "example" : address.get("tab") === "slices" ? "slices" : "table";
    const [left, hadFocus] = [this.shown, this.node.contains(this.active())];
    this.shown = name;
    for (const [each, view] of Object.entries(views)) view.node.hidden = each !== name;
    this.tabs.forEach((tab, k) => tab.setAttribute("aria-pressed", name === ["table", "slices"][k]));
    this.keepingFocus(() => {
      if (listed !== this.drawnFor) this.drawToolbar((this.drawnFor = listed));
      this.choices.hidden = this.filterMenu.hidden = name === "slices";
      this.chips.hidden = name === "slices" || (name === "example" && this.chips.children.length < 2);
      views[name].show(listed, name === "table" ? left === "example" && views.example.row.key : row);
    });
    if (left === "example" && name !== left) this.queue.save();
    // The control that led here may be hidden now. The focus must not be left on it.
    if (left !== name && hadFocus && !this.active()?.checkVisibility()) this.focusView();
  }

  active() {
    return this.node.getRootNode().activeElement;
  }

  focusView() {
    if (this.shown === "table") this.views.table.focus();
    else (this.shown === "example" ? this.views.example.position : this.tabs[1]).focus({ preventScroll: true });
  }

  // Controls that are drawn anew get the focus back by their `data-focus`.
  keepingFocus(draw, name = null) {
    name ??= this.active()?.dataset.focus;
    draw();
    if (name && this.active()?.dataset.focus !== name) {
      [...this.node.querySelectorAll("[data-focus]")].find((node) => node.dataset.focus === name)?.focus({ preventScroll: true });
    }
  }

  drawToolbar({ rows }) {
    const { listing, address } = this;
    const [show, of, text, sort] = FILTERS.map((name) => address.get(name) ?? "");
    if (this.search.value !== text) this.search.value = text;
    const shows = [...listing.shows].filter(([key, { occurs }]) => occurs !== false || key === show);
    const kind = listing.shows.get(show);
    const whose = [["", "of any system"], ...listing.systems.map(({ key, label }) => [key, `of ${label}`])];
    const asksWhose = listing.systems.length > 1 && Boolean(kind?.ofOne || this.narrowed);
    this.choices.replaceChildren(
      selectOf("Show", show || "all", shows.map(([key, { label, group }]) => [key, label, group]), (show) => this.filter({ show: show === "all" ? null : show })),
      ...(asksWhose ? [selectOf("Of which system", of, whose, (of) => this.filter({ of }))] : []),
      selectOf("Sort", sort, listing.sorts(), (sort) => this.filter({ sort })));
    const chips = [...address].flatMap(([name, value]) => {
      const column = name.startsWith(WHERE) && listing.column(name.slice(WHERE.length));
      return column ? [[`${column.label}: ${value}`, [name]]] : [];
    });
    if (this.narrowed) chips.push([this.narrowed.label, listing.narrowedBy]);
    const remove = (names) => (this.filter(Object.fromEntries(names.map((name) => [name, null]))), this.focusView());
    const amount = counted(listing.rows.length, listing.noun);
    this.chips.replaceChildren(
      el("span", { role: "status" }, rows.length < listing.rows.length ? `${rows.length.toLocaleString("en")} of ${amount}` : amount),
      ...chips.map(([label, names]) => el("button", { class: "ex-chip", title: "Remove this filter", onclick: () => remove(names) }, `${label} ×`)));
    const system = asksWhose && listing.systems.find(({ key }) => key === of);
    this.filters = [show && kind?.label, system && `of ${system.label}`, text && `“${text}”`, ...chips.map(([label]) => label)].filter(Boolean).join(", ");
  }

  drawWheres() {
    const columns = this.listing.columns.filter(({ kind, slices }) => kind !== "error" && (slices.size > 1 || kind === "mark"));
    this.wheres.replaceChildren(...columns.map(({ key, label, slices }) => {
      const options = [...slices].slice(0, MOST_OPTIONS).map(([name, places]) => [name, `${name.slice(0, 80)} (${places.length.toLocaleString("en")})`]);
      return el("label", {}, el("span", {}, label), selectOf(label, this.address.get(WHERE + key), [["", "Any"], ...options], (name) => this.filter({ [WHERE + key]: name })));
    }));
  }

  async refreshMarks() {
    await this.queue.save();
    const marks = await this.source.marks();
    if (!this.queue.unsaved.length) this.listing.setMarks(marks);
    this.draw();
  }

  async attempt(act) {
    try {
      await act();
    } catch (error) {
      this.say(error.message, true);
    }
  }

  say(text, isProblem, ...more) {
    this.said.classList.toggle("ex-problem", Boolean(isProblem));
    this.said.replaceChildren(...[text, ...more].filter(Boolean));
  }

  leaveField({ target }) {
    const menu = target.closest(".ex-menu[open]");
    if (menu) (menu.open = false), menu.firstChild.focus();
    else if (target.matches("input, select, textarea")) this.focusView();
  }

  press(key, event) {
    const [target] = event.composedPath();
    if (document.querySelector("[role=dialog]") || target.closest?.(".ex-menu[open]")) return false;
    const { table, example } = this.views;
    const isInRows = table.body.contains(target);
    const keys = {
      table: {
        ArrowDown: () => table.move(isInRows ? 1 : 0), ArrowUp: () => table.move(-1), j: () => table.move(1), k: () => table.move(-1),
        ...(isInRows && { PageDown: () => table.move(10), PageUp: () => table.move(-10), Home: () => table.move(-Infinity), End: () => table.move(Infinity) }),
      },
      example: {
        ArrowRight: () => example.step(1), ArrowLeft: () => example.step(-1), j: () => example.step(1), k: () => example.step(-1),
        t: () => example.tagField.focus(), n: () => example.noteField.focus(), Escape: () => (this.go({ item: null }), table.focus()),
      },
    };
    const act = key === "/" ? () => this.search.select() : keys[this.shown]?.[key];
    act?.();
    if (key === "/") this.search.focus();
    return Boolean(act);
  }
}
