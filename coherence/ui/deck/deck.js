// The deck: one reply at a time. It advances in the browser, from cards fetched ahead.

// Nobody reads a new card this fast, so a reason's key this soon after a verdict belongs to that verdict.
const AFTERTHOUGHT_MS = 1200;

class Deck extends Judge {
  constructor(root, data) {
    super(root, data);
    Object.assign(this, { queue: [], card: null, reasons: [], loaded: false, skipped: false });
    this.choices = this.scale();
    // Replies dealt with here, which a reply from the server may not yet know about.
    this.handled = new Set();
    for (const entry of this.outbox.pending().filter((each) => each.rater === data.rater)) {
      if (entry.kind === "undo") this.handled.delete(entry.code);
      else this.handled.add(entry.code);
    }
    this.face = el("div", { class: "face" });
    this.tags = el("div", { class: "row", hidden: !data.reasons.length });
    this.last = el("span", { class: "co-muted last", dir: "auto" });
    this.note = field("Note for this reply (N)");
    this.answers = el(
      "div",
      { class: "answers" },
      el("div", { class: "choices" }, this.choices.map((choice) =>
        button(el("span", {}, choice.label, choice.effect && el("small", {}, choice.effect)), choice.key,
          () => this.answer({ kind: "rating", ...choice.fields }),
          { class: `choice ${choice.fields.verdict ?? ""}` }),
      )),
      this.tags,
      el("div", { class: "row" }, this.note, button("Skip", "S", () => this.answer({ kind: "skip" }))),
    );
    const undo = el("div", { class: "row" }, button("Undo", "U", () => this.undo()), this.last);
    root.replaceChildren(el("div", { class: "deck" }, this.status, this.face, this.answers, undo, this.guidelines()));
    this.draw();
    this.refresh();
    this.count();
  }

  scale() {
    return this.data.scale === "scores" ? SCORES : VERDICTS;
  }

  labelOf(entry) {
    return labelOf(entry);
  }

  // What stands above the context, and above the reply.
  headings(card) {
    return [`Context of question ${card.position + 1}`, "Is this an acceptable reply here?"];
  }

  position() {
    return (this.card ?? this.history.at(-1)?.card)?.position ?? 0;
  }

  isWaiting() {
    return !this.loaded || (this.retrieving && this.queue.length < 10);
  }

  async load() {
    if (!this.loaded) await this.outbox.send();
    const skipped = this.skipped;
    const reply = await this.call("cards", { position: this.loaded ? this.position() : null, skipped });
    if (skipped !== this.skipped) return;
    this.history = reply.history ?? this.history;
    Object.assign(this, { loaded: true, retrieving: reply.retrieving, hasSkipped: reply.has_skipped });
    // The card on screen stays, whatever others have done: the next key is meant for it.
    this.queue = reply.cards.filter((card) => !this.handled.has(card.code) && card.code !== this.card?.code);
    if (!this.card) this.show(this.queue.shift());
  }

  show(card, { reasons = [], note = "" } = {}) {
    Object.assign(this, { card: card ?? null, reasons, since: performance.now() });
    this.note.value = note;
    this.draw();
  }

  answer(fields) {
    if (!this.card || !this.fits(this.note)) return;
    const entry = this.outbox.add({
      code: this.card.code,
      reasons: this.reasons,
      note: this.note.value.trim(),
      seconds: (performance.now() - this.since) / 1000,
      ...fields,
    });
    this.handled.add(this.card.code);
    this.history.push({ entry, card: this.card, at: performance.now() });
    this.show(this.queue.shift());
  }

  undo() {
    if (raterNow(this.data) !== this.data.rater) return;
    const last = this.history.pop();
    if (!last) return;
    this.outbox.add({ code: last.card.code, kind: "undo", undoes: last.entry.token });
    this.handled.delete(last.card.code);
    if (this.card) this.queue.unshift(this.card);
    this.show(last.card, last.entry);
  }

  reviewSkipped() {
    this.skipped = true;
    this.handled.clear();
    this.refresh();
  }

  toggle(reason) {
    this.reasons = toggled(this.reasons, reason);
    this.draw();
  }

  pressReason(reason) {
    const last = this.history.at(-1);
    const wasWrong = last?.entry.verdict === "wrong" || [1, 2].includes(last?.entry.score);
    if (!wasWrong || !(performance.now() - last.at < AFTERTHOUGHT_MS)) return this.toggle(reason);
    const { token, ...said } = last.entry;
    this.outbox.add({ code: said.code, rater: said.rater, kind: "undo", undoes: token });
    Object.assign(last, { entry: this.outbox.add({ ...said, reasons: toggled(said.reasons, reason) }), at: performance.now() });
    this.draw();
  }

  press(key) {
    const choice = this.choices.find((each) => each.key === key);
    const reason = this.data.reasons[REASON_KEYS.indexOf(key)];
    if (choice) this.answer({ kind: "rating", ...choice.fields });
    else if (reason) this.pressReason(reason);
    else if (key === "s") this.answer({ kind: "skip" });
    else if (key === "u") this.undo();
    else if (key === "n") this.note.focus();
    else return false;
    return true;
  }

  ending() {
    if (!this.loaded) return ["Loading…"];
    if (this.outbox.offline) return ["The server is away. More cards will come when it is back."];
    if (this.retrieving || this.outbox.keys().length) return ["Finding more replies to judge…"];
    if (!this.hasSkipped && !this.skipped) return ["Nothing is left for you to judge. Thank you."];
    return ["You have been through every card. ", this.hasSkipped !== false && button("Go back to the skipped ones", null, () => this.reviewSkipped())];
  }

  draw() {
    const { card } = this;
    const last = this.history.at(-1);
    this.answers.hidden = !card;
    this.face.dataset.card = card?.code ?? "";
    this.face.classList.toggle("fresh", Boolean(card && last && last.card.position !== card.position));
    if (card) {
      const [place, question] = this.headings(card);
      this.face.replaceChildren(
        el("div", { class: "co-label" }, place, el("span", { class: "co-badge new" }, "new context")),
        el("div", { class: "co-dialogue context" }, card.context.map((each) => turn(card.colours, each.speaker, each.text))),
        el("div", { class: "co-label" }, question),
        el("div", { class: "reply" }, turn(card.colours, card.speaker, card.text)),
      );
    } else {
      this.face.replaceChildren(el("p", { class: "ending" }, ...this.ending()));
    }
    this.tags.replaceChildren(
      el("span", { class: "co-muted" }, "If wrong, why? (optional)"),
      ...reasonButtons(this.data.reasons, this.reasons, (reason) => this.toggle(reason)),
    );
    const why = last?.entry.reasons?.length ? ` (${last.entry.reasons.join(", ")})` : "";
    this.last.textContent = last ? `${this.labelOf(last.entry)}${why}: ${last.card.text}` : "";
    this.drawStatus();
  }
}
