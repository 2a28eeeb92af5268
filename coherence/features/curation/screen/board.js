// The board: one question with all its candidates. A verdict given here is a ruling, and final.

const FILTERS = { all: "All questions", unfinished: "Unfinished", disputed: "Raters disagree", short: "Short" };

class Board extends Judge {
  constructor(root, data) {
    super(root, data);
    const address = new URLSearchParams(location.search);
    this.shown = address.get("shown") in FILTERS ? address.get("shown") : "all";
    Object.assign(this, { item: address.get("item"), at: null, board: null, focus: null, ahead: null, edits: 0 });
    const filter = el("select", { "aria-label": "Show", onchange: (event) => this.filter(event.target) },
      Object.entries(FILTERS).map(([value, label]) => el("option", { value, selected: value === this.shown }, label)));
    for (const part of ["heading", "context", "list", "detail", "tool", "notice"]) this[part] = el("div", { class: part });
    this.notice.setAttribute("role", "alert");
    const tools = el("div", { class: "row" },
      data.searchable && [button("Fetch more", "M", () => this.more()), button("Search", "/", () => this.search())],
      button("Write one", "A", () => this.write()),
      button("Undo", "U", () => this.undo()));
    const legend = el("div", { class: "legend co-muted" },
      VERDICTS.map((v) => el("div", {}, el("kbd", {}, v.key), `${v.label}: ${v.effect}`)),
      el("div", {}, el("kbd", {}, "↑"), el("kbd", {}, "↓"), "Choose a candidate"),
      el("div", {}, el("mark", { class: "co-mark" }, "Marked"), " words are shared with GOLD or the context"));
    root.replaceChildren(el("div", { class: "board" },
      el("div", { class: "top" }, this.heading, filter), this.status,
      el("div", { class: "columns" },
        el("div", { class: "side" }, this.context, tools, this.tool, this.notice, legend, this.guidelines()),
        el("div", {}, this.list, this.detail))));
    this.refresh();
    this.count();
  }

  position() {
    return this.at ?? 0;
  }

  isWaiting() {
    return !this.board || (this.board.retrieving && this.board.state !== "open");
  }

  async load() {
    const { at, shown, edits } = this;
    const unsaved = this.outbox.pending();
    const { board, missing } = await this.call("question", { position: at, item: this.item, shown });
    if (at !== this.at || shown !== this.shown) return;
    if (missing) return this.sayMissing(missing);
    // An answer that left before the last verdict was saved would take that verdict off the screen.
    if (this.board && (edits !== this.edits || unsaved.length)) return;
    for (const entry of unsaved.filter((each) => each.kind === "ruling")) {
      const reply = board?.replies.find((each) => each.code === entry.code);
      if (reply) Object.assign(reply, { ruling: entry, outcome: entry.verdict });
    }
    this.open(board);
    if (board?.next != null && (this.ahead?.position !== board.next || !this.ahead.replies.length)) {
      this.ahead = (await this.call("question", { position: board.next, shown })).board;
    }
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
    if (board && !moved && JSON.stringify(board) === JSON.stringify(this.board)) return;
    Object.assign(this, { board, at: board?.position ?? null, item: null });
    if (moved || !this.reply()) {
      const candidates = board?.replies.filter((reply) => !reply.is_gold) ?? [];
      const first = board?.replies.find((r) => r.disputed) ?? candidates.find((r) => r.outcome === "pending");
      this.focus = (first ?? candidates[0])?.key;
      this.since = performance.now();
    }
    if (moved) {
      this.tool.replaceChildren();
      this.notice.textContent = "";
    }
    if (moved || !board) this.remember();
    this.draw();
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

  go(position) {
    if (position == null) return;
    const { ahead } = this;
    // Until the next question is here there is none on screen, so no key can reach the old one.
    Object.assign(this, { at: position, board: null, ahead: null });
    if (ahead?.position === position) this.open(ahead);
    else this.list.classList.add("leaving");
    this.refresh();
    this.count();
  }

  filter(select) {
    select.blur();
    Object.assign(this, { shown: select.value, item: null, at: null, board: null, ahead: null });
    this.refresh();
  }

  reply() {
    return this.board?.replies.find((reply) => reply.key === this.focus);
  }

  point(key) {
    this.focus = key;
    this.draw();
    this.list.querySelector(".focus")?.scrollIntoView({ block: "nearest" });
  }

  move(step) {
    const replies = this.board?.replies ?? [];
    this.point(replies[replies.indexOf(this.reply()) + step]?.key ?? this.focus);
  }

  rule(reply, verdict, extras = {}) {
    if (!this.board?.replies.includes(reply)) return;
    const kept = { reasons: verdict === "wrong" ? this.reasonsOf(reply) : [], note: reply.ruling?.note ?? "" };
    const seconds = (performance.now() - this.since) / 1000;
    const entry = this.outbox.add({ code: reply.code, kind: "ruling", verdict, seconds, ...kept, ...extras });
    this.history.push({ entry, position: this.at, key: reply.key, before: { ruling: reply.ruling, outcome: reply.outcome } });
    Object.assign(reply, { ruling: entry, outcome: verdict, disputed: false });
    Object.assign(this, { since: performance.now(), edits: this.edits + 1 });
    this.point(reply.key);
  }

  reasonsOf(reply) {
    if (reply.outcome === "wrong") return reply.ruling?.reasons ?? [];
    return this.draft?.code === reply.code ? this.draft.reasons : [];
  }

  // A reason is no verdict: on a candidate not yet called wrong, it waits for one.
  tag(reply, reason) {
    const reasons = toggled(this.reasonsOf(reply), reason);
    if (reply.outcome === "wrong") return this.rule(reply, "wrong", { reasons });
    this.draft = { code: reply.code, reasons };
    this.draw();
  }

  undo() {
    if (raterNow(this.data) !== this.data.rater) return;
    // After a reload there is no history, but the ruling in focus can still be taken back.
    const ruling = this.reply()?.ruling;
    const last = this.history.pop() ?? (ruling && {
      entry: { ...ruling, code: this.reply().code }, position: this.at, key: this.focus, before: { ruling: null, outcome: "pending" },
    });
    if (!last) return;
    this.outbox.add({ code: last.entry.code, kind: "undo", undoes: last.entry.token });
    this.edits += 1;
    if (last.position !== this.at) return this.go(last.position);
    Object.assign(this.board?.replies.find((reply) => reply.key === last.key) ?? {}, last.before);
    this.point(last.key);
  }

  // Ask for a line of text. The field goes away once `use(text, field)` has come out true.
  ask(label, value, use) {
    const enter = async (text) => (await use(text, input)) && row.remove();
    const input = field(label, { value, enter, escape: () => this.tool.replaceChildren() });
    const row = el("div", { class: "row" }, input, button("OK", "↵", () => enter(input.value.trim())));
    this.tool.replaceChildren(row);
    input.focus();
  }

  // Do something on the server, wait for its job if it has one, and show what went wrong if anything.
  async act(route, body, waiting = "") {
    this.notice.textContent = waiting;
    try {
      await this.outbox.send();
      let reply = await this.call(route, { position: this.at, rater: raterNow(this.data), ...body });
      for (const { job } = reply; job && reply.active !== false; reply = await this.call("job", { job })) {
        await new Promise((resolve) => setTimeout(resolve, 150));
      }
      this.notice.textContent = "";
      await this.refresh();
      return reply;
    } catch (error) {
      this.notice.textContent = error instanceof Refusal ? error.message : "The server is away. Try again when it is back.";
    }
  }

  annotate(reply) {
    if (reply.outcome === "pending" && !reply.is_gold) return void (this.notice.textContent = "Give a verdict first; the note goes with it.");
    this.ask("Note", reply.ruling?.note ?? "", (note, input) => {
      if (!this.fits(input)) return false;
      const now = this.board.replies.find((each) => each.key === reply.key);
      this.rule(now, now.outcome === "pending" ? "acceptable" : now.outcome, { note });
      return true;
    });
  }

  edit(reply) {
    this.ask("New wording", reply.text, (text) => this.act("edit", { key: reply.key, text }));
  }

  write() {
    this.ask("Write a candidate", "", (text) => this.act("add", { text }));
  }

  more() {
    this.act("more", {}, "Fetching more candidates…");
  }

  async reuse(reply) {
    const made = await this.act("reuse", { key: reply.key });
    if (made) this.notice.replaceChildren(`It is the GOLD of question ${made.position + 1}. `, button("Open it", null, () => this.go(made.position)));
  }

  search() {
    const { at } = this;
    this.ask("Search the repository", "", async (text) => {
      const reply = await this.act("search", { text }, "Searching…");
      if (!reply || at !== this.at) return;
      const add = async (found, event) => {
        const row = event.currentTarget;
        if (await this.act("add", { text: found, origin: "search" })) row.remove();
      };
      this.tool.querySelector(".found")?.remove();
      this.tool.append(el("div", { class: "found" }, reply.found.length
        ? reply.found.map((found) => button(`+ ${found}`, null, (event) => add(found, event), { dir: "auto" }))
        : "No utterance that could be a candidate has those words."));
    });
  }

  press(key) {
    const reply = this.reply();
    const choice = VERDICTS.find((each) => each.key === key);
    const reason = this.data.reasons[REASON_KEYS.indexOf(key)];
    const judge = () => {
      this.rule(reply, choice.fields.verdict);
      this.move(1);
    };
    const actions = {
      u: () => this.undo(),
      ...(this.board && {
        ArrowDown: () => this.move(1),
        ArrowUp: () => this.move(-1),
        ArrowRight: () => this.go(this.board.next),
        ArrowLeft: () => this.go(this.board.previous),
        s: () => this.go(this.board.next),
        a: () => this.write(),
        ...(this.data.searchable && { m: () => this.more(), "/": () => this.search() }),
      }),
      ...(reply && {
        n: () => this.annotate(reply),
        c: () => this.edit(reply),
        g: () => this.reuse(reply),
        ...(choice && { [key]: judge }),
        ...(reason && !reply.is_gold && { [key]: () => this.tag(reply, reason) }),
      }),
    };
    actions[key]?.();
    return key in actions;
  }

  draw() {
    const { board } = this;
    this.drawStatus();
    this.list.classList.remove("leaving");
    this.detail.replaceChildren(...detailRow(this, this.reply()));
    if (!board) {
      for (const part of [this.heading, this.context]) part.replaceChildren();
      return this.list.replaceChildren(el("p", { class: "ending" }, "No question is in this view."));
    }
    this.heading.replaceChildren(
      button("Previous", "←", () => this.go(board.previous), { disabled: board.previous == null }),
      button("Next", "→", () => this.go(board.next), { disabled: board.next == null }),
      el("strong", { title: board.id }, `Question ${board.position + 1}`),
      stateBadge(board, this.data.needed));
    this.context.replaceChildren(
      el("div", { class: "co-label" }, "Context"),
      el("div", { class: "co-dialogue" }, board.context.map(([speaker, text]) => turn(board.colours, speaker, marked(text)))));
    this.list.replaceChildren(
      el("div", { class: "co-label" }, `Could ${board.speaker || "the next speaker"} say this next?`),
      ...board.replies.map((reply) => replyRow(this, reply)),
      ...(board.replies.length ? [] : [el("p", { class: "ending" }, "Finding candidates…")]));
  }
}

export default (component) => mount(Board, component);
