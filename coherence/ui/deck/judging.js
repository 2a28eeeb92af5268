// What the board and the deck share.

const VERDICTS = [
  { key: "1", fields: { verdict: "acceptable" }, label: "Acceptable reply", effect: "removed" },
  { key: "2", fields: { verdict: "wrong" }, label: "Wrong reply", effect: "kept as a false candidate" },
  { key: "3", fields: { verdict: "ungrammatical" }, label: "Ungrammatical", effect: "removed" },
];
const SCORES = ["Ungrammatical", "Makes no sense", "Poor", "Passable", "Good", "Fits well"].map(
  (label, score) => ({ key: String(score), fields: { score }, label }),
);
const REASON_KEYS = "qwert";

function labelOf(entry) {
  if (entry.kind === "skip") return "Skipped";
  if (entry.score != null) return `${entry.score}, ${SCORES[entry.score].label.toLowerCase()}`;
  return VERDICTS.find((choice) => choice.fields.verdict === entry.verdict).label;
}

function button(label, key, action, attributes = {}) {
  return el("button", { type: "button", onclick: action, ...attributes }, key ? el("kbd", {}, key) : null, label);
}

function turn(colours, speaker, ...content) {
  return el(
    "div",
    { class: `co-turn co-speaker-${colours[speaker]}` },
    speaker ? el("span", { class: "co-who" }, speaker) : null,
    el("span", { class: "co-text", dir: "auto" }, ...content),
  );
}

function reasonButtons(reasons, chosen, toggle) {
  return reasons.map((reason, index) =>
    button(reason, REASON_KEYS[index].toUpperCase(), () => toggle(reason), {
      class: "chip",
      "aria-pressed": String(chosen.includes(reason)),
    }),
  );
}

function toggled(list, value) {
  return list.includes(value) ? list.filter((each) => each !== value) : [...list, value];
}

// A text field that gives the keys back to the screen on Enter or Escape.
function field(label, { value = "", enter = () => {}, escape = () => {} } = {}) {
  const input = el("input", { type: "text", placeholder: label, "aria-label": label, dir: "auto" });
  input.value = value;
  input.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
    input.blur();
    if (event.key === "Enter") enter(input.value.trim());
    else escape();
  });
  return input;
}

// A screen that judges: it owns an outbox, the keys, and the line that shows progress.
class Judge {
  constructor(root, data) {
    Object.assign(this, { root, data, call: caller(data, (why) => this.end(why)), history: [], totals: null });
    this.status = el("div", { class: "status", role: "status" });
    this.outbox = new Outbox(data, this.call, (saved) => {
      this.drawStatus();
      if (saved.length) this.refresh();
    });
    this.stopKeys = onKeys((key, event) => this.hear(key, event));
    this.clicked = () => (this.tabbed = false);
    // A screen reader moves the focus without Tab. Our own controls take it back when they are redrawn.
    this.focused = (event) => (this.tabbed ||= !event.composedPath().includes(root) && event.target.matches(":focus-visible"));
    window.addEventListener("pointerdown", this.clicked, true);
    window.addEventListener("focusin", this.focused, true);
    this.timer = setInterval(() => this.tick(), 700);
    this.ticks = 0;
  }

  hear(key, event) {
    // Enter belongs to a control that was reached by keyboard, but not to one that was last clicked.
    this.tabbed ||= key === "Tab";
    if (key === "Enter" && this.tabbed && event.composedPath()[0].matches("button, a, summary, [role]")) return false;
    // A key that is held down would judge replies that nobody has read.
    return event.repeat && !key.startsWith("Arrow") ? false : this.press(key, event);
  }

  isExcluded() {
    return Boolean(this.totals?.excluded ?? this.data.excluded);
  }

  tick() {
    if (!this.root.isConnected) return this.close();
    const periodic = this.ticks++ % 4 === 0 && !document.hidden;
    if (periodic || this.isWaiting()) this.refresh();
    if (periodic) this.count();
  }

  async count() {
    try {
      this.totals = await this.call("progress", { position: this.position() });
      this.drawStatus();
    } catch {
      // The outbox's badge reports a server that is away.
    }
  }

  // Reload from the server, one request at a time.
  async refresh() {
    this.stale = true;
    if (this.loading) return;
    this.loading = true;
    try {
      while (this.stale && !this.outbox.closed) {
        this.stale = false;
        await this.load();
      }
    } catch {
      // The next tick tries again.
    } finally {
      this.loading = false;
    }
  }

  progress() {
    const states = this.totals?.states ?? {};
    const total = Object.values(states).reduce((sum, count) => sum + count, 0);
    const finished = (states.ready ?? 0) + (states.short ?? 0) + (states.dropped ?? 0);
    const parts = [
      total && `${(states.ready ?? 0).toLocaleString("en")} of ${total.toLocaleString("en")} questions ready`,
      states.short && `${states.short} short`,
      states.dropped && `${states.dropped} dropped`,
      this.totals?.pace && `${this.totals.pace} a question`,
      this.totals?.left && `about ${this.totals.left} left`,
      this.totals?.indexed != null && `full index ${Math.floor(this.totals.indexed * 100)}% built`,
      this.totals?.stalled && "retrieval has stopped: reload to see why",
    ];
    return { total, finished, label: "Questions finished", parts };
  }

  drawStatus() {
    const { total, finished, label, parts } = this.progress();
    this.status.replaceChildren(
      el("progress", { max: total || 1, value: finished, "aria-label": label }),
      el("span", { class: "co-muted" }, parts.filter(Boolean).join(" · ")),
      this.outbox.badge(this.isExcluded() && `Not counted: the name ${this.data.rater} is excluded from this set`),
    );
  }

  guidelines() {
    const text = el("p", { class: "co-text" }, this.data.guidelines);
    return el("details", {}, el("summary", {}, "Guidelines"), text);
  }

  // The field keeps a note that is too long, and says so.
  fits(note) {
    const limit = this.data.longestNote;
    const excess = `This note is over the limit of ${limit.toLocaleString("en")} characters. Shorten it.`;
    note.setCustomValidity([...note.value.trim()].length > limit ? excess : "");
    return note.reportValidity();
  }

  // Nothing more can be saved, so nothing more is asked. What is unsaved stays in the browser.
  end(why) {
    if (this.outbox.closed) return;
    this.ended = true;
    this.close();
    const count = this.outbox.keys().length;
    const unsaved = count === 1 ? "Your last judgement was not saved." : `Your last ${count} judgements were not saved.`;
    this.root.replaceChildren(el("div", { class: "ended", role: "alert" },
      el("strong", {}, "Judging has stopped"),
      el("p", {}, why),
      el("p", {}, count
        ? `${unsaved} This browser keeps what is unsaved, and sends it if you come back here under the same name.`
        : "All your judgements are saved.")));
  }

  close() {
    this.outbox.close();
    this.stopKeys();
    window.removeEventListener("pointerdown", this.clicked, true);
    window.removeEventListener("focusin", this.focused, true);
    clearInterval(this.timer);
  }
}

// Streamlit calls a component again after reruns; the screen lives on unless its settings changed.
function mount(Screen, component) {
  const root = component.parentElement.querySelector(".root");
  const settings = JSON.stringify(component.data);
  if (root.settings !== settings || (root.screen.outbox.closed && !root.screen.ended)) {
    root.screen?.close();
    root.settings = settings;
    root.screen = new Screen(root, component.data);
  }
  root.screen.component = component;
}
