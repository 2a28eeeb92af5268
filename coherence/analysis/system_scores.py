"""Scores systems by people's ratings and by each metric, with bootstrap resamples of the scores."""

import math
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from coherence.analysis.correlation_results import FEWEST_SYSTEMS
from coherence.analysis.intervals import from_sums
from coherence.analysis.metric import Floats, Metric, ratio
from coherence.analysis.overlap import OVERLAP_METRICS, reply_stats
from coherence.analysis.ranks import interval, spearman
from coherence.analysis.resampling import (
    RESAMPLES,
    SEED,
    Clusters,
    bundled,
    draw_counts,
    named_by_content,
    stats_matrix,
)
from coherence.records.figures import Estimate
from coherence.records.items import RatedReply
from coherence.records.jobs import Score

SPLITS = 100
_MEAN = ratio("half", "Half of the raters", "rating", "replies")


class ScoreMatrix:
    """Scores systems on their replies, and on resamples of both the systems and the contexts.

    Every metric meets the same resamples, which is what pairs a comparison of two.
    """

    def __init__(self, systems: Sequence[str], contexts: Sequence[str]) -> None:
        """Reply i is from `systems[i]` and answers `contexts[i]`. The contexts' names decide
        which resamples each is in, so they must not depend on the order of a file."""
        self.names = sorted(set(systems))
        self.contexts = Clusters(contexts)
        self._systems = Clusters(systems).numbers
        self.replies: list[int] = np.bincount(self._systems).tolist()
        rng = np.random.default_rng(SEED)
        bundles = len(bundled(np.zeros((self.contexts.count, 1))))
        self._counts = draw_counts(bundles, rng)
        self._picks = rng.integers(len(self.names), size=(RESAMPLES, len(self.names)))

    def elsewhere(self, systems: Sequence[str], contexts: Sequence[str]) -> "ScoreMatrix":
        """Make a matrix for some of these systems on other items, which draws the same systems."""
        other, places = copy(self), {name: place for place, name in enumerate(self.names)}
        other.contexts = Clusters(contexts)
        other._systems = np.array([places[system] for system in systems])
        other.replies = np.bincount(other._systems, minlength=len(self.names)).tolist()
        bundles = len(bundled(np.zeros((other.contexts.count, 1))))
        other._counts = draw_counts(bundles, np.random.default_rng(SEED + 1))
        return other

    def drawn(self, values: Floats) -> Floats:
        """Each resample's systems with their scores as they are, as if contexts were endless."""
        return values[self._picks]

    def estimates(self, metric: Metric, rows: Floats) -> list[Estimate]:
        """Each system's score, in the order of `names`, from one row of statistics per reply."""
        return [
            from_sums(metric, sums, replies)
            for sums, replies in zip(self._sums(rows), self.replies, strict=True)
        ]

    def scores(
        self, metric: Metric, rows: Floats, part: slice = slice(None)
    ) -> tuple[Floats, Floats]:
        """Each system's score, and the drawn systems' scores in each resample of `part`."""
        sums = np.stack([bundled(sums) for sums in self._sums(rows)])
        values = metric.combine(sums.sum(axis=1))
        draws = metric.combine(self._counts[part] @ sums).T
        # A system none of whose contexts was drawn keeps its score. Otherwise a file with one
        # score per system would lose a third of its systems from every resample.
        draws = np.where(np.isnan(draws), values, draws)
        return values, np.take_along_axis(draws, self._picks[part], axis=1)

    def _sums(self, rows: Floats) -> Iterator[Floats]:
        """For each system, one row per context."""
        for system in range(len(self.names)):
            own = self._systems == system
            sums = np.zeros((self.contexts.count, rows.shape[1]))
            np.add.at(sums, self.contexts.numbers[own], rows[own])
            yield sums


@dataclass(frozen=True)
class MetricScores:
    """One metric's scores of the replies, of the systems and in each resample. NaN marks none."""

    label: str
    replies: Floats
    systems: Floats
    draws: Floats
    estimates: list[Estimate]


@dataclass(frozen=True)
class RunMetric:
    """A metric that was measured on other items than the rated ones."""

    name: str
    label: str
    metric: Metric
    scores: Mapping[str, Sequence[Score]]
    """For each rated system that has a run."""


def metric_scores(
    matrix: ScoreMatrix, rated: Sequence[RatedReply], from_runs: Sequence[RunMetric]
) -> dict[str, MetricScores]:
    """Score the systems by the overlap metrics, the replies' own scores, and then the runs'."""
    scores = {}
    stats = [reply_stats(reply.reply, reply.references) for reply in rated]
    if any(stats):
        for metric in OVERLAP_METRICS:
            scores[metric.name] = _scores(matrix, metric, stats_matrix(stats, metric.columns))
    for column in dict.fromkeys(column for reply in rated for column in reply.metrics):
        name = f"{column} (from the file)" if column in scores else column
        values = [reply.metrics.get(column, math.nan) for reply in rated]
        scores[name] = mean_scores(matrix, name, values)
    for each in from_runs:
        rows = [(system, s) for system in matrix.names for s in each.scores.get(system, ())]
        if rows:
            rows.sort(key=lambda row: (row[0], sorted(row[1].stats.items())))
            systems = [system for system, _ in rows]
            sums = stats_matrix([score.stats for _, score in rows], each.metric.columns)
            contents = zip(systems, sums.tolist(), strict=True)
            clusters = named_by_content([s.cluster for _, s in rows], contents)
            found = _scores(matrix.elsewhere(systems, clusters), each.metric, sums)
            unrated = np.full(len(rated), np.nan)
            scores[each.name] = replace(found, label=each.label, replies=unrated)
    return scores


def mean_scores(matrix: ScoreMatrix, label: str, values: Sequence[float]) -> MetricScores:
    """Score each system by the mean of its replies' values."""
    known = np.isfinite(values)
    mean = ratio(label, label, "score", "replies", bounds=(None, None))
    return _scores(matrix, mean, np.column_stack([np.where(known, values, 0.0), known]))


def _scores(matrix: ScoreMatrix, metric: Metric, rows: Floats) -> MetricScores:
    systems, draws = matrix.scores(metric, rows)
    estimates = matrix.estimates(metric, rows)
    return MetricScores(metric.label, metric.combine(rows), systems, draws, estimates)


def split_half(matrix: ScoreMatrix, ratings: Sequence[Sequence[float]]) -> Estimate:
    """Estimate how well half of the raters ranks the systems like the other half.

    It is the mean rho over random halvings of each reply's ratings, given in the matrix's order.
    """
    sizes = np.array([len(given) for given in ratings])
    if sizes.max() < 2:
        return Estimate(value=None, note="Undefined: no reply was rated by two raters.")
    padded = np.full((len(ratings), sizes.max()), np.nan)
    for row, given in zip(padded, ratings, strict=True):
        if len(given) > 1:
            row[: len(given)] = given

    rng = np.random.default_rng(SEED)
    values, draws = [], []
    for split in range(SPLITS):
        part = slice(split, RESAMPLES, SPLITS)
        one, other = (matrix.scores(_MEAN, half, part) for half in _halves(padded, rng))
        values.append(spearman(one[0], other[0]))
        draws.append(spearman(one[1], other[1]))

    n = int(np.isfinite(one[0]).sum())
    if np.isnan(values).all():
        return Estimate(value=None, n=n, note="Undefined: the raters tell no two systems apart.")
    value = float(np.nanmean(values))
    low, high = interval(value, np.concatenate(draws), n) if n >= FEWEST_SYSTEMS else (-1.0, 1.0)
    return Estimate(value=value, low=low, high=high, n=n)


def _halves(padded: Floats, rng: np.random.Generator) -> list[Floats]:
    """For each half, every reply's mean rating and whether it has one."""
    given = ~np.isnan(padded)
    places = np.where(given, rng.random(padded.shape), np.inf).argsort().argsort()
    first = places < given.sum(axis=1, keepdims=True) // 2
    halves = []
    for half in (first, given & ~first):
        means = padded.sum(axis=1, where=half) / half.sum(axis=1).clip(min=1)
        halves.append(np.column_stack([means, half.any(axis=1)]))
    return halves
