// The board: one question with all its candidates. A verdict given here is a ruling, and final.

const UNSURE = { kind: "unsure" };
const DROP_KEYS = "dfx";
const SUGGESTIONS = "coherence-suggestions";
// Keys that wait for a written or edited reply to appear, since they are meant for it.
const WAITING_KEYS = `1234u${REASON_KEYS}`;

const ruling = (verdict, reasons = []) => ({ kind: "ruling", verdict, reasons });

class Board extends BoardNavigation {
  constructor(root, data) {
    super(root, data);
    this.suggesting = Boolean(data.helper) && localStorage.getItem(SUGGESTIONS) === "shown";
    // By a reply's code, the suggestion that has been on screen for it.
    this.suggested = new Map();
    this.suggestions = data.helper && this.keyButton("Model's suggestions", "h", {
      title: `Show what ${data.helper} makes of each candidate. Suggestions sway people, so each verdict records whether one was shown.`,
    });
    const tools = el("div", { class: "row" },
      this.keyButton("Write one", "a"),
      this.keyButton("Edit", "c"),
      data.searchable && [this.keyButton("Fetch more", "m"), this.keyButton("Search", "/")],
      this.suggestions);
    root.replaceChildren(el("div", { class: "board" },
      el("div", { class: "top" }, this.heading, this.filters), this.status,
      el("div", { class: "columns" },
        el("div", { class: "side" }, this.context, tools, this.tool, this.notice, this.warnings, legend(), this.guidelines()),
        el("div", {}, this.list, this.detail))));
    this.refresh();
    this.count();
  }

  keyButton(label, key, attributes) {
    return button(label, key === "Enter" ? "↵" : key.toUpperCase(), () => this.press(key), attributes);
  }

  marked(question) {
    return this.shown === "disputed" ? [] : markedReplies(question, this.data.needed);
  }

  needsWork(question) {
    if (this.shown === "disputed") return question.replies.some((reply) => reply.disputed);
    return question.flags.length > 0 || !isFinished(question, this.data.needed);
  }

  mayAct() {
    if (this.isExcluded()) this.say("This name is excluded, so nothing done under it would count. Include it under Raters, or judge under another.");
    // A key that was already on its way is not meant for candidates that have only just appeared.
    return !this.isExcluded() && !this.held && !(performance.now() < this.unreadUntil);
  }

  // Store one action, which Undo takes back whole. `said` is pairs of a reply and an entry's fields.
  store(question, said) {
    const [action, now] = [newToken(), performance.now()];
    const decisions = said.filter(([, { kind }]) => ["ruling", "unsure"].includes(kind));
    const entries = said.map((pair) => {
      const [{ code }, fields] = pair;
      const timed = decisions.includes(pair) && { seconds: (now - this.since) / 1000 / decisions.length, suggested: this.suggested.get(code) };
      return [code, this.outbox.add({ code, action, ...fields, ...timed })];
    });
    const { key, text, is_gold } = said[0][0];
    this.history.push({ position: question.position, key, text, is_gold, entries });
    this.local.push(...entries.map(([, entry]) => entry));
    if (decisions.length) this.since = now;
    this.say();
  }

  // Judge one reply, and put the outline on `focus`. A question that this finishes makes way for the next.
  decide(reply, fields, focus = reply.key) {
    const before = this.question();
    if (!before?.replies.some((each) => each.code === reply.code) || !this.mayAct()) return;
    const drops = reply.is_gold && ["wrong", "ungrammatical"].includes(fields.verdict);
    this.store(before, [[reply, fields], ...(drops && before.flags.length ? [[reply, { kind: "resolved" }]] : [])]);
    this.point(focus, { board: this.board, key: reply.key });
    if (drops || (this.needsWork(before) && !this.needsWork(this.question()))) this.moveOn();
  }

  drop(index) {
    const { gold } = this.question();
    if (gold) this.decide(gold, ruling(index === 2 ? "ungrammatical" : "wrong", [this.data.dropReasons[index]]));
  }

  judge(reply, fields) {
    if (!reply.is_gold || fields.verdict === "acceptable") this.decide(reply, fields, this.following());
    else if (fields === UNSURE) this.say("Only a candidate goes to a second rater. Keep this question, or drop it.");
    else this.drop(fields.verdict === "wrong" ? 1 : 2);
  }

  removeMarked(slot) {
    const reply = this.question().replies.find((each) => each.key === this.slots[slot]);
    if (!reply) return;
    this.decide(reply, ruling("acceptable"), reply.key === this.focus ? this.following() : this.focus);
    // Enter must not keep a candidate that is out of sight.
    this.reveal(".marked");
  }

  // Whether keeping the marked replies leaves nothing more to judge in the question.
  wouldFinish(question, marked) {
    const kept = question.kept + marked.filter((reply) => !reply.is_gold).length;
    const goldWaits = question.goldWaits && !marked.includes(question.gold);
    return isFinished({ ...question, kept, goldWaits }, this.data.needed);
  }

  keepMarked() {
    const question = this.question();
    const marked = this.marked(question);
    const finishes = this.wouldFinish(question, marked);
    const said = marked.map((reply) => [reply, ruling(reply.is_gold ? "acceptable" : "wrong")]);
    if (finishes && question.flags.length) said.push([question.gold, { kind: "resolved" }]);
    if (said.length && !this.mayAct()) return;
    if (said.length) this.store(question, said);
    this.point(this.focus);
    // A question that is still short stays, since more candidates are on their way.
    if (finishes || !marked.length) this.moveOn();
  }

  remark({ question, reply }, changes) {
    if (!this.mayAct()) return false;
    this.store(question, [[reply, { kind: "note", note: reply.note, reasons: reply.reasons, ...changes }]]);
    this.draw();
    return true;
  }

  tag(subject, reason) {
    if (canHaveReasons(subject.reply)) this.remark(subject, { reasons: toggled(subject.reply.reasons, reason) });
    else this.say(`A reason says why a candidate is wrong, so “${subject.reply.text}” takes none.`);
  }

  annotate({ question, reply }) {
    this.ask(`Note on “${reply.text}”`, reply.note, (note, input) => {
      // Reasons may have been clicked while the field was open.
      const now = this.question(question).replies.find((each) => each.key === reply.key);
      return this.fits(input) && (note === now.note || this.remark({ question, reply: now }, { note }));
    });
  }

  undo() {
    if (raterNow(this.data) !== this.data.rater || !this.history.length || !this.mayAct()) return;
    const [last, action] = [this.history.pop(), newToken()];
    this.local.push(...last.entries.map(([code, { token }]) => this.outbox.add({ code, action, kind: "undo", undoes: token })));
    if (last.entries.some(([, { kind }]) => kind === "added")) {
      // Only the server can say which rows there are without that one.
      this.leave(last.position, { focus: last.key });
      this.change(() => true);
    } else if (last.position === this.board?.position) this.point(last.key);
    else this.go(last.position, { focus: last.key });
    this.say(`Taken back: ${describeAction(last)}`);
  }

  // Ask for a line of text. The field goes away once `use(text, field)` has come out true.
  ask(label, value, use) {
    const enter = async (text) => {
      if (await use(text, input)) row.remove();
      else input.focus();
    };
    const input = field(label, { value, enter, escape: () => this.tool.replaceChildren() });
    const row = el("div", { class: "row" }, input, button("OK", "↵", () => enter(input.value.trim())));
    this.tool.replaceChildren(row);
    input.focus();
  }

  // Do something on the server, then show the question as that leaves it, or else what went wrong.
  async onServer(work) {
    try {
      await this.outbox.send();
      const result = await work();
      this.receive(await this.requestBoard());
      return result;
    } catch (error) {
      this.say(error instanceof Refusal ? error.message : "The server is away. Try again when it is back.");
    }
  }

  // The same, for work that changes the rows. Keys wait for it, and are dropped if it fails.
  async change(work) {
    const held = (this.held = { keys: [], closed: false });
    // An answer that is already on its way would show the rows as they were.
    this.answered = ++this.asked;
    this.list.classList.add("leaving");
    const result = await this.onServer(work);
    this.held = null;
    if (result?.actions) this.history = result.actions;
    if (result?.key) this.point(result.key);
    else if (this.board) this.draw();
    if (result) held.keys.forEach((key) => this.press(key));
    return result;
  }

  addReply(route, body) {
    if (!this.mayAct()) return false;
    this.say();
    const request = { position: this.at, rater: raterNow(this.data), ...body };
    return this.change(() => this.call(route, request));
  }

  async reuse({ question, reply }) {
    const made = await this.addReply("reuse", { position: question.position, key: reply.key });
    if (made) this.say(`It is the GOLD of question ${made.position + 1}. `, button("Open it", null, () => this.go(made.position)));
  }

  runJob(route, body, waiting) {
    this.say(waiting);
    const request = { position: this.at, ...body };
    return this.onServer(async () => {
      const { job } = await this.call(route, request);
      let reply;
      do {
        await pause(150);
        reply = await this.call("job", { job });
      } while (reply.active);
      if (this.notice.textContent === waiting) this.say();
      return reply;
    });
  }

  search() {
    const { at } = this;
    this.ask("Search the repository", "", async (text) => {
      const reply = await this.runJob("search", { text }, "Searching…");
      if (!reply || at !== this.at) return false;
      const add = async (found, event) => {
        const row = event.currentTarget;
        if (await this.addReply("add", { text: found, origin: "search" })) row.remove();
      };
      this.tool.querySelector(".found")?.remove();
      this.tool.append(el("div", { class: "found" }, reply.found.length
        ? reply.found.map((found) => button(`+ ${found}`, null, (event) => add(found, event), { dir: "auto" }))
        : "No utterance that could be a candidate has those words."));
      return false;
    });
  }

  toggleSuggestions() {
    this.suggesting = !this.suggesting;
    this.draw();
    localStorage.setItem(SUGGESTIONS, this.suggesting ? "shown" : "hidden");
  }

  keyActions() {
    const [reply, subject] = [this.reply(), this.subject()];
    const each = (keys, action) => Object.fromEntries(Array.from(keys, (key, index) => [key, () => action(index)]));
    return {
      u: () => this.undo(),
      ...(this.data.helper && this.board && { h: () => this.toggleSuggestions() }),
      ...(this.board && {
        Enter: () => this.keepMarked(),
        ...each(REMOVE_KEYS, (slot) => this.removeMarked(slot)),
        ...each(DROP_KEYS, (index) => this.drop(index)),
        ArrowDown: () => this.point(this.neighbour(1)),
        ArrowUp: () => this.point(this.neighbour(-1)),
        ArrowRight: () => this.go(this.board.next),
        ArrowLeft: () => this.go(this.board.previous),
        s: () => this.go(this.board.next),
        a: () => this.ask("Write a candidate", "", (text) => this.addReply("add", { text })),
        ...(this.data.searchable && { m: () => this.runJob("more", {}, "Fetching more candidates…"), "/": () => this.search() }),
      }),
      ...(reply && {
        ...each("123", (index) => this.judge(reply, ruling(VERDICTS[index].fields.verdict))),
        4: () => this.judge(reply, UNSURE),
        c: () => this.ask("New wording", reply.text, (text) => this.addReply("edit", { key: reply.key, text })),
      }),
      ...(subject && {
        ...each(REASON_KEYS, (index) => this.tag(subject, this.data.reasons[index])),
        n: () => this.annotate(subject),
        g: () => this.reuse(subject),
      }),
    };
  }

  press(key) {
    if (this.held) {
      // What follows any other key may be text for a field, so it is not kept.
      this.held.closed ||= key.length > 1 || !WAITING_KEYS.includes(key);
      if (!this.held.closed) this.held.keys.push(key);
      return key.length === 1;
    }
    const action = this.keyActions()[key];
    action?.();
    return Boolean(action);
  }

  draw() {
    const question = this.question();
    this.drawStatus();
    this.list.classList.toggle("leaving", Boolean(this.held));
    if (this.suggestions) this.suggestions.setAttribute("aria-pressed", this.suggesting);
    if (!question) {
      for (const part of [this.heading, this.context, this.detail]) part.replaceChildren();
      return this.list.replaceChildren(el("p", { class: "ending" }, "No question is in this view."));
    }
    const marked = this.marked(question);
    this.slots = removeKeys(this.slots, marked);
    for (const reply of this.suggesting ? question.replies : []) {
      if (reply.suggested) this.suggested.set(reply.code, reply.suggested);
    }
    redraw(this.heading,
      button("Previous", "←", () => this.press("ArrowLeft"), { disabled: question.previous == null }),
      button("Next", "→", () => this.press("ArrowRight"), { disabled: question.next == null }),
      el("strong", { title: question.id }, `Question ${question.position + 1}`),
      stateBadge(question, this.data.needed));
    redraw(this.context,
      el("div", { class: "co-label" }, "Context"),
      el("div", { class: "co-dialogue" }, question.context.map(([speaker, text]) => turn(question.colours, speaker, highlighted(text)))));
    redraw(this.list,
      ...question.flags.map((flag) => el("p", { class: "co-note flag", dir: "auto" }, el("strong", {}, `Sent back by ${flag.rater}: `), flag.note)),
      el("div", { class: "co-label" }, `Could ${question.speaker || "the next speaker"} say this next? Keep the replies that are wrong.`),
      ...question.replies.map((reply) => replyRow(this, question, reply, marked.includes(reply))),
      ...(question.replies.length ? [] : [el("p", { class: "ending" }, "Finding candidates…")]));
    redraw(this.detail, mainRow(this, question, marked), subjectRow(this, this.subject()));
  }
}

export default (component) => mount(Board, component);
