"""Learns from a set's verdicts, and puts the candidates that nobody has seen in a better order."""

from collections.abc import Sequence

from coherence.features.curation.guidance.ordering import Offer, Weights, learn, order
from coherence.records.curation import CandidateReply, CuratedSet, QuestionState
from coherence.store.workspace import Workspace

_QUESTIONS_LEARNT_FROM = 400


def weights_of(workspace: Workspace, curated: CuratedSet) -> Weights:
    """Return what the outcomes in the set's latest questions say about the suggestions."""
    positions = workspace.sets.positions(
        curated.id,
        "ready",
        "refill",
        "short",
        start=2**30,
        backwards=True,
        most=_QUESTIONS_LEARNT_FROM,
    )
    return learn(
        [
            (Offer(reply.text, reply.suggestion), reply.outcome == "wrong")
            for question in workspace.sets.questions(curated.id, positions)
            for reply in question.current
            if reply.suggestion and reply.outcome != "pending"
        ]
    )


def reorder(
    workspace: Workspace, curated: CuratedSet, start: int = 0, most: int | None = None
) -> None:
    """Order the candidates of the first `most` open questions from `start` on again.

    A question that anyone has judged or added to keeps its order.
    """
    workspace.actor.require("retrieve candidates")
    weights = weights_of(workspace, curated)
    positions = workspace.sets.positions(curated.id, "open", start=start, most=most)
    for position in positions:
        with workspace.sets.editing(curated.id) as editor:
            for question in editor.questions([position]):
                editor.reorder(_reordered(question, weights, editor.set.judging.false_needed))


def _reordered(question: QuestionState, weights: Weights, needed: int) -> Sequence[CandidateReply]:
    if question.judgements or any(reply.author for reply in question.replies):
        return []
    replies = {reply.text: reply for reply in question.current if reply.suggestion}
    pool = [Offer(text, reply.suggestion) for text, reply in replies.items() if reply.suggestion]
    ordered = order(question.stem.context, question.gold, pool, weights, needed)
    return [
        replies[offer.text].model_copy(update={"rank": old.rank, "suggestion": offer.suggestion})
        for offer, old in zip(ordered, replies.values(), strict=True)
    ]
