"""The routes that the board and the deck use.

They bypass Streamlit's reruns, which are too slow for a keyboard and can merge two presses.
"""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from coherence.features.curation import board, deck, editing, jobs
from coherence.features.curation.judging import record_judgements, reply_id_from_code
from coherence.records.curation import CuratedSet, Judgement
from coherence.records.errors import InputError
from coherence.records.jobs import Json
from coherence.store.workspace import Workspace
from coherence.ui.deck.routes import DeckCall, acknowledge, card_json, routes
from coherence.views.markup import speaker_numbers
from coherence.views.numbers import duration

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
    """Report the questions in each state, the time left, and the progress of the index."""
    seconds = deck.seconds_left(workspace, curated, call.rater, call.here)
    building = workspace.jobs.all("mine", subject=curated.subject, active=True)
    supplies = workspace.jobs.all("supply", subject=curated.subject, most=1)
    return {
        "states": workspace.sets.states(curated.id),
        "left": seconds and duration(seconds),
        "indexed": next((job.done / job.total for job in building if job.total), None),
        "stalled": any(job.error for job in supplies),
    }


def question(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Return the board for a position or an id, or else for the first unfinished question."""
    position = call.position
    if position is None and call.item:
        position = workspace.sets.position_of(curated.id, call.item)
        if position is None:
            return {"board": None, "missing": call.item}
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


def add(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Add a candidate that the curator wrote or looked up."""
    editing.add_candidate(workspace, curated, call.here, call.text, call.origin, call.rater)
    return {}


def edit(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Replace a reply's text."""
    editing.edit_reply(workspace, curated, call.here, call.key, call.text, call.rater)
    return {}


def reuse(workspace: Workspace, curated: CuratedSet, call: BoardCall) -> Json:
    """Make an acceptable candidate the GOLD of a second question."""
    return {"position": editing.reuse_as_gold(workspace, curated, call.here, call.key, call.rater)}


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
    (save, cards, progress, question, add, edit, reuse, more, search, job),
)
