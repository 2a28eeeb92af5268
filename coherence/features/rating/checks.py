"""Correlates metrics with people's ratings, including metrics from runs of the rated systems."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coherence.analysis import correlation
from coherence.analysis.correlation_results import Correlations
from coherence.analysis.metric import Metric
from coherence.analysis.overlap import OVERLAP_METRICS
from coherence.analysis.system_scores import RunMetric
from coherence.analysis.trust import Trust, trust_in
from coherence.evaluation.figures import counted_scores, incomparable_runs
from coherence.evaluation.leaderboard import metric_named
from coherence.evaluation.listing import changed_settings, dataset_subject, list_runs, system_label
from coherence.evaluation.task import task_named
from coherence.features.rating.jobs import with_similarities
from coherence.features.rating.judging import JudgeColumn, judge_columns, start_judge, with_judges
from coherence.features.rating.rounds import system_names_now
from coherence.jobs.execution import ProgressCallback, run_job_now
from coherence.judges.loading import check_judge, takes_rubric
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.records.figures import Estimate
from coherence.records.items import RatedReply
from coherence.records.jobs import Run, Score
from coherence.store.workspace import Workspace

_TOPIC = "matches"


def rated_systems(replies: Sequence[RatedReply]) -> list[str]:
    """Return the names of the rated systems, without the reference replies."""
    return sorted({reply.system for reply in replies if not reply.is_reference})


def matchable_runs(workspace: Workspace) -> list[Run]:
    """Return the finished runs of `select` and `generate`, newest first."""
    finished = (run for run in list_runs(workspace) if run.has_figures and run.is_ranked)
    return [run for run in finished if run.spec.task in ("select", "generate")]


def matched_runs(workspace: Workspace, dataset: Dataset, systems: Sequence[str]) -> dict[str, Run]:
    """Return each system's run: the one chosen, else the one rated, else the newest so named."""
    runs = matchable_runs(workspace)
    chosen = {system_label(run.spec.system): run.id for run in reversed(runs)}
    notes = workspace.notes.all(_TOPIC, dataset_subject(dataset))
    names = system_names_now(workspace, dataset)
    for stored in (dataset.source.details.get("runs", {}), *(note.value for note in notes)):
        chosen |= {names.get(system, system): run for system, run in stored.items()}
    by_id = {run.id: run for run in runs}
    return {system: by_id[chosen[system]] for system in systems if chosen.get(system) in by_id}


def save_matches(workspace: Workspace, dataset: Dataset, chosen: Mapping[str, Run | None]) -> None:
    """Record which run each rated system is. None says that it is none of the runs."""
    workspace.actor.require("match systems to runs")
    dataset.require(["ratings"], "matching systems to runs")
    known = rated_systems(rated_replies(workspace, dataset))
    usable = {run.id for run in matchable_runs(workspace)}
    for system, run in chosen.items():
        if system not in known:
            raise NotFoundError(f"system in '{dataset.name}'", system, known)
        if run and run.id not in usable:
            raise InputError(f"{run.name} is no finished run of select or generate. Name one.")
    stored = {now: then for then, now in system_names_now(workspace, dataset).items()}
    ids = {stored.get(system, system): run and run.id for system, run in chosen.items()}
    workspace.notes.add(_TOPIC, dataset_subject(dataset), ids, by=workspace.actor.name)


def metrics_from_runs(
    workspace: Workspace, matched: Mapping[str, Run], *, overlap: bool
) -> list[RunMetric]:
    """Collect selection accuracy wherever two matched systems have comparable runs.

    Args:
        matched: Each rated system's run.
        overlap: Also collect the metrics of the matched runs of `generate`.
    """
    groups: dict[tuple[str, int, str], dict[str, Run]] = defaultdict(dict)
    selections = [run for run in matchable_runs(workspace) if run.spec.task == "select"]
    for system, own in matched.items():
        if overlap and own.spec.task == "generate":
            groups["generate", own.spec.dataset_id, ""][system] = own
        for run in (own, *selections):
            spec = run.spec
            if spec.task == "select" and spec.system == own.spec.system:
                items = [spec.limit, spec.settings["origin"], spec.settings["context"]]
                groups["select", spec.dataset_id, json.dumps(items)].setdefault(system, run)
    found = []
    for (task, dataset_id, _), runs in groups.items():
        if len(runs) < 2:
            continue
        scores = {system: counted_scores(workspace, run) for system, run in runs.items()}
        where, metrics = workspace.datasets.get(dataset_id).name, task_named(task).metrics
        if task == "generate":
            for m in metrics:
                if any(m.columns[0] in score.stats for own in scores.values() for score in own):
                    name, label = f"{m.name} on {where}", f"{m.label} on {where}"
                    found.append(RunMetric(name, label, m, _comparable_scores(m, runs, scores)))
            continue
        spec = next(iter(runs.values())).spec
        parts = [p for p in changed_settings(spec) if p.startswith(("origin=", "context="))]
        where = ", ".join([where, *parts, *([f"first {spec.limit}"] if spec.limit else [])])
        # Where some system has no mean loss, only the sums compare them all.
        metric = metric_named(task, "accuracy")
        if incomparable_runs(list(runs.values()), metric):
            metric = metric_named(task, "accuracy_sum")
        name, label = f"{metric.name} on {where}", f"Selection {metric.label.lower()} on {where}"
        found.append(RunMetric(name, label, metric, scores))
    return found


def _comparable_scores(
    metric: Metric, runs: Mapping[str, Run], scores: Mapping[str, list[Score]]
) -> dict[str, list[Score]]:
    others = incomparable_runs(list(runs.values()), metric)
    return {system: scores[system] for system, run in runs.items() if run.id not in others}


def rated_replies(workspace: Workspace, dataset: Dataset) -> list[RatedReply]:
    """Return the items of a dataset of ratings, with the names that their runs have now."""
    workspace.actor.require("see results", "viewer")
    dataset.require(["ratings"], "checking metrics against people")
    names = system_names_now(workspace, dataset)
    return [
        one.model_copy(update={"system": names[one.system]}) if one.system in names else one
        for one in workspace.datasets.items(dataset)
    ]


def correlations(workspace: Workspace, dataset: Dataset, aspect: str | None = None) -> Correlations:
    """Correlate every available metric and judge with people's ratings of `aspect`."""
    replies = with_similarities(workspace, dataset, rated_replies(workspace, dataset))
    aspect = correlation.chosen_aspect(aspect, correlation.aspects(replies))
    judges = judge_columns(workspace, dataset, aspect)
    matched = matched_runs(workspace, dataset, rated_systems(replies))
    # Overlap is better measured on the very replies that people rated, where there are any.
    overlap = not any(reply.references for reply in replies)
    from_runs = metrics_from_runs(workspace, matched, overlap=overlap)
    labels = {name: column.label for name, column in judges.items()}
    return correlation.correlate(with_judges(replies, judges), aspect, from_runs, labels)


@dataclass(frozen=True)
class JudgeCheck:
    """A judge's biases, and its disagreements with people."""

    name: str
    label: str
    trust: Trust
    column: JudgeColumn | None
    """None for a model's scores that came with the file."""

    @property
    def figures(self) -> dict[str, Estimate]:
        """Its biases and, in pairs, its agreement with people, by name."""
        length = {f"length_{name}": figure for name, figure in self.trust.length}
        return length | dict(self.trust.pairs or ())

    def reason(self, reply: str) -> str:
        """Return what the judge said of the reply with this id."""
        found = self.column.scores.get(reply) if self.column else None
        return found.reason if found else ""


def check_judges(
    workspace: Workspace, dataset: Dataset, aspect: str | None, only: str | None = None
) -> dict[str, JudgeCheck]:
    """Check each judge that has scored a dataset, and then each metric that its file brought."""
    replies = rated_replies(workspace, dataset)
    aspect = correlation.chosen_aspect(aspect, correlation.aspects(replies))
    columns = judge_columns(workspace, dataset, aspect)
    replies = with_judges(replies, columns)
    found = {}
    overlap = {metric.name for metric in OVERLAP_METRICS} - columns.keys()
    for name in dict.fromkeys([*columns, *(name for one in replies for name in one.metrics)]):
        if only in (None, name) and name not in overlap:
            column = columns.get(name)
            trust = trust_in(replies, aspect, name, column.read_first if column else {})
            found[name] = JudgeCheck(name, column.label if column else name, trust, column)
    return found


def newest(judges: Mapping[str, JudgeCheck]) -> JudgeCheck:
    """Return the judge that was added last or, without any, the file's first metric."""
    return max(judges.values(), key=lambda check: check.column.job.id if check.column else 0)


def add_judges_now(
    workspace: Workspace,
    dataset: Dataset,
    judges: Sequence[str],
    rubric: str | None = None,
    aspect: str | None = None,
    watch: ProgressCallback | None = None,
) -> None:
    """Have judges score a dataset's replies in this process, or go on from where they stopped.

    Args:
        rubric: For those that are chat models.
    """
    if rubric and not judges:
        raise InputError("A rubric is for a judge. Name one too, such as openai:MODEL.")
    is_read = any(map(takes_rubric, judges))
    rubrics = {judge: None if is_read and not takes_rubric(judge) else rubric for judge in judges}
    for judge, own in rubrics.items():
        check_judge(workspace, judge, own, allow_code=True)
    for judge, own in rubrics.items():
        job = start_judge(workspace, dataset, judge, own, aspect, "foreground")
        if error := run_job_now(workspace, job, watch).error:
            raise InputError(error)
