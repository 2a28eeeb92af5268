const pads = new WeakMap();

class Pad {
  constructor(root) {
    this.root = root;
    this.stopListening = onKeys((key) => this.press(key));
  }

  show({ dialogue, turns }, send) {
    this.send = send;
    if (dialogue === this.dialogue) return;
    Object.assign(this, { dialogue, turns, places: [] });
    this.draw();
  }

  get complete() {
    return this.places.length === this.turns.length;
  }

  // A turn's key is a letter, since a dialogue often has more turns than there are digits.
  letter(place) {
    return place <= 26 ? String.fromCharCode(96 + place) : "";
  }

  press(key) {
    const place = this.turns.findIndex((_, k) => this.letter(k + 1) === key) + 1;
    if (place) this.toggle(place);
    else if (key === "Backspace") this.undo();
    else return false;
    return true;
  }

  toggle(place) {
    const rest = this.places.filter((other) => other !== place);
    this.places = rest.length < this.places.length ? rest : [...rest, place];
    this.draw();
  }

  undo() {
    this.places.pop();
    this.draw();
  }

  save() {
    if (this.sent) return;
    this.sent = true;
    this.send("order", { dialogue: this.dialogue, places: this.places });
  }

  turn(place, label, used) {
    const { speaker, colour, text } = this.turns[place - 1];
    return el("button", { class: `co-turn co-speaker-${colour}`, disabled: used, onclick: () => this.toggle(place) },
      label,
      speaker && el("span", { class: "co-who" }, speaker),
      el("span", { class: "co-text", dir: "auto" }, text));
  }

  draw() {
    this.sent = false;
    const shown = this.turns.map((_, k) =>
      this.turn(k + 1, el("kbd", {}, this.letter(k + 1)), this.places.includes(k + 1)));
    const chosen = this.places.map((place, k) => this.turn(place, el("span", { class: "rank" }, `${k + 1}`), false));
    const prompt = chosen.length ? "Which turn comes next?" : "Which turn opens the dialogue?";
    const save = el("button", { class: "action primary", disabled: !this.complete, onclick: () => this.save() },
      "Save order ", el("kbd", {}, "Enter"));
    const undo = el("button", { class: "action", disabled: !chosen.length, onclick: () => this.undo() },
      "Undo ", el("kbd", {}, "Backspace"));
    this.root.replaceChildren(el("div", { class: "pad" },
      el("div", { role: "group", "aria-label": "Shuffled" }, el("div", { class: "co-label" }, "Shuffled"), shown),
      el("div", { role: "group", "aria-label": "Your order" },
        el("div", { class: "co-label" }, "Your order"),
        chosen,
        !this.complete && el("div", { class: "slot" }, prompt),
        el("div", { class: "actions" }, save, undo))));
    if (this.complete) save.focus({ preventScroll: true });
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".root");
  if (!pads.has(root)) pads.set(root, new Pad(root));
  const pad = pads.get(root);
  pad.show(data, setTriggerValue);
  return () => {
    pad.stopListening();
    pads.delete(root);
  };
}
