"""The routes that the board and the deck use.

They bypass Streamlit's reruns, which are too slow for a keyboard and can merge two presses.
"""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from pydantic import Field

from coherence.features.curation import board, deck, editing, jobs
from coherence.features.curation.audit import shortcut_warnings
from coherence.features.curation.judging import record_judgements, reply_id_from_code
from coherence.records.curation import CuratedSet, Judgement
from coherence.records.errors import InputError
from coherence.records.jobs import Json
from coherence.records.texts import duration
from coherence.store.workspace import Workspace
from coherence.ui.deck.routes import DeckCall, acknowledge, card_json, routes
from coherence.views.markup import speaker_numbers

PREFIX = "/api/sets"


class BoardCall(DeckCall):
    """A request from the deck, with the further fields that the board sends."""

    item: str | None = None
    shown: board.BoardFilter = "all"
    key: str = ""
    text: str = Field("", max_length=5000)
    origin: Literal["written", "search"] = "written"
    job: int = Field(0, ge=0, lt=2**31)

    @property
    def here(self) -> int:
        return self.position or 0


def save(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Store the judgements that the browser sent, and acknowledge them."""

    def coded(entry: Json) -> tuple[str, Judgement]:
        code, fields = str(entry.get("code")), {k: v for k, v in entry.items() if k != "code"}
        fields["candidate_id"] = reply_id_from_code(curated, code)
        return code, Judgement.model_validate(fields)

    def store(entries: Sequence[Json]) -> None:
        record_judgements(workspace, curated, list(map(coded, entries)))

    return acknowledge(call.entries, store)


def cards(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Return the next cards. Without a position, resume where the rater was, with their history."""
    start = call.position
    if start is None:
        start = deck.last_position(workspace, curated, call.rater)
    queue = deck.next_cards(workspace, curated, call.rater, start, skipped=call.skipped)
    reply: Json = {"cards": [card_json(card) for card in queue]}
    if call.position is None:
        reply["history"] = [
            {"entry": entry.model_dump(exclude={"candidate_id"}), "card": card_json(card)}
            for entry, card in deck.undoable(workspace, curated, call.rater)
        ]
    if not queue:
        skipped = deck.next_cards(workspace, curated, call.rater, 0, skipped=True)
        reply["has_skipped"] = bool(skipped)
    reply["retrieving"] = jobs.keep_supplied(workspace, curated, start)
    return reply


def progress(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Report the questions in each state, the pace, the time left and the index's progress."""
    pace = deck.seconds_per_question(workspace, curated, call.rater)
    states = workspace.sets.states(curated.id)
    unfinished = sum(states.get(state, 0) for state in board.UNFINISHED)
    building = workspace.jobs.all("mine", subject=curated.subject, active=True)
    supplies = workspace.jobs.all("supply", subject=curated.subject, most=1)
    return {
        "states": states,
        "pace": duration(pace) if pace else None,
        "left": duration(pace * unfinished) if pace and unfinished else None,
        "excluded": call.rater in curated.judging.excluded,
        "indexed": next((job.done / job.total for job in building if job.total), None),
        "stalled": any(job.error for job in supplies),
    }


def overview(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Report what only a curator may know of the set: the lengths of the queues for review."""
    workspace.actor.require("see other people's judgements")
    positions = partial(workspace.sets.positions, curated.id)
    return {
        "queues": {
            "disputed": len(positions(disputed=True)),
            "flagged": len(positions(flagged=True)),
        },
        "referred": workspace.sets.referred(curated.id),
        "set_aside": sum(workspace.sets.set_aside_counts(curated.id).values()),
    }


def shortcuts(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Warn of the shortcuts that answer the last finished questions."""
    return {"warnings": shortcut_warnings(workspace, curated)}


def question(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Return the board for a position or an id, or else for the first unfinished question."""
    workspace.actor.require("see which reply is GOLD")
    position = call.position
    if position is None and call.item:
        position = workspace.sets.position_of(curated.id, call.item)
        if position is None:
            return {"board": None, "missing": call.item}
    if position is not None:
        # The question may have been withdrawn since the browser heard of it.
        position = board.nearest_position(workspace, curated, "all", position, backwards=True)
    if position is None and call.shown == "all":
        position = board.nearest_position(workspace, curated, "unfinished", 0)
    if position is None:
        position = board.nearest_position(workspace, curated, call.shown, 0)
    for question in workspace.sets.questions(curated.id, [] if position is None else [position]):
        drawn = board.board_of(workspace, curated, question, call.shown)
        colours = speaker_numbers([drawn.speaker, *(speaker for speaker, _ in drawn.context)])
        retrieving = jobs.keep_supplied(workspace, curated, question.position)
        return {"board": drawn.model_dump() | {"colours": colours, "retrieving": retrieving}}
    return {"board": None}


def actions(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Return what the curator can undo."""
    found = board.last_actions(workspace, curated, call.rater)
    return {"actions": [action.model_dump() for action in found]}


def add(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Add a candidate that the curator wrote or looked up."""
    key = editing.add_candidate(workspace, curated, call.here, call.text, call.origin, call.rater)
    return {"key": key} | actions(workspace, curated, call)


def edit(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Replace a reply's text."""
    key = editing.edit_reply(workspace, curated, call.here, call.key, call.text, call.rater)
    return {"key": key} | actions(workspace, curated, call)


def reuse(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Make an acceptable candidate the GOLD of a second question."""
    position = editing.reuse_as_gold(workspace, curated, call.here, call.key, call.rater)
    return {"position": position} | actions(workspace, curated, call)


def more(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Start retrieving more candidates for a question."""
    return {"job": jobs.fetch_more(workspace, curated, call.here).id}


def search(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Start a search of the repository."""
    return {"job": jobs.start_search(workspace, curated, call.here, call.text).id}


def job(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Report whether a retrieval or a search is still running, and what it found."""
    workspace.actor.require("follow jobs")
    found = workspace.jobs.get(call.job)
    if found.error:
        raise InputError(found.error)
    return {"active": found.active, "found": found.summary.get("found", [])}


ROUTES = routes(
    PREFIX,
    BoardCall,
    lambda workspace, id: workspace.sets.get(id),
    (
        save,
        cards,
        progress,
        overview,
        shortcuts,
        question,
        actions,
        add,
        edit,
        reuse,
        more,
        search,
        job,
    ),
)
