"""Starting, cancelling and resuming runs and other jobs, and varying a run's settings."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from coherence.evaluation.engines import engine_named
from coherence.evaluation.listing import as_run, dataset_subject, label_of, list_runs
from coherence.evaluation.runner import evaluate
from coherence.evaluation.systems import resolve_system
from coherence.evaluation.task import default_settings, task_named
from coherence.jobs.execution import ProgressCallback, job_after_run, run_job, run_job_now
from coherence.judges.loading import check_judge_setting, uses
from coherence.records.base import parse_settings
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.jobs import Job, Lane, Run, RunSpec
from coherence.store.workspace import Workspace


def specify_run(
    task_name: str,
    dataset: Dataset,
    system: str,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    limit: int | None = None,
) -> RunSpec:
    """Check a request for a run, and fill in every setting so that later defaults cannot change it.

    Args:
        system: A built-in or trained system's name, or one with a prefix, such as 'hf:MODEL'.
        settings: Those that differ from the task's defaults.
        limit: How many items to take, from the first. None takes all.
    """
    task = task_named(task_name)
    dataset.require(task.kinds, f"the task '{task.name}'")
    if limit is not None and limit < 1:
        raise InputError("The limit must be at least 1. Leave it out to take every item.")
    parsed = parse_settings(task.settings_type, settings or {})
    task.check_new_run(parsed)
    return RunSpec(
        task=task.name,
        dataset_id=dataset.id,
        system=system.strip(),
        settings=parsed.model_dump(mode="json"),
        seed=seed,
        limit=limit,
    )


def enqueue(workspace: Workspace, spec: RunSpec, lane: Lane) -> Job:
    """Add a run to one of the queue's lanes, without checking that its system exists."""
    workspace.actor.require("start runs")
    dataset = workspace.datasets.get(spec.dataset_id)
    title = f"{task_named(spec.task).title}: {label_of(spec)} on {dataset.name}"
    by, subject = workspace.actor.name, dataset_subject(dataset)
    values = spec.model_dump(mode="json")
    return workspace.jobs.add("run", title, values, lane=lane, by=by, subject=subject)


def start_run(workspace: Workspace, spec: RunSpec) -> Run:
    """Queue a run for the app's worker."""
    resolve_system(workspace, task_named(spec.task), spec.system)
    check_judge_setting(workspace, spec.settings)
    return as_run(enqueue(workspace, spec, "runs"))


def run_now(
    workspace: Workspace,
    spec: RunSpec,
    watch: ProgressCallback | None = None,
    engine: str = "local",
) -> Run:
    """Do a run in this process or, with the engine 'ray', drive it from here."""
    handler = partial(evaluate, engine=engine_named(engine))
    resolve_system(workspace, task_named(spec.task), spec.system, allow_code=True)
    check_judge_setting(workspace, spec.settings, allow_code=True)
    return as_run(run_job_now(workspace, enqueue(workspace, spec, "foreground"), watch, handler))


def cancel(workspace: Workspace, job: Job) -> Job:
    """Stop a job. What it has saved is kept, and it can be resumed."""
    workspace.actor.require("cancel runs")
    workspace.jobs.cancel(job.id)
    return workspace.jobs.get(job.id)


def dismiss(workspace: Workspace, job: Job) -> None:
    """Forget a job that ended without saving anything."""
    workspace.actor.require("dismiss runs")
    if job.active or (job.done and job.status != "refused"):
        raise InputError(f"{job.name} has results or is still working, so it is kept.")
    workspace.jobs.discard(job.id)


def can_resume(job: Job) -> bool:
    """Say whether a job has stopped with work left that a worker could do."""
    if job.kind == "run" and job.spec["system"].startswith(("file:", "person:")):
        return False
    return not job.active and (job.status != "done" or job.failed > 0)


def _require_resumable(workspace: Workspace, job: Job) -> None:
    workspace.actor.require("resume runs")
    if job.kind == "run":
        task_named(job.spec["task"])  # Without its task, the run stays as it is.


def _runs_own_code(job: Job) -> bool:
    settings = job.spec["settings"] if job.kind == "run" else job.spec
    system = job.spec["system"] if job.kind == "run" else ""
    return bool(system.startswith("py:")) or uses(settings.get("judge"), "py")


def resume(workspace: Workspace, job: Job) -> None:
    """Hand a stopped job back to the app's worker."""
    _require_resumable(workspace, job)
    if _runs_own_code(job):
        raise InputError(
            f"{job.name} runs your own code. Continue it with `coherence resume {job.name}`."
        )
    if can_resume(job):
        usual: Lane = "runs" if job.kind == "run" else "background"
        workspace.jobs.requeue(job.id, usual if job.lane == "foreground" else job.lane)


def resume_now(
    workspace: Workspace, job: Job, watch: ProgressCallback | None = None, engine: str = "local"
) -> Job:
    """Finish a stopped or queued job in this process."""
    _require_resumable(workspace, job)
    handler = partial(evaluate, engine=engine_named(engine)) if job.kind == "run" else None
    if can_resume(job) or job.status == "queued":
        workspace.jobs.requeue(job.id, "foreground")
        run_job(workspace, job.id, watch, handler)
    return job_after_run(workspace, job)


def can_vary(run: Run) -> bool:
    """Whether the app can run this system again, which it cannot for a file, person or code."""
    return not (run.spec.system.startswith(("file:", "person:")) or _runs_own_code(run.job))


def start_variant(workspace: Workspace, run: Run, **changes: Any) -> Run:
    """Queue a run like this one, but with these settings changed."""
    old = run.spec
    dataset = workspace.datasets.get(old.dataset_id)
    spec = specify_run(old.task, dataset, old.system, old.settings | changes, old.seed, old.limit)
    return start_run(workspace, spec)


def baseline_run(workspace: Workspace, run: Run, baseline: str) -> Run:
    """The run that holds the examples behind one of `run`'s baselines. It is started if need be."""
    spec = run.spec.model_copy(update={"system": baseline})
    runs = list_runs(workspace, spec.task, workspace.datasets.get(spec.dataset_id))
    return next((other for other in runs if other.spec == spec), None) or start_run(workspace, spec)


def runs_differing_only_in(runs: Iterable[Run], run: Run, *settings: str) -> list[Run]:
    """Return those of `runs` that differ from `run` in nothing but these settings."""
    wanted = without_settings(run.spec, settings)
    return [other for other in runs if without_settings(other.spec, settings) == wanted]


def without_settings(spec: RunSpec, settings: Sequence[str]) -> RunSpec:
    """Return the specification with these settings back at their defaults."""
    kept = {key: value for key, value in spec.settings.items() if key not in settings}
    return spec.model_copy(update={"settings": default_settings(spec.task) | kept})


def best_first(runs: Sequence[Run]) -> list[Run]:
    """Order runs for a picker: each system's best run with default settings, then the others."""

    def lower_bounds(run: Run) -> list[float]:
        headline = task_named(run.spec.task).metrics[:2]
        return [(run.metrics[m.name].low or 0) if m.name in run.metrics else -1 for m in headline]

    ranked = sorted(runs, key=lower_bounds, reverse=True)
    plainest: dict[str, Run] = {}
    for run in sorted(ranked, key=lambda run: (not run.metrics, "(" in run.label)):
        plainest.setdefault(run.spec.system, run)
    return sorted(ranked, key=lambda run: plainest[run.spec.system] is not run)
