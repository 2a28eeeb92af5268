"""A chart or an example, drawn once so that it can be kept and shown anywhere."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from coherence import registry
from coherence.evaluation.leaderboard import Leaderboard, metric_named, paired_tests, rank_runs
from coherence.evaluation.listing import run_labels
from coherence.evaluation.task import task_named
from coherence.records.base import Record
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.items import Turn
from coherence.records.jobs import Json, Run
from coherence.store.workspace import Workspace
from coherence.views.blocks import Block, LabelledResults, chart_block, side_by_side, table_block
from coherence.views.leaderboard import leaderboard_chart, leaderboard_table, tests_table
from coherence.views.markup import Html, dialogue_html, items_html, join, table_html


class Exhibit(Record):
    """A titled chart or example, as it is pinned, presented and put in the report."""

    title: str
    blocks: tuple[Block, ...]
    runs: tuple[int, ...] = ()
    """The runs behind it, whose signatures go with it."""


def exhibit_of(workspace: Workspace, runs: Sequence[Run], item: str | None = None) -> Exhibit:
    """Make an exhibit of one item of these runs or, without `item`, of their leaderboard."""
    if len({(run.spec.task, run.spec.dataset_id) for run in runs}) != 1:
        raise InputError("A pin shows runs of one task on one dataset. Name only such runs.")
    if item is not None:
        return example(workspace, runs, item)
    if unfinished := [run.name for run in runs if not run.has_figures]:
        raise InputError(f"{unfinished[0]} has not finished. Resume it, or leave it out.")
    dataset = workspace.datasets.get(runs[0].spec.dataset_id)
    return leaderboard(workspace, Leaderboard(runs[0].spec.task, dataset, tuple(runs)))


def leaderboard(
    workspace: Workspace, board: Leaderboard, metric_name: str | None = None
) -> Exhibit:
    """Make an exhibit of a leaderboard's chart, table and paired tests."""
    metric = metric_named(board.task, metric_name, board.runs)
    rows, tests = rank_runs(board.runs, metric), paired_tests(workspace, board.runs, metric)
    tables = [leaderboard_table(board, rows, metric)]
    if tests:
        tables.append(tests_table(tests, metric))
    return Exhibit(
        title=f"{task_named(board.task).title} on {_named(board.dataset)}",
        blocks=(chart_block(leaderboard_chart(rows, metric)), *map(table_block, tables)),
        runs=tuple(run.id for run in board.runs),
    )


def _named(dataset: Dataset) -> str:
    return dataset.name + (" (model-written)" if dataset.source.model_written else "")


def example(workspace: Workspace, runs: Sequence[Run], key: str, **options: Any) -> Exhibit:
    """Make an exhibit of one item in these runs. `options` go to the task's own drawing."""
    workspace.actor.require("see results", "viewer")
    labels, dataset = run_labels(runs), workspace.datasets.get(runs[0].spec.dataset_id)
    results = ((run, workspace.results.find(run.id, key)) for run in runs)
    found = [(labels[run.id], run, result) for run, result in results if result]
    if not found:
        raise InputError(
            f"{runs[0].name} has no item '{key}'. `coherence export {runs[0].name}` shows its ids."
        )
    code = registry.merged("examples").get(runs[0].spec.task)
    draw = resolve_name(code) if code else _exported_rows
    return Exhibit(
        title=f"{task_named(runs[0].spec.task).title}: {key} of {_named(dataset)}",
        blocks=tuple(draw(workspace, dataset, found, **options)),
        runs=tuple(run.id for _, run, _ in found),
    )


def _exported_rows(workspace: Workspace, dataset: Dataset, found: LabelledResults) -> list[Block]:
    """The runs' rows beside what they were given: the case's turns, or else the dataset's item."""
    task = task_named(found[0][1].spec.task)
    by_case: dict[tuple[Html, tuple[str, ...]], list[Json]] = {}
    for label, _, result in found:
        case, output = task.unpack(result)
        dialogues = {name: value for name, value in case if _is_dialogue(value)}
        item = None if dialogues else workspace.datasets.item(dataset, result.key)
        given = join([item and items_html([item]), *map(_numbered, dialogues.values())])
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
