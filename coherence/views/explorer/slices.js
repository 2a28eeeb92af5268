// A metric in each slice of a column, and the search for weak spots.

const TOPICS_POLL_MS = 700;
const SPOTS_AT_FIRST = 4;

function selectOf(label, value, options, choose) {
  const groups = Map.groupBy(options, ([, , group]) => group ?? "");
  const drawn = (own) => own.map(([key, text]) => el("option", { value: key, selected: key === value }, text));
  return el("select", { "aria-label": label, title: label, "data-focus": label, onchange: (event) => choose(event.target.value) },
    [...groups].flatMap(([group, own]) => (group ? el("optgroup", { label: group }, drawn(own)) : drawn(own))));
}

class SlicesView {
  constructor(explorer) {
    this.explorer = explorer;
    this.controls = el("div", { class: "ex-bar" });
    this.topics = el("p", { class: "co-muted", role: "status" });
    this.spots = el("div");
    this.found = el("section", { class: "ex-spots", "aria-label": "Weak spots" }, this.spots, this.topics);
    this.figures = el("div");
    this.node = el("div", {}, this.controls, this.found, this.figures);
  }

  show() {
    const { listing, address } = this.explorer;
    const groups = { column: "Columns", topic: "Columns", error: "Error types", mark: "Marks" };
    const columns = [
      ...listing.columns.filter(({ slices }) => slices.size > 1).map(({ key, label, kind }) => [key, label, groups[kind]]),
      ...Object.entries(listing.partColumns).map(([key, label]) => [key, label, `Within ${plural(listing.noun)}`]),
    ];
    const by = columns.find(([key]) => key === address.get("by"))?.[0] ?? columns[0]?.[0];
    const metric = listing.metrics.find(({ name }) => name === address.get("metric"))?.name ?? listing.metrics[0]?.name;
    this.found.hidden = !(by && metric && address.has("spots"));
    if (!by || !metric) {
      this.controls.replaceChildren();
      this.figures.replaceChildren(el("p", { class: "ex-empty" }, metric ? "These examples differ in no column. Tag some, and slice by the tags." : "No metric is defined on these examples."));
      return;
    }
    this.controls.replaceChildren(
      el("label", {}, "Slice by ", selectOf("Slice by", by, columns, (by) => this.explorer.go({ by }))),
      el("label", { hidden: by in listing.partColumns }, "Metric ", selectOf("Metric", metric, listing.metrics.map(({ name, label }) => [name, label]), (metric) => this.explorer.go({ metric }))),
      el("button", { class: "ex-main", "data-focus": "spots", onclick: () => this.search() }, "Find weak spots"),
      el("span", { class: "co-muted", hidden: !this.explorer.filters }, `Of all the ${plural(listing.noun)}: the table's search and filters do not apply.`));
    this.fill(this.figures, "slices", { by, metric }, (answer) => this.drawSlices(by, answer));
    if (!this.found.hidden) this.fill(this.spots, "weakSpots", { metric }, (answer) => this.drawSpots(answer), "Searching the slices…");
  }

  async fill(place, name, question, draw, waiting = "Measuring…") {
    const { listing, source } = this.explorer;
    const asked = [listing, JSON.stringify(question), ["tag", "mark"].includes(question.by) && listing.columns];
    if (place.asked?.every((part, k) => part === asked[k])) return;
    place.asked = asked;
    place.replaceChildren(el("p", { class: "co-muted", role: "status" }, waiting));
    try {
      const answer = await source[name](question);
      if (place.asked === asked) place.replaceChildren(...draw(answer));
    } catch (error) {
      if (place.asked !== asked) return;
      place.asked = null;
      place.replaceChildren(el("p", { class: "ex-problem", role: "alert" }, error.message));
    }
  }

  // The columns are searched at once. Topic clusters join the search when the worker has them.
  async search() {
    const { explorer } = this;
    explorer.go({ spots: 1 });
    if (explorer.listing.column("cluster") || !explorer.source.topics || this.following) return;
    this.following = true;
    try {
      for (let start = true; this.node.isConnected; start = false) {
        const { done, line } = await explorer.source.topics({ start });
        this.topics.textContent = done ? "" : `Topic clusters will join the search. ${line}`;
        if (done) return await explorer.load(true);
        await new Promise((resolve) => setTimeout(resolve, TOPICS_POLL_MS));
      }
    } catch (error) {
      this.topics.textContent = `Topic clusters were not searched. ${error.message}`;
    } finally {
      this.following = false;
    }
  }

  examples(column, name, systems, attributes, ...children) {
    const sort = systems.length > 1 ? "-disagreement" : systems.length ? `of.${systems[0]}` : null;
    const onclick = () => this.explorer.clearFilters({ [WHERE + column]: name, of: systems.at(-1), sort });
    return el("button", { ...attributes, onclick }, children);
  }

  drawSpots({ spots, scope }) {
    const card = ({ column, name, systems, where, what, figures }) =>
      this.examples(column, name, systems, { class: "ex-spot" }, el("span", {}, el("b", {}, where), ` · ${what}`), el("span", { class: "co-muted" }, figures));
    const section = (title, amount) => {
      const cards = spots.filter(({ systems }) => systems.length === amount).map(card);
      const more = cards.slice(SPOTS_AT_FIRST);
      return cards.length ? [el("div", {}, el("h2", {}, title), el("div", { class: "ex-cards" }, cards.slice(0, SPOTS_AT_FIRST)),
        more.length > 0 && el("details", {}, el("summary", {}, `${more.length} more`), el("div", { class: "ex-cards" }, more)))] : [];
    };
    return [
      ...(spots.length ? [] : [el("h2", {}, "No weak spot stands out from chance")]),
      ...section("Where a system does worst", 1),
      ...section("Where two differ most", 2),
      el("p", { class: "co-muted" }, scope),
    ];
  }

  drawSlices(by, { label, noun, metric, whole, worst, slices, leftOut }) {
    const { systems } = this.explorer.listing;
    const ends = slices.flatMap(({ figures }) => figures).flatMap(({ value, low, high }) => [value, low, high]).filter((end) => end !== null);
    const [least, most] = [Math.min(0, ...ends), Math.max(0, ...ends)];
    const at = (value) => (100 * (value - least)) / (most - least || 1);
    const plot = ({ value, low, high }, k) => value !== null && el("span", { class: "ex-plot", style: `color: ${systems[k].colour}` },
      el("u", { style: `left: ${at(whole[k].value)}%` }),
      low !== null && el("i", { style: `left: ${at(low)}%; width: ${at(high) - at(low)}%` }),
      el("b", { style: `left: ${at(value)}%` }));
    const row = ({ name, items, figures, gaps }) => el("tr", {},
      el("th", { scope: "row", dir: "auto" }, this.examples(by, name, [], { class: "ex-link" }, name)),
      el("td", {}, items.toLocaleString("en")),
      figures.map((figure, k) => el("td", {}, this.examples(by, name, [systems[k].key], { class: "ex-figure", title: figure.note ?? `n = ${figure.n}` },
        el("span", {}, figure.text, worst[k] === name && el("span", { class: "co-badge co-wrong" }, "worst")), plot(figure, k)))),
      gaps.map(({ text, p, shownP, note }) => el("td", { class: p !== null && p < 0.05 && "ex-sure", title: note },
        text, p !== null && el("small", {}, shownP.startsWith("<") ? `p ${shownP}` : `p = ${shownP}`))));
    const head = el("tr", {}, el("th", { scope: "col" }, label), el("th", { scope: "col" }, capitalised(plural(noun))),
      systems.map((system, k) => el("th", { scope: "col" }, swatch(system), system.label, el("small", {}, `All: ${whole[k].text}`))),
      systems.slice(1).map((other) => el("th", { scope: "col" }, `${systems[0].label} − ${other.label}`, el("small", {}, "Paired"))));
    const remarks = [
      `${metric.label}, with 95% intervals. ${metric.description}`,
      "Click a slice for its examples. The thin line marks the figure on all.",
      this.explorer.listing.column(by)?.kind === "error"
        && "A system's score follows from its own errors, so it is neither ranked nor tested here. Read the counts, and how other systems do on the same examples.",
      worst.some(Boolean) && "“Worst” goes by each interval's better end, so that a small slice is not picked by luck.",
      slices.some(({ gaps }) => gaps.some(({ p }) => p !== null)) && "p-values are corrected for the slices shown (Holm).",
      leftOut > 0 && `${counted(leftOut, "smaller slice")} not shown; the command “coherence slices” lists them all.`,
    ];
    return [
      el("div", { class: "co-scroll" }, el("table", { class: "co-table ex-slices" }, el("thead", {}, head), el("tbody", {}, slices.map(row)))),
      el("p", { class: "co-muted" }, remarks.filter(Boolean).join(" ")),
    ];
  }
}
