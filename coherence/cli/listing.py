"""The command that lists what there is."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated

import typer

from coherence import registry
from coherence.cli.admin import describe_invitation
from coherence.cli.output import CommandOutput
from coherence.records.errors import NotFoundError

if TYPE_CHECKING:
    from coherence.store.workspace import Workspace


def _datasets(workspace: "Workspace") -> list[CommandOutput]:
    return [
        {"name": d.name, "kind": d.kind, "items": d.size, "source": d.source.description}
        for d in workspace.datasets.all()
    ]


def _runs(workspace: "Workspace") -> list[CommandOutput]:
    from coherence.evaluation.listing import list_runs

    datasets = {dataset.id: dataset.name for dataset in workspace.datasets.all()}
    return [
        {
            "name": run.label,
            "run": run.name,
            "task": run.spec.task,
            "dataset": datasets[run.spec.dataset_id],
            "status": run.job.status,
            "done": run.job.done,
            "items": run.job.total,
            "failed": run.job.failed,
            **run.coverage,
        }
        for run in reversed(list_runs(workspace))
    ]


def _jobs(workspace: "Workspace") -> list[CommandOutput]:
    workspace.jobs.recover()
    return [
        {"name": job.name, **job.model_dump(include={"title", "status", "done", "total"})}
        for job in reversed(workspace.jobs.all(*registry.long_jobs()))
        if job.kind != "run"
    ]


def _invitations(workspace: "Workspace") -> list[CommandOutput]:
    from coherence.admin.access import invitations

    return list(map(describe_invitation, invitations(workspace)))


def _removals(workspace: "Workspace") -> list[CommandOutput]:
    from coherence.admin.housekeeping import removals

    return [{"name": one.name, "contents": list(one.contents)} for one in removals(workspace)]


def _pins(workspace: "Workspace") -> list[CommandOutput]:
    from coherence.report.pins import pins

    return [{"name": pin.id, "title": pin.title, "note": pin.note} for pin in pins(workspace)]


def _systems(workspace: "Workspace") -> list[CommandOutput]:
    from coherence.evaluation.systems import available_systems
    from coherence.evaluation.task import task_named, task_names

    return [
        {"name": system.name, "task": task, "description": system.description}
        for task in task_names()
        for system in available_systems(workspace, task_named(task))
    ]


def _recipes(_: "Workspace") -> list[CommandOutput]:
    from coherence.training.recipes import list_recipes

    return [recipe.model_dump(include={"name", "task", "description"}) for recipe in list_recipes()]


def _catalogue(_: "Workspace") -> list[CommandOutput]:
    from coherence.datasets.catalogue import catalogue

    return [entry.model_dump() for entry in catalogue().values()]


_LISTS: dict[str, Callable[["Workspace"], list[CommandOutput]]] = {
    "datasets": _datasets,
    "runs": _runs,
    "jobs": _jobs,
    "pins": _pins,
    "invitations": _invitations,
    "removals": _removals,
    "systems": _systems,
    "recipes": _recipes,
    "catalogue": _catalogue,
}
_LISTS = registry.extended(
    _LISTS, "lists", lambda feature: {name: resolve_name(at) for name, at in feature.lists.items()}
)


def list_(
    workspace: "Workspace", what: Annotated[str, typer.Argument(help=", ".join(_LISTS))]
) -> CommandOutput:
    """List what the workspace holds, or what can be added to it."""
    if what not in _LISTS:
        raise NotFoundError("list", what, _LISTS)
    return {what: _LISTS[what](workspace)}
