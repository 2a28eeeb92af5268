"""Commands that rank systems, and check metrics against people."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from coherence.cli.output import CommandOutput, progress_bar
from coherence.cli.runs import DatasetName, TaskName, warnings_of
from coherence.records.errors import InputError

Ratings = Annotated[str, typer.Argument(help="A dataset of people's ratings.")]
TableFile = Annotated[
    Path | None, typer.Option(help="Also save the table, as .csv, .xlsx or .tex.", metavar="FILE")
]


def correlate(
    dataset: Ratings,
    aspect: Annotated[str | None, typer.Option(help="What people rated, if several.")] = None,
    embedding_model: Annotated[
        str | None,
        typer.Option(help="Add embedding similarity by this model.", metavar="MODEL"),
    ] = None,
    out: TableFile = None,
) -> CommandOutput:
    """Check whether each metric ranks systems as people do."""
    from coherence.evaluation.unread import keep_unread
    from coherence.features.rating.checks import correlations
    from coherence.features.rating.jobs import start_similarity
    from coherence.features.rating.tables import by_system_sheet
    from coherence.jobs.execution import run_job_now
    from coherence.store.workspace import Workspace

    workspace = Workspace()
    ratings = workspace.datasets.get(dataset)
    if embedding_model:
        job = start_similarity(workspace, ratings, embedding_model, "foreground")
        with progress_bar() as watch:
            if error := run_job_now(workspace, job, watch).error:
                raise InputError(error)
    found = correlations(workspace, ratings, aspect)
    if out:
        keep_unread(workspace, out)
        by_system_sheet(found).write(out)
    return {
        "summary": found.summary,
        "aspect": found.aspect,
        "systems": len(found.systems),
        "ceiling": found.ceiling.model_dump(),
        "metrics": {
            name: metric.model_dump(exclude={"by_reply", "label"})
            for name, metric in found.metrics.items()
        },
        "by_reply": {name: one.by_reply.model_dump() for name, one in found.metrics.items()},
        "comparisons": [
            {"first": pair.first, "second": pair.second} | pair.model_dump()
            for pair in found.comparisons
        ],
        "scores": [
            {"system": system.name, "n": system.n, "people": system.people.value}
            | {name: figure.value for name, figure in system.metrics.items()}
            for system in found.systems
        ],
    }


def match(
    dataset: Ratings,
    pairs: Annotated[
        list[str] | None,
        typer.Argument(metavar="SYSTEM=RUN...", help="Leave RUN empty to match with none."),
    ] = None,
) -> CommandOutput:
    """Say which run each rated system is, so that `correlate` can check selection accuracy."""
    from coherence.evaluation.listing import get_run
    from coherence.features.rating import matching
    from coherence.features.rating.checks import rated_replies
    from coherence.store.workspace import Workspace

    workspace, chosen = Workspace(), {}
    ratings = workspace.datasets.get(dataset)
    for pair in pairs or ():
        system, equals, run = pair.rpartition("=")
        if not equals:
            raise InputError(f"'{pair}' names no run. Write SYSTEM=RUN, as in 'GPT-2=run-12'.")
        chosen[system] = get_run(workspace, run) if run else None
    if chosen:
        matching.match(workspace, ratings, chosen)
    systems = matching.rated_systems(rated_replies(workspace, ratings))
    found = {name: run.name for name, run in matching.matches(workspace, ratings, systems).items()}
    return {"matches": [{"system": system, "run": found.get(system)} for system in systems]}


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
    from coherence.evaluation.leaderboard import (
        leaderboard_of,
        metric_named,
        paired_tests,
        rank_runs,
    )
    from coherence.evaluation.listing import get_run
    from coherence.evaluation.unread import keep_unread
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
