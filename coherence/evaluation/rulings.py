"""People's rulings on a run's outputs, which are stored beside its results."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from coherence.evaluation.task import task_named
from coherence.records.jobs import Json, Result, Run
from coherence.store.workspace import Workspace


def _topic(run: Run) -> str:
    return f"verdicts:{run.id}"


def add_ruling(workspace: Workspace, run: Run, key: str, ruling: Json) -> None:
    """Store a ruling on one example. The task's `ruled` says what it means."""
    workspace.actor.require("overrule verdicts")
    workspace.notes.add(_topic(run), key, ruling, by=workspace.actor.name)


def rulings_of(workspace: Workspace, run: Run, key: str | None = None) -> dict[str, list[Json]]:
    """Return the rulings on a run or on one example of it, oldest first, by the example's key."""
    found = defaultdict(list)
    for note in workspace.notes.all(_topic(run), key):
        found[note.key].append(note.value)
    return dict(found)


def ruled_results(workspace: Workspace, run: Run) -> Iterator[tuple[Result, Any, Any]]:
    """Yield each of a run's results with its case, and its output after any rulings."""
    task, rulings = task_named(run.spec.task), rulings_of(workspace, run)
    for result in workspace.results.all(run.id):
        case, output = task.unpack(result)
        if output is not None and result.key in rulings:
            output = task.ruled(output, rulings[result.key])
        yield result, case, output
