"""The job that trains: each trial of the grid in turn, and then the best becomes a system."""

import shutil
from pathlib import Path
from statistics import fmean
from typing import Any

from coherence.analysis.leaks import FINGERPRINTS_FILE, Corpus, Fingerprints
from coherence.backends import hub
from coherence.evaluation.training_overlap import fingerprints_in
from coherence.jobs.execution import JobContext
from coherence.records.errors import InputError
from coherence.records.jobs import Result
from coherence.records.systems import TrainedSystem
from coherence.records.texts import duration
from coherence.training.control import outcome_of, validation_metrics
from coherence.training.data import TrainingData, training_data
from coherence.training.distributed import broadcast
from coherence.training.loop import KEPT, Loop, Recipe, Step, has_kept, record_hash
from coherence.training.recipes import recipe_named, starting_point
from coherence.training.records import TrainingSpec, Trial
from coherence.training.validation import validation_score

_POINTS_PER_CURVE = 300
_POSITIONS_PER_TRIAL = 10_000_000


def train(context: JobContext) -> None:
    """Do a job of the kind 'train': finish its trials, and register the best as a system."""
    spec, job = TrainingSpec(**context.job.spec), context.job
    # The time tells this job from a discarded one that had the same number.
    scratch = context.workspace.cache("training") / f"{job.id}-{job.created_at:.3f}"
    if outcome_of(job).chosen is None:
        _require_free_name(context, spec)
        context.progress("Looking for overlap with other datasets")
        data = training_data(context.workspace, spec)
        _update_outcome(context, overlap=data.overlap)
        for number in range(len(outcome_of(job).trials), len(spec.variations())):
            trial = _run_trial(context, spec, data, number, scratch / str(number))
            _update_outcome(context, trials=[*outcome_of(context.job).trials, trial])
            for beaten in set(range(number + 1)) - {_best_trial(context)}:
                shutil.rmtree(scratch / str(beaten), ignore_errors=True)
        if (best := _best_trial(context)) is None:
            error = outcome_of(context.job).trials[0].error
            _update_outcome(context, trials=[])
            raise InputError(error)
        _update_outcome(context, chosen=best)
    _register(context, spec, scratch)
    shutil.rmtree(scratch, ignore_errors=True)


def _update_outcome(context: JobContext, **entries: Any) -> None:
    outcome = outcome_of(context.job)
    context.summarise(**outcome.model_validate(dict(outcome) | entries).model_dump(mode="json"))


def _best_trial(context: JobContext) -> int | None:
    trials = outcome_of(context.job).trials
    finished = (number for number, trial in enumerate(trials) if trial.error is None)
    metrics = validation_metrics(TrainingSpec(**context.job.spec).task)
    return max(finished, key=lambda k: validation_score(trials[k].figures, metrics), default=None)


def _run_trial(
    context: JobContext, spec: TrainingSpec, data: TrainingData, number: int, folder: Path
) -> Trial:
    variations = spec.variations()
    changes, settings = variations[number], spec.settings_with(variations[number])
    of_all = f" (trial {number + 1} of {len(variations)})" if spec.grid else ""
    context.progress(f"Loading the model{of_all}")
    try:
        make = recipe_named(spec.recipe).implementation()
        recipe: Recipe = make(settings, data.train, data.validation, spec.seed)
        broadcast((spec.recipe, settings, data.train, data.validation, spec.seed))
        start = getattr(settings, "model", None)
        inherited = (start and fingerprints_in(starting_point(start))) or Fingerprints()
        loop = Loop(recipe, settings, spec.seed, folder)
        seconds = loop.seconds_needed()
        length = f", which takes about {duration(seconds)} on this machine" if seconds else ""
        context.progress(message := f"Training{of_all}{length}")
        epoch, figures = loop.run(_LossCurve(context, number, message).add)
    except InputError as error:
        return Trial(changes=changes, error=str(error))
    used = Corpus([item for item in data.train if item.id in recipe.used])
    (used.fingerprints | inherited).save(folder / KEPT / FINGERPRINTS_FILE)
    record_hash(folder)
    return Trial(
        changes=changes,
        items=len(recipe.used),
        skipped=len(recipe.skipped),
        skipped_example=next((f"'{key}': {why}" for key, why in recipe.skipped.items()), ""),
        note=getattr(recipe, "note", ""),
        epoch=epoch,
        figures=figures,
        baselines=recipe.validation.baselines() if figures else {},
    )


class _LossCurve:
    """Saves a trial's loss curve as the job's results. In a long one a point is a mean of steps."""

    def __init__(self, context: JobContext, trial: int, message: str) -> None:
        self._context, self._trial, self._message = context, trial, message
        self._losses: list[float] = []
        self._has_begun = False

    def add(self, step: Step) -> None:
        if not self._has_begun:
            self._context.progress(self._message, step.number, step.total)
            self._has_begun = True
        self._losses += [] if step.loss is None else [step.loss]
        points = []
        if step.figures or step.number % max(1, step.total // _POINTS_PER_CURVE) == 0:
            stats = {"trial": self._trial, "step": step.number, "epoch": step.epoch}
            figures = {name: figure.value or 0.0 for name, figure in step.figures.items()}
            loss = {"loss": fmean(self._losses)} if self._losses else {}
            position = self._trial * _POSITIONS_PER_TRIAL + step.number
            key = f"{self._trial}-{step.number}"
            points.append(Result(position=position, key=key, stats=stats | figures | loss))
            self._losses = []
        self._context.save(points, done=step.number)


def _require_free_name(context: JobContext, spec: TrainingSpec) -> None:
    if context.workspace.systems.find(spec.name):
        raise InputError(
            f"Another training has made a system named '{spec.name}' in the meantime. Train "
            "again under another name."
        )


def _register(context: JobContext, spec: TrainingSpec, scratch: Path) -> None:
    """Each step can be repeated, so a crash here loses nothing."""
    outcome, workspace = outcome_of(context.job), context.workspace
    folder, trial = workspace.systems.folder(spec.name), outcome.trials[outcome.chosen or 0]
    if has_kept(chosen := scratch / str(outcome.chosen)):
        _require_free_name(context, spec)
        folder.parent.mkdir(exist_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        shutil.move(chosen / KEPT, folder)
    elif not folder.is_dir():
        _update_outcome(context, trials=[], chosen=None)
        raise InputError(
            "The trained weights in the cache are gone or damaged. Resume to train again."
        )
    if not workspace.systems.find(spec.name):
        data, settings = workspace.datasets.get(spec.dataset_id), spec.settings | trial.changes
        details = {
            "job": context.job.name,
            "data": f"{data.name}@{data.hash[:12]}",
            "preset": spec.preset,
            "settings": settings,
            "seed": spec.seed,
            "model_revision": hub.revision(starting_point(settings["model"]))
            if "model" in settings
            else None,
            "overlap": [overlap.model_dump() for overlap in outcome.overlap],
            "validation": trial.model_dump(mode="json")["figures"],
        }
        digest = hub.folder_digest(folder)
        workspace.systems.register(
            TrainedSystem(
                name=spec.name, task=spec.task, recipe=spec.recipe, digest=digest, details=details
            )
        )
    _update_outcome(context, system=spec.name)
