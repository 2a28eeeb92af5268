"""Trying runs' systems on an edited example, and saving edited examples as a dataset.

Each try is a job of the kind 'trial', so no run and no dataset changes.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from coherence.datasets import editing
from coherence.datasets.subsets import save_derived
from coherence.evaluation.listing import dataset_subject
from coherence.evaluation.runner import require_result, start_trial
from coherence.evaluation.task import task_named
from coherence.jobs.execution import run_job_now
from coherence.records.base import fingerprint
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.items import ITEM_TYPES
from coherence.records.jobs import Job, Json, Lane, Run
from coherence.store.workspace import Workspace

_NO_RESULT = "It has no result for this example."


@dataclass(frozen=True)
class Edit:
    """An edited item, with each run's latest trial of it."""

    name: str
    """A hash of the edited item."""
    item: Any
    trials: dict[tuple[int, str], Job]
    """By the run's id and the example's key."""


def item_of(workspace: Workspace, runs: Sequence[Run], key: str) -> tuple[Dataset, Any]:
    """Return the dataset of these runs, and its item behind one of their examples."""
    workspace.actor.require("see results", "viewer")
    datasets = [workspace.datasets.get(run.spec.dataset_id) for run in runs]
    if len({dataset.hash for dataset in datasets}) != 1:
        raise InputError("Name one or more runs, all on one dataset.")
    having = next((run for run in runs if workspace.results.find(run.id, key)), runs[0])
    task, dataset = task_named(having.spec.task), datasets[0]
    case, _ = task.unpack(require_result(workspace, having, key))
    item = workspace.datasets.item(dataset, task.item_id(case))
    if item is None:
        raise InputError(f"The example '{key}' is no single item of '{dataset.name}'.")
    return dataset, item


def why_not(run: Run, lane: Lane = "live") -> str:
    """Say why a run's system cannot try an edited example, or nothing if it can."""
    if run.spec.system.startswith(("file:", "person:")):
        return "Its outputs came from a file or a person, so there is no system to run again."
    if run.spec.system.startswith("py:") and lane != "foreground":
        return "It is your own code, which the app does not run. Use Workbench.what_if in Python."
    return ""


def try_edit(
    workspace: Workspace,
    runs: Sequence[Run],
    key: str,
    changes: Mapping[str, Any],
    lane: Lane = "live",
) -> Edit:
    """Have each run's system try an edited example, with that run's settings and seed.

    Args:
        key: The example's id in the runs.
        changes: New values for fields that `editing.editable` names.
        lane: With 'foreground', the work is done here and now.
    """
    workspace.actor.require("start models")
    dataset, original = item_of(workspace, runs, key)
    item = editing.edited(original, changes)
    able = [run for run in runs if not why_not(run, lane) and workspace.results.find(run.id, key)]
    if not able:
        reason = why_not(runs[0], lane) or _NO_RESULT
        raise InputError(f"{runs[0].label} cannot try an edit. {reason}")
    trials = {}
    for run in able:
        spec, subject = run.spec, dataset_subject(dataset)
        given = (spec.task, dataset.kind, [item], spec.system, spec.settings, spec.seed)
        job = start_trial(workspace, *given, lane, subject, edit_of=(run.id, key))
        trials[run.id, key] = run_job_now(workspace, job) if lane == "foreground" else job
    return Edit(_name(item.model_dump(mode="json")), item, trials)


def edit_rows(workspace: Workspace, runs: Sequence[Run], key: str, edit: Edit) -> list[Json]:
    """Return each run's exported rows for the original example, and then for a finished edit."""
    rows = []
    for run in runs:
        task, job = task_named(run.spec.task), edit.trials.get((run.id, key))
        for version, source in (("original", run.job), ("edited", job)):
            named = {"run": run.name, "system": run.label, "version": version}
            if source and (result := workspace.results.find(source.id, key)):
                own = task.rows(*task.unpack(result))
                rows += [named | row | {"error": result.error} for row in own]
            else:
                reason = (job and job.error) or why_not(run, "foreground") or _NO_RESULT
                rows.append(named | {"id": key, "error": reason})
    return rows


def _name(item: Json) -> str:
    return fingerprint(item)[:12]


def edits_of(workspace: Workspace, dataset: Dataset) -> list[Edit]:
    """List the different edits of a dataset's items that were tried, oldest first."""
    workspace.actor.require("see results", "viewer")
    edits: dict[str, Edit] = {}
    for job in reversed(workspace.jobs.all("trial", subject=dataset_subject(dataset))):
        if "edit_of" in job.spec:
            (stored,), (run, key) = job.spec["items"], job.spec["edit_of"]
            item = ITEM_TYPES[dataset.kind].model_validate(stored)
            edit = edits.pop(name := _name(stored), None) or Edit(name, item, {})
            edit.trials[run, key] = job
            edits[name] = edit
    return list(edits.values())


def save_edits(
    workspace: Workspace, dataset: Dataset, name: str, chosen: Collection[str] | None = None
) -> Dataset:
    """Store edited items as a new dataset. Each is grouped with the other edits of its original.

    Args:
        chosen: The names of the edits to store. By default, all that were tried.
    """
    workspace.actor.require("make datasets")
    edits = [edit for edit in edits_of(workspace, dataset) if chosen is None or edit.name in chosen]
    if not edits:
        raise InputError(f"No edited example of '{dataset.name}' is chosen. Try or choose one.")
    numbers: Counter[str] = Counter()
    items = []
    for edit in edits:
        numbers[edit.item.id] += 1
        items.append(editing.renamed(edit.item, f"{edit.item.id}-edit-{numbers[edit.item.id]}"))
    return save_derived(workspace, dataset, name, items, f"Edited examples of {dataset.name}")
