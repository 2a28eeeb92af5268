"""Decides each reply's outcome, and each question's state, from the judgements."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from coherence.records.curation import (
    CandidateReply,
    Judgement,
    Judging,
    Outcome,
    QuestionState,
    State,
    Verdict,
)
from coherence.records.orders import seeded

RULES: dict[str, dict[str, object]] = {
    "one-rater": {"scale": "verdicts", "ratings": 1, "votes": None},
    "three-raters": {"scale": "verdicts", "ratings": 3, "votes": None},
    "five-raters": {"scale": "scores", "ratings": 5, "votes": 3},
}
MOST_ROUNDS = 4
"""Retrievals after which a question is called short. A curator can always fetch more."""

_ACCEPTABLE_FROM = 3
_GOOD_GOLD_FROM = 4


@dataclass
class ReplyJudgements:
    """One reply's ratings, skips and ruling, once changes and undos are applied."""

    ratings: dict[str, Judgement] = field(default_factory=dict)
    skips: dict[str, Judgement] = field(default_factory=dict)
    ruling: Judgement | None = None

    @property
    def counted(self) -> list[Judgement]:
        return [*self.ratings.values(), *([self.ruling] if self.ruling else [])]


def judgements_by_reply(
    question: QuestionState, excluded: Sequence[str] = ()
) -> dict[int, ReplyJudgements]:
    """Return the current judgements by reply id, leaving out those of `excluded` raters."""
    undone = {entry.undoes for entry in question.judgements}
    found = {reply.id: ReplyJudgements() for reply in question.replies}
    for entry in question.judgements:
        if entry.token in undone or entry.rater in excluded:
            continue
        if entry.kind == "rating":
            found[entry.candidate_id].ratings[entry.rater] = entry
        elif entry.kind == "skip":
            found[entry.candidate_id].skips[entry.rater] = entry
        elif entry.kind == "ruling":
            found[entry.candidate_id].ruling = entry
    return found


def vote(entry: Judgement, is_gold: bool) -> Verdict:
    """Read a judgement as a verdict. GOLD needs a higher score to be acceptable."""
    if entry.verdict is not None:
        return entry.verdict
    if not entry.score:
        return "ungrammatical"
    least = _GOOD_GOLD_FROM if is_gold else _ACCEPTABLE_FROM
    return "acceptable" if entry.score >= least else "wrong"


def outcome_of_votes(votes: Sequence[Verdict], is_gold: bool, judging: Judging) -> Outcome:
    """Return the outcome, or 'pending' while the ratings still to come could change it."""
    raters = max(judging.ratings, len(votes))
    needed = (raters + 1) // 2
    if judging.votes is not None:
        # With more ratings than were asked for, the same share of them is needed.
        needed = -(-judging.votes * raters // judging.ratings)
    to_come, tally = raters - len(votes), Counter(votes)
    removals: dict[Verdict, int] = (
        {"wrong": tally["wrong"] + tally["ungrammatical"]}
        if is_gold
        else {"acceptable": tally["acceptable"], "ungrammatical": tally["ungrammatical"]}
    )
    for verdict, count in removals.items():
        if count >= needed:
            return verdict
    if any(count + to_come >= needed for count in removals.values()):
        return "pending"
    return "acceptable" if is_gold else "wrong"


def ratings_needed(votes: Sequence[Verdict], is_gold: bool, judging: Judging) -> int:
    """Count how many of `votes`, taken in order, settle the outcome."""
    settled = (
        n for n in range(len(votes)) if outcome_of_votes(votes[:n], is_gold, judging) != "pending"
    )
    return next(settled, len(votes))


def is_rated_in_full(question: QuestionState, judging: Judging) -> bool:
    """Say whether a question is in the sample that gets every rating, to measure agreement."""
    return judging.ratings > 1 and seeded("in full", question.stem.id).random() < judging.full_share


def is_disputed(reply: CandidateReply, judged: ReplyJudgements) -> bool:
    """Say whether raters disagree about a reply that has no ruling."""
    votes = {vote(entry, reply.is_gold) for entry in judged.ratings.values()}
    return judged.ruling is None and len(votes) > 1


def _outcome(reply: CandidateReply, judged: ReplyJudgements, judging: Judging) -> Outcome:
    if judged.ruling is not None:
        return vote(judged.ruling, reply.is_gold)
    votes = [vote(entry, reply.is_gold) for entry in judged.ratings.values()]
    return outcome_of_votes(votes, reply.is_gold, judging)


def with_outcomes(question: QuestionState, judging: Judging) -> QuestionState:
    """Return the question with its outcomes, its state, and which replies still need ratings."""
    judged, current = judgements_by_reply(question, judging.excluded), question.current
    outcomes = {reply.id: _outcome(reply, judged[reply.id], judging) for reply in current}
    gold = next((outcomes[reply.id] for reply in current if reply.is_gold), "pending")
    tally = Counter(outcomes[reply.id] for reply in current if not reply.is_gold)
    dropped, enough = gold in ("wrong", "ungrammatical"), tally["wrong"] >= judging.false_needed
    # A question settled on the board, where GOLD is in view, does not send GOLD to raters alone.
    gold_matters = not enough or any(each.ratings for each in judged.values())
    in_full = is_rated_in_full(question, judging)

    def wanted(reply: CandidateReply) -> bool:
        if reply.id not in outcomes:
            return False
        if in_full:
            return len(judged[reply.id].ratings) < judging.ratings
        matters = gold_matters if reply.is_gold else not enough
        return outcomes[reply.id] == "pending" and matters and not dropped

    state: State
    if dropped:
        state = "dropped"
    elif enough:
        state = "open" if judging.ratings > 1 and gold == "pending" and gold_matters else "ready"
    elif question.rounds == 0 and not question.exhausted:
        state = "waiting"
    elif tally["pending"]:
        state = "open"
    else:
        state = "short" if question.exhausted or question.rounds >= MOST_ROUNDS else "refill"
    replies = tuple(
        reply.model_copy(
            update={"outcome": outcomes.get(reply.id, "replaced"), "wanted": wanted(reply)}
        )
        for reply in question.replies
    )
    disputed = any(is_disputed(reply, judged[reply.id]) for reply in current)
    return question.model_copy(update={"replies": replies, "state": state, "disputed": disputed})


def describe_rule(judging: Judging) -> str:
    """Describe in words what removes a candidate and what drops a question."""
    if judging.ratings == 1:
        return (
            "One judgement decides: an acceptable or ungrammatical candidate is removed, and a "
            "wrong one is kept."
        )
    needed = judging.votes or (judging.ratings + 1) // 2
    removed, dropped = (
        ("give it 3 or more, or as many give it 0", "give its GOLD 3 or less")
        if judging.scale == "scores"
        else ("find it acceptable, or as many ungrammatical", "do not find its GOLD acceptable")
    )
    return (
        f"A candidate is removed when {needed} of {judging.ratings} raters {removed}. "
        f"A question is dropped when {needed} {dropped}."
    )
