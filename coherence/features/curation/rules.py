"""Decides each reply's outcome, and each question's state, from the judgements."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from coherence.records.curation import (
    DECISION_KINDS,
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


@dataclass(slots=True)
class ReplyJudgements:
    """What people have said of one reply, once changes and undos are applied."""

    ratings: dict[str, Judgement] = field(default_factory=dict)
    skips: dict[str, Judgement] = field(default_factory=dict)
    decisions: list[Judgement] = field(default_factory=list)
    """Curators' rulings and doubts, of which the last holds."""
    remarks: list[Judgement] = field(default_factory=list)
    """Curators' notes and reasons, also on earlier wordings, of which the last holds."""
    recheck: Judgement | None = None
    opinion: Judgement | None = None
    """The rating that answers `recheck`. It is compared with the outcome, and does not vote."""
    rated_since: bool = False
    """Whether another person has rated the reply since a curator's last decision."""

    def _decision(self, kind: str) -> Judgement | None:
        return self.decisions[-1] if self.decisions and self.decisions[-1].kind == kind else None

    @property
    def ruling(self) -> Judgement | None:
        return self._decision("ruling")

    @property
    def unsure(self) -> Judgement | None:
        return self._decision("unsure")

    @property
    def reasons(self) -> tuple[str, ...]:
        """Why the raters and the curator call it wrong."""
        entries = (*self.ratings.values(), *self.remarks[-1:])
        return tuple(sorted({reason for entry in entries for reason in entry.reasons}))

    @property
    def blind(self) -> list[Judgement]:
        """Every rating, whether or not it votes."""
        return [*self.ratings.values(), *filter(None, [self.opinion])]

    @property
    def counted(self) -> list[Judgement]:
        """Every verdict and score. A ruling carries its author's note and reasons."""
        if (ruling := self.ruling) is None:
            return self.blind
        for last in self.remarks[-1:]:
            if last.rater == ruling.rater and last is not ruling:
                said = {"note": last.note, "reasons": last.reasons or ruling.reasons}
                ruling = ruling.model_copy(update=said)
        return [*self.blind, ruling]

    @property
    def exported(self) -> list[Judgement]:
        """Those, and each doubt and note that has no verdict to go with."""
        ruled_by = self.ruling and self.ruling.rater
        bare = {"kind": "note", "verdict": None, "score": None}
        notes = [e.model_copy(update=bare) for e in self.remarks[-1:] if e.rater != ruled_by]
        remarked = [e for e in (*self.skips.values(), *notes) if e.note or e.reasons]
        return [*self.counted, *filter(None, [self.unsure]), *remarked]


def _present_wordings(question: QuestionState) -> dict[int, int]:
    """For each reply that has had several wordings, by id, the id of the one in use."""
    first: dict[str, str] = {}
    for reply in question.replies:
        if reply.replaces:
            first[reply.key] = first.setdefault(reply.replaces, reply.replaces)
    in_use = {first[r.key]: r.id for r in question.current if r.key in first} if first else {}
    return {r.id: in_use.get(first[r.key], r.id) for r in question.replies if r.key in first}


def _is_remark(entry: Judgement, earlier: Sequence[Judgement]) -> bool:
    """A ruling from a file, or from an older version, states its own note and reasons."""
    if entry.kind != "ruling" or entry.action:
        return entry.kind == "note"
    return bool(entry.note or entry.reasons or (earlier and earlier[-1].kind == "ruling"))


def judgements_by_reply(
    question: QuestionState, excluded: Sequence[str] = ()
) -> dict[int, ReplyJudgements]:
    """Return the current judgements by reply id, leaving out those of `excluded` raters."""
    found = {reply.id: ReplyJudgements() for reply in question.replies}
    wordings, curators = _present_wordings(question), set()
    for entry in question.standing:
        said, rater = found[entry.candidate_id], entry.rater
        if entry.kind == "recheck":
            said.recheck = entry
        elif rater in excluded:
            continue
        elif entry.kind == "rating":
            is_first = (said.opinion or entry).rater == rater and rater not in said.ratings
            if said.recheck and is_first and rater not in curators:
                said.opinion = entry
            else:
                said.ratings[rater] = entry
            said.rated_since = said.rated_since or rater not in curators
        elif entry.kind == "skip":
            said.skips[rater] = entry
        else:
            if entry.kind in DECISION_KINDS:
                said.decisions.append(entry)
                said.rated_since = False
                curators.add(rater)
            remarks = found[wordings.get(entry.candidate_id, entry.candidate_id)].remarks
            if _is_remark(entry, remarks):
                remarks.append(entry)
    return found


def open_flags(question: QuestionState) -> list[Judgement]:
    """Return the entries that sent a question back, since a curator last dealt with it."""
    flags: list[Judgement] = []
    for entry in question.standing:
        if entry.kind == "flag":
            flags.append(entry)
        elif entry.kind == "resolved":
            flags.clear()
    return flags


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
    """Say whether people disagree about a reply, and no curator has decided since."""
    ruling = judged.ruling
    if judged.opinion and judged.recheck and (ruling is None or judged.rated_since):
        first = vote(ruling or judged.recheck, reply.is_gold)
        if vote(judged.opinion, reply.is_gold) != first:
            return True
    votes = {vote(entry, reply.is_gold) for entry in judged.ratings.values()}
    return ruling is None and len(votes) > 1


def voted_outcome(reply: CandidateReply, judged: ReplyJudgements, judging: Judging) -> Outcome:
    """Return the outcome that the ratings alone give."""
    votes = [vote(entry, reply.is_gold) for entry in judged.ratings.values()]
    return outcome_of_votes(votes, reply.is_gold, judging)


def _outcome(reply: CandidateReply, judged: ReplyJudgements, judging: Judging) -> Outcome:
    if judged.decisions:
        if ruling := judged.ruling:
            return vote(ruling, reply.is_gold)
        if not judged.rated_since:
            return "pending"
    return voted_outcome(reply, judged, judging)


def _is_rated(judged: Mapping[int, ReplyJudgements]) -> bool:
    """Whether raters work on a question, beyond settling a curator's doubts."""
    return any(each.ratings and not each.unsure for each in judged.values())


def gold_needs_verdict(
    question: QuestionState, judged: Mapping[int, ReplyJudgements], judging: Judging
) -> bool:
    """Say whether a question's GOLD has to be found acceptable before the question is ready."""
    doubted = any(judged[r.id].unsure for r in question.replies if r.is_gold)
    return doubted or (judging.ratings > 1 and _is_rated(judged))


def with_outcomes(question: QuestionState, judging: Judging) -> QuestionState:
    """Return the question with its outcomes, its state, and which replies still need ratings."""
    judged, current = judgements_by_reply(question, judging.excluded), question.current
    outcomes = {reply.id: _outcome(reply, judged[reply.id], judging) for reply in current}
    gold = next((outcomes[reply.id] for reply in current if reply.is_gold), "pending")
    candidates = [reply.id for reply in current if not reply.is_gold]
    pending = [judged[id] for id in candidates if outcomes[id] == "pending"]
    enough = sum(outcomes[id] == "wrong" for id in candidates) >= judging.false_needed

    state: State
    if question.replies and len(candidates) == len(current):
        state = "withdrawn"
    elif gold in ("wrong", "ungrammatical"):
        state = "dropped"
    elif enough:
        held_up = gold == "pending" and gold_needs_verdict(question, judged, judging)
        state = "open" if held_up else "ready"
    elif question.rounds == 0 and not question.exhausted:
        state = "waiting"
    elif not all(each.unsure for each in pending):
        state = "open"
    elif question.exhausted or question.rounds >= MOST_ROUNDS:
        state = "open" if pending else "short"
    else:
        state = "refill"

    # A question settled on the board, where GOLD is in view, does not send GOLD to raters alone.
    gold_matters = not enough or _is_rated(judged)
    in_full, withdrawn = is_rated_in_full(question, judging), question.withdrawn

    def worked_out(reply: CandidateReply) -> CandidateReply:
        said, gone = judged[reply.id], "withdrawn" if reply.id in withdrawn else "replaced"
        outcome, wanted, referred = outcomes.get(reply.id, gone), False, False
        if reply.id in outcomes and state != "withdrawn":
            undecided = outcome == "pending" and state != "dropped"
            rechecked = said.recheck and not said.opinion and state != "dropped"
            referred = bool(rechecked or (undecided and said.unsure))
            matters = gold_matters if reply.is_gold else not enough
            wanted = len(said.blind) < judging.ratings if in_full else undecided and matters
        changes = {"outcome": outcome, "wanted": wanted or referred, "referred": referred}
        return reply.model_copy(update=changes)

    changes = {
        "replies": tuple(map(worked_out, question.replies)),
        "state": state,
        "disputed": any(is_disputed(reply, judged[reply.id]) for reply in current),
        "flagged": bool(open_flags(question)),
    }
    return question.model_copy(update=changes)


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
