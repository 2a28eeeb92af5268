"""Builds the board: one question with all its replies and judgements, as its curator sees it."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Literal

from coherence.features.curation import rules
from coherence.features.curation.judging import reply_code
from coherence.features.curation.text import content_words
from coherence.records.base import Record
from coherence.records.curation import (
    DECISION_KINDS,
    CandidateReply,
    CuratedSet,
    EntryKind,
    Judgement,
    Outcome,
    QuestionState,
    State,
    Verdict,
)
from coherence.records.words import WORD, words
from coherence.store.workspace import Workspace
from coherence.views.numbers import count

Marked = tuple[str, ...]
"""A text in pieces; the second, fourth and so on are words that it shares."""

UNFINISHED: tuple[State, ...] = ("waiting", "open", "refill")
BoardFilter = Literal["all", "unfinished", "disputed", "flagged", "short", "dropped"]
_STATES: dict[BoardFilter, tuple[State, ...]] = {
    "unfinished": UNFINISHED,
    "short": ("short",),
    "dropped": ("dropped",),
}
_UNDOABLE: tuple[EntryKind, ...] = (*DECISION_KINDS, "note", "added", "reused", "resolved")
_UNDO_DEPTH = 120


class BoardReply(Record):
    """One row of the board: a reply with its outcome, and what people have said of it."""

    code: str
    key: str
    text: str
    marked: Marked
    is_gold: bool
    origin: str
    similarity: float | None
    suggested: Verdict | None
    outcome: Outcome
    voted: Outcome
    """What the outcome would be without any curator's decision."""
    decisions: tuple[Judgement, ...]
    remarks: tuple[Judgement, ...]
    ratings: tuple[Judgement, ...]
    earlier: tuple[Judgement, ...]
    """Raters' notes and reasons on the wordings that this one replaced."""
    disputed: bool


class Board(Record):
    """All that the browser needs to draw one question and move to its neighbours."""

    id: str
    position: int
    state: State
    status: str
    """The state, in words."""
    gold_needs_verdict: bool
    speaker: str
    context: tuple[tuple[str, Marked], ...]
    gold: str
    replies: tuple[BoardReply, ...]
    flags: tuple[Judgement, ...]
    tokens: tuple[str, ...]
    """Of every entry so far, so that the browser can tell which of its own are yet to count."""
    previous: int | None
    next: int | None
    onward: int | None
    """The next question that needs work, which follows when this one is finished."""


class Action(Record):
    """What one key or click of a curator stored, and the row that undoing it shows."""

    position: int
    key: str
    text: str
    is_gold: bool
    entries: tuple[tuple[str, Judgement], ...]
    """Each after the code of its reply."""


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
        *_STATES.get(shown, ()),
        disputed=shown == "disputed",
        flagged=shown == "flagged",
        start=start,
        backwards=backwards,
        most=1,
    )
    return found[0] if found else None


def _onward(
    workspace: Workspace, curated: CuratedSet, shown: BoardFilter, position: int
) -> int | None:
    work: BoardFilter = "unfinished" if shown == "all" else shown
    found = nearest_position(workspace, curated, work, position + 1)
    if found is None:
        found = nearest_position(workspace, curated, work, 0)
    return None if found == position else found


def describe_state(question: QuestionState, needed: int) -> str:
    """Say in a few words what a question's state is, and what it lacks."""
    kept = sum(reply.outcome == "wrong" and not reply.is_gold for reply in question.current)
    if question.state == "dropped":
        return "Dropped for its GOLD"
    if question.state == "ready":
        return f"Ready, with {count(kept, 'false candidate')}"
    if kept >= needed:
        return "Not ready: GOLD needs judging"
    so_far = f"{kept} of {needed} false candidates"
    return f"Short: {so_far}. Fetch more, or write one" if question.state == "short" else so_far


def board_of(
    workspace: Workspace, curated: CuratedSet, question: QuestionState, shown: BoardFilter
) -> Board:
    """Build the board for a question. The filter `shown` decides its neighbours."""
    workspace.actor.require("see which reply is GOLD")
    judging, current = curated.judging, question.current
    judged = rules.judgements_by_reply(question, judging.excluded)
    by_key = {reply.key: reply for reply in question.replies}
    in_gold = set(content_words(question.gold))
    in_context = {word for turn in question.stem.context for word in content_words(turn.text)}
    offered = {word for r in current if not r.is_gold for word in content_words(r.text)}

    def earlier(reply: CandidateReply) -> Iterator[Judgement]:
        while reply.replaces:
            reply = by_key[reply.replaces]
            yield from (entry for entry in judged[reply.id].blind if entry.note or entry.reasons)

    def drawn(reply: CandidateReply, said: rules.ReplyJudgements) -> BoardReply:
        return BoardReply(
            code=reply_code(curated, reply.id, reply.text),
            marked=mark_shared_words(
                reply.text, in_context | (offered if reply.is_gold else in_gold)
            ),
            is_gold=reply.is_gold,
            suggested=reply.suggestion.verdict if reply.suggestion else None,
            voted=rules.voted_outcome(reply, said, judging),
            decisions=tuple(said.decisions),
            remarks=tuple(said.remarks),
            ratings=(*said.blind, *(skip for skip in said.skips.values() if skip.note)),
            earlier=tuple(earlier(reply)),
            disputed=rules.is_disputed(reply, said),
            **reply.model_dump(include={"key", "text", "origin", "similarity", "outcome"}),
        )

    return Board(
        id=question.stem.id,
        position=question.position,
        state=question.state,
        status=describe_state(question, judging.false_needed),
        gold_needs_verdict=rules.gold_needs_verdict(question, judged, judging),
        speaker=question.stem.speaker,
        context=tuple(
            (t.speaker, mark_shared_words(t.text, in_gold | offered)) for t in question.stem.context
        ),
        gold=question.gold,
        replies=tuple(drawn(reply, judged[reply.id]) for reply in current),
        flags=tuple(rules.open_flags(question)),
        tokens=tuple(entry.token for entry in question.judgements),
        previous=nearest_position(workspace, curated, shown, question.position - 1, backwards=True),
        next=nearest_position(workspace, curated, shown, question.position + 1),
        onward=_onward(workspace, curated, shown, question.position),
    )


def last_actions(workspace: Workspace, curated: CuratedSet, curator: str) -> list[Action]:
    """Return a curator's latest actions that have not been undone, oldest first."""
    workspace.actor.require("see which reply is GOLD")
    latest = workspace.sets.latest(curated.id, curator, _UNDO_DEPTH, _UNDOABLE)
    groups: dict[str, list[tuple[int, Judgement]]] = {}
    for position, entry in reversed(latest):
        groups.setdefault(entry.action or entry.token, []).append((position, entry))
    questions = workspace.sets.questions(curated.id, list({position for position, _ in latest}))
    replies = {reply.id: reply for question in questions for reply in question.replies}

    def coded(entry: Judgement) -> tuple[str, Judgement]:
        reply = replies[entry.candidate_id]
        return reply_code(curated, reply.id, reply.text), entry

    def action(group: list[tuple[int, Judgement]]) -> Action:
        position, first = group[0]
        reply = replies[first.candidate_id]
        key = reply.replaces if first.kind == "added" and reply.replaces else reply.key
        entries = tuple(coded(entry) for _, entry in group)
        return Action(
            position=position, key=key, text=reply.text, is_gold=reply.is_gold, entries=entries
        )

    # The oldest may have lost some of its entries to the limit.
    return [action(group) for group in groups.values()][len(latest) == _UNDO_DEPTH :]
