"""The runner: give a system a task's cases in batches, and save each batch as it ends."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from coherence.backends.metering import HaltError, UnansweredError
from coherence.evaluation.cases import cases_of
from coherence.evaluation.engines import Engine, Predictor, locally
from coherence.evaluation.figures import opening_summary, summary_of
from coherence.evaluation.listing import as_run, system_label
from coherence.evaluation.signature import sign
from coherence.evaluation.systems import resolve_system
from coherence.evaluation.task import AnyTask, Case, task_named
from coherence.jobs.execution import JobContext
from coherence.records.errors import InputError
from coherence.records.jobs import Result, RunSpec
from coherence.records.settings import parse_settings

_MOST_NAMED = 20


def evaluate(work: JobContext, engine: Engine = locally) -> None:
    """Do what a run has not yet saved."""
    workspace, spec = work.workspace, RunSpec.model_validate(work.job.spec)
    task = task_named(spec.task)
    settings = parse_settings(task.settings_type, spec.settings)
    cases = cases_of(workspace, spec)
    work.progress(f"Loading {system_label(spec.system)}", total=sum(map(task.size, cases)))
    allow_code = work.job.lane == "foreground"
    system = resolve_system(workspace, task, spec.system, allow_code=allow_code)
    with engine(task.name, system, settings, spec.seed) as predictor:
        sign(work, spec, cases, predictor.provenance)
        work.summarise(**opening_summary(workspace, spec, cases))
        try:
            predict_unsaved(work, task, predictor, cases)
        except UnansweredError:
            if work.job.done:
                conclude(work, spec, cases)
            raise
    conclude(work, spec, cases)


def predict_unsaved(
    work: JobContext, task: AnyTask, predictor: Predictor, cases: Sequence[Case]
) -> None:
    """An item that a server leaves unanswered is not saved, so it counts for nothing."""
    if work.job.failed:
        # Resuming a run that reached its end means trying its failures again. Before that, only
        # a server's faults are, which the first release stored as failures.
        work.start_over("" if work.job.done == work.job.total else "The server at ")
    saved = {score.position: score for score in work.workspace.results.scores(work.job.id)}
    done = sum(score.size for score in saved.values())
    failed = sum(score.size for score in saved.values() if score.error)
    work.progress("Running", done)
    # Batches begin at fixed positions, so a resumed run pads and rounds as an unbroken one does.
    places, size = range(len(cases)), predictor.batch_size
    batches = (
        {
            position: cases[position]
            for position in places[start : start + size]
            if position not in saved
        }
        for start in places[::size]
    )
    unanswered: dict[str, str] = {}
    halt = None
    for batch, outcomes in predictor.predict(filter(None, batches)):
        results = []
        for (position, case), (output, error) in zip(batch.items(), outcomes, strict=True):
            if isinstance(error, HaltError):
                halt = error
            elif isinstance(error, UnansweredError):
                unanswered[case.id] = str(error)
            else:
                results.append(result_of(task, position, case, output, error))
        done += sum(result.size for result in results)
        failed += sum(result.size for result in results if result.error)
        work.save(results, done=done, failed=failed)
        if halt:
            break
    if unanswered or work.job.summary.get("unanswered"):
        work.summarise(unanswered=dict(islice(unanswered.items(), _MOST_NAMED)))
    if halt:
        raise halt
    if unanswered:
        key, reason = next(iter(unanswered.items()))
        raise UnansweredError(
            f"{work.job.total - done:,} of {work.job.total:,} items got no answer, and are not "
            f"scored. Resume to ask for those alone. The first, '{key}': {reason}"
        )


def result_of(
    task: AnyTask, position: int, case: Case, output: Any | None, error: str | None
) -> Result:
    return Result(
        position=position,
        key=case.id,
        cluster=case.cluster,
        size=task.size(case),
        stats=task.stats(case, output),
        error=error,
        case=case.model_dump(mode="json", exclude_defaults=True),
        output=None if output is None else output.model_dump(mode="json"),
    )


def conclude(work: JobContext, spec: RunSpec, cases: Sequence[Case]) -> None:
    work.progress("Computing the figures")
    work.summarise(
        **summary_of(as_run(work.job), cases, work.workspace.results.scores(work.job.id))
    )
    if work.job.failed == work.job.total:
        first = work.workspace.results.failures(work.job.id, most=1)[0]
        raise InputError(f"Every item failed. The first, '{first.key}': {first.error}")
