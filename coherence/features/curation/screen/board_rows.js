// How the board draws a question.

const ORIGINS = {
  dense: "by meaning",
  quick: "by quick search",
  bm25: "by BM25",
  "content-words": "by content words",
  search: "from a search",
};
const SHORT_LABELS = { acceptable: "Acceptable", wrong: "Wrong", ungrammatical: "Ungrammatical" };

function marked(pieces) {
  return pieces.map((piece, index) => (index % 2 ? el("mark", { class: "co-mark" }, piece) : piece));
}

function stateBadge(board, needed) {
  const kept = board.replies.filter((reply) => !reply.is_gold && reply.outcome === "wrong").length;
  const gold = board.replies.find((reply) => reply.is_gold);
  let [tone, text] = ["", `${kept} of ${needed} false candidates`];
  if (gold && !["pending", "acceptable"].includes(gold.outcome)) [tone, text] = ["co-wrong", "Dropped for its GOLD"];
  else if (kept >= needed) [tone, text] = ["co-right", `✓ ${kept} false candidates: enough`];
  else if (board.state === "short") [tone, text] = ["co-wrong", `Short: ${text}. Fetch more, or write one`];
  else if (board.retrieving && board.state !== "open") text += " · finding more…";
  return el("span", { class: `co-badge state ${tone}` }, text);
}

function ratingBadges(reply) {
  return reply.ratings.map((rating) =>
    el("span", { class: "co-badge", title: [...rating.reasons, rating.note].filter(Boolean).join("; ") },
      `${rating.rater}: ${rating.score ?? rating.verdict}${rating.note ? " ✎" : ""}`),
  );
}

function origin(reply) {
  const words = reply.origin.split(" + ").map((each) => ORIGINS[each] ?? each).join(" and ");
  const cosine = ["dense", "quick", "content-words"].includes(reply.origin);
  return cosine && reply.similarity != null ? `${words}, ${reply.similarity.toFixed(2)}` : words;
}

function replyRow(screen, reply) {
  const verdicts = reply.is_gold
    ? [reply.outcome === "pending" || reply.outcome === "acceptable"
        ? button("Drop question", null, () => screen.rule(reply, "wrong"))
        : button("Restore question", null, () => screen.rule(reply, "acceptable")),
      reply.disputed && button("Keep question", null, () => screen.rule(reply, "acceptable"))]
    : VERDICTS.map(({ fields: { verdict }, label, effect }) =>
        button(SHORT_LABELS[verdict], null, () => screen.rule(reply, verdict), {
          class: verdict,
          title: `${label}: ${effect}`,
          "aria-pressed": String(reply.outcome === verdict),
        }));
  const said = [...(reply.ruling?.reasons ?? []), reply.ruling?.note].filter(Boolean).join(" · ");
  const tone = reply.is_gold ? "gold" : reply.outcome;
  return el(
    "div",
    { class: `candidate ${tone} ${reply.key === screen.focus ? "focus" : ""}`, "data-key": reply.key },
    el("div", { class: "words", onclick: () => screen.point(reply.key) },
      reply.is_gold && el("span", { class: "co-badge gold" }, "GOLD"),
      el("span", { class: "co-text", dir: "auto" }, marked(reply.marked)),
      reply.disputed && el("span", { class: "co-badge co-wrong" }, "raters disagree"),
      ratingBadges(reply),
      said && el("span", { class: "co-muted said" }, said)),
    el("div", { class: "verdicts" }, verdicts),
  );
}

function detailRow(screen, reply) {
  if (!reply) return [];
  const reusable = !reply.is_gold && reply.outcome === "acceptable";
  return [
    ...(reply.is_gold ? [] : reasonButtons(screen.data.reasons, screen.reasonsOf(reply), (r) => screen.tag(reply, r))),
    button("Note", "N", () => screen.annotate(reply), { class: "chip" }),
    button("Edit", "C", () => screen.edit(reply), { class: "chip" }),
    reusable && button("Reuse as a second GOLD", "G", () => screen.reuse(reply), { class: "chip" }),
    reply.origin !== "gold" && el("span", { class: "co-muted" }, `${reply.origin in ORIGINS || reply.origin.includes("+") ? "Found " : ""}${origin(reply)}`),
  ].filter(Boolean);
}
