"""Leaderboards: ranked runs, their baselines and paired tests, and the figures in papers."""

import math
import tomllib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any

from coherence.analysis.correlation_results import SIGNIFICANT
from coherence.analysis.intervals import Z
from coherence.analysis.metric import Metric
from coherence.analysis.paired import holm
from coherence.analysis.ranks import DETECTABLE
from coherence.evaluation.figures import comparable_scores, incomparable_runs, paired_difference
from coherence.evaluation.listing import distinct_labels, list_runs
from coherence.evaluation.task import task_named, task_names
from coherence.records.base import Record
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.records.figures import Difference, Estimate
from coherence.records.jobs import Json, Run
from coherence.records.resources import MODELS
from coherence.store.workspace import Workspace

MOST_FOR_ALL_PAIRS = 6
_UNMEASURED = Estimate(value=None, note="Undefined: this run did not measure it.")


@dataclass(frozen=True)
class Leaderboard:
    """The runs of one task on one dataset that have reached their end, newest first."""

    task: str
    dataset: Dataset
    runs: tuple[Run, ...]


@dataclass(frozen=True)
class LeaderboardRow:
    """One system on a leaderboard: a run, or a baseline that was measured beside a run."""

    label: str
    metrics: dict[str, Estimate]
    run: Run
    """Its own run or, for a stored baseline, the run that it was measured beside."""
    stored_baseline: str = ""
    """The baseline's name, if this is not a run of its own."""

    @property
    def is_baseline(self) -> bool:
        """Whether the system is one of the task's baselines."""
        return bool(self.stored_baseline) or self.run.spec.system in self.run.baselines

    @property
    def is_ranked(self) -> bool:
        """Whether the row takes a rank. Those that do not are listed last."""
        return not self.run.is_incomplete if self.stored_baseline else self.run.is_ranked

    @property
    def coverage(self) -> Json:
        """How many of the items its metrics cover, as keys for an export."""
        own = dict.fromkeys(self.run.coverage) if self.stored_baseline else self.run.coverage
        return {"ranked": self.is_ranked, **own}

    @property
    def marked_label(self) -> str:
        """The label, with any caveat such as 'incomplete'."""
        return self.label if self.stored_baseline else self.run.marked(self.label)

    def figure(self, metric: Metric) -> Estimate:
        """Return the row's estimate of a metric, which is undefined if it was not measured."""
        return self.metrics.get(metric.name, _UNMEASURED)


@dataclass(frozen=True)
class PairedTest:
    """The difference between two labelled runs, with its p-value after Holm's correction."""

    first: str
    second: str
    gap: Difference
    p_holm: float | None

    @property
    def is_settled(self) -> bool:
        """Whether the difference is significant after the correction."""
        return self.p_holm is not None and self.p_holm < SIGNIFICANT

    @property
    def items_needed(self) -> int | None:
        """Roughly how many items in all would show this gap four times in five, were it real."""
        gap = self.gap
        if self.is_settled or not gap.value or gap.low is None or gap.high is None:
            return None
        error = (gap.high - gap.low) / (2 * Z)
        needed = math.ceil(gap.n * (DETECTABLE * error / gap.value) ** 2)
        return needed if needed > gap.n else None


def leaderboards(workspace: Workspace) -> list[Leaderboard]:
    """Return every leaderboard, by task, and within a task the one with the newest run first."""
    workspace.actor.require("see results", "viewer")
    found: dict[tuple[str, int], list[Run]] = defaultdict(list)
    for run in list_runs(workspace):
        if run.has_figures and run.spec.task in task_names():
            found[run.spec.task, run.spec.dataset_id].append(run)
    datasets = {dataset.id: dataset for dataset in workspace.datasets.all()}
    listed = [Leaderboard(task, datasets[id], tuple(runs)) for (task, id), runs in found.items()]
    return sorted(listed, key=lambda board: task_names().index(board.task))


def leaderboard_of(workspace: Workspace, task: str, dataset: Dataset) -> Leaderboard:
    """Return the leaderboard of a task on a dataset. Raises InputError if no run has finished."""
    for board in leaderboards(workspace):
        if (board.task, board.dataset.id) == (task, dataset.id):
            return board
    raise InputError(
        f"No run of '{task}' on '{dataset.name}' has finished. Start one with "
        f"`coherence run {task} {dataset.name} --system SPEC`."
    )


def metric_named(task: str, name: str | None, runs: Sequence[Run] = ()) -> Metric:
    """Return a task's metric by name or, without a name, the headline metric for these runs."""
    metrics = {metric.name: metric for metric in task_named(task).metrics}
    if name is not None and name not in metrics:
        raise NotFoundError(f"metric of '{task}'", name, metrics)
    first = next(iter(metrics.values()))
    own = [run for run in runs if run.spec.system not in run.baselines] or runs

    def is_defined(metric: str | None) -> bool:
        return any(run.metrics.get(metric or "", _UNMEASURED).value is not None for run in own)

    stands_in = is_defined(first.stand_in) and not is_defined(first.name)
    return metrics[name or (first.stand_in if stands_in else None) or first.name]


def rank_runs(runs: Sequence[Run], metric: Metric) -> list[LeaderboardRow]:
    """Order finished runs and their baselines by a metric, best first, and unranked ones last."""
    labels = distinct_labels(runs)
    figures = {run.id: dict(run.metrics) for run in runs}
    for each in task_named(runs[0].spec.task).metrics if runs else ():
        for run_id, note in incomparable_runs(runs, each).items():
            if old := figures[run_id].get(each.name):
                figures[run_id][each.name] = Estimate(value=None, n=old.n, note=note)
    rows = [LeaderboardRow(labels[run.id], figures[run.id], run) for run in runs]
    rows += _baselines(rows, metric)
    sign = -1 if metric.higher_is_better else 1

    def rank(row: LeaderboardRow) -> tuple[bool, float]:
        value = row.figure(metric).value
        return not row.is_ranked, math.inf if value is None else sign * value

    return sorted(rows, key=rank)


def _baselines(rows: Sequence[LeaderboardRow], metric: Metric) -> list[LeaderboardRow]:
    """Each baseline once, unless runs on different items or settings gave it different figures."""

    def identity(name: str, metrics: dict[str, Estimate]) -> tuple[str, int, float | None]:
        figure = metrics.get(metric.name, _UNMEASURED)
        return name, figure.n, None if figure.value is None else round(figure.value, 9)

    known = [identity(row.run.spec.system, row.metrics) for row in rows]
    found = []
    for row in rows:
        for name, metrics in row.run.baselines.items():
            if identity(name, metrics) not in known:
                known.append(identity(name, metrics))
                found.append((name, metrics, row))
    names = Counter(name for name, *_ in known)
    sizes = Counter((name, n) for name, n, _ in known)

    def labelled(name: str, metrics: dict[str, Estimate], row: LeaderboardRow) -> LeaderboardRow:
        size = max((figure.n for figure in metrics.values()), default=0)
        detail = f"n = {size:,}" if sizes[name, size] == 1 else f"beside {row.label}"
        label = name if names[name] == 1 else f"{name}, {detail}"
        return LeaderboardRow(label, metrics, row.run, name)

    return [labelled(*each) for each in found]


def paired_tests(workspace: Workspace, runs: Sequence[Run], metric: Metric) -> list[PairedTest]:
    """Test every pair of runs or, if there are many, the leader against each of the others."""
    workspace.actor.require("see results", "viewer")
    rows = [
        row
        for row in rank_runs(runs, metric)
        if not (row.stored_baseline or row.run.saw_everything or row.figure(metric).value is None)
    ]
    scores = {row.run.id: comparable_scores(workspace, row.run) for row in rows}
    pairs = list(combinations(rows, 2))
    if len(rows) > MOST_FOR_ALL_PAIRS:
        pairs = pairs[: len(rows) - 1]
    gaps = [paired_difference(metric, scores[a.run.id], scores[b.run.id]) for a, b in pairs]
    corrected = holm([gap.p for gap in gaps])
    return [
        PairedTest(first.label, second.label, gap, p)
        for (first, second), gap, p in zip(pairs, gaps, corrected, strict=True)
    ]


class ReportedFigure(Record):
    """The metrics that a paper reports for one system. They are never mixed with measured ones."""

    task: str
    dataset: str
    system: str
    source: str
    condition: str | None = None
    metrics: dict[str, float]


class ReportedCorrelation(Record):
    """A paper's correlation between one metric and people's ratings."""

    name: str
    spearman: float
    p: float


class ReportedStudy(Record):
    """A paper's comparison of metrics with people's ratings of several systems."""

    source: str
    systems: int
    metrics: tuple[ReportedCorrelation, ...]


@cache
def _entries(kind: str) -> tuple[dict[str, Any], ...]:
    paths = sorted(MODELS.glob("reported*.toml"))
    files = (tomllib.loads(path.read_text(encoding="utf-8")) for path in paths)
    return tuple(entry for contents in files for entry in contents.get(kind, ()))


def reported_figures(task: str) -> list[ReportedFigure]:
    """Return the papers' figures for a task, from models/reported*.toml."""
    return [ReportedFigure(**entry) for entry in _entries("figure") if entry["task"] == task]


def reported_studies() -> list[ReportedStudy]:
    """Return the papers' studies of metrics, from models/reported*.toml."""
    return [ReportedStudy(**entry) for entry in _entries("study")]
