// The deck of the Rate screen: one question at a time, about a reply, a pair or a dialogue.

const SIDE_KEYS = { ArrowLeft: "1", ArrowRight: "2", t: "3" };

class RatingDeck extends Deck {
  aspect(card = this.card) {
    return this.data.aspects[card?.aspect ?? 0];
  }

  scale() {
    return this.aspect().labels.map((label, index) => ({ key: String(index + 1), fields: { score: index + 1 }, label }));
  }

  labelOf(entry) {
    if (entry.kind === "skip") return "Skipped";
    const label = this.aspect(this.history.at(-1).card).labels[entry.score - 1];
    return this.data.kind === "pairs" || label === String(entry.score) ? label : `${entry.score}, ${label}`;
  }

  headings(card) {
    return [`${this.data.kind === "dialogues" ? "Dialogue" : "Context"} ${card.position + 1}`, ""];
  }

  progress() {
    const { replies = 0, rated = 0, skipped = 0 } = this.totals ?? {};
    const parts = [
      replies && `You have rated ${rated.toLocaleString("en")} of ${replies.toLocaleString("en")} ${this.data.kind}`,
      skipped && `${skipped} skipped`,
    ];
    return { total: replies, finished: rated, label: "Rated", parts };
  }

  async load() {
    await super.load();
    this.count();
  }

  press(key, event) {
    // An arrow that is held down would answer pairs that nobody has read.
    if (event.repeat) return false;
    return super.press((this.data.kind === "pairs" && SIDE_KEYS[key]) || key, event);
  }

  draw() {
    // A long dialogue stays where the rater has scrolled it, while only the question changes.
    const shown = this.card?.code.split("-")[0];
    const scrolled = shown === this.shown ? this.face.querySelector(".context")?.scrollTop : null;
    this.shown = shown;
    super.draw();
    const { card, face } = this;
    const last = this.history.at(-1);
    if (last && this.data.kind !== "replies") this.last.textContent = `Last answer: ${this.labelOf(last.entry)}`;
    if (!card) return;
    face.parentElement.classList.add(this.data.kind);
    const [heading, context, , reply] = face.children;
    face.replaceChildren(heading, context, ...this.rated(card, reply), this.question(card));
    // A dialogue is read from its start, and a context matters most at its end.
    const scrollTop = scrolled ?? (this.data.kind === "dialogues" ? 0 : context.scrollHeight);
    Object.assign(context, { tabIndex: 0, ariaLabel: "The dialogue", role: "region", scrollTop });
    if (context.scrollHeight > context.clientHeight + 1) {
      heading.insertBefore(el("span", { class: "co-muted" }, ` · ${card.context.length} turns, scroll to read them all`), heading.lastChild);
    }
    if (this.drawnAspect !== card.aspect) this.drawChoices();
    this.drawnAspect = card.aspect;
  }

  rated(card, reply) {
    if (this.data.kind === "dialogues") return [];
    if (this.data.kind === "replies") return [el("div", { class: "co-label" }, "Reply"), reply];
    const [first, second] = this.aspect().labels;
    const side = (name, text) =>
      el("div", { class: "reply" }, el("div", { class: "co-label" }, name), turn(card.colours, card.speaker, text));
    return [el("div", { class: "sides" }, side(first, card.text), side(second, card.text_b))];
  }

  question(card) {
    const { aspects } = this.data;
    const steps = aspects.map(({ name }, index) =>
      el("span", { class: "co-badge", "aria-current": String(index === card.aspect) }, name.replaceAll("_", " ")),
    );
    return el("div", { class: "question row" }, el("strong", { dir: "auto" }, this.aspect().question), aspects.length > 1 && steps);
  }

  drawChoices() {
    this.choices = this.scale();
    this.answers.querySelector(".choices").replaceChildren(
      ...this.choices.map(({ key, label, fields }) =>
        button(el("span", { dir: "auto" }, label), key, () => this.answer({ kind: "rating", ...fields }), { class: "choice" }),
      ),
    );
  }
}

export default (component) => mount(RatingDeck, component);
