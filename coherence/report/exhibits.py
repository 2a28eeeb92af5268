"""A chart, a table or an example, drawn once so that it can be kept and shown anywhere."""

from collections.abc import Sequence
from typing import Any, TypeVar

from coherence.analysis.correlation_results import join_with_and
from coherence.evaluation.example_table import Row
from coherence.evaluation.leaderboard import Leaderboard, metric_named, paired_tests, rank_runs
from coherence.evaluation.listing import list_runs
from coherence.evaluation.slices import measure_slices
from coherence.evaluation.task import task_named
from coherence.records.base import Record
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.jobs import Run
from coherence.report.provenance import Provenance, provenance_of
from coherence.store.workspace import Workspace
from coherence.views.across_datasets import across_table, tabulated_runs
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
    """A titled chart, table or example, as it is pinned, presented and put in the report."""

    title: str
    blocks: tuple[Block, ...]
    runs: tuple[int, ...] = ()
    """The runs behind it."""
    datasets: tuple[int, ...] = ()
    """The datasets behind it, besides those of its runs."""
    remark: str = ""
    """What else a reader must know of its data, such as whose ratings it uses."""
    is_example: bool = False
    provenance: Provenance | None = None
    """A pin of an earlier version has none."""

    @property
    def basis(self) -> str:
        """Its data and its n, in a line."""
        known = self.provenance or Provenance()
        names = [f"{one.name} ({one.contents})" for one in known.datasets]
        data = f"Data: {join_with_and(names)}." if names else ""
        sizes = [n for block in self.blocks for n in block.n] or [run.n for run in known.runs]
        span = " to ".join(f"{n:,}" for n in sorted({min(sizes), max(sizes)})) if sizes else ""
        amount = "One example." if self.is_example else span and f"n = {span}."
        return " ".join(filter(None, (data, amount, self.remark)))


E = TypeVar("E", bound=Exhibit)


def with_provenance(workspace: Workspace, exhibit: E) -> E:
    """Record what an exhibit rests on, as far as the workspace has it, unless that is done."""
    if exhibit.provenance:
        return exhibit
    runs = [run for run in reversed(list_runs(workspace)) if run.id in exhibit.runs]
    datasets = filter(None, map(workspace.datasets.find, exhibit.datasets))
    lost = len(set(exhibit.runs)) - len(runs)
    said = f"Removed before a signature was kept with it: {count(lost, 'run')}." * bool(lost)
    found = provenance_of(workspace, runs, datasets)
    remark = f"{exhibit.remark} {said}".strip()
    return exhibit.model_copy(update={"provenance": found, "remark": remark})


def exhibit_of(workspace: Workspace, runs: Sequence[Run], item: str | None = None) -> Exhibit:
    """Make an exhibit of one item of these runs or, without `item`, of their leaderboard. Of runs
    on several datasets, it is one table across them."""
    datasets = list(dict.fromkeys(run.spec.dataset_id for run in runs))
    if len({run.spec.task for run in runs}) != 1:
        raise InputError("A pin shows runs of one task. Name only such runs.")
    if item is not None:
        if len(datasets) > 1:
            raise InputError("An item belongs to one dataset. Name only runs on that one.")
        return example(workspace, runs, item)
    if unfinished := [run.name for run in runs if not run.has_figures]:
        raise InputError(f"{unfinished[0]} has not finished. Resume it, or leave it out.")
    task = runs[0].spec.task
    boards = [
        Leaderboard(
            task, workspace.datasets.get(key), tuple(r for r in runs if r.spec.dataset_id == key)
        )
        for key in datasets
    ]
    if len(boards) == 1:
        return leaderboard(workspace, boards[0])
    table = across_table(boards, metric_named(task, None, runs))
    behind = tuple(run.id for run in tabulated_runs(boards))
    return Exhibit(title=table.title, blocks=(table_block(table),), runs=behind)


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
        is_example=True,
    )


def _explored(exploration: Exploration, what: str, blocks: Sequence[Block]) -> Exhibit:
    examples = exploration.examples
    runs = examples.runs if isinstance(examples, RunExamples) else ()
    task = f"{task_named(runs[0].spec.task).title}: " if runs else ""
    title = f"{task}{what} of {_named(exploration.dataset)}"
    behind, dataset = tuple(run.id for run in runs), exploration.dataset.id
    return Exhibit(title=title, blocks=tuple(blocks), runs=behind, datasets=(dataset,))


def open_example(exploration: Exploration, key: str, address: Address) -> Exhibit:
    """Make an exhibit of one example, as the explorer draws it at an address."""
    drawn = _explored(exploration, key, exploration.examples.pinned(key, address))
    return drawn.model_copy(update={"is_example": True})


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
