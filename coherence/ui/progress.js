// Jobs' progress, asked of the server and drawn here, so that the rest of the screen is left alone.

const POLL_MS = { first: 250, later: 1000, firstFor: 5000 };

class Progress {
  constructor(root, data, redraw) {
    Object.assign(this, { root, data, redraw, since: performance.now() });
    this.rows = data.jobs.slice(0, data.most).map((job) => this.row(job));
    const more = data.jobs.length - this.rows.length;
    root.replaceChildren(el("div", { class: "jobs" }, this.rows.map((row) => row.node),
      more > 0 && el("div", { class: "co-muted" }, `${more} more waiting; the Runs screen lists them.`)));
    this.draw(data.jobs);
    this.follow();
  }

  isShown() {
    return this.root.isConnected && this.root.progress === this;
  }

  row(job) {
    const line = el("span");
    const bar = el("progress", { "aria-label": job.title });
    const show = el("button", { onclick: () => whenIdle(this.redraw, () => this.isShown()) }, "Show results so far");
    const stop = el("button", { onclick: () => this.ask(`/${job.id}/cancel`, { method: "POST" }) }, this.data.stop);
    const node = el("div", { class: "job" }, el("div", {}, el("b", {}, job.title), " · ", line, bar), show, stop);
    return { drawn: job, node, line, bar, show, stop };
  }

  draw(jobs) {
    for (const { drawn, line, bar, show, stop } of this.rows) {
      const job = jobs.find(({ id }) => id === drawn.id) ?? { ...drawn, line: "Removed", active: false };
      line.textContent = job.line;
      bar.value = job.share;
      show.hidden = !(this.data.partial && job.active && job.done > drawn.done);
      stop.hidden = !(this.data.stop && job.active);
    }
  }

  // Nothing while the server is away: the next poll tries again.
  async ask(path, options) {
    const reply = await fetch(routeUrl(this.data.api + path), options).catch(() => null);
    return reply?.ok ? reply.json().catch(() => null) : null;
  }

  isDue(jobs) {
    return this.data.jobs.some((drawn) => {
      const job = jobs.find(({ id }) => id === drawn.id);
      return !job?.active || (this.data.stepwise && job.line !== drawn.line);
    });
  }

  async follow() {
    do {
      await pause(performance.now() - this.since < POLL_MS.firstFor ? POLL_MS.first : POLL_MS.later);
      const jobs = this.isShown() && (await this.ask(`?ids=${this.data.jobs.map(({ id }) => id)}`));
      if (!jobs) continue;
      this.draw(jobs);
      if (this.isDue(jobs) && !this.waiting) {
        this.waiting = whenIdle(this.redraw, () => this.isShown()).then(() => (this.waiting = null));
      }
    } while (this.isShown());
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".root");
  if (root.progress?.data.drawing === data.drawing) return;
  root.progress = new Progress(root, data, () => setTriggerValue("redraw", data.drawing));
}
