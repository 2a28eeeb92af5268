"""Try a system on a few items that are in no dataset, such as a pasted dialogue."""

from collections.abc import Mapping, Sequence
from typing import Any

from coherence.evaluation.cases import WorkspaceLookup
from coherence.evaluation.engines import locally
from coherence.evaluation.listing import system_label
from coherence.evaluation.runner import predict_unsaved
from coherence.evaluation.systems import resolve_system
from coherence.evaluation.task import task_named
from coherence.jobs.execution import JobContext
from coherence.records.items import ITEM_TYPES, Item, Kind
from coherence.records.jobs import Job, Lane
from coherence.records.settings import parse_settings
from coherence.store.workspace import Workspace


def start_trial(
    workspace: Workspace,
    task_name: str,
    kind: Kind,
    items: Sequence[Item],
    system: str,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    lane: Lane = "live",
    subject: str | None = None,
) -> Job:
    """Queue a system on items that are in no dataset. The results are read by the job's id.

    Args:
        lane: The queue's lane; 'live' is for work that a person is waiting on.
        subject: The key under which the job can be found again.
    """
    workspace.actor.require("start models")
    task = task_named(task_name)
    resolve_system(workspace, task, system)
    spec = {
        "task": task.name,
        "kind": kind,
        "items": [item.model_dump(mode="json") for item in items],
        "system": system,
        "settings": parse_settings(task.settings_type, settings or {}).model_dump(mode="json"),
        "seed": seed,
    }
    title = f"Trying {system_label(system)}"
    return workspace.jobs.add(
        "trial", title, spec, lane=lane, by=workspace.actor.name, subject=subject
    )


def attempt(context: JobContext) -> None:
    """Do a job of the kind 'trial'."""
    spec, task = context.job.spec, task_named(context.job.spec["task"])
    settings = parse_settings(task.settings_type, spec["settings"])
    items = [ITEM_TYPES[spec["kind"]].model_validate(item) for item in spec["items"]]
    cases = task.cases(items, settings, spec["seed"], WorkspaceLookup(context.workspace))
    context.progress(f"Loading {system_label(spec['system'])}", total=sum(map(task.size, cases)))
    system = resolve_system(context.workspace, task, spec["system"])
    with locally(task.name, system, settings, spec["seed"]) as predictor:
        predict_unsaved(context, task, predictor, cases)
