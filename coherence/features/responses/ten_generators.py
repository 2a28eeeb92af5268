"""Trains ten varied generators in one action, and evaluates them all."""

from collections.abc import Mapping, Sequence
from typing import Any

from coherence.evaluation.control import can_resume, resume, resume_now, specify_run, start_run
from coherence.evaluation.listing import list_runs
from coherence.evaluation.task import task_named
from coherence.features.responses.recipes.settings import TEN, Architecture
from coherence.jobs.execution import ProgressCallback
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.jobs import Job, Run
from coherence.records.systems import TrainedSystem
from coherence.store.workspace import Workspace
from coherence.training.control import require_new_name, specify_training, start_training, train_now
from coherence.training.recipes import recipe_named
from coherence.training.records import TrainingSpec

_NARROWEST = 32


def specify_ten(
    data: Dataset,
    prefix: str = "",
    *,
    preset: str = "small",
    settings: Mapping[str, Any] | None = None,
    **common: Any,
) -> list[TrainingSpec]:
    """Specify ten trainings, each named after its recipe, layers and width.

    Args:
        prefix: What their names begin with.
        settings: Changes to the preset, for all ten.
        common: Further arguments of `specify_training`.
    """
    changes = dict(settings or {})
    if "layers" in changes:
        raise InputError("The ten differ in their layers. Leave that setting out, or train one.")

    def specified(shape: Architecture) -> TrainingSpec:
        usual = recipe_named(shape.recipe).settings(preset, changes).model_dump()["width"]
        if usual < _NARROWEST:
            raise InputError(f"The ten need a width of at least {_NARROWEST}, to differ in it.")
        width = 8 * round(usual * shape.scale / 8)
        name = "-".join(filter(None, (prefix.strip(), shape.recipe, f"{shape.layers}x{width}")))
        own = changes | {"layers": shape.layers, "width": width}
        own |= {} if shape.contrastive else {"contrast": 0.0}
        return specify_training(shape.recipe, data, name, preset=preset, settings=own, **common)

    return [specified(shape) for shape in TEN]


def _asked(job: Job) -> TrainingSpec:
    """As it would be specified today, with any setting that is newer than the job."""
    spec = TrainingSpec(**job.spec | {"test_sets": ()})
    return spec.model_copy(update={"settings": spec.settings_with({}).model_dump(mode="json")})


def _stopped(workspace: Workspace, spec: TrainingSpec) -> Job | None:
    """An earlier training of this kind, which can go on from its checkpoint."""
    stopped = filter(can_resume, workspace.jobs.all("train"))
    return next((job for job in stopped if _asked(job) == spec), None)


def _untrained(workspace: Workspace, specs: Sequence[TrainingSpec]) -> list[TrainingSpec]:
    """Asking again goes on with those that are missing. A clash of names starts none."""
    finished = [_asked(job) for job in workspace.jobs.all("train") if job.status == "done"]
    wanted = [
        spec for spec in specs if spec not in finished or not workspace.systems.find(spec.name)
    ]
    for spec in wanted:
        require_new_name(workspace, spec)
    return wanted


def start_ten(workspace: Workspace, specs: Sequence[TrainingSpec]) -> list[Job]:
    """Queue them for the app's worker."""
    jobs = []
    for spec in _untrained(workspace, specs):
        if job := _stopped(workspace, spec):
            resume(workspace, job)
        jobs.append(job or start_training(workspace, spec))
    return jobs


def train_ten_now(
    workspace: Workspace, specs: Sequence[TrainingSpec], watch: ProgressCallback | None = None
) -> list[Job]:
    """Train them in this process, until one is cancelled or fails."""
    jobs: list[Job] = []
    for spec in _untrained(workspace, specs):

        def named(message: str, done: int, total: int, name: str = spec.name) -> None:
            if watch:
                watch(f"{name}: {message}", done, total)

        job = _stopped(workspace, spec)
        jobs.append(resume_now(workspace, job, named) if job else train_now(workspace, spec, named))
        if jobs[-1].status != "done":
            break
    return jobs


def start_evaluations(
    workspace: Workspace, systems: Sequence[TrainedSystem], dataset: Dataset
) -> list[Run]:
    """Queue every task that each system can do on the dataset and has not done."""
    had = [
        run.spec
        for run in list_runs(workspace, dataset=dataset)
        if run.job.active or run.job.status == "done"
    ]
    specs = (
        specify_run(task, dataset, system.name)
        for system in systems
        for task in system.tasks
        if dataset.kind in task_named(task).kinds
    )
    return [start_run(workspace, spec) for spec in specs if spec not in had]
