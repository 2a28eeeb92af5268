"""A run's metrics, its baselines and paired comparisons, computed from per-item scores."""

from collections.abc import Sequence
from itertools import islice

from coherence.analysis.intervals import estimates
from coherence.analysis.metric import Metric
from coherence.analysis.paired import difference
from coherence.evaluation.task import AnyTask, Case, task_named
from coherence.evaluation.training_overlap import fingerprints_of, seen_keys
from coherence.records.base import parse_settings
from coherence.records.errors import InputError
from coherence.records.figures import Difference, Estimate
from coherence.records.jobs import Json, Run, RunSpec, Score, Stats
from coherence.records.systems import SystemSpec
from coherence.store.workspace import Workspace

# Older versions saved an item that a server did not answer as a failure that begins so.
_SERVER_FAULT = "The server at "
_ITEMS_WITH_UNIT_COUNTS = 50


def _answered(scores: Sequence[Score]) -> list[Score]:
    return [score for score in scores if not (score.error or "").startswith(_SERVER_FAULT)]


def _counted(run: Run, scores: Sequence[Score]) -> list[Score]:
    """The one rule for which items a run's figures use: those that were answered and that the
    system was not trained on. Where it was trained on all, they stay, and the run is marked."""
    left_out = set(() if run.saw_everything else run.seen_keys)
    return [score for score in _answered(scores) if score.key not in left_out]


def counted_scores(workspace: Workspace, run: Run) -> list[Score]:
    """Return the scores of the items that count: those answered, and not seen in training."""
    return _counted(run, workspace.results.scores(run.id))


def measure(task: AnyTask, scores: Sequence[Score]) -> dict[str, Estimate]:
    """Estimate a task's metrics, with intervals, over any choice of a run's items."""
    stats, clusters = [score.stats for score in scores], [score.cluster for score in scores]
    return _measure(task, stats, clusters, sum(score.size for score in scores))


def _measure(
    task: AnyTask, stats: Sequence[Stats], clusters: Sequence[str], n: int
) -> dict[str, Estimate]:
    found = estimates(task.metrics, stats, clusters)
    return {name: estimate.model_copy(update={"n": n}) for name, estimate in found.items()}


def initial_summary(workspace: Workspace, spec: RunSpec, cases: Sequence[Case]) -> Json:
    """Return the summary of a run that begins or resumes: what its system knows of the items."""
    sizes = {case.id: task_named(spec.task).size(case) for case in cases}
    blank: Json = {"metrics": {}, "metrics_with_seen": {}, "baselines": {}, "server_faults": 0}
    helpers = workspace.datasets.get(spec.dataset_id).source.details.get("helped_by", ())
    return blank | _seen(workspace, spec, sizes) | {"helped": spec.system in helpers}


def _seen(workspace: Workspace, spec: RunSpec, sizes: dict[str, int]) -> Json:
    keys = seen_keys(workspace, spec, list(sizes))
    return {"seen_keys": keys, "seen": sum(sizes[key] for key in keys)}


def _unit_counts(run: Run, scores: Sequence[Score]) -> Json:
    counts = {}
    for metric in task_named(run.spec.task).metrics:
        if per := metric.per:
            found = ((score.key, score.stats[per]) for score in scores if per in score.stats)
            counts[metric.name] = dict(islice(found, _ITEMS_WITH_UNIT_COUNTS))
    return {"unit_counts": counts}


def _own_figures(run: Run, scores: Sequence[Score]) -> Json:
    task, answered = task_named(run.spec.task), _answered(scores)
    return {
        "seen": run.seen,
        "server_faults": sum(s.size for s in scores) - sum(s.size for s in answered),
        "metrics": _dumped(measure(task, _counted(run, scores))),
        "metrics_with_seen": _dumped(measure(task, answered)) if run.seen else {},
    }


def recounted(workspace: Workspace, run: Run) -> Json:
    """Return new entries for the summary of an older version's run, which counted every item."""
    has_units = any(metric.per for metric in task_named(run.spec.task).metrics)
    if not (run.job.failed or has_units) and fingerprints_of(workspace, run.spec) is None:
        return {"seen": 0}
    scores = workspace.results.scores(run.id)
    seen = _seen(workspace, run.spec, {score.key: score.size for score in scores})
    units = _unit_counts(run, scores)
    if not seen["seen"] and len(_answered(scores)) == len(scores):
        return seen | units
    figures = _own_figures(run.model_copy(update=seen), scores)
    return seen | units | (figures if run.metrics else {"server_faults": figures["server_faults"]})


def summary_of(run: Run, cases: Sequence[Case], scores: Sequence[Score]) -> Json:
    """Compute what a run stores at its end: its metrics, and its baselines' on the same cases."""
    spec, task = run.spec, task_named(run.spec.task)
    counted = {score.key for score in _counted(run, scores)}
    settings = task.resolved(parse_settings(task.settings_type, spec.settings), cases)
    settings = task.baseline_settings(settings)
    cases = [case for case in cases if case.id in counted]
    clusters, n = [case.cluster for case in cases], sum(map(task.size, cases))
    baselines = {}
    for name in task.baselines:
        system = task.load(SystemSpec(text=name, kind="builtin", target=name), settings).system
        outputs = task.predict(system, cases, settings, spec.seed)
        stats = [task.stats(case, output) for case, output in zip(cases, outputs, strict=True)]
        baselines[name] = _dumped(_measure(task, stats, clusters, n))
    return _own_figures(run, scores) | _unit_counts(run, scores) | {"baselines": baselines}


def _dumped(metrics: dict[str, Estimate]) -> Json:
    return {name: estimate.model_dump() for name, estimate in metrics.items()}


def current_metrics(workspace: Workspace, run: Run) -> dict[str, Estimate]:
    """Return a finished run's metrics, or an unfinished one's over what it has saved so far."""
    if run.has_figures:
        return run.metrics
    return measure(task_named(run.spec.task), counted_scores(workspace, run))


def comparable_scores(workspace: Workspace, run: Run) -> list[Score]:
    """Return the scores that a paired test may use: none, if every item was seen in training."""
    return [] if run.saw_everything else counted_scores(workspace, run)


def incomparable_runs(runs: Sequence[Run], metric: Metric) -> dict[int, str]:
    """Find the runs whose value of `metric` is undefined, or has another setting or tokenizer.

    Returns:
        The reason, by run id. The first run that has a value decides what is usual.
    """
    found, usual, reference = {}, None, None
    for run in runs:
        if (figure := run.metrics.get(metric.name)) and figure.value is None:
            found[run.id] = figure.note or "Undefined."
        elif metric.settings and run.spec.settings.get(metric.settings[0]):
            usual = usual or run
            for name in reversed(metric.settings):
                ours, others = (each.spec.settings.get(name) for each in (run, usual))
                if ours != others:
                    how = f"{ours}, and not with {others}"
                    how = how if name == metric.settings[0] else f"another {name}"
                    found[run.id] = f"Not compared: {run.name} measured it with {how}."
        elif counts := run.unit_counts.get(metric.name):
            reference = reference or run
            theirs = reference.unit_counts[metric.name]
            if any(counts[key] != theirs[key] for key in counts.keys() & theirs.keys()):
                found[run.id] = (
                    f"Not compared: {run.name} and {reference.name} cut the text into different "
                    "tokens."
                )
    return found


def paired_difference(
    metric: Metric, first: Sequence[Score], second: Sequence[Score]
) -> Difference:
    """Test the first run's metric minus the second's, on the items that both have."""
    others = {score.key: score.stats for score in second}
    shared = [score for score in first if score.key in others]
    if not shared:
        return Difference(value=None, note="Undefined: no item counts in both runs.")
    ours, theirs = [s.stats for s in shared], [others[s.key] for s in shared]
    if (per := metric.per) and any(
        a[per] != b[per] for a, b in zip(ours, theirs, strict=True) if per in a and per in b
    ):
        return Difference(value=None, note="Undefined: the two cut the text into different tokens.")
    gap = difference(metric, ours, theirs, [score.cluster for score in shared])
    return gap.model_copy(update={"n": sum(score.size for score in shared)})


def compare(workspace: Workspace, first: Run, second: Run) -> dict[str, Difference]:
    """Test each metric of the first run minus the second's, on the items that count in both."""
    workspace.actor.require("see results", "viewer")
    if first.spec.task != second.spec.task:
        raise InputError(
            f"{first.name} is a run of '{first.spec.task}' and {second.name} of "
            f"'{second.spec.task}'. Compare two runs of one task."
        )
    if len({workspace.datasets.get(run.spec.dataset_id).hash for run in (first, second)}) > 1:
        raise InputError(
            f"{first.name} and {second.name} ran on different datasets, so their items cannot be "
            "paired. Run both systems on one dataset."
        )
    ours, theirs = (comparable_scores(workspace, run) for run in (first, second))
    if not (first.seen or second.seen or {s.key for s in ours} & {s.key for s in theirs}):
        raise InputError(
            f"{first.name} and {second.name} have no finished item in common. Resume them first."
        )
    gaps = {}
    for metric in task_named(first.spec.task).metrics:
        note = next(iter(incomparable_runs([first, second], metric).values()), None)
        gaps[metric.name] = (
            Difference(value=None, note=note) if note else paired_difference(metric, ours, theirs)
        )
    return gaps
