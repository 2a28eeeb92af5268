"""A chart or an example, drawn once so that it can be kept and shown anywhere."""

from collections.abc import Sequence
from typing import Any

from coherence.evaluation.example_table import Row
from coherence.evaluation.leaderboard import Leaderboard, metric_named, paired_tests, rank_runs
from coherence.evaluation.slices import measure_slices
from coherence.evaluation.task import task_named
from coherence.records.base import Record
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.views.blocks import Block, chart_block, table_block
from coherence.views.drawing import example_blocks, results_for
from coherence.views.explorer import summaries
from coherence.views.explorer.examples import Address
from coherence.views.explorer.exploration import Exploration
from coherence.views.explorer.payloads import largest_slices
from coherence.views.explorer.runs import RunExamples
from coherence.views.leaderboard import leaderboard_chart, leaderboard_table, tests_table
from coherence.views.numbers import count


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
    dataset, found = (
        workspace.datasets.get(runs[0].spec.dataset_id),
        results_for(workspace, runs, key),
    )
    return Exhibit(
        title=f"{task_named(runs[0].spec.task).title}: {key} of {_named(dataset)}",
        blocks=tuple(example_blocks(workspace, dataset, found, **options)),
        runs=tuple(run.id for _, run, _ in found),
    )


def _explored(exploration: Exploration, what: str, blocks: Sequence[Block]) -> Exhibit:
    examples = exploration.examples
    runs = examples.runs if isinstance(examples, RunExamples) else ()
    task = f"{task_named(runs[0].spec.task).title}: " if runs else ""
    title = f"{task}{what} of {_named(exploration.dataset)}"
    return Exhibit(title=title, blocks=tuple(blocks), runs=tuple(run.id for run in runs))


def open_example(exploration: Exploration, key: str, address: Address) -> Exhibit:
    """Make an exhibit of one example, as the explorer draws it at an address."""
    return _explored(exploration, key, exploration.examples.pinned(key, address))


def examples_exhibit(exploration: Exploration, rows: Sequence[Row], filters: str) -> Exhibit:
    """Make an exhibit of a list of examples. `filters` says in words how they were chosen."""
    table = exploration.table
    blocks = summaries.examples_blocks(exploration, rows, filters)
    return _explored(exploration, count(len(rows), table.noun, table.plural), blocks)


def slices_exhibit(exploration: Exploration, by: str, metric_name: str | None) -> Exhibit:
    """Make an exhibit of one metric in the slices of a column."""
    grouping = exploration.grouping(by)
    metric = exploration.metrics(grouping, metric_name)[0]
    found = measure_slices(grouping, [metric], largest_slices(grouping))
    blocks = summaries.slices_blocks(grouping, found, metric)
    return _explored(exploration, f"{metric.label} by “{grouping.label}”", blocks)
