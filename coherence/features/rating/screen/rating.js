// The deck of the Rate screen: a score for each system's reply.

class RatingDeck extends Deck {
  scale() {
    return this.data.scores.map((label, index) => ({ key: String(index + 1), fields: { score: index + 1 }, label }));
  }

  labelOf(entry) {
    return entry.kind === "skip" ? "Skipped" : `${entry.score}, ${this.data.scores[entry.score - 1].toLowerCase()}`;
  }

  headings(card) {
    return [`Context ${card.position + 1}`, this.data.question];
  }

  progress() {
    const { replies = 0, rated = 0, skipped = 0 } = this.totals ?? {};
    const parts = [
      replies && `You have rated ${rated.toLocaleString("en")} of ${replies.toLocaleString("en")} replies`,
      skipped && `${skipped} skipped`,
    ];
    return { total: replies, finished: rated, label: "Replies rated", parts };
  }

  async load() {
    await super.load();
    this.count();
  }
}

export default (component) => mount(RatingDeck, component);
