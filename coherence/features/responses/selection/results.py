"""Reads the results of `select`, and compares a curated set with its random twin."""

from collections.abc import Sequence
from dataclasses import dataclass

from coherence.analysis.metric import Metric
from coherence.analysis.paired import holm
from coherence.evaluation.control import can_vary, start_run
from coherence.evaluation.figures import comparable_scores, counted_scores, paired_difference
from coherence.evaluation.listing import list_runs
from coherence.features.responses.selection.diagnosis import QuestionResult, QuestionResults
from coherence.features.responses.selection.records import SelectSettings
from coherence.features.responses.selection.systems import BUILTINS
from coherence.features.responses.selection.task import TASK
from coherence.records.base import parse_settings
from coherence.records.datasets import Dataset
from coherence.records.figures import Difference
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace


def question_results(workspace: Workspace, run: Run) -> QuestionResults:
    """Return all of a run's results, by question id."""
    workspace.actor.require("see results", "viewer")
    results = workspace.results.all(run.id)
    return {result.key: QuestionResult(*TASK.unpack(result), result.error) for result in results}


def counted_results(workspace: Workspace, run: Run) -> QuestionResults:
    """Return the results that the run's figures count, which leaves out items seen in training."""
    results = question_results(workspace, run)
    counted = {score.key for score in counted_scores(workspace, run)}
    return {key: result for key, result in results.items() if key in counted}


def baseline_results(name: str, run: Run, results: QuestionResults) -> QuestionResults:
    """Run the built-in system `name` on the questions of `results`, with the run's settings."""
    cases = [result.case for result in results.values()]
    settings = parse_settings(SelectSettings, run.spec.settings)
    outputs = TASK.predict(BUILTINS[name][1], cases, settings, run.spec.seed)
    return {
        case.id: QuestionResult(case, losses) for case, losses in zip(cases, outputs, strict=True)
    }


@dataclass(frozen=True)
class Twins:
    """A frozen version, and the same questions with random false candidates."""

    curated: Dataset
    random: Dataset


@dataclass(frozen=True)
class TwinRuns:
    """One system's runs, with the same settings, on a curated set and on its random twin."""

    curated: Run
    random: Run
    gap: Difference
    """Curated minus random; its p is corrected for the number of systems."""


def twins_of(workspace: Workspace, dataset: Dataset) -> Twins | None:
    """The pair to which `dataset` belongs; of several random twins, the newest."""
    datasets = {one.id: one for one in workspace.datasets.all("selection")}
    for twin in reversed(datasets.values()):
        curated = datasets.get(twin.source.details.get("twin_of", -1))
        if curated and dataset.id in (curated.id, twin.id):
            return Twins(curated, twin)
    return None


def _counterpart(workspace: Workspace, twins: Twins, run: Run) -> tuple[Dataset, Run | None]:
    other = twins.random if run.spec.dataset_id == twins.curated.id else twins.curated
    wanted = run.spec.model_copy(update={"dataset_id": other.id})
    found = (one for one in list_runs(workspace, "select", other) if one.spec == wanted)
    return other, next((one for one in found if one.job.active or one.job.status == "done"), None)


def missing_on_twin(workspace: Workspace, twins: Twins, runs: Sequence[Run]) -> list[Run]:
    """Those of `runs` that the app could repeat on the other twin, and has not."""
    return [
        run
        for run in runs
        if can_vary(run)
        and not run.spec.settings["origin"]
        and _counterpart(workspace, twins, run)[1] is None
    ]


def run_on_twin(workspace: Workspace, twins: Twins, runs: Sequence[Run]) -> None:
    """Queue on the other twin each of `runs` that is missing there."""
    workspace.actor.require("start runs")
    for run in missing_on_twin(workspace, twins, runs):
        other, started = _counterpart(workspace, twins, run)
        if started is None:
            start_run(workspace, run.spec.model_copy(update={"dataset_id": other.id}))


def twin_runs(
    workspace: Workspace, twins: Twins, runs: Sequence[Run], metric: Metric
) -> list[TwinRuns]:
    """Those of `runs` that have finished on both, paired by question."""
    workspace.actor.require("see results", "viewer")
    pairs = []
    for run in runs:
        other, match = _counterpart(workspace, twins, run)
        if match and run.job.status == match.job.status == "done":
            pairs.append((run, match) if other == twins.random else (match, run))
    gaps = [
        paired_difference(metric, *(comparable_scores(workspace, run) for run in pair))
        for pair in pairs
    ]
    return [
        TwinRuns(*pair, gap.model_copy(update={"p": p}))
        for pair, gap, p in zip(pairs, gaps, holm([gap.p for gap in gaps]), strict=True)
    ]
