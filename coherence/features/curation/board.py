"""One question as its curator sees it: every reply, with what has been said about each."""

import re
from collections.abc import Collection
from typing import Literal

from coherence.features.curation.judging import code_of
from coherence.features.curation.rules import Standing, is_disputed, standings
from coherence.features.curation.words import WORD, content_words
from coherence.records.base import Record
from coherence.records.curation import (
    CandidateReply,
    CuratedSet,
    Judgement,
    Outcome,
    QuestionState,
    State,
)
from coherence.store.workspace import Workspace

Marked = tuple[str, ...]
"""A text in pieces; the second, fourth and so on are words that it shares."""

Shown = Literal["all", "unfinished", "disputed", "short"]
_STATES: dict[Shown, tuple[State, ...]] = {
    "all": (),
    "unfinished": ("waiting", "open", "refill"),
    "disputed": (),
    "short": ("short",),
}


class BoardReply(Record):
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
    id: str
    position: int
    state: State
    speaker: str
    context: tuple[tuple[str, Marked], ...]
    gold: str
    replies: tuple[BoardReply, ...]
    previous: int | None
    next: int | None


def mark(text: str, shared: Collection[str]) -> Marked:
    pieces = [""]
    for index, piece in enumerate(re.split(f"({WORD.pattern})", text)):
        if index % 2 and piece.casefold() in shared:
            pieces += [piece, ""]
        else:
            pieces[-1] += piece
    return tuple(pieces)


def nearest(
    workspace: Workspace, curated: CuratedSet, shown: Shown, start: int, *, backwards: bool = False
) -> int | None:
    """The first question from `start` on, or down, that the filter shows."""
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
    workspace: Workspace, curated: CuratedSet, sheet: QuestionState, shown: Shown
) -> Board:
    workspace.actor.require("see which reply is GOLD")
    standing = standings(sheet, curated.judging.excluded)
    in_gold = set(content_words(sheet.gold))
    in_context = {word for turn in sheet.stem.context for word in content_words(turn.text)}
    offered = {word for r in sheet.current if not r.is_gold for word in content_words(r.text)}

    def drawn(reply: CandidateReply, said: Standing) -> BoardReply:
        return BoardReply(
            code=code_of(curated, reply.id, reply.text),
            marked=mark(reply.text, in_context | (offered if reply.is_gold else in_gold)),
            is_gold=reply.is_gold,
            ruling=said.ruling,
            ratings=tuple(said.ratings.values()),
            disputed=is_disputed(reply, said),
            **reply.model_dump(include={"key", "text", "origin", "similarity", "outcome"}),
        )

    return Board(
        id=sheet.stem.id,
        position=sheet.position,
        state=sheet.state,
        speaker=sheet.stem.speaker,
        context=tuple((t.speaker, mark(t.text, in_gold | offered)) for t in sheet.stem.context),
        gold=sheet.gold,
        replies=tuple(drawn(reply, standing[reply.id]) for reply in sheet.current),
        previous=nearest(workspace, curated, shown, sheet.position - 1, backwards=True),
        next=nearest(workspace, curated, shown, sheet.position + 1),
    )
