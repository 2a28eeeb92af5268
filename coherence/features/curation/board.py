"""Builds the board: one question with all its replies and judgements, as its curator sees it."""

from collections.abc import Collection
from itertools import pairwise
from typing import Literal

from coherence.features.curation.judging import reply_code
from coherence.features.curation.rules import ReplyJudgements, is_disputed, judgements_by_reply
from coherence.features.curation.text import content_words
from coherence.records.base import Record
from coherence.records.curation import (
    CandidateReply,
    CuratedSet,
    Judgement,
    Outcome,
    QuestionState,
    State,
)
from coherence.records.words import WORD, words
from coherence.store.workspace import Workspace

Marked = tuple[str, ...]
"""A text in pieces; the second, fourth and so on are words that it shares."""

BoardFilter = Literal["all", "unfinished", "disputed", "short"]
_STATES: dict[BoardFilter, tuple[State, ...]] = {
    "all": (),
    "unfinished": ("waiting", "open", "refill"),
    "disputed": (),
    "short": ("short",),
}


class BoardReply(Record):
    """One row of the board: a reply with its outcome, ruling and ratings."""

    code: str
    key: str
    text: str
    marked: Marked
    is_gold: bool
    origin: str
    similarity: float | None
    outcome: Outcome
    ruling: Judgement | None
    ratings: tuple[Judgement, ...]
    disputed: bool


class Board(Record):
    """All that the browser needs to draw one question and move to its neighbours."""

    id: str
    position: int
    state: State
    speaker: str
    context: tuple[tuple[str, Marked], ...]
    gold: str
    replies: tuple[BoardReply, ...]
    previous: int | None
    next: int | None


def mark_shared_words(text: str, shared: Collection[str]) -> Marked:
    """Split `text` into pieces, of which every second one is a word in `shared`."""
    edges = [0]
    for word in WORD.finditer(text):
        if words(word[0])[0] in shared:
            edges += word.span()
    return tuple(text[start:end] for start, end in pairwise([*edges, len(text)]))


def nearest_position(
    workspace: Workspace,
    curated: CuratedSet,
    shown: BoardFilter,
    start: int,
    *,
    backwards: bool = False,
) -> int | None:
    """Return the first position from `start` on, or down, that the filter `shown` lets through."""
    found = workspace.sets.positions(
        curated.id,
        *_STATES[shown],
        disputed=shown == "disputed",
        start=start,
        backwards=backwards,
        most=1,
    )
    return found[0] if found else None


def board_of(
    workspace: Workspace, curated: CuratedSet, question: QuestionState, shown: BoardFilter
) -> Board:
    """Build the board for a question. The filter `shown` decides its neighbours."""
    workspace.actor.require("see which reply is GOLD")
    judged = judgements_by_reply(question, curated.judging.excluded)
    in_gold = set(content_words(question.gold))
    in_context = {word for turn in question.stem.context for word in content_words(turn.text)}
    offered = {word for r in question.current if not r.is_gold for word in content_words(r.text)}

    def drawn(reply: CandidateReply, said: ReplyJudgements) -> BoardReply:
        return BoardReply(
            code=reply_code(curated, reply.id, reply.text),
            marked=mark_shared_words(
                reply.text, in_context | (offered if reply.is_gold else in_gold)
            ),
            is_gold=reply.is_gold,
            ruling=said.ruling,
            ratings=tuple(said.ratings.values()),
            disputed=is_disputed(reply, said),
            **reply.model_dump(include={"key", "text", "origin", "similarity", "outcome"}),
        )

    return Board(
        id=question.stem.id,
        position=question.position,
        state=question.state,
        speaker=question.stem.speaker,
        context=tuple(
            (t.speaker, mark_shared_words(t.text, in_gold | offered)) for t in question.stem.context
        ),
        gold=question.gold,
        replies=tuple(drawn(reply, judged[reply.id]) for reply in question.current),
        previous=nearest_position(workspace, curated, shown, question.position - 1, backwards=True),
        next=nearest_position(workspace, curated, shown, question.position + 1),
    )
