"""What people and each metric make of the systems, with resamples of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from coherence.analysis.metric import Floats, Metric, ratio
from coherence.analysis.overlap import OVERLAP_METRICS, reply_stats
from coherence.analysis.resampling import named_by_content, table
from coherence.analysis.score_matrix import ScoreMatrix
from coherence.records.figures import Estimate
from coherence.records.items import RatedReply
from coherence.records.jobs import Score


@dataclass(frozen=True)
class Scores:
    """NaN marks what has no score."""

    label: str
    replies: Floats
    systems: Floats
    draws: Floats
    estimates: list[Estimate]


@dataclass(frozen=True)
class FromRuns:
    """A metric that was measured on other items than the rated ones."""

    name: str
    label: str
    metric: Metric
    scores: Mapping[str, Sequence[Score]]
    """For each rated system that has a run."""


def metric_scores(
    panel: ScoreMatrix, rated: Sequence[RatedReply], from_runs: Sequence[FromRuns]
) -> dict[str, Scores]:
    """The overlap metrics where there are references, the replies' own scores, then the runs'."""
    scores = {}
    stats = [reply_stats(reply.reply, reply.references) for reply in rated]
    if any(stats):
        for metric in OVERLAP_METRICS:
            scores[metric.name] = _scores(panel, metric, table(stats, metric.columns))
    for column in dict.fromkeys(column for reply in rated for column in reply.metrics):
        name = f"{column} (from the file)" if column in scores else column
        values = [reply.metrics.get(column, math.nan) for reply in rated]
        scores[name] = mean_scores(panel, name, values)
    for each in from_runs:
        rows = [(system, s) for system in panel.names for s in each.scores.get(system, ())]
        if rows:
            rows.sort(key=lambda row: (row[0], sorted(row[1].stats.items())))
            systems = [system for system, _ in rows]
            sums = table([score.stats for _, score in rows], each.metric.columns)
            contents = zip(systems, sums.tolist(), strict=True)
            other = panel.elsewhere(
                systems, named_by_content([s.cluster for _, s in rows], contents)
            )
            scores[each.name] = Scores(
                each.label,
                np.full(len(rated), np.nan),
                *other.scores(each.metric, sums),
                other.estimates(each.metric, sums),
            )
    return scores


def mean_scores(panel: ScoreMatrix, label: str, values: Sequence[float]) -> Scores:
    known = np.isfinite(values)
    mean = ratio(label, label, "score", "replies", bounds=(None, None))
    return _scores(panel, mean, np.column_stack([np.where(known, values, 0.0), known]))


def _scores(panel: ScoreMatrix, metric: Metric, rows: Floats) -> Scores:
    systems, draws = panel.scores(metric, rows)
    return Scores(metric.label, metric.combine(rows), systems, draws, panel.estimates(metric, rows))
