// A question as the board shows it: the server's last word, and the entries that are still on their way.

const REMOVE_KEYS = "jkl";

function withEntries(board, local) {
  const known = new Set(board.tokens);
  const codes = new Set(board.replies.map((reply) => reply.code));
  const fresh = local.filter((entry) => !known.has(entry.token) && (codes.has(entry.code) || known.has(entry.undoes)));
  const undone = new Set(fresh.map((entry) => entry.undoes));
  const stands = (entry) => !undone.has(entry.token);

  const replies = board.replies.map((reply) => {
    const last = (stored, ...kinds) =>
      [...stored, ...fresh.filter((entry) => entry.code === reply.code && kinds.includes(entry.kind))].findLast(stands);
    const decision = last(reply.decisions, "ruling", "unsure");
    const changed = decision?.token !== reply.decisions.at(-1)?.token;
    const outcome = changed ? (decision ? decision.verdict ?? "pending" : reply.voted) : reply.outcome;
    const { note = "", reasons = [] } = last(reply.remarks, "note") ?? {};
    const unsure = decision?.kind === "unsure" && outcome === "pending";
    return { ...reply, decision, outcome, unsure, note, reasons, disputed: reply.disputed && !changed };
  });

  const gold = replies.find((reply) => reply.is_gold);
  return {
    ...board,
    replies,
    gold,
    flags: fresh.some((entry) => entry.kind === "resolved" && stands(entry)) ? [] : board.flags,
    kept: replies.filter((reply) => !reply.is_gold && reply.outcome === "wrong").length,
    dropped: ["wrong", "ungrammatical"].includes(gold?.outcome),
    goldWaits: board.gold_needs_verdict && gold?.outcome === "pending",
    // Only the server works out a question's state, so that is not known while entries are on their way.
    behind: fresh.some((entry) => entry.kind !== "note"),
  };
}

function isUndecided(reply) {
  return reply.outcome === "pending" && !reply.unsure;
}

function isFinished(question, needed) {
  return question.dropped || (question.kept >= needed && !question.goldWaits);
}

// The replies that Enter would keep: the first undecided candidates, and GOLD if it needs a verdict.
function markedReplies(question, needed) {
  if (question.dropped) return [];
  const undecided = question.replies.filter(isUndecided);
  return [
    ...undecided.filter((reply) => reply.is_gold && question.goldWaits),
    ...undecided.filter((reply) => !reply.is_gold).slice(0, Math.max(needed - question.kept, 0)),
  ];
}

// Which marked candidate each of the keys removes. A candidate has the same key while it is marked.
function removeKeys(before, marked) {
  const keys = marked.filter((reply) => !reply.is_gold).map((reply) => reply.key);
  const newcomers = keys.filter((key) => !before.includes(key));
  return Array.from(REMOVE_KEYS, (_, slot) => (keys.includes(before[slot]) ? before[slot] : newcomers.shift()));
}

// The server may have a better order by now, but rows do not change places under a reader's eyes.
function inShownOrder(replies, shown) {
  const byKey = new Map(replies.map((reply) => [reply.key, reply]));
  const known = shown.map((reply) => byKey.get(reply.key)).filter(Boolean);
  const order = [...known];
  return replies.map((reply) => (known.includes(reply) ? order.shift() : reply));
}
