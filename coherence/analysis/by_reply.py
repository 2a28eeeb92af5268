"""Rank correlations over single replies, with intervals and tests that resample whole contexts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from coherence.analysis import ranks
from coherence.analysis.intervals import from_sums, student_t
from coherence.analysis.metric import Floats, Metric
from coherence.analysis.preferences import pairs_of
from coherence.analysis.resampling import Clusters
from coherence.records.figures import Difference, Estimate
from coherence.records.items import RatedReply


def _pearson(sums: Floats) -> Floats:
    n, x, y, xx, yy, xy = np.moveaxis(sums, -1, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray((n * xy - x * y) / np.sqrt((n * xx - x * x) * (n * yy - y * y)))


_COLUMNS = ("n", "x", "y", "xx", "yy", "xy")
_SAME = "one side gives every reply the same score"
_RHO = Metric("r", "r", _COLUMNS, _pearson, bounds=(-1.0, 1.0), undefined=_SAME)
_GAP = replace(
    _RHO,
    columns=_COLUMNS * 2,
    combine=lambda sums: _pearson(sums[..., :6]) - _pearson(sums[..., 6:]),
    bounds=(None, None),
)


def _rank_rows(first: Floats, second: Floats, known: Floats) -> Floats:
    """Rho is Pearson's r between ranks, and that is a function of sums, like any other metric."""
    rows, kept = np.zeros((len(known), len(_COLUMNS))), np.isfinite(known)
    x, y = ranks.ranks(first[kept]), ranks.ranks(second[kept])
    rows[kept] = np.column_stack([np.ones(len(x)), x, y, x * x, y * y, x * y])
    return rows


def _tested(metric: Metric, sums: Floats, known: Floats) -> Difference:
    """The estimate, and the p-value that goes with the jackknife's standard error."""
    from scipy.special import stdtr

    n = int(np.isfinite(known).sum())
    found, plain = (from_sums(m, sums, n) for m in (metric, replace(metric, bounds=(None, None))))
    count, p = int(sums.any(axis=1).sum()), None
    if plain.value is not None and plain.high is not None and plain.high > plain.value:
        t = student_t(count) * abs(plain.value) / (plain.high - plain.value)
        p = float(2 * stdtr(count - 1, -t))
    return Difference(**found.model_dump(), p=p)


def rho(first: Floats, second: Floats, contexts: Clusters) -> Difference:
    """Return Spearman's rho over the replies that have both values, tested against 0."""
    known = first + second
    return _tested(_RHO, contexts.sums(_rank_rows(first, second, known)), known)


def rho_gap(shared: Floats, one: Floats, other: Floats, contexts: Clusters) -> Difference:
    """Test the rho of `one` with `shared` minus that of `other`, paired on the same replies."""
    known = shared + one + other
    rows = [_rank_rows(shared, side, known) for side in (one, other)]
    found = _tested(_GAP, contexts.sums(np.hstack(rows)), known)
    if found.value is not None and np.array_equal(rows[0], rows[1]):
        note = "No interval: the two put the replies in the same order."
        return Difference(value=0.0, n=found.n, p=1.0, note=note)
    return found


class ReplyValues:
    """Reads a value for each rated reply as people's ratings of it are meant.

    People who saw two replies side by side said which is better. Such a reply therefore counts by
    its lead over the other, and two that have the same words, which nobody saw, do not count.
    """

    def __init__(self, rated: Sequence[RatedReply], aspect: str) -> None:
        self.pairs = pairs_of(rated, aspect)
        places = {reply.id: place for place, reply in enumerate(rated)}
        self._other = np.full(len(rated), -1)
        for pair in self.pairs:
            if not pair.is_identical:
                first, second = places[pair.first.id], places[pair.second.id]
                self._other[[first, second]] = second, first
        self.counts = self._other >= 0 if self.pairs else np.ones(len(rated), dtype=bool)

    def __call__(self, values: Floats) -> Floats:
        return np.where(self.counts, values - values[self._other], np.nan) if self.pairs else values


def one_against_the_others(ratings: Sequence[Sequence[float]], contexts: Sequence[str]) -> Estimate:
    """Estimate rho between one person's rating of a reply and the mean of the others' ratings."""
    shared = [(given, at) for given, at in zip(ratings, contexts, strict=True) if len(given) > 1]
    if not shared:
        return Estimate(value=None, note="Undefined: no reply was rated by two raters.")
    own = np.array([rating for given, _ in shared for rating in given])
    others = np.array([(sum(g) - rating) / (len(g) - 1) for g, _ in shared for rating in g])
    found = rho(own, others, Clusters([at for given, at in shared for _ in given]))
    return Estimate(**found.model_dump(exclude={"p", "n"}), n=len(shared))
