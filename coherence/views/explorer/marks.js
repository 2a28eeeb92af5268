// A tag or a note shows at once. It stays in the queue until the source has it, so that none is lost.

class MarkQueue {
  constructor(explorer) {
    Object.assign(this, { explorer, unsaved: [], saving: Promise.resolve(), failed: false });
  }

  add(row, change, pause = 0) {
    const { listing } = this.explorer;
    const own = listing.marksOf(row);
    const tags = [...new Set([...own.tags, ...(change.add ?? [])])].filter((tag) => !change.remove?.includes(tag));
    listing.marks.set(row.item, { ...own, tags, note: change.note ?? own.note });
    this.unsaved = this.unsaved.filter((each) => !(each.item === row.item && "note" in each && "note" in change));
    this.unsaved.push({ dataset: listing.datasetId, item: row.item, ...change });
    clearTimeout(this.marking);
    this.marking = setTimeout(() => this.save(), pause);
    if (!("note" in change) || !own.note !== !change.note) (listing.groupMarks(), this.explorer.draw());
  }

  save() {
    return (this.saving = this.saving.then(async () => {
      while (this.unsaved.length) {
        const [change] = this.unsaved;
        try {
          await this.explorer.source.mark(change);
          if (this.failed) this.explorer.say("");
          this.failed = false;
        } catch (error) {
          this.failed = !error.isRefusal;
          this.explorer.say(`A tag or note on ${change.item} is not saved. ${error.message} `, true, this.failed && el("button", { onclick: () => this.save() }, "Try again"));
          if (this.failed) return;
        }
        this.unsaved = this.unsaved.filter((each) => each !== change);
      }
    }));
  }
}
