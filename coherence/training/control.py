"""Starting a training, and reading its results."""

from collections.abc import Mapping, Sequence
from math import prod
from pathlib import Path
from typing import Any

from coherence import registry
from coherence.analysis.metric import Metric
from coherence.evaluation.listing import dataset_subject
from coherence.evaluation.task import task_named
from coherence.jobs.execution import ProgressCallback, run_job_now
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.jobs import Job, Json, Lane, Stats
from coherence.store.workspace import Workspace
from coherence.training.data import comparable_kinds, find_test_sets
from coherence.training.recipes import list_recipes, recipe_named
from coherence.training.records import TrainingResult, TrainingSpec

_MOST_TRIALS = 64
SAME_FOR_ALL_TRIALS = ("holdout", "max_validation", "vocabulary")


def specify_training(
    recipe_name: str,
    data: Dataset,
    name: str,
    *,
    preset: str = "small",
    settings: Mapping[str, Any] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    validation: Dataset | None = None,
    keep_out: Sequence[Dataset] = (),
    allow_overlap: Sequence[Dataset] = (),
    seed: int = 0,
) -> TrainingSpec:
    """Check a request to train, and fill in every setting so that later presets cannot change it.

    Args:
        name: What the trained system will be called.
        grid: For each setting that varies, its values. Every combination is trained.
        validation: Without it, a share of `data` is held out.
        keep_out: Datasets whose items are removed from the training data, as test sets' are.
        allow_overlap: Test sets whose items may stay in it.
    """
    recipe = recipe_named(recipe_name)
    for dataset in filter(None, (data, validation)):
        dataset.require(recipe.kinds, f"the recipe '{recipe.name}'")
    for dataset in keep_out:
        dataset.require(comparable_kinds(data.kind), f"keeping it out of '{data.name}'")
    if data in (validation, *keep_out) or validation in keep_out:
        raise InputError(
            "The training data, the validation data and the datasets to keep out must be "
            "different datasets. Split one with `coherence split`, or on the Data screen."
        )

    if both := [each.name for each in allow_overlap if each in (validation, *keep_out)]:
        raise InputError(f"'{both[0]}' cannot be both kept out and allowed to overlap. Choose one.")

    def checked(changes: Mapping[str, Any]) -> Json:
        values = recipe.settings(preset, {**(settings or {}), **changes}).model_dump(mode="json")
        return values | ({"model": _located(values["model"])} if "model" in values else {})

    varied = {
        key: list(dict.fromkeys(checked({key: value})[key] for value in values))
        for key, values in (grid or {}).items()
        if values
    }
    if fixed := [key for key in varied if key in SAME_FOR_ALL_TRIALS]:
        raise InputError(f"Trials are measured alike, so '{fixed[0]}' cannot vary.")
    if (trials := prod(map(len, varied.values()))) > _MOST_TRIALS:
        raise InputError(f"The grid has {trials:,} combinations. Keep it to {_MOST_TRIALS}.")
    return TrainingSpec(
        recipe=recipe.name,
        preset=preset,
        name=name.strip(),
        dataset_id=data.id,
        validation_id=validation.id if validation else None,
        keep_out=tuple(dataset.id for dataset in keep_out),
        allow_overlap=tuple(dataset.id for dataset in allow_overlap),
        settings=checked({}),
        grid=varied,
        seed=seed,
    )


def _located(model: str) -> str:
    """A folder's full path, because a worker, and later a saved adapter, start elsewhere."""
    name = model.strip().removeprefix("hf:")
    return str(folder.resolve()) if (folder := Path(name).expanduser()).is_dir() else name


def require_new_name(workspace: Workspace, spec: TrainingSpec) -> None:
    """Raise InputError if the name of the system to train is invalid or taken."""
    workspace.systems.folder(spec.name)
    if spec.name in taken_names(workspace, spec.task):
        raise InputError(f"A system named '{spec.name}' already exists. Choose another name.")


def _enqueue(workspace: Workspace, spec: TrainingSpec, lane: Lane) -> Job:
    workspace.actor.require("train systems")
    require_new_name(workspace, spec)
    data = workspace.datasets.get(spec.dataset_id)
    found = (each.id for each in find_test_sets(workspace, recipe_named(spec.recipe).kinds, data))
    test_sets = tuple(key for key in found if key not in spec.allow_overlap)
    title = f"Train {spec.name}: {spec.recipe} on {data.name}"
    by, subject = workspace.actor.name, dataset_subject(data)
    values = spec.model_copy(update={"test_sets": test_sets}).model_dump(mode="json")
    return workspace.jobs.add("train", title, values, lane=lane, by=by, subject=subject)


def taken_names(workspace: Workspace, task: str) -> set[str]:
    """Return the names of built-in and trained systems, and of those being trained."""
    workspace.jobs.recover()
    tasks = (task, *registry.merged("also_trained_for").get(task, ()))
    return {
        *(name for each in tasks for name in task_named(each).builtins),
        *(system.name for system in workspace.systems.all()),
        *(job.spec["name"] for job in workspace.jobs.all("train", active=True)),
    }


def start_training(workspace: Workspace, spec: TrainingSpec) -> Job:
    """Queue a training for the app's worker. It waits apart from runs, so it delays none."""
    return _enqueue(workspace, spec, "background")


def train_now(
    workspace: Workspace, spec: TrainingSpec, watch: ProgressCallback | None = None
) -> Job:
    """Train in this process."""
    return run_job_now(workspace, _enqueue(workspace, spec, "foreground"), watch)


def list_trainings(workspace: Workspace, *tasks: str) -> list[Job]:
    """Return these tasks' training jobs, newest first."""
    workspace.jobs.recover()
    recipes = {recipe.name for recipe in list_recipes() if recipe.task in tasks}
    return [job for job in workspace.jobs.all("train") if job.spec["recipe"] in recipes]


def validation_metrics(task: str) -> Sequence[Metric]:
    """The metrics by which a training for this task is measured."""
    return task_named(task_named(task).validated_by or task).metrics


def outcome_of(job: Job) -> TrainingResult:
    """Return what a training job has produced so far."""
    return TrainingResult(**job.summary)


def shortfalls(job: Job) -> list[str]:
    """Warn if the system that a training made does not beat the task's baselines."""
    outcome, headline = outcome_of(job), validation_metrics(TrainingSpec(**job.spec).task)[0]
    warning = outcome.chosen is not None and outcome.trials[outcome.chosen].shortfall(headline)
    return [f"{outcome.system or job.name}: {warning}"] if warning else []


def loss_curve(workspace: Workspace, job: Job) -> list[Stats]:
    """Points with a `trial`, `step` and `epoch`, and a `loss` or validation figures or both."""
    return [score.stats for score in workspace.results.scores(job.id)]
