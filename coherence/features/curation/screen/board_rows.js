// How the board draws a question.

const ORIGINS = {
  dense: "by meaning",
  context: "by likeness to the context",
  quick: "by quick search",
  bm25: "by BM25",
  "content-words": "by content words",
  search: "from a search",
};
// What each button does to a candidate, and when to press it.
const CHOICES = [
  { key: "1", verdict: "acceptable", effect: "Remove", meaning: "acceptable" },
  { key: "2", verdict: "wrong", effect: "Keep", meaning: "wrong reply" },
  { key: "3", verdict: "ungrammatical", effect: "Remove", meaning: "ungrammatical" },
  { key: "4", effect: "Unsure", meaning: "ask a rater" },
];

// Keep the children that look as they should. Replacing one would swallow a click that has begun on it.
function redraw(parent, ...children) {
  const old = [...parent.children];
  if (old.length !== children.length) return parent.replaceChildren(...children);
  children.forEach((child, index) => child.isEqualNode(old[index]) || old[index].replaceWith(child));
}

function highlighted(pieces) {
  return pieces.map((piece, index) => (index % 2 ? el("mark", { class: "co-mark" }, piece) : piece));
}

function canHaveReasons(reply) {
  return !reply.is_gold && ["pending", "wrong"].includes(reply.outcome);
}

function legend() {
  const line = (keys, text) => el("div", {}, el("span", {}, Array.from(keys, (key) => el("kbd", {}, key))), text);
  return el("div", { class: "legend co-muted" },
    line("↵", "Keep the marked candidates"),
    line(REMOVE_KEYS.toUpperCase(), "Remove a marked one as acceptable"),
    line("↑↓", "Move the outline, and for that row:"),
    CHOICES.map(({ key, effect, meaning }) => line(key, `${effect}: ${meaning}`)),
    el("p", {}, el("mark", { class: "co-mark" }, "Highlighted"), " words are shared with the context or with GOLD, the true reply."));
}

function stateBadge(question, needed) {
  if (question.behind) return el("span", { class: "co-badge state" }, `${question.kept} of ${needed} false candidates…`);
  const tone = { ready: "co-right", dropped: "co-wrong", short: "co-wrong" }[question.state] ?? "";
  const searching = question.retrieving && ["waiting", "refill"].includes(question.state);
  return el("span", { class: `co-badge state ${tone}` }, question.state === "ready" && "✓ ", question.status, searching && " · finding more…");
}

function remarksOf(entry) {
  return [...entry.reasons, entry.note].filter(Boolean).join(" · ");
}

function origin(reply) {
  const words = reply.origin.split(" + ").map((each) => ORIGINS[each] ?? each).join(" and ");
  const cosine = ["dense", "quick", "content-words"].includes(reply.origin) && reply.similarity != null;
  return `${reply.origin.split(" + ")[0] in ORIGINS ? "Found " : ""}${words}${cosine ? `, ${reply.similarity.toFixed(2)}` : ""}`;
}

function goldButtons(screen, question, reply) {
  const keep = (label) => button(label, null, () => screen.decide(reply, ruling("acceptable")));
  if (question.dropped) return [keep("Restore question")];
  return [
    (reply.disputed || question.goldWaits) && keep("Keep question"),
    el("span", { class: "co-muted" }, "The whole question:"),
    screen.data.dropReasons.map((reason, index) => screen.keyButton(`Drop: ${reason}`, DROP_KEYS[index])),
  ].flat();
}

function candidateButtons(screen, reply) {
  const removeKey = REMOVE_KEYS[screen.slots.indexOf(reply.key)]?.toUpperCase();
  return CHOICES.map(({ verdict, effect, meaning }) =>
    button(el("span", {}, effect, " ", el("small", {}, meaning)), verdict === "acceptable" && removeKey,
      () => screen.decide(reply, verdict ? ruling(verdict) : UNSURE),
      { class: verdict ?? "unsure", "aria-pressed": String(verdict ? reply.outcome === verdict : reply.unsure) }));
}

function replyRow(screen, question, reply, isMarked) {
  const badge = (text, tone = "") => el("span", { class: `co-badge ${tone}` }, text);
  const own = [reply.is_gold && question.dropped && reply.decision?.reasons.join(" · "), remarksOf(reply)];
  const others = (entries, when) => entries.filter(remarksOf).map((entry) => `${entry.rater}${when}: ${remarksOf(entry)}`);
  const said = [...new Set(own), ...others(reply.ratings, ""), ...others(reply.earlier, ", on an earlier wording")];
  const classes = ["candidate", reply.is_gold ? "gold" : reply.outcome, isMarked && "marked", reply.unsure && "unsure", reply.key === screen.focus && "focus"];
  return el(
    "div",
    { class: classes.filter(Boolean).join(" "), "data-key": reply.key, "data-code": reply.code },
    el("div", { class: "words", onclick: () => screen.point(reply.key) },
      reply.is_gold && badge("GOLD", "gold"),
      el("span", { class: "co-text", dir: "auto" }, highlighted(reply.marked)),
      isMarked && badge("marked", "mark"),
      screen.suggesting && reply.suggested && badge(`model suggests: ${reply.suggested}`, "suggestion"),
      reply.unsure && badge("with a second rater"),
      reply.disputed && badge("people disagree", "co-wrong"),
      reply.ratings.map((rating) => badge(`${rating.rater}: ${rating.score ?? rating.verdict ?? "skipped"}`)),
      said.filter(Boolean).map((text) => el("span", { class: "co-muted said", dir: "auto" }, text))),
    el("div", { class: "verdicts" }, reply.is_gold ? goldButtons(screen, question, reply) : candidateButtons(screen, reply)),
  );
}

function describeAction({ position, text, is_gold, entries }) {
  const [[, { kind, verdict }]] = entries;
  const rulings = entries.filter(([, entry]) => entry.kind === "ruling").length;
  const question = `question ${position + 1}`;
  if (kind === "resolved") return `called ${question} mended`;
  if (kind === "ruling" && rulings > 1) return `kept ${rulings} replies in ${question}`;
  if (kind === "ruling" && is_gold) return `${verdict === "acceptable" ? "kept" : "dropped"} ${question}`;
  const verbs = { ruling: verdict === "wrong" ? "kept" : "removed", unsure: "unsure of", note: "note on", added: "wrote", reused: "second GOLD" };
  return `${verbs[kind]} “${text}”`;
}

function mainRow(screen, question, marked) {
  const finishes = screen.wouldFinish(question, marked);
  const keep = marked.length === 1 ? "Keep the marked one" : `Keep the ${marked.length} marked`;
  let label = marked.length ? `${keep}${finishes ? ", and move on" : ""}` : "Move on";
  if (finishes && question.flags.length) label = `${marked.length ? `${keep}, call` : "Call"} it mended, and move on`;
  const last = screen.history.at(-1);
  return el("div", { class: "row" },
    screen.keyButton(label, "Enter", { class: "main" }),
    screen.keyButton("Undo", "u", { disabled: !last }),
    el("span", { class: "co-muted last", dir: "auto" }, last && describeAction(last)));
}

function subjectRow(screen, subject) {
  if (!subject) return el("div");
  const { question, reply } = subject;
  const where = question.position === screen.at ? "" : ` in question ${question.position + 1}`;
  return el("div", { class: "row subject" },
    el("div", { class: "co-muted about" },
      el("span", { class: "last" }, `About “${reply.text}”${where}:`), reply.origin !== "gold" && origin(reply)),
    canHaveReasons(reply) && reasonButtons(screen.data.reasons, reply.reasons, (reason) => screen.tag(screen.subject(), reason)),
    screen.keyButton("Note", "n", { class: "chip" }),
    !reply.is_gold && reply.outcome === "acceptable" && screen.keyButton("Reuse as a second GOLD", "g", { class: "chip" }));
}
