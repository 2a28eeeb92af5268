// A dialogue in several orders, side by side. Turns that follow each other in the original are
// drawn as one block, and only the turn under the pointer or the focus has a line.

const SVG = "http://www.w3.org/2000/svg";
const SIGNS = {
  right: ["✓", "in place"],
  shifted: ["↕", "in sequence, but shifted"],
  wrong: ["✗", "moved"],
  evidence: ["★", "evidence"],
};

class Board {
  constructor(root) {
    this.root = root;
    root.addEventListener("pointerover", (event) => this.follow(event.target));
    root.addEventListener("focusin", (event) => this.follow(event.target));
    root.addEventListener("focusout", () => this.follow(root));
    root.addEventListener("pointerleave", () => this.follow(root));
  }

  show({ columns, original }) {
    this.line = document.createElementNS(SVG, "path");
    const drawing = document.createElementNS(SVG, "svg");
    drawing.setAttribute("aria-hidden", "true");
    drawing.append(this.line);
    this.columns = columns.map((column, k) => this.column(column, k === original));
    this.grid = el("div", { class: "board" }, this.columns, drawing);
    this.root.replaceChildren(this.grid);
  }

  column({ title, verdict, remark, colour, cells }, isOriginal) {
    const head = el("div", { class: "head" },
      el("div", { class: "title" }, title),
      el("div", { class: "remark" },
        verdict && el("span", { class: `co-badge co-${verdict.tone}` }, verdict.text),
        el("span", {}, remark)));
    if (colour) head.style.borderBottomColor = colour;
    const blocks = [];
    cells.forEach((cell, row) => {
      const follows = cell.position !== null && cells[row - 1]?.position === cell.position - 1;
      if (!follows) blocks.push([]);
      blocks.at(-1).push(cell);
    });
    const drawn = blocks.map((block) =>
      el("div", { class: `block ${block[0].state}` }, block.map((cell, k) => this.cell(cell, k === 0, isOriginal))));
    return el("div", { class: "column", role: "group", "aria-label": title }, head, el("div", { class: "blocks" }, drawn));
  }

  // A block has one sign, on its first turn. Evidence is marked on every turn.
  cell({ position, number, speaker, colour, text, state }, isFirst, isOriginal) {
    const [sign, meaning] = position !== null && (isFirst || state === "evidence") ? SIGNS[state] ?? [] : [];
    const kind = position === null ? "void" : `co-speaker-${colour}`;
    return el("div", { class: `cell ${kind} ${state}`, "data-turn": position, tabindex: isOriginal ? 0 : -1 },
      sign && el("span", { class: "sign", role: "img", "aria-label": meaning, title: meaning }, sign),
      number && el("span", { class: "number" }, number),
      speaker && el("span", { class: "who", dir: "auto" }, speaker),
      " ",
      el("span", { class: "text", dir: "auto" }, text));
  }

  follow(target) {
    if (!this.grid) return;
    const turn = target.closest("[data-turn]")?.dataset.turn;
    for (const cell of this.grid.querySelectorAll("[data-turn]")) {
      cell.classList.toggle("followed", cell.dataset.turn === turn);
    }
    this.line.setAttribute("d", turn === undefined ? "" : this.path());
  }

  // From each column to the next, unless a narrow window has put that on another row.
  path() {
    const origin = this.grid.getBoundingClientRect();
    const followed = (column) => [...column.querySelectorAll(".followed")].map((cell) => cell.getBoundingClientRect());
    const middle = (box) => box.top + box.height / 2 - origin.top;
    return this.columns.slice(1).flatMap((column, k) => {
      const before = this.columns[k];
      const [from] = followed(before);
      if (!from || column.offsetTop !== before.offsetTop) return [];
      return followed(column).map((to) => {
        const [left, right] = [from.right - origin.left, to.left - origin.left];
        const bend = (left + right) / 2;
        return `M${left},${middle(from)} C${bend},${middle(from)} ${bend},${middle(to)} ${right},${middle(to)}`;
      });
    }).join(" ");
  }
}
