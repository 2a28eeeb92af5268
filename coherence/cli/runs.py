"""Commands that run systems, compare them and rank them."""

from collections.abc import Iterable
from dataclasses import replace
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coherence import registry
from coherence.cli.output import Assignments, CommandOutput, parse_assignments, progress_bar
from coherence.records.errors import InputError

if TYPE_CHECKING:
    from coherence.records.jobs import Job, Run
    from coherence.store.workspace import Workspace

TaskName = Annotated[str, typer.Argument(help=f"One of {', '.join(registry.merged('tasks'))}.")]
DatasetName = Annotated[str, typer.Argument(help="A dataset in the workspace.")]
RunName = Annotated[str, typer.Argument(help="A run, such as run-12.")]
Limit = Annotated[int | None, typer.Option(help="Take only the first N items.", metavar="N")]
SystemName = Annotated[
    str,
    typer.Option(
        help="A built-in or trained name, hf:MODEL_OR_FOLDER, openai:MODEL or py:module:attribute."
    ),
]
EngineName = Annotated[
    str, typer.Option(help="local, or ray: the cluster at RAY_ADDRESS, else one started here.")
]
Seed = Annotated[int, typer.Option(help="Decides every random draw.")]


def warnings_of(runs: Iterable["Run"]) -> list[str]:
    """Return the runs' caveats, each after its run's name."""
    return [f"{run.name}: {caveat}" for run in runs for caveat in run.caveats.values()]


def describe_run(workspace: "Workspace", found: "Run") -> CommandOutput:
    """Return a run's state, metrics and failures as a command prints them."""
    from coherence.evaluation.figures import current_metrics
    from coherence.evaluation.leaderboard import metric_named
    from coherence.evaluation.task import task_names
    from coherence.records.texts import shortfall

    task, metrics = found.spec.task, current_metrics(workspace, found)
    dataset = workspace.datasets.get(found.spec.dataset_id)
    measured = found.model_copy(update={"metrics": metrics})
    headline = metric_named(task, None, [measured]).name if task in task_names() else None
    return {
        "run": found.name,
        "status": found.job.status,
        "items": found.job.total,
        "done": found.job.done,
        "failed": found.job.failed,
        **found.coverage,
        "warnings": [
            *found.caveats.values(),
            *shortfall(found.spec.limit, dataset.size, f"items of {dataset.name}"),
        ],
        "signature": found.signature,
        "headline": headline,
        "metrics": {
            k: metrics[k].model_dump() for k in sorted(metrics, key=lambda k: k != headline)
        },
        **found.model_dump(include={"metrics_with_seen", "baselines"}),
        "usage": found.usage,
        "failures": [
            {"id": result.key, "error": result.error}
            for result in workspace.results.failures(found.id)
        ],
        "error": found.job.error,
    }


def run(
    task: TaskName,
    dataset: DatasetName,
    system: SystemName,
    limit: Limit = None,
    seed: Seed = 0,
    settings: Assignments = None,
    engine: EngineName = "local",
    **options: Any,
) -> CommandOutput:
    """Run a system on a dataset."""
    from coherence.evaluation.control import run_now, specify_run
    from coherence.evaluation.cost import cost_of_runs
    from coherence.evaluation.systems import preset_settings
    from coherence.store.workspace import Workspace

    workspace = Workspace()
    added = [
        kind(**{name: options[name] for name in signature(kind).parameters})
        for kind in dict.fromkeys(_ADDED_OPTIONS.values())
        if kind
    ]
    values = preset_settings(task, system) | parse_assignments(settings)
    for each in added:
        values |= each.settings(task)
    spec = specify_run(task, workspace.datasets.get(dataset), system, values, seed, limit)
    if cost := cost_of_runs(workspace, [spec]):
        typer.echo(cost, err=True)
    with progress_bar() as watch:
        ended = run_now(workspace, spec, watch, engine)
    lead: CommandOutput = {}
    for each in () if ended.job.error else added:
        lead |= each.finished(workspace, ended) or {}
    return lead | describe_run(workspace, ended)


def _options_of(feature: registry.Feature) -> dict[str, Any]:
    kind = resolve_name(feature.run_options) if feature.run_options else None
    return dict.fromkeys(signature(kind).parameters, kind) if kind else {}


# Typer reads a command's options from its signature, so the features' take the place of **options.
*_own, _ = signature(run).parameters.values()
_ADDED_OPTIONS = registry.extended(dict.fromkeys(p.name for p in _own), "run_options", _options_of)
_added = [signature(kind).parameters[name] for name, kind in _ADDED_OPTIONS.items() if kind]
run.__dict__["__signature__"] = signature(run).replace(parameters=[*_own, *_added])


def score(
    workspace: "Workspace",
    task: TaskName,
    dataset: DatasetName,
    predictions: Annotated[Path, typer.Option(help="A file of outputs, one for each item.")],
    name: Annotated[
        str | None, typer.Option(help="What to call the system; by default, the file's name.")
    ] = None,
    limit: Limit = None,
    seed: Seed = 0,
    settings: Assignments = None,
) -> CommandOutput:
    """Make a run of outputs that were produced elsewhere."""
    from coherence.evaluation.files import score_predictions

    found, values = workspace.datasets.get(dataset), parse_assignments(settings)
    scored = score_predictions(workspace, task, found, predictions, values, seed, limit, name)
    return describe_run(workspace, scored)


def _describe_job(workspace: "Workspace", job: "Job") -> CommandOutput:
    from coherence.evaluation.listing import as_run

    if job.kind == "run":
        return describe_run(workspace, as_run(job))
    return {"run": job.name, "status": job.status, **job.summary, "error": job.error}


def resume(workspace: "Workspace", run: RunName, engine: EngineName = "local") -> CommandOutput:
    """Finish a run or a training that was stopped, or try a run's failed items again."""
    from coherence.evaluation.control import resume_now
    from coherence.evaluation.listing import get_job

    with progress_bar() as watch:
        job = resume_now(workspace, get_job(workspace, run), watch, engine)
    return _describe_job(workspace, job)


def cancel(workspace: "Workspace", run: RunName) -> CommandOutput:
    """Stop a run, keeping what it has saved."""
    from coherence.evaluation import control
    from coherence.evaluation.listing import get_job

    return _describe_job(workspace, control.cancel(workspace, get_job(workspace, run)))


def compare(workspace: "Workspace", first: RunName, second: RunName) -> CommandOutput:
    """Test whether two runs differ: each metric is the first minus the second."""
    from coherence.evaluation import figures
    from coherence.evaluation.listing import get_run

    runs = get_run(workspace, first), get_run(workspace, second)
    found = figures.compare(workspace, *runs)
    return {"metrics": {k: v.model_dump() for k, v in found.items()}, "warnings": warnings_of(runs)}


TableFile = Annotated[
    Path | None, typer.Option(help="Also save the table, as .csv, .xlsx or .tex.", metavar="FILE")
]


def leaderboard(
    workspace: "Workspace",
    task: TaskName,
    dataset: DatasetName,
    metric: Annotated[str | None, typer.Option(help="Rank by this, not the headline.")] = None,
    leave_out: Annotated[
        list[str] | None, typer.Option(help="A run to leave out; may be repeated.", metavar="RUN")
    ] = None,
    out: TableFile = None,
) -> CommandOutput:
    """Rank a task's finished runs on a dataset, with baselines and paired tests."""
    from coherence.datasets.rater_sheets import refuse_unread_sheet
    from coherence.evaluation.leaderboard import (
        leaderboard_of,
        metric_named,
        paired_tests,
        rank_runs,
    )
    from coherence.evaluation.listing import get_run
    from coherence.views.leaderboard import leaderboard_table, ranking_notes, tests_table

    metric_named(task, metric)  # A wrong name is refused before any run is looked for.
    board = leaderboard_of(workspace, task, workspace.datasets.get(dataset))
    hidden = {get_run(workspace, name).id for name in leave_out or ()}
    board = replace(board, runs=tuple(run for run in board.runs if run.id not in hidden))
    if not board.runs:
        raise InputError("Every run is left out. Drop a --leave-out.")
    ranked_by = metric_named(task, metric, board.runs)
    rows = rank_runs(board.runs, ranked_by)
    if out:
        refuse_unread_sheet(workspace, out)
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
        "warnings": [*ranking_notes(rows, ranked_by), *warnings_of(board.runs)],
    }
