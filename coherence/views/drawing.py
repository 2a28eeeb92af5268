"""Draws one example of any task, for the explorer, pins and the report."""

import inspect
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from coherence import registry
from coherence.evaluation.listing import run_labels
from coherence.evaluation.task import task_named
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.items import Item, Turn
from coherence.records.jobs import Json, Run
from coherence.store.workspace import Workspace
from coherence.views.blocks import Block, LabelledResults, side_by_side
from coherence.views.markup import Html, dialogue_html, items_html, join, table_html


def results_for(workspace: Workspace, runs: Sequence[Run], key: str) -> LabelledResults:
    """Find one example's result in each of the runs that has it."""
    workspace.actor.require("see results", "viewer")
    labels = run_labels(runs)
    results = ((run, workspace.results.find(run.id, key)) for run in runs)
    found = [(labels[run.id], run, result) for run, result in results if result]
    if not found:
        raise InputError(
            f"{runs[0].name} has no item '{key}'. `coherence export {runs[0].name}` shows its ids."
        )
    return found


def example_blocks(
    workspace: Workspace,
    dataset: Dataset,
    found: LabelledResults,
    item: Item | None = None,
    **options: Any,
) -> list[Block]:
    """Draw an example as its task does.

    Args:
        item: An edited item, of which `found` holds trials' results. By default, the dataset's.
        options: They go to the task's own drawing.
    """
    code = registry.merged("examples").get(found[0][1].spec.task)
    draw = resolve_name(code) if code else _exported_rows
    if item is None:
        return list(draw(workspace, dataset, found, **options))
    # A drawing that takes no item would show the dataset's, and not the one that was tried.
    if "item" not in inspect.signature(draw).parameters:
        return _exported_rows(workspace, dataset, found, item)
    return list(draw(workspace, dataset, found, item=item, **options))


def _exported_rows(
    workspace: Workspace, dataset: Dataset, found: LabelledResults, item: Item | None = None
) -> list[Block]:
    """The runs' rows beside what they were given: the case's turns, or else the dataset's item."""
    task = task_named(found[0][1].spec.task)
    by_case: dict[tuple[Html, tuple[str, ...]], list[Json]] = {}
    for label, _, result in found:
        case, output = task.unpack(result)
        dialogues = {name: value for name, value in case if _is_dialogue(value)}
        own = None if dialogues else item or workspace.datasets.item(dataset, task.item_id(case))
        given = join([own and items_html([own]), *map(_numbered, dialogues.values())])
        error = {"error": result.error} if result.error else {}
        rows = by_case.setdefault((given, ("id", *dialogues)), [])
        rows += ({"system": label} | row | error for row in task.rows(case, output))
    blocks = []
    for (given, drawn), rows in by_case.items():
        header = list(dict.fromkeys(key for row in rows for key in row if key not in drawn))
        cells = ([row.get(key, "") for key in header] for row in rows)
        titles = [key.replace("_", " ").capitalize() for key in header]
        blocks.append(side_by_side(given, table_html(titles, cells)))
    return blocks


def _is_dialogue(value: object) -> bool:
    return isinstance(value, list | tuple) and any(isinstance(turn, Turn) for turn in value)


def _numbered(turns: Sequence[Turn]) -> Html:
    labelled = [Turn(speaker=t.speaker, text=f"{k}. {t.text}") for k, t in enumerate(turns, 1)]
    return dialogue_html(labelled)
