"""What the panels Why and What if ask of the server."""

from collections.abc import Callable

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from coherence.datasets import editing
from coherence.evaluation import what_if, why
from coherence.evaluation.listing import get_run
from coherence.evaluation.task import task_named
from coherence.records.base import Record
from coherence.records.explanations import Explanation
from coherence.records.jobs import Job, Json, Run
from coherence.records.texts import redacted
from coherence.store.workspace import Workspace
from coherence.ui.deck.routes import post_route
from coherence.ui.progress import status_line
from coherence.ui.session import workspace_of
from coherence.views.blocks import html_block
from coherence.views.edits import changed_fields, edit_blocks
from coherence.views.explanations import explanation_html
from coherence.views.explorer.runs import examples_of
from coherence.views.markup import system_names, tag


class PanelCall(Record):
    """What a panel may send. Each route reads the fields that it needs."""

    runs: tuple[str | int, ...] = Field(min_length=1, max_length=20)
    choice: dict[str, str] = Field(default_factory=dict)
    key: str
    changes: Json = Field(default_factory=dict)
    name: str = ""
    chosen: tuple[str, ...] = ()


Handler = Callable[[Workspace, list[Run], PanelCall], Json]


def _having(workspace: Workspace, runs: list[Run], key: str) -> list[Run]:
    return [run for run in runs if workspace.results.find(run.id, key)]


def explanations(workspace: Workspace, runs: list[Run], call: PanelCall) -> Json:
    """What each system has said of an example, and whether any has yet to be asked."""
    labels, sections, unasked, waiting = examples_of(workspace, runs).labels, [], False, False
    names = system_names({labels[run.id]: run.spec.system for run in runs})
    for run in _having(workspace, runs, call.key):
        match why.find_explanation(workspace, run, call.key):
            case Explanation() as found:
                body = explanation_html(found)
            case Job(active=True) as job:
                body, waiting = tag("p", "co-muted", f"{status_line(job)}…"), True
            case Job(error=str(error)):
                is_owner = workspace.actor.role == "owner"
                body, unasked = tag("p", "co-problem", error if is_owner else redacted(error)), True
            case _:
                body, unasked = tag("p", "co-muted", "It has not been asked yet."), True
        sections.append(tag("section", "", tag("div", "co-label", names[labels[run.id]]), body))
    return {
        "blocks": [html_block(tag("div", "co-reasons", *sections)).model_dump()],
        "explains": task_named(runs[0].spec.task).explains,
        "unasked": unasked,
        "waiting": waiting,
    }


def ask(workspace: Workspace, runs: list[Run], call: PanelCall) -> Json:
    """Have the worker ask each system why."""
    why.ask_why(workspace, _having(workspace, runs, call.key), call.key)
    return explanations(workspace, runs, call)


def edits(workspace: Workspace, runs: list[Run], call: PanelCall) -> Json:
    """An example's fields, the results of its latest edit, and every edit of the dataset."""
    workspace.actor.require("try edits")
    dataset, original = what_if.item_of(workspace, runs, call.key)
    every = what_if.edits_of(workspace, dataset)
    own = [edit for edit in every if any((run.id, call.key) in edit.trials for run in runs)]
    latest = own[-1] if own else None
    blocks = (
        edit_blocks(examples_of(workspace, runs, call.choice), call.key, latest) if latest else []
    )
    return {
        "original": editing.editable(original),
        "edited": editing.editable(latest.item if latest else original),
        "parts": editing.ROWS,
        "obstacle": "" if not all(map(what_if.why_not, runs)) else what_if.why_not(runs[0]),
        "blocks": [block.model_dump() for block in blocks],
        "waiting": bool(latest and any(job.active for job in latest.trials.values())),
        "edits": [
            {
                "name": edit.name,
                "item": edit.item.id,
                "line": changed_fields(workspace.datasets.item(dataset, edit.item.id), edit.item),
            }
            for edit in every
        ],
        "suggested": workspace.free_name(f"{dataset.name[:70]}-edited"),
    }


def attempt(workspace: Workspace, runs: list[Run], call: PanelCall) -> Json:
    """Have the worker run the systems on an edit."""
    what_if.try_edit(workspace, runs, call.key, call.changes)
    return edits(workspace, runs, call)


def save(workspace: Workspace, runs: list[Run], call: PanelCall) -> Json:
    """Store the chosen edits as a dataset."""
    dataset = workspace.datasets.get(runs[0].spec.dataset_id)
    saved = what_if.save_edits(workspace, dataset, call.name.strip(), call.chosen)
    return {"id": saved.id, "name": saved.name, "size": saved.size}


def _route(handler: Handler) -> Route:
    def respond(request: Request, body: bytes) -> JSONResponse:
        workspace = workspace_of(request)
        workspace.actor.require("see results", "viewer")
        call = PanelCall.model_validate_json(body)
        runs = [get_run(workspace, name) for name in call.runs]
        return JSONResponse(handler(workspace, runs, call))

    return post_route(f"/api/why/{handler.__name__}", respond)


ROUTES = [_route(handler) for handler in (explanations, ask, edits, attempt, save)]
