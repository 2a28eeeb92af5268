// Which question the board shows, and which row its keys act on. `Board` adds what the keys do.

const FILTERS = {
  all: "All questions",
  unfinished: "Unfinished",
  disputed: "People disagree",
  flagged: "Sent back",
  short: "Short of candidates",
  dropped: "Dropped",
};
const OVERVIEW_EVERY_MS = 5000;
const READING_MS = 500;

class BoardNavigation extends Judge {
  constructor(root, data) {
    super(root, data);
    const address = new URLSearchParams(location.search);
    this.shown = Object.hasOwn(FILTERS, address.get("shown")) ? address.get("shown") : "all";
    Object.assign(this, { item: address.get("item"), at: null, board: null, asked: 0, answered: 0, overviewAt: -Infinity });
    // `focus` is the outlined row. `judged` is the row that was judged last, until the outline is moved by hand.
    Object.assign(this, { focus: null, judged: null, slots: [], ahead: new Map(), local: this.outbox.pending() });
    for (const part of ["heading", "context", "list", "detail", "tool", "notice", "warnings"]) this[part] = el("div", { class: part });
    this.notice.setAttribute("role", "alert");
    this.filters = el("select", { "aria-label": "Show", onchange: () => this.filter() },
      Object.entries(FILTERS).map(([value, label]) => el("option", { value, selected: value === this.shown }, label)));
  }

  question(board = this.board) {
    return board && withEntries(board, this.local.filter((entry) => !this.outbox.refused.has(entry.token)));
  }

  reply() {
    return this.question()?.replies.find((reply) => reply.key === this.focus);
  }

  // What a reason or a note is about: the reply that was just judged, even on the question before.
  subject() {
    const { board, key } = this.judged ?? { board: this.board, key: this.focus };
    const question = this.question(board?.position === this.board?.position ? this.board : board);
    const reply = question?.replies.find((each) => each.key === key);
    return reply && { question, reply };
  }

  position() {
    return this.at ?? 0;
  }

  isWaiting() {
    return !this.board || (this.board.retrieving && this.board.state !== "open");
  }

  async count() {
    await super.count();
    if (performance.now() - this.overviewAt < OVERVIEW_EVERY_MS) return;
    this.overviewAt = performance.now();
    const overview = await this.call("overview").catch(() => null);
    if (!overview) return;
    for (const option of this.filters.options) {
      const length = overview.queues[option.value];
      option.textContent = FILTERS[option.value] + (length ? ` (${length})` : "");
    }
    this.overview = overview;
    this.drawStatus();
    await this.audit(this.totals?.states.ready).catch(() => null);
  }

  // Warn of shortcuts whenever the number of ready questions has changed.
  async audit(ready) {
    if (ready === this.audited) return;
    const { warnings } = await this.call("shortcuts");
    this.audited = ready;
    this.warnings.replaceChildren(...warnings.map((text) => el("p", { class: "co-note" }, text)));
  }

  progress() {
    const found = super.progress();
    const { queues = {}, referred = 0, set_aside = 0 } = this.overview ?? {};
    found.parts.push(queues.flagged && `${queues.flagged} sent back`, referred && `${referred} with a second rater`,
      set_aside && `${set_aside} set aside by the model, under Questions`);
    return found;
  }

  async load() {
    if (this.held) return;
    if (!this.resumed) {
      await this.outbox.send();
      const [{ actions }, found] = await Promise.all([this.call("actions"), this.requestBoard()]);
      // What could not be saved yet is not in that list, and Undo must not reach past it.
      Object.assign(this, { resumed: true, history: this.outbox.pending().length ? [] : actions });
      this.receive(found);
    } else {
      this.receive(await this.requestBoard());
    }
    const { board, shown, ahead } = this;
    for (const position of new Set([board?.onward, board?.next])) {
      if (position == null || ahead.get(position)?.replies.length || ahead !== this.ahead) continue;
      ahead.set(position, (await this.call("question", { position, shown })).board);
    }
  }

  async requestBoard() {
    const request = { at: this.at, shown: this.shown, number: ++this.asked };
    return { ...request, ...(await this.call("question", { position: this.at, item: this.item, shown: this.shown })) };
  }

  receive({ at, shown, number, board, missing }) {
    if (at !== this.at || shown !== this.shown || number < this.answered) return;
    this.answered = number;
    if (missing) this.sayMissing(missing);
    else this.open(board);
  }

  sayMissing(item) {
    if (this.item === null || this.list.querySelector(".ending")) return;
    const first = () => {
      this.item = null;
      this.refresh();
    };
    this.list.replaceChildren(el("p", { class: "ending" }, `This link names “${item}”, which is not in this set. `,
      el("button", { onclick: first }, "Go to the first")));
  }

  open(board) {
    const moved = board?.position !== this.board?.position;
    if (board && !moved) {
      board.replies = inShownOrder(board.replies, this.board.replies);
      if (JSON.stringify(board) === JSON.stringify(this.board)) return;
    }
    const hadWork = moved || this.held || this.question()?.replies.some((reply) => !reply.is_gold && isUndecided(reply));
    const grew = board?.replies.length > this.board?.replies.length;
    Object.assign(this, { board, at: board?.position ?? null, item: null });
    // Candidates have come of their own accord, to a question that had run out of them.
    if (grew && !hadWork) Object.assign(this, { focus: null, unreadUntil: performance.now() + READING_MS });
    const placed = Boolean(this.reply());
    if (!placed) {
      const replies = this.question()?.replies ?? [];
      const candidates = replies.filter((reply) => !reply.is_gold);
      this.focus = (replies.find((reply) => reply.disputed) ?? candidates.find(isUndecided) ?? candidates[0])?.key;
    }
    if (moved || !placed) this.since = performance.now();
    if (moved || !board) this.remember();
    this.draw();
    if (moved && placed) this.reveal();
    else if (moved && this.heading.getBoundingClientRect().top < 0) this.heading.scrollIntoView();
  }

  remember() {
    const place = { item: this.board?.id ?? null, shown: this.shown === "all" ? null : this.shown };
    const address = new URL(location.href);
    for (const [name, value] of Object.entries(place)) {
      if (value === null) address.searchParams.delete(name);
      else address.searchParams.set(name, value);
    }
    history.replaceState(history.state, "", address);
    this.place = place;
    whenIdle(() => this.component.setStateValue("place", place), () => this.list.isConnected && this.place === place);
  }

  // Until the next question is here there is none on screen, so no key can reach the old one.
  leave(at, { focus = null, judged = null } = {}) {
    Object.assign(this, { at, focus, judged, item: null, board: null, slots: [], ahead: new Map(), unreadUntil: 0 });
    for (const part of [this.tool, this.notice]) part.replaceChildren();
    this.list.classList.add("leaving");
  }

  go(position, place) {
    if (position == null) return;
    const fetched = this.ahead.get(position);
    this.leave(position, place);
    if (fetched) this.open(fetched);
    this.refresh();
    this.count();
  }

  // Go to the next question that needs work. Reasons and notes can still follow the last verdict.
  moveOn() {
    // The next question was fetched while this one still needed work, so it may lead back here.
    const fetched = this.ahead.get(this.board.onward);
    if (fetched?.onward === this.board.position && !this.needsWork(this.question())) fetched.onward = null;
    if (this.board.onward != null) return this.go(this.board.onward, { judged: this.judged });
    this.say(["all", "unfinished"].includes(this.shown) ? "No other question needs work. Look at Audit, and then Freeze." : "No other question is in this view.");
  }

  filter() {
    this.filters.blur();
    this.shown = this.filters.value;
    this.leave(null);
    this.refresh();
  }

  point(key, judged = null) {
    Object.assign(this, { focus: key, judged });
    this.draw();
    this.reveal();
  }

  reveal(selector = ".focus") {
    [...this.list.querySelectorAll(selector)].at(-1)?.scrollIntoView({ block: "nearest" });
  }

  // Where the outline goes after a verdict: past the rows that have one, if another needs it.
  following() {
    const { replies } = this.question();
    const below = replies.slice(replies.findIndex((reply) => reply.key === this.focus) + 1);
    return below.find((reply) => reply.disputed || isUndecided(reply))?.key ?? this.neighbour(1);
  }

  neighbour(step) {
    const keys = this.board.replies.map((reply) => reply.key);
    return keys[keys.indexOf(this.focus) + step] ?? this.focus;
  }

  say(...words) {
    this.notice.replaceChildren(...words);
  }
}
