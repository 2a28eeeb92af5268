"""Finding runs in a workspace, and labelling them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePath

from coherence.evaluation.figures import recounted
from coherence.evaluation.task import default_settings, task_named, task_names
from coherence.judges.loading import judge_name
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.records.jobs import Job, Run, RunSpec
from coherence.store.workspace import Workspace

_LONGEST_SETTING = 24
_WHERE = "The Runs screen and `coherence list runs` show them all."


def dataset_subject(dataset: Dataset) -> str:
    """Return the key under which the queue files jobs on this dataset."""
    return f"dataset:{dataset.id}"


def system_label(system: str) -> str:
    """A system's short name: 'hf:distilbert/distilgpt2' is 'distilgpt2'."""
    if system.startswith("file:"):
        return system.removeprefix("file:") or system
    if system.startswith("hf:"):
        return PurePath(system.partition(":")[2]).name or system
    return system.rpartition(":")[2] if system.startswith("py:") else system


def changed_settings(spec: RunSpec) -> list[str]:
    """Return 'key=value' for each setting that differs from its default."""
    defaults = default_settings(spec.task, spec.system)
    return [
        _setting(key, value) for key, value in spec.settings.items() if value != defaults.get(key)
    ]


def _setting(key: str, value: object) -> str:
    if key == "judge":
        return f"model judge={judge_name(str(value))}"
    return f"{key}={value}" if len(str(value)) <= _LONGEST_SETTING else f"own {key}"


def label_of(spec: RunSpec) -> str:
    """Return a run's default label: its system, and the settings that were changed."""
    changed = changed_settings(spec) + ([f"seed={spec.seed}"] if spec.seed else [])
    return system_label(spec.system) + (f" ({', '.join(changed)})" if changed else "")


def run_labels(runs: Sequence[Run]) -> dict[int, str]:
    """Return labels by run id, as screens and reports show them: distinct, and with caveats."""
    labels = distinct_labels(runs)
    return {run.id: run.marked(labels[run.id]) for run in runs}


def distinct_labels(runs: Sequence[Run]) -> dict[int, str]:
    """Each run's label, with its name added where two would read the same."""
    counts = Counter(run.label for run in runs)
    return {run.id: run.label + (f" · {run.name}" if counts[run.label] > 1 else "") for run in runs}


def as_run(job: Job) -> Run:
    """Read a job of the kind 'run' as a `Run`."""
    spec = RunSpec.model_validate(job.spec)
    run = Run(job=job, spec=spec, **({"label": label_of(spec)} | job.summary))
    if "task_version" in run.provenance or spec.task not in task_names():
        return run
    restated = partial(task_named(spec.task).restated, run)
    metrics = restated(spec.system, run.metrics)
    baselines = {name: restated(name, figures) for name, figures in run.baselines.items()}
    return run.model_copy(update={"metrics": metrics, "baselines": baselines})


def up_to_date(workspace: Workspace, job: Job) -> Job:
    """Return the job, with its metrics recounted (once) if an older version stored it."""
    if job.kind != "run" or job.active or not job.done or "seen" in job.summary:
        return job
    with suppress(InputError):
        job = job.model_copy(update={"summary": job.summary | recounted(workspace, as_run(job))})
        if not workspace.database.is_read_only:
            workspace.jobs.retitle(job, job.title, job.summary)
    return job


def get_job(workspace: Workspace, name: str | int) -> Job:
    """Return a job by its name, such as 'run-12', or its number."""
    workspace.jobs.recover()
    number = str(name).removeprefix("run-").removeprefix("job-")
    job = workspace.jobs.find(int(number)) if number.isdecimal() and len(number) < 10 else None
    if job is None:
        raise NotFoundError("run", str(name), fix=_WHERE)
    return up_to_date(workspace, job)


def get_run(workspace: Workspace, name: str | int) -> Run:
    """Return a run by its name, such as 'run-12', or its number."""
    job = get_job(workspace, name)
    if job.kind != "run":
        raise NotFoundError("run", str(name), fix=_WHERE)
    return as_run(job)


def missing_tasks(workspace: Workspace) -> Counter[str]:
    """How many runs the workspace holds of each task that is not installed."""
    installed, tasks = task_names(), (job.spec["task"] for job in workspace.jobs.all("run"))
    return Counter(task for task in tasks if task not in installed)


def list_runs(
    workspace: Workspace, task: str | None = None, dataset: Dataset | None = None
) -> list[Run]:
    """Return the runs, newest first, optionally only those of a task or on a dataset."""
    workspace.jobs.recover()
    jobs = workspace.jobs.all("run", subject=dataset_subject(dataset) if dataset else None)
    return [
        as_run(up_to_date(workspace, job))
        for job in jobs
        if job.status != "refused" and task in (None, job.spec["task"])
    ]
