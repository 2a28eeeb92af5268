"""What the routes of every deck share: who is calling, refusals, and acknowledging an outbox."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from pydantic import Field, ValidationError
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from coherence.records.base import Record
from coherence.records.curation import Card
from coherence.records.errors import InputError, NotAllowedError, NotFoundError
from coherence.records.jobs import Json
from coherence.store.database import explain_outage
from coherence.store.workspace import Workspace
from coherence.ui.session import workspace_of
from coherence.views.markup import speaker_numbers

_REMOVED = "What you were judging has been removed from the workspace. Its owner can undo that."


class DeckCall(Record):
    """What a deck may send. Each route reads the fields that it needs."""

    rater: str = Field(min_length=1, max_length=80)
    position: int | None = Field(None, ge=0, lt=2**31)
    skipped: bool = False
    entries: tuple[Json, ...] = ()


C = TypeVar("C", bound=DeckCall)
S = TypeVar("S")


def acknowledge(entries: Sequence[Json], store: Callable[[Sequence[Json]], object]) -> Json:
    """Every entry comes back as saved or as refused, so that one bad entry blocks no other.
    If it is the sender who is refused, the entries stay in the browser."""
    refused = {}
    try:
        store(entries)
    except NotAllowedError:
        raise
    except (InputError, ValidationError):
        for entry in entries:
            try:
                store((entry,))
            except (InputError, ValidationError) as error:
                refused[str(entry.get("token"))] = _explanation(error)
    tokens = (str(entry.get("token")) for entry in entries)
    return {"saved": [token for token in tokens if token not in refused], "refused": refused}


def card_json(card: Card) -> Json:
    """Return a card as the browser needs it, with its speakers' colours."""
    speakers = [card.speaker, *(turn.speaker for turn in card.context)]
    return card.model_dump() | {"colours": speaker_numbers(speakers)}


def _explanation(error: InputError | ValidationError) -> str:
    return str(error) if isinstance(error, InputError) else f"{error.errors()[0]['msg']}."


def error_response(error: InputError | ValidationError | OperationalError) -> JSONResponse:
    """Tell the browser why a request failed. After a 503 a deck sends the same again."""
    if isinstance(error, OperationalError):
        return JSONResponse({"error": explain_outage(error)}, 503)
    status = 403 if isinstance(error, NotAllowedError) else 400
    return JSONResponse({"error": _explanation(error)}, status)


def post_route(path: str, respond: Callable[[Request, bytes], Response]) -> Route:
    """Make a route that calls `respond` with the request's body in a thread, and words errors."""

    async def endpoint(request: Request) -> Response:
        try:
            return await run_in_threadpool(respond, request, await request.body())
        except (InputError, ValidationError, OperationalError) as error:
            return error_response(error)

    return Route(path, endpoint, methods=["POST"])


def routes(
    prefix: str,
    call_type: type[C],
    find: Callable[[Workspace, int], S],
    handlers: Iterable[Callable[[Workspace, S, C], Json]],
) -> list[Route]:
    """Make a POST route, `prefix/ID/NAME`, for each handler.

    Args:
        call_type: The record that a request's body must fit.
        find: Looks up the set or round by the id. Each handler is given what it returns.
    """

    def route(handler: Callable[[Workspace, S, C], Json]) -> Route:
        def respond(request: Request, body: bytes) -> JSONResponse:
            workspace = workspace_of(request)
            workspace.actor.require("judge", "rater")
            call = call_type.model_validate_json(body)
            if workspace.actor.role != "owner":
                call = call.model_copy(update={"rater": workspace.actor.name})
            try:
                subject = find(workspace, request.path_params["id"])
            except NotFoundError:
                return JSONResponse({"error": _REMOVED}, 410)
            return JSONResponse(handler(workspace, subject, call))

        return post_route(f"{prefix}/{{id:int}}/{handler.__name__}", respond)

    return [route(handler) for handler in handlers]
