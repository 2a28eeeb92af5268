"""The command that ranks systems."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from coherence.cli.output import CommandOutput
from coherence.cli.runs import DatasetName, TaskName, warnings_of
from coherence.records.errors import InputError

TableFile = Annotated[
    Path | None, typer.Option(help="Also save the table, as .csv, .xlsx or .tex.", metavar="FILE")
]


def leaderboard(
    task: TaskName,
    dataset: DatasetName,
    metric: Annotated[str | None, typer.Option(help="Rank by this, not the headline.")] = None,
    leave_out: Annotated[
        list[str] | None, typer.Option(help="A run to leave out; may be repeated.", metavar="RUN")
    ] = None,
    out: TableFile = None,
) -> CommandOutput:
    """Rank a task's finished runs on a dataset, with baselines and paired tests."""
    from coherence.datasets.rater_sheets import keep_unread
    from coherence.evaluation.leaderboard import (
        leaderboard_of,
        metric_named,
        paired_tests,
        rank_runs,
    )
    from coherence.evaluation.listing import get_run
    from coherence.store.workspace import Workspace
    from coherence.views.leaderboard import leaderboard_table, tests_table

    workspace = Workspace()
    ranked_by = metric_named(task, metric)
    board = leaderboard_of(workspace, task, workspace.datasets.get(dataset))
    hidden = {get_run(workspace, name).id for name in leave_out or ()}
    board = replace(board, runs=tuple(run for run in board.runs if run.id not in hidden))
    if not board.runs:
        raise InputError("Every run is left out. Drop a --leave-out.")
    rows = rank_runs(board.runs, ranked_by)
    if out:
        keep_unread(workspace, out)
        leaderboard_table(board, rows, ranked_by).write(out)
    tests = tests_table(paired_tests(workspace, board.runs, ranked_by), ranked_by)
    return {
        "metric": ranked_by.name,
        "systems": [
            {"system": row.label, "run": None if row.stored_baseline else row.run.name}
            | {"baseline": row.is_baseline, **row.figure(ranked_by).model_dump(), **row.coverage}
            for row in rows
        ],
        "tests": [dict(row.values) for row in tests.rows],
        "warnings": warnings_of(board.runs),
    }
