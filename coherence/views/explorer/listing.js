// The table's rows, filtered and sorted as an address asks. `evaluation/example_filter.py` does the
// same for Python and the command line.

const WHERE = "where.";
const NO_VALUE = "(none)";
const NO_MARKS = { tags: [], note: "", others: [], marks: [] };

const isWrong = (outcome) => (outcome.right === null ? outcome.errors.length > 0 : !outcome.right);
const plural = (noun) => `${noun.replace(/y$/, "ie")}s`;
const counted = (amount, noun) => `${amount.toLocaleString("en")} ${amount === 1 ? noun : plural(noun)}`;
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

class Listing {
  constructor(table, marks) {
    Object.assign(this, table);
    this.rows.forEach((row, place) => (row.place = place));
    this.byKey = new Map(this.rows.map((row) => [row.key, row]));
    this.ownColumns = table.columns.map((column, k) => ({ ...column, k, slices: new Map(column.slices) }));
    this.setMarks(marks);
    this.shows = this.kindsToShow();
  }

  setMarks(marks) {
    this.marks = new Map(Object.entries(marks));
    this.groupMarks();
  }

  marksOf(row) {
    return this.marks.get(row.item) ?? NO_MARKS;
  }

  groupMarks() {
    const grouped = (key, label, namesOf) => {
      const [slices, none] = [new Map(), []];
      for (const row of this.rows) {
        const names = this.marks.has(row.item) ? new Set(namesOf(this.marksOf(row))) : new Set();
        if (!names.size) none.push(row.place);
        for (const name of names) (slices.get(name) ?? slices.set(name, []).get(name)).push(row.place);
      }
      return { key, label, kind: "mark", slices: new Map([...slices, ...(none.length ? [[NO_VALUE, none]] : [])]) };
    };
    const everyone = (marks) => [marks, ...marks.others];
    this.columns = [
      ...this.ownColumns,
      grouped("tag", "Tag", (marks) => everyone(marks).flatMap((each) => each.tags)),
      grouped("mark", "Mark", (marks) => [...(everyone(marks).some((each) => each.note) ? ["With a note"] : []), ...marks.marks]),
    ];
    this.listed = null;
  }

  column(key) {
    return this.columns.find((column) => column.key === key);
  }

  // A column's value in a row: a number, a text, or null.
  value(column, row) {
    return column.kind === "column" ? row.values[column.k] : this.names(column)[row.place]?.join(", ") ?? null;
  }

  names(column) {
    if (!column.names) {
      column.names = [];
      for (const name of [...column.slices.keys()].sort()) {
        if (name !== NO_VALUE) for (const place of column.slices.get(name)) (column.names[place] ??= []).push(name);
      }
    }
    return column.names;
  }

  // By key: a label, a test of a row and of the outcomes asked about, and whether a system can be named.
  kindsToShow() {
    const outcomes = this.rows.flatMap((row) => row.outcomes).filter(Boolean);
    const kinds = new Map([["all", { label: `All ${plural(this.noun)}`, test: () => true }]]);
    const ofOne = (key, label, test, group) =>
      kinds.set(key, { label, group, ofOne: true, test: (_, own) => own.some(test), occurs: outcomes.some(test) });
    const judged = outcomes.some((outcome) => outcome.right !== null);
    ofOne("wrong", judged ? "Wrong" : "With an error", isWrong);
    ofOne("right", "Right", (outcome) => outcome.right);
    const add = (key, label, test, occurs) => kinds.set(key, { label, test, occurs, group: "Between systems" });
    const several = this.systems.length > 1;
    add("disagree", "They disagree", (row) => row.outcomes.some((outcome) => outcome?.answer), several);
    add("all-wrong", "All are wrong", (row) => row.outcomes.every((o) => o?.counted && isWrong(o)), several && judged);
    const graded = new Set(outcomes.map((outcome) => outcome.score)).size > 2;
    this.systems.forEach((a, j) => this.systems.forEach((b, k) => {
      const both = (test) => ({ outcomes: { [j]: x, [k]: y } }) => x?.counted && y?.counted && test(x, y);
      if (j === k) return;
      add(`${a.key}-beats-${b.key}`, `${a.label} right, ${b.label} wrong`, both((x, y) => x.right && y.right === false), judged);
      add(`${a.key}-above-${b.key}`, `${a.label} scores above ${b.label}`, both((x, y) => x.score !== null && y.score !== null && x.score > y.score), graded);
    }));
    for (const [key, label] of Object.entries(this.errorTypes)) ofOne(key, label, (o) => o.errors.includes(key), "Error types");
    for (const [key, label] of Object.entries(this.flags)) ofOne(key, label, (o) => o.flags.includes(key), "Others");
    return kinds;
  }

  // The places of a slice's rows. A range of whole numbers, such as 5-6, need not be a slice's name.
  members(column, name) {
    const span = /^(\d+)[-–](\d+)$/.exec(name);
    if (column.slices.has(name) || !span) return column.slices.get(name) ?? [];
    const within = (value) => typeof value === "number" && span[1] <= value && value <= span[2];
    return this.rows.filter((row) => within(this.value(column, row))).map((row) => row.place);
  }

  sorts() {
    const plain = this.columns.filter((column) => column.kind !== "error" && column.slices.size > 1);
    return [
      ["", "Dataset order"],
      ...this.systems.flatMap(({ key, label }) => [[`of.${key}`, `Worst first: ${label}`], [`-of.${key}`, `Best first: ${label}`]]),
      ...(this.systems.length > 1 ? [["-disagreement", "Most disagreement"], ["disagreement", "Least disagreement"]] : []),
      ["-errors", "Most error types"],
      ...plain.flatMap(({ key, label }) => [[key, `${label}, ascending`], [`-${key}`, `${label}, descending`]]),
    ];
  }

  sortValue(key) {
    const system = this.systems.findIndex((each) => `of.${each.key}` === key);
    if (system >= 0) return (row) => row.outcomes[system]?.score ?? null;
    if (key === "errors") return (row) => row.outcomes.reduce((sum, outcome) => sum + (outcome?.errors.length ?? 0), 0);
    if (key === "disagreement") {
      return ({ outcomes }) => {
        const scores = outcomes.map((outcome) => outcome?.score ?? null).filter((score) => score !== null);
        const spread = scores.length ? Math.max(...scores) - Math.min(...scores) : 0;
        return spread + 1e-6 * Math.max(...outcomes.map((outcome) => outcome?.answer ?? 0));
      };
    }
    const column = this.column(key);
    if (!column) return null;
    if (this.rows.every((row) => typeof this.value(column, row) !== "string")) return (row) => this.value(column, row);
    return (row) => this.names(column)[row.place]?.join(", ").toLowerCase() ?? null;
  }

  // `narrowed` is the set of keys that the filters which only the source can apply have left.
  // The answer is kept, so that a step costs the same however many rows there are.
  list(address, narrowed) {
    const [show, of, text, sort] = ["show", "of", "text", "sort"].map((name) => address.get(name) ?? "");
    const wheres = [...address].filter(([name]) => name.startsWith(WHERE));
    const asked = JSON.stringify([show, of, text, sort, wheres]);
    if (this.listed?.asked === asked && this.listed.narrowed === narrowed) return this.listed;
    const slices = wheres.flatMap(([name, value]) => {
      const column = this.column(name.slice(WHERE.length));
      return column ? [new Set(this.members(column, value))] : [];
    });
    const { test } = this.shows.get(show) ?? this.shows.get("all");
    const system = this.systems.findIndex(({ key }) => key === of);
    const words = text.trim().toLowerCase();
    let rows = this.rows.filter((row) =>
      slices.every((places) => places.has(row.place))
      && (!narrowed || narrowed.has(row.key))
      && test(row, row.outcomes.filter((outcome, k) => outcome?.counted && (system < 0 || k === system)))
      && (!words || this.texts[row.place].includes(words) || words === row.key.toLowerCase() || words === row.item.toLowerCase()));
    const valueOf = this.sortValue(sort.replace(/^-/, ""));
    if (valueOf) {
      const sign = sort.startsWith("-") ? -1 : 1;
      const compare = (a, b) => (a === b ? 0 : a === null ? 1 : b === null ? -1 : a < b ? -sign : sign);
      rows = rows.map((row) => [valueOf(row), row]).sort((a, b) => compare(a[0], b[0])).map(([, row]) => row);
    }
    return (this.listed = { asked, narrowed, rows, index: new Map(rows.map((row, k) => [row.key, k])) });
  }
}
