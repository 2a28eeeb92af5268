"""The routes through which the explorer's script reads examples, and marks and exports them."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from coherence.evaluation.marks import change_marks
from coherence.evaluation.topics import start_topics, topics_job
from coherence.records.base import Record
from coherence.records.errors import InputError
from coherence.records.jobs import Json
from coherence.report.exhibits import examples_exhibit
from coherence.report.pins import add_pin
from coherence.ui import screens
from coherence.ui.deck.routes import post_route
from coherence.ui.progress import status_line
from coherence.ui.session import workspace_of
from coherence.views.explorer import payloads
from coherence.views.explorer.examples import open_examples
from coherence.views.explorer.exploration import Exploration

API = "/api/explorer"
_MOST_AT_ONCE = 20


class ExplorerCall(Record):
    """What the explorer may send. Each route reads the fields that it needs."""

    source: str
    choice: dict[str, str]
    address: dict[str, str] = Field(default_factory=dict)
    key: str = ""
    keys: tuple[str, ...] = ()
    by: str = ""
    metric: str | None = None
    start: bool = False
    dataset: int = Field(0, ge=0, lt=2**31)
    item: str = ""
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    note: str | None = None
    group: str = ""
    label: str = ""
    pressed: bool | None = None
    answer: str = ""
    format: Literal["csv", "xlsx", "jsonl"] = "csv"
    name: str = ""
    filters: str = ""
    link: str = ""


def _examples(exploration: Exploration, call: ExplorerCall) -> list[Json]:
    keys = call.keys[:_MOST_AT_ONCE]
    return [payloads.example_json(exploration.examples, key, call.address) for key in keys]


def _narrowed(exploration: Exploration, call: ExplorerCall) -> Json:
    keys = [row.key for row in exploration.rows(call.address)]
    return {"keys": keys, "label": exploration.narrowing(call.address)}


def _topics(exploration: Exploration, call: ExplorerCall) -> Json:
    workspace, dataset = exploration.workspace, exploration.dataset
    job = start_topics(workspace, dataset) if call.start else topics_job(workspace, dataset)
    if job is None or not (job.active or job.status == "done"):
        raise InputError((job and job.error) or "The search for them was stopped. Try again.")
    return {"done": not job.active, "line": status_line(job)}


def _mark(exploration: Exploration, call: ExplorerCall) -> Json:
    # A change names its dataset, for it may arrive after the screen has gone on to another.
    workspace = exploration.workspace
    dataset = workspace.datasets.get(call.dataset)
    return vars(change_marks(workspace, dataset, call.item, call.add, call.remove, call.note))


def _act(exploration: Exploration, call: ExplorerCall) -> Json:
    for action in exploration.examples.actions(call.key, call.address):
        if action.do and (action.group, action.label) == (call.group, call.label):
            # A switch that another tab has turned meanwhile is already as this one wants it.
            return {"go": action.do(call.answer) if action.pressed == call.pressed else None}
    raise InputError(f"“{call.label}” is no longer offered here. Reload the page.")


def _export(exploration: Exploration, call: ExplorerCall) -> Response:
    with TemporaryDirectory() as folder:
        path = Path(folder) / f"examples.{call.format}"
        exploration.export(exploration.rows_named(call.keys), path)
        return Response(path.read_bytes(), media_type="application/octet-stream")


def _save(exploration: Exploration, call: ExplorerCall) -> Json:
    saved = exploration.save(exploration.rows_named(call.keys), call.name.strip(), call.filters)
    return {
        "name": saved.name,
        "size": saved.size,
        "link": screens.address("data", dataset=saved.id),
    }


def _pin(exploration: Exploration, call: ExplorerCall) -> Json:
    exhibit = examples_exhibit(exploration, exploration.rows_named(call.keys), call.filters)
    return {"id": add_pin(exploration.workspace, exhibit, address=call.link).id}


Handler = Callable[[Exploration, ExplorerCall], Any]
_HANDLERS: dict[str, Handler] = {
    "table": lambda each, _: payloads.table_json(each),
    "texts": lambda each, _: [row.text for row in each.table.rows],
    "marks": lambda each, _: payloads.marks_json(each),
    "examples": _examples,
    "narrowed": _narrowed,
    "slices": lambda each, call: payloads.slices_json(each, call.by, call.metric),
    "weak_spots": lambda each, call: payloads.weak_spots_json(each, call.metric),
    "topics": _topics,
    "mark": _mark,
    "act": _act,
    "export": _export,
    "save": _save,
    "pin": _pin,
}


def _route(name: str, handler: Handler) -> Route:
    def respond(request: Request, body: bytes) -> Response:
        workspace, call = workspace_of(request), ExplorerCall.model_validate_json(body)
        answer = handler(
            Exploration(workspace, open_examples(workspace, call.source, call.choice)), call
        )
        return answer if isinstance(answer, Response) else JSONResponse(answer)

    return post_route(f"{API}/{name}", respond)


ROUTES = [_route(name, handler) for name, handler in _HANDLERS.items()]
