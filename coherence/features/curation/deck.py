"""Builds a rater's queue: one reply at a time, blind and shuffled, with GOLD mixed in."""

from collections.abc import Iterator

from coherence.features.curation.judging import reply_code
from coherence.features.curation.rules import judgements_by_reply
from coherence.records.curation import CandidateReply, Card, CuratedSet, Judgement, QuestionState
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
    """
    judged, first_group = judgements_by_reply(question), curated.judging.false_needed + 2
    queue = [
        (place >= first_group, seeded("deck", rater, reply.id).random(), reply)
        for place, reply in enumerate(question.current)
        if reply.wanted
        and rater not in judged[reply.id].ratings
        and (skipped or rater not in judged[reply.id].skips)
    ]
    return [reply for *_, reply in sorted(queue, key=lambda entry: entry[:2])]


def last_position(workspace: Workspace, curated: CuratedSet, rater: str) -> int:
    """Return the position of the question that `rater` judged last, or 0."""
    latest = workspace.sets.latest(curated.id, rater, 1)
    return latest[0][0] if latest else 0


def next_cards(
    workspace: Workspace, curated: CuratedSet, rater: str, start: int, *, skipped: bool = False
) -> list[Card]:
    """Return the cards from question `start` on, wrapping round at the end of the set."""
    workspace.actor.require("judge", "rater")
    positions = workspace.sets.to_ask(curated.id, rater, start, _QUESTIONS_AHEAD, skipped=skipped)
    if start and len(positions) < _QUESTIONS_AHEAD:
        most = _QUESTIONS_AHEAD - len(positions)
        earlier = workspace.sets.to_ask(curated.id, rater, 0, most, skipped=skipped)
        positions += [position for position in earlier if position < start]
    return [
        card_of(curated, question, reply)
        for question in workspace.sets.questions(curated.id, positions)
        for reply in replies_to_rate(curated, question, rater, skipped=skipped)
    ]


def undoable(
    workspace: Workspace, curated: CuratedSet, rater: str
) -> Iterator[tuple[Judgement, Card]]:
    """Yield a rater's latest entries that can be undone, oldest first, each with its card."""
    latest = workspace.sets.latest(curated.id, rater, _UNDO_DEPTH)
    positions = list({position for position, _, _ in latest})
    questions = {one.position: one for one in workspace.sets.questions(curated.id, positions)}
    for position, token, _ in reversed(latest):
        question = questions[position]
        entry = next(entry for entry in question.judgements if entry.token == token)
        if entry.kind != "undo" and all(other.undoes != token for other in question.judgements):
            reply = next(reply for reply in question.replies if reply.id == entry.candidate_id)
            yield entry, card_of(curated, question, reply)


def seconds_left(workspace: Workspace, curated: CuratedSet, rater: str, start: int) -> float | None:
    """Estimate how long the unfinished questions from `start` on will take this rater."""
    latest = workspace.sets.latest(curated.id, rater, _PACE_ENTRIES)
    timed = [(position, min(seconds, _LONGEST_PAUSE)) for position, _, seconds in latest if seconds]
    questions = len({position for position, _ in timed})
    if questions < 2:
        return None
    ahead = workspace.sets.states(curated.id, start)
    unfinished = ahead.get("open", 0) + ahead.get("waiting", 0) + ahead.get("refill", 0)
    return unfinished * sum(seconds for _, seconds in timed) / questions
