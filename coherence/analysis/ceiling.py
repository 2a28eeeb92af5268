"""How well one half of the raters ranks the systems like the other half."""

from collections.abc import Sequence

import numpy as np

from coherence.analysis.correlation_results import FEWEST_SYSTEMS
from coherence.analysis.metric import Floats, ratio
from coherence.analysis.ranks import interval, spearman
from coherence.analysis.resampling import RESAMPLES, SEED
from coherence.analysis.score_matrix import ScoreMatrix
from coherence.records.figures import Estimate

SPLITS = 100
_MEAN = ratio("half", "Half of the raters", "rating", "replies")


def split_half(panel: ScoreMatrix, ratings: Sequence[Sequence[float]]) -> Estimate:
    """Mean rho over random halvings of each reply's ratings, given in the panel's order."""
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
        one, other = (panel.scores(_MEAN, half, part) for half in _halves(padded, rng))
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
    return [
        np.column_stack(
            [padded.sum(axis=1, where=half) / half.sum(axis=1).clip(min=1), half.any(axis=1)]
        )
        for half in (first, given & ~first)
    ]
