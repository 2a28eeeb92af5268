"""Chooses what a site holds, and says so in words before anything is written."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from coherence.analysis.correlation_results import join_with_and
from coherence.evaluation.leaderboard import Leaderboard, leaderboards
from coherence.evaluation.listing import get_run, list_runs, run_labels
from coherence.evaluation.task import task_named
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.jobs import Run
from coherence.records.texts import without_system_folders
from coherence.report.pins import Pin, pins
from coherence.store.workspace import Workspace
from coherence.views.numbers import count


@dataclass(frozen=True)
class Contents:
    """What a site will hold. Each leaderboard has an explorer of its runs."""

    boards: Sequence[Leaderboard]
    pins: Sequence[Pin]
    runs: Sequence[Run]
    """Those behind the leaderboards and the pins."""
    datasets: Sequence[Dataset]
    """Those of `runs`."""
    other_pins: int
    """How many pins are left out, as they show something that was not chosen."""
    unfinished: int
    """How many runs are left out, as they have no leaderboard to stand on."""
    notes: bool
    name_raters: bool

    @property
    def unsourced_pins(self) -> int:
        """How many of the pins have no run by which to find their dataset's licence."""
        known = {run.id for run in self.runs}
        return sum(known.isdisjoint(pin.runs) for pin in self.pins)


def choose_contents(
    workspace: Workspace,
    names: Sequence[str] = (),
    *,
    notes: bool = False,
    name_raters: bool = False,
) -> Contents:
    """Decide what a site holds.

    Args:
        names: Datasets and runs. Without any, it holds every finished run and every pin.
        notes: Include the notes that people wrote on examples.
        name_raters: Give the names of those who wrote tags and notes.
    """
    workspace.actor.require("publish a site")
    every_board, every_run, every_pin = (
        leaderboards(workspace),
        list_runs(workspace),
        pins(workspace),
    )
    finished = {run.id for board in every_board for run in board.runs}
    named = {run.id for name in names for run in _runs_named(workspace, name, finished)}
    asked = named or {run.id for run in every_run}
    boards = [
        replace(board, runs=own)
        for board in every_board
        if (own := tuple(run for run in board.runs if run.id in asked))
    ]
    shown = [pin for pin in every_pin if not names or (pin.runs and named.issuperset(pin.runs))]
    if not (boards or shown):
        raise InputError(
            "There is nothing to publish yet. Run a system, or try `coherence demo`, and ask again."
        )
    behind = (asked & finished).union(*(pin.runs for pin in shown))
    runs = [run for run in reversed(every_run) if run.id in behind]
    used = {run.spec.dataset_id for run in runs}
    datasets = [dataset for dataset in workspace.datasets.all() if dataset.id in used]
    left_out = len(every_pin) - len(shown), len(asked - finished)
    return Contents(boards, shown, runs, datasets, *left_out, notes, name_raters)


def _runs_named(workspace: Workspace, name: str, finished: set[int]) -> list[Run]:
    if name.removeprefix("run-").isdecimal() and not workspace.datasets.find(name):
        run = get_run(workspace, name)
        if run.id not in finished:
            raise InputError(
                f"{run.name} has not finished, or its task is not installed. Leave it out."
            )
        return [run]
    runs = list_runs(workspace, dataset=workspace.datasets.get(name))
    if finished.isdisjoint(run.id for run in runs):
        raise InputError(f"No run on '{name}' has finished. Run a system on it, or leave it out.")
    return runs


def dataset_title(dataset: Dataset) -> str:
    """Return a dataset's name, marked if a model wrote it."""
    return dataset.name + " (model-written)" * dataset.source.model_written


def board_title(board: Leaderboard) -> str:
    """Name a leaderboard's task and dataset."""
    return f"{task_named(board.task).title} on {dataset_title(board.dataset)}"


def statement(workspace: Workspace, contents: Contents) -> dict[str, list[str]]:
    """Under each of three headings, say what a site holds, its licences, and what is left out."""
    return {
        "It holds": list(map(without_system_folders, _held(workspace, contents))),
        "Licences": list(_licences(contents)),
        "It leaves out": list(_left_out(contents)),
    }


def _held(workspace: Workspace, contents: Contents) -> Iterator[str]:
    if contents.pins:
        yield f"{count(len(contents.pins), 'pin')}, with any note written under a pin."
    for board in contents.boards:
        systems = join_with_and(run_labels(board.runs).values())
        keys = {score.key for run in board.runs for score in workspace.results.scores(run.id)}
        size = count(len(keys), "example")
        items = workspace.datasets.items(board.dataset)
        columns = dict.fromkeys(name for item in items for name in item.meta)
        yield (
            f"{board_title(board)}: the leaderboard of {systems}, and {size} in full, with "
            "prompts and outputs."
        ) + f" Also the dataset's own columns: {join_with_and(columns)}." * bool(columns)
    if contents.boards:
        marks = "tags and notes" if contents.notes else "tags"
        yield f"The {marks} on those examples" + ", with raters' names" * contents.name_raters + "."


def _licences(contents: Contents) -> Iterator[str]:
    by_licence = defaultdict(list)
    for dataset in contents.datasets:
        by_licence[dataset.source.licence].append(dataset.name)
    for licence, names in by_licence.items():
        said = licence or "No licence is recorded. Check that you may share the text"
        yield f"{join_with_and(names)}: {said.rstrip('.')}."
    if amount := contents.unsourced_pins:
        yield f"{count(amount, 'pin')} of no run in the workspace: check the licence yourself."


def _left_out(contents: Contents) -> Iterator[str]:
    if not contents.name_raters:
        yield "Raters' names."
    if not contents.notes:
        yield "Private notes on examples."
    yield "Servers' hosts, models' folders, and the reasons why items failed."
    if contents.other_pins:
        yield f"{count(contents.other_pins, 'pin')} of something that was not chosen."
    if contents.unfinished:
        yield f"{count(contents.unfinished, 'run')} without figures, such as an unfinished one."
