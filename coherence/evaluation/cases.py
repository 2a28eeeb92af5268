"""Choosing a run's items, and turning them into the cases that its task predicts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from coherence.evaluation.listing import get_run
from coherence.evaluation.task import Case, task_named
from coherence.records.base import parse_settings
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.items import Item, Kind
from coherence.records.jobs import Result, RunSpec
from coherence.store.workspace import Workspace

_NUMBERED = re.compile(r"(\D*)(\d{1,18})")


@dataclass(frozen=True)
class WorkspaceLookup:
    """Gives a task the runs and datasets that its settings name."""

    workspace: Workspace

    def results(self, run: str, task: str) -> Iterable[Result]:
        """Return the results of a finished run, which must be a run of `task`."""
        found = get_run(self.workspace, run)
        if found.spec.task != task:
            raise InputError(f"{found.name} is a run of '{found.spec.task}'. Name one of '{task}'.")
        if found.job.status != "done":
            raise InputError(
                f"{found.name} has not finished. Wait for it, or continue it with "
                f"`coherence resume {found.name}`."
            )
        return self.workspace.results.all(found.id)

    def items(self, dataset: str, kind: Kind) -> Iterable[Any]:
        """Return the items of a dataset, which must be of this kind."""
        found = self.workspace.datasets.get(dataset)
        found.require([kind], "this setting")
        return self.workspace.datasets.items(found)


def first_items(workspace: Workspace, dataset: Dataset, limit: int | None = None) -> list[Any]:
    """Return the first `limit` items, by number if the ids are one series, else as stored."""
    matches = [_NUMBERED.fullmatch(key) for key in workspace.datasets.keys(dataset)]
    numbers = [int(match[2]) for match in matches if match]
    one_series = all(matches) and len({match[1] for match in matches if match}) == 1
    if not one_series or numbers == sorted(numbers):
        return list(workspace.datasets.items(dataset, stop=limit))
    numbered = zip(numbers, workspace.datasets.items(dataset), strict=True)
    return [item for _, item in sorted(numbered, key=lambda pair: pair[0])][:limit]


def cases_of(workspace: Workspace, spec: RunSpec) -> list[Any]:
    """Return the cases of a run. Raises InputError if its settings leave none."""
    task = task_named(spec.task)
    dataset = workspace.datasets.get(spec.dataset_id)
    settings = parse_settings(task.settings_type, spec.settings)
    items = first_items(workspace, dataset, spec.limit)
    cases = task.cases(items, settings, spec.seed, WorkspaceLookup(workspace))
    if not cases:
        raise InputError(
            f"These settings leave no item of '{dataset.name}' to work on. Loosen them, or "
            "choose another dataset."
        )
    return cases


def case_after_edit(workspace: Workspace, spec: RunSpec, before: Case, item: Item) -> Any:
    """Return the case that a run would have had in place of `before`, with this item."""
    task = task_named(spec.task)
    settings = parse_settings(task.settings_type, spec.settings)
    if own := task.edited_case(before, item, settings):
        return own
    # A case can depend on the other items, as the commonest label does.
    others = first_items(workspace, workspace.datasets.get(spec.dataset_id), spec.limit)
    items = [item if other.id == item.id else other for other in others]
    cases = task.cases(items, settings, spec.seed, WorkspaceLookup(workspace))
    if found := next((case for case in cases if case.id == before.id), None):
        return found
    raise InputError(
        "This run's task and settings leave the edited example out, as too short or as a repeat. "
        "Edit it otherwise."
    )
