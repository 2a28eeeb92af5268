// The table of examples. Only the rows in sight are drawn, so its length costs nothing.

const ROW_PX = 46;
const SPARE_ROWS = 6;
const WIDTH_PX = { example: 230, system: 172, reply: 240, marks: 96, number: 62, text: 130 };
const LONGEST_ID = 24;

function swatch({ colour }) {
  return el("span", { class: "ex-swatch", style: `background: ${colour}` });
}

function stripOf(letters, legend) {
  const amounts = Object.entries(legend).map(([letter, meaning]) => `${letters.split(letter).length - 1} ${meaning}`);
  return el("span", { class: "ex-strip", role: "img", "aria-label": amounts.join(", "), title: amounts.join(", ") },
    [...letters].map((letter) => el("i", { class: `ex-${letter}` })));
}

class ExampleList {
  constructor(explorer) {
    Object.assign(this, { explorer, rows: [], cursor: 0 });
    this.head = el("thead");
    this.body = el("tbody");
    this.table = el("table", { class: "ex-table" }, this.head, this.body);
    this.scroller = el("div", { class: "ex-scroller", onscroll: () => this.drawRows() }, this.table);
    this.empty = el("p", { class: "ex-empty" }, "No example passes these filters. ",
      el("button", { onclick: () => explorer.clearFilters() }, "Show all"));
    this.foot = el("div", { class: "ex-bar co-muted" });
    this.node = el("div", {}, this.scroller, this.empty, this.foot);
  }

  show({ rows, index }, current) {
    const { listing, address } = this.explorer;
    const isNew = rows !== this.rows;
    const sameList = this.asked === (this.asked = listing.listed.asked);
    this.rows = rows;
    this.cursor = index.get(current) ?? (sameList ? Math.max(0, Math.min(this.cursor, rows.length - 1)) : 0);
    this.empty.hidden = rows.length > 0;
    this.scroller.hidden = this.foot.hidden = !rows.length;
    if (isNew) this.drawHead(listing, address.get("sort") ?? "");
    const top = this.scroller.getBoundingClientRect().top;
    this.scroller.style.maxHeight = `max(20rem, 100vh - ${Math.max(top, 150) + 44}px)`;
    this.reveal();
  }

  drawHead(listing, sort) {
    this.columns = listing.columns.filter(({ kind, slices }) => ["column", "topic"].includes(kind) && slices.size > 1);
    const sample = listing.rows.slice(0, 50);
    const wordy = sample.some((row) => row.outcomes.some((outcome) => outcome?.glance.length > 30));
    const heading = (key, width, help, ...label) => {
      const direction = sort === key ? "ascending" : sort === `-${key}` ? "descending" : null;
      const onclick = () => this.explorer.go({ sort: { ascending: `-${key}`, descending: null }[direction] ?? (direction ? null : key) });
      return el("th", { scope: "col", style: !key.startsWith("of.") && `width: ${width}px`, "data-width": width, "aria-sort": direction },
        el("button", { onclick, title: help, "data-focus": `sort-${key}` }, label.toSpliced(2, 0, { ascending: " ↑", descending: " ↓" }[direction])));
    };
    const headings = [
      el("th", { scope: "col" }, capitalised(listing.noun)),
      ...listing.systems.map((system) => heading(`of.${system.key}`, wordy ? WIDTH_PX.reply : WIDTH_PX.system,
        `${system.label}\n${system.help ?? ""}`, swatch(system), system.label, el("small", {}, system.figure))),
      heading("tag", WIDTH_PX.marks, "Tags, notes and other marks", "Tags and notes"),
      ...this.columns.map((column) => {
        const isText = sample.some((row) => typeof listing.value(column, row) === "string");
        return heading(column.key, isText || column.label.length > 10 ? WIDTH_PX.text : WIDTH_PX.number + 3 * column.label.length, column.label, column.label);
      }),
    ];
    this.head.replaceChildren(el("tr", { "aria-rowindex": 1 }, headings));
    this.table.style.minWidth = `${headings.reduce((sum, th) => sum + (Number(th.dataset.width) || WIDTH_PX.example), 0)}px`;
    this.table.setAttribute("aria-rowcount", this.rows.length + 1);
    this.foot.replaceChildren(
      ...Object.entries(listing.legend).map(([letter, meaning]) => el("span", {}, el("span", { class: "ex-strip" }, el("i", { class: `ex-${letter}` })), ` ${meaning}`)),
      el("span", { class: "ex-end" }, listing.metrics[0] && `Under each name: ${listing.metrics[0].label} on all ${plural(listing.noun)}, with its 95% interval. ${listing.metrics[0].description} `,
        el("kbd", {}, "↑"), el("kbd", {}, "↓"), " move, ", el("kbd", {}, "Enter"), " opens"));
  }

  move(by) {
    this.cursor = Math.max(0, Math.min(this.rows.length - 1, this.cursor + by));
    this.reveal();
    this.focus();
  }

  focus() {
    this.body.querySelector("a[tabindex='0']")?.focus({ preventScroll: true });
  }

  reveal() {
    this.drawRows(true);
    const top = this.cursor * ROW_PX;
    const room = this.scroller.clientHeight - this.head.offsetHeight - ROW_PX;
    this.scroller.scrollTop = Math.max(top - room, Math.min(top, this.scroller.scrollTop));
    this.drawRows();
  }

  drawRows(always) {
    const first = Math.max(0, Math.min(Math.floor(this.scroller.scrollTop / ROW_PX), this.rows.length) - SPARE_ROWS);
    const end = Math.min(this.rows.length, first + Math.ceil(innerHeight / ROW_PX) + 2 * SPARE_ROWS);
    if (!always && first === this.first) return;
    this.first = first;
    const hadFocus = this.body.contains(this.body.getRootNode().activeElement);
    const space = (rows) => el("tr", { "aria-hidden": "true", style: `height: ${rows * ROW_PX}px` });
    const drawn = this.rows.slice(first, end).map((row, k) => this.row(row, first + k));
    this.body.replaceChildren(space(first), ...drawn, space(this.rows.length - end));
    // Tab must find a row, also when the current one has been scrolled out of sight.
    if (this.cursor < first || this.cursor >= end) drawn[SPARE_ROWS]?.querySelector("a").setAttribute("tabindex", 0);
    if (hadFocus) this.focus();
  }

  row(row, place) {
    const { listing } = this.explorer;
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.explorer.open(row.key);
    };
    const cell = (...lines) => el("td", { dir: "auto" }, el("div", { class: "ex-cell" }, lines));
    const clamped = (text) => el("span", { class: "ex-clamp", title: text }, text);
    const link = { href: this.explorer.linkTo({ item: row.key }), tabindex: place === this.cursor ? 0 : -1, onfocus: () => (this.cursor = place) };
    const own = listing.marksOf(row);
    const notes = [own, ...own.others].map(({ note }) => note).filter(Boolean);
    const tags = new Set([...[own, ...own.others].flatMap((each) => each.tags), ...own.marks]);
    return el("tr", { class: "ex-row", onclick, "aria-rowindex": place + 2 },
      cell(el("span", { class: "ex-clamp" }, el("a", { ...link, title: row.key }, row.key.length > LONGEST_ID ? `…${row.key.slice(-10)}` : row.key), " ", el("span", { title: row.title }, row.title))),
      row.outcomes.map((outcome) => cell(...this.glance(outcome))),
      cell(tags.size > 0 && el("span", { class: "ex-line", title: [...tags].join(", ") }, [...tags].map((tag) => el("span", { class: "co-badge" }, tag))),
        notes.length > 0 && el("span", { class: "ex-line co-muted", title: notes.join("\n") }, `✎ ${notes[0]}`)),
      this.columns.map((column) => {
        const value = listing.value(column, row) ?? "";
        return cell(clamped(typeof value === "number" && !Number.isInteger(value) ? String(Number(value.toPrecision(4))) : String(value)));
      }));
  }

  glance(outcome) {
    if (!outcome) return [el("span", { class: "co-muted" }, "No result")];
    const { right, glance, strip, errors } = outcome;
    const { errorTypes, legend, systems } = this.explorer.listing;
    const remarks = [...(outcome.counted ? [] : ["Not counted"]), ...errors.map((key) => errorTypes[key])];
    const remark = remarks.length > 1 && systems.length > 2 ? `${remarks[0]} +${remarks.length - 1}` : remarks.join(", ");
    const sign = right !== null && el("span", { class: right ? "ex-right" : "ex-wrong", role: "img", "aria-label": right ? "Right" : "Wrong" }, right ? "✓ " : "✗ ");
    const words = el("span", { class: remark || strip ? "ex-line" : "ex-clamp", title: glance }, sign, glance);
    return [
      el("span", { class: "ex-glance" }, words, strip ? stripOf(strip, legend) : null),
      remark ? el("span", { class: "ex-line co-muted", title: remarks.join(", ") }, remark) : null,
    ];
  }
}
