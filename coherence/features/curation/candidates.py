"""Which retrieved utterances may become a question's candidates."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from coherence.features.curation.form import uniform
from coherence.features.curation.questions import fits
from coherence.features.curation.retrieval.hits import Hit, Retriever
from coherence.features.curation.words import is_near_copy
from coherence.records.curation import CandidateReply, Mining, QuestionState
from coherence.records.orders import seeded

_FIRST_DEPTH = 5
_DEEPEST = 2000


def objection(text: str, sheet: QuestionState, others: Iterable[str]) -> str | None:
    """Why `text` cannot be a candidate beside `others`, if it cannot."""
    if is_near_copy(text, sheet.gold):
        return "GOLD, or nearly"
    if any(is_near_copy(text, turn) for turn in sheet.stem.dialogue):
        return "a turn of the same dialogue, or nearly"
    if any(is_near_copy(text, other) for other in others):
        return "already a candidate, or nearly"
    return None


def admit(hits: Iterable[Hit], sheet: QuestionState, mining: Mining, most: int) -> list[Hit]:
    """The first of `hits` that may join the question, in uniform form."""
    taken = [reply.text for reply in sheet.replies if not reply.is_gold]
    admitted: list[Hit] = []
    for hit in hits:
        if len(admitted) == most:
            break
        text = uniform(hit.text, mining)
        if fits(text, mining) and objection(text, sheet, taken) is None:
            taken.append(text)
            admitted.append(hit._replace(text=text))
    return admitted


class Found(NamedTuple):
    sheet: QuestionState
    hits: list[Hit]


def retrieve(retriever: Retriever, sheets: Sequence[QuestionState], mining: Mining) -> list[Found]:
    """`k` new candidates for each question, searching deeper while too many are turned away."""
    depth = _FIRST_DEPTH * mining.k + max((len(sheet.replies) for sheet in sheets), default=0)
    found: dict[int, list[Hit]] = {}
    lacking = list(sheets)
    while lacking:
        searched = zip(lacking, retriever.search([s.gold for s in lacking], depth), strict=True)
        lacking = []
        for sheet, hits in searched:
            found[sheet.position] = admit(hits, sheet, mining, mining.k)
            if len(found[sheet.position]) < mining.k and len(hits) == depth < _DEEPEST:
                lacking.append(sheet)
        depth *= 4
    return [Found(sheet, found[sheet.position]) for sheet in sheets]


def as_replies(
    sheet: QuestionState, hits: Sequence[Hit], author: str | None = None
) -> list[CandidateReply]:
    """The replies to add for `hits`, and GOLD if the question does not have it yet."""
    taken = sum(not reply.is_gold for reply in sheet.replies)
    replies = [
        CandidateReply(key=f"c{rank}", rank=rank, author=author, **hit._asdict())
        for rank, hit in enumerate(hits, taken + 1)
    ]
    if not sheet.replies:
        replies.append(CandidateReply(key="gold", rank=0, text=sheet.stem.gold, origin="gold"))
    # Ids are given out in this order, which must not tell which one is GOLD.
    seeded("ids", sheet.stem.id, sheet.stem.gold).shuffle(replies)
    return replies
