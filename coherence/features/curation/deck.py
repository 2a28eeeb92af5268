"""Builds a rater's queue: one reply at a time, blind and shuffled, with GOLD mixed in."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from coherence.features.curation.judging import reply_code
from coherence.features.curation.rules import judgements_by_reply
from coherence.records.curation import (
    BLIND_KINDS,
    DECISION_KINDS,
    CandidateReply,
    Card,
    CuratedSet,
    Judgement,
    QuestionState,
)
from coherence.records.orders import seeded
from coherence.store.workspace import Workspace

_QUESTIONS_AHEAD = 16
_UNDO_DEPTH = 30
_PACE_ENTRIES = 200
_LONGEST_PAUSE = 60.0


def card_of(curated: CuratedSet, question: QuestionState, reply: CandidateReply) -> Card:
    """Make the card that shows a reply to a rater, without saying whether it is GOLD."""
    return Card(
        code=reply_code(curated, reply.id, reply.text),
        position=question.position,
        context=question.stem.context,
        speaker=question.stem.speaker,
        text=reply.text,
    )


def replies_to_rate(
    curated: CuratedSet, question: QuestionState, rater: str, *, skipped: bool = False
) -> list[CandidateReply]:
    """What `rater` still has to rate in one question, in that rater's own order.

    Asking may stop early, so GOLD and the most similar candidates are shuffled as a first group.
    Whoever has curated the question knows its GOLD, and so cannot be its second rater.
    """
    knows_gold = any(e.rater == rater and e.kind in DECISION_KINDS for e in question.judgements)
    judged, first_group = judgements_by_reply(question), curated.judging.false_needed + 2
    queue = [
        (place >= first_group, seeded("deck", rater, reply.id).random(), reply)
        for place, reply in enumerate(question.current)
        if reply.wanted
        and not (reply.referred and knows_gold)
        and all(entry.rater != rater for entry in judged[reply.id].blind)
        and (skipped or rater not in judged[reply.id].skips)
    ]
    return [reply for *_, reply in sorted(queue, key=lambda entry: entry[:2])]


def last_position(workspace: Workspace, curated: CuratedSet, rater: str) -> int:
    """Return the position of the question that `rater` judged last, or 0."""
    latest = workspace.sets.latest(curated.id, rater, 1, (*BLIND_KINDS, *DECISION_KINDS))
    return latest[0][0] if latest else 0


def next_cards(
    workspace: Workspace, curated: CuratedSet, rater: str, start: int, *, skipped: bool = False
) -> list[Card]:
    """Return the cards that await a second rater, then those from question `start` on.

    The queue wraps round at the end of the set.
    """
    workspace.actor.require("judge", "rater")
    to_ask = partial(workspace.sets.to_ask, curated.id, rater, skipped=skipped)
    positions = to_ask(start, _QUESTIONS_AHEAD)
    if start and len(positions) < _QUESTIONS_AHEAD:
        earlier = to_ask(0, _QUESTIONS_AHEAD - len(positions))
        positions += [position for position in earlier if position < start]
    first = to_ask(0, _QUESTIONS_AHEAD, referred=True)
    positions = list(dict.fromkeys([*first, *positions]))[:_QUESTIONS_AHEAD]
    return [
        card_of(curated, question, reply)
        for question in workspace.sets.questions(curated.id, positions)
        for reply in replies_to_rate(curated, question, rater, skipped=skipped)
    ]


def undoable(
    workspace: Workspace, curated: CuratedSet, rater: str
) -> Iterator[tuple[Judgement, Card]]:
    """Yield a rater's latest entries that can be undone, oldest first, each with its card."""
    latest = workspace.sets.latest(curated.id, rater, _UNDO_DEPTH, BLIND_KINDS)
    positions = list({position for position, _ in latest})
    questions = {one.position: one for one in workspace.sets.questions(curated.id, positions)}
    for position, entry in reversed(latest):
        reply = next(r for r in questions[position].replies if r.id == entry.candidate_id)
        yield entry, card_of(curated, questions[position], reply)


def seconds_per_question(workspace: Workspace, curated: CuratedSet, rater: str) -> float | None:
    """Return a person's recent pace, once they have worked on two questions."""
    latest = workspace.sets.latest(curated.id, rater, _PACE_ENTRIES, BLIND_KINDS + DECISION_KINDS)
    pauses: dict[tuple[int, str], float] = defaultdict(float)
    for position, entry in latest:
        if entry.seconds:
            pauses[position, entry.action or entry.token] += entry.seconds
    questions = len({position for position, _ in pauses})
    if questions < 2:
        return None
    return sum(min(seconds, _LONGEST_PAUSE) for seconds in pauses.values()) / questions
