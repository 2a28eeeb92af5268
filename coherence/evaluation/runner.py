"""The runner: give a system a task's cases in batches, and save each batch as it ends."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from coherence.backends.metering import HaltError, UnansweredError
from coherence.evaluation.cases import WorkspaceLookup, case_after_edit, cases_of
from coherence.evaluation.engines import Engine, Predictor, locally
from coherence.evaluation.figures import initial_summary, summary_of
from coherence.evaluation.listing import as_run, get_run, system_label
from coherence.evaluation.signature import sign
from coherence.evaluation.systems import resolve_system
from coherence.evaluation.task import AnyTask, Case, task_named
from coherence.jobs.execution import JobContext
from coherence.records.base import parse_settings
from coherence.records.errors import InputError
from coherence.records.items import ITEM_TYPES, Item, Kind
from coherence.records.jobs import Job, Lane, Result, Run, RunSpec
from coherence.store.workspace import Workspace

_MOST_NAMED = 20


def evaluate(context: JobContext, engine: Engine = locally) -> None:
    """Do a job of the kind 'run': predict the cases that are not saved, and compute the metrics."""
    workspace, spec = context.workspace, RunSpec.model_validate(context.job.spec)
    task = task_named(spec.task)
    cases = cases_of(workspace, spec)
    settings = task.resolved(parse_settings(task.settings_type, spec.settings), cases)
    context.progress(f"Loading {system_label(spec.system)}", total=sum(map(task.size, cases)))
    allow_code = context.job.lane == "foreground"
    system = resolve_system(workspace, task, spec.system, allow_code=allow_code)
    with engine(task.name, system, settings, spec.seed) as predictor:
        sign(context, spec, cases, predictor.provenance)
        context.summarise(**initial_summary(workspace, spec, cases))
        try:
            predict_unsaved(context, task, predictor, cases)
        except UnansweredError:
            if context.job.done:
                store_metrics(context, spec, cases)
            raise
    store_metrics(context, spec, cases)


def predict_unsaved(
    context: JobContext, task: AnyTask, predictor: Predictor, cases: Sequence[Case]
) -> None:
    """Predict and save the cases without a result, except those a server leaves unanswered."""
    if context.job.failed:
        # Resuming a run that reached its end means trying its failures again. Before that, only
        # a server's faults are, which the first release stored as failures.
        context.start_over("" if context.job.done == context.job.total else "The server at ")
    saved = {score.position: score for score in context.workspace.results.scores(context.job.id)}
    done = sum(score.size for score in saved.values())
    failed = sum(score.size for score in saved.values() if score.error)
    context.progress("Running", done)
    # Batches begin at fixed positions, so a resumed run pads and rounds as an unbroken one does.
    positions, size = range(len(cases)), predictor.batch_size
    spans = (positions[start : start + size] for start in positions[::size])
    batches = ({at: cases[at] for at in span if at not in saved} for span in spans)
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
        context.save(results, done=done, failed=failed)
        if halt:
            break
    if unanswered or context.job.summary.get("unanswered"):
        context.summarise(unanswered=dict(islice(unanswered.items(), _MOST_NAMED)))
    if halt:
        raise halt
    if unanswered:
        key, reason = next(iter(unanswered.items()))
        raise UnansweredError(
            f"{context.job.total - done:,} of {context.job.total:,} items got no answer, and are "
            f"not scored. Resume to ask for those alone. The first, '{key}': {reason}"
        )


def result_of(
    task: AnyTask, position: int, case: Case, output: Any | None, error: str | None
) -> Result:
    """Score a case's output, and make the record that is stored."""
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


def store_metrics(context: JobContext, spec: RunSpec, cases: Sequence[Case]) -> None:
    """Compute and store a run's metrics. Raises InputError if every item failed."""
    context.progress("Computing the figures")
    scores = context.workspace.results.scores(context.job.id)
    context.summarise(**summary_of(as_run(context.job), cases, scores))
    if context.job.failed == context.job.total:
        first = context.workspace.results.failures(context.job.id, most=1)[0]
        raise InputError(f"Every item failed. The first, '{first.key}': {first.error}")


def require_result(workspace: Workspace, run: Run, key: str) -> Result:
    """Return a run's result for one example, or raise InputError."""
    if result := workspace.results.find(run.id, key):
        return result
    raise InputError(
        f"{run.name} has no item '{key}'. `coherence export {run.name}` shows its ids."
    )


def require_same_model(run: Run, provenance: Mapping[str, str]) -> None:
    """Refuse to let a model speak for a run that was made with another revision of it."""
    before, now = run.provenance.get("revision"), provenance.get("revision")
    if before and now and before != now:
        raise InputError(
            f"The model has changed since {run.name}: its revision was {before}, and is {now}. Put "
            "that back, or start a new run."
        )


def start_trial(
    workspace: Workspace,
    task_name: str,
    kind: Kind,
    items: Sequence[Item],
    system: str,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    lane: Lane = "live",
    subject: str | None = None,
    *,
    edit_of: tuple[int, str] | None = None,
) -> Job:
    """Queue a system on items that are in no dataset. The results are read by the job's id.

    Args:
        lane: The queue's lane; 'live' is for work that a person is waiting on.
        subject: The key under which the job can be found again.
        edit_of: A run's id and an example's key, if the one item is an edit of that example's.
    """
    workspace.actor.require("start models")
    task = task_named(task_name)
    resolve_system(workspace, task, system, allow_code=lane == "foreground")
    spec = {
        "task": task.name,
        "kind": kind,
        "items": [item.model_dump(mode="json") for item in items],
        "system": system,
        "settings": parse_settings(task.settings_type, settings or {}).model_dump(mode="json"),
        "seed": seed,
        **({"edit_of": edit_of} if edit_of else {}),
    }
    title, by = f"Trying {system_label(system)}", workspace.actor.name
    return workspace.jobs.add("trial", title, spec, lane=lane, by=by, subject=subject)


def run_trial(context: JobContext) -> None:
    """Do a job of the kind 'trial'."""
    workspace, spec = context.workspace, context.job.spec
    task, run = task_named(spec["task"]), None
    settings = parse_settings(task.settings_type, spec["settings"])
    items = [ITEM_TYPES[spec["kind"]].model_validate(item) for item in spec["items"]]
    if "edit_of" in spec:
        run = get_run(workspace, spec["edit_of"][0])
        before, _ = task.unpack(require_result(workspace, run, spec["edit_of"][1]))
        cases = [case_after_edit(workspace, run.spec, before, items[0])]
    else:
        cases = task.cases(items, settings, spec["seed"], WorkspaceLookup(workspace))
    context.progress(f"Loading {system_label(spec['system'])}", total=sum(map(task.size, cases)))
    allow_code = context.job.lane == "foreground"
    system = resolve_system(workspace, task, spec["system"], allow_code=allow_code)
    resolved = task.resolved(settings, cases)
    if run and resolved != settings:
        # What the run decided from all its cases must not be decided anew from one.
        resolved = task.resolved(settings, cases_of(workspace, run.spec))
    with locally(task.name, system, resolved, spec["seed"]) as predictor:
        if run:
            require_same_model(run, predictor.provenance)
        predict_unsaved(context, task, predictor, cases)
