"""Decides which of a search's hits may become a question's candidates."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from coherence.features.curation.questions import fits_length_limits
from coherence.features.curation.retrieval.retrievers import Hit, Retriever
from coherence.features.curation.text import is_near_copy, normalise
from coherence.records.curation import CandidateReply, Mining, QuestionState
from coherence.records.items import Turn
from coherence.records.orders import seeded

_FIRST_DEPTH = 5
DEEPEST = 2000
_TURNS_SEARCHED = 3


def rejection_reason(text: str, question: QuestionState, others: Iterable[str]) -> str | None:
    """Say why `text` cannot be a candidate beside `others`, or return None if it can."""
    if is_near_copy(text, question.gold):
        return "GOLD, or nearly"
    if any(is_near_copy(text, turn) for turn in question.stem.dialogue):
        return "a turn of the same dialogue, or nearly"
    if any(is_near_copy(text, other) for other in others):
        return "already a candidate, or nearly"
    return None


def eligible_hits(
    hits: Iterable[Hit], question: QuestionState, mining: Mining, most: int
) -> list[Hit]:
    """Return the first `most` hits that may become the question's candidates, normalised."""
    taken = [r.text for r in question.replies if not r.is_gold and r.outcome != "withdrawn"]
    admitted: list[Hit] = []
    for hit in hits:
        text = normalise(hit.text, mining)
        if fits_length_limits(text, mining) and rejection_reason(text, question, taken) is None:
            taken.append(text)
            admitted.append(hit._replace(text=text))
        if len(admitted) >= most:
            break
    return admitted


class Retrieved(NamedTuple):
    """A question as it was when the search began, and the new candidates found for it."""

    question: QuestionState
    hits: list[Hit]


Finder = Callable[[Sequence[QuestionState]], list[Retrieved]]
"""Finds one more round of candidates for each question."""


def context_query(context: Sequence[Turn]) -> str:
    """Return the text with which a search by the context is made."""
    return " ".join(turn.text for turn in context[-_TURNS_SEARCHED:])


def origin_by_context(origin: str) -> str:
    """Name the origin of what a dense or a quick search found by the context."""
    return "context" if origin == "dense" else f"{origin} context"


def retrieve(
    retriever: Retriever, mining: Mining, questions: Sequence[QuestionState]
) -> list[Retrieved]:
    """Find `k` new candidates for each question, searching deeper while too many are rejected."""
    most_replies = max((len(question.replies) for question in questions), default=0)
    depth = _FIRST_DEPTH * mining.k + most_replies
    found: dict[int, list[Hit]] = {}
    lacking, by_context = list(questions), mining.method == "context"
    while lacking:
        queries = [context_query(q.stem.context) if by_context else q.gold for q in lacking]
        searched = zip(lacking, retriever.search(queries, depth), strict=True)
        lacking = []
        for question, hits in searched:
            admitted = eligible_hits(hits, question, mining, mining.k)
            if by_context:
                admitted = [hit._replace(origin=origin_by_context(hit.origin)) for hit in admitted]
            found[question.position] = admitted
            if len(admitted) < mining.k and len(hits) == depth < DEEPEST:
                lacking.append(question)
        depth *= 4
    return [Retrieved(question, found[question.position]) for question in questions]


def as_replies(
    question: QuestionState, hits: Sequence[Hit], author: str | None = None
) -> list[CandidateReply]:
    """Turn hits into replies to store, adding GOLD if the question does not have it yet."""
    taken = sum(not reply.is_gold for reply in question.replies)
    replies = [
        CandidateReply(key=f"c{rank}", rank=rank, author=author, **hit._asdict())
        for rank, hit in enumerate(hits, taken + 1)
    ]
    if not question.replies:
        replies.append(CandidateReply(key="gold", rank=0, text=question.stem.gold, origin="gold"))
    # Ids are given out in this order, which must not tell which one is GOLD.
    seeded("ids", question.stem.id, question.stem.gold).shuffle(replies)
    return replies
