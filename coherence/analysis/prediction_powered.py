"""Each system's mean rating, from people's ratings of a random part and a judge's scores of all.

The mean of the ratings is corrected by how the judge's scores of the rated replies differ from its
scores of the others, weighted by how well it follows people (PPI++; Boyeau et al., 2024). What is
estimated is still people's mean, so a biased judge biases nothing.
"""

import math
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from coherence.analysis.intervals import student_t
from coherence.analysis.metric import Floats
from coherence.analysis.resampling import Clusters
from coherence.records.base import Record
from coherence.records.figures import Estimate

FEWEST_DIALOGUES = 10
"""With fewer, rated or unrated, the judge's weight is too uncertain for the interval to hold."""
_UNLIKELY = 0.001
_RATED, _RATING, _SCORE, _PRODUCT, _UNRATED, _UNRATED_SCORE, _SQUARE = range(7)


class PoweredEstimate(Estimate):
    """An estimate that a judge helped with. `n` counts the rated replies."""

    people: Estimate
    """The same figure from people's ratings alone."""
    unrated: int
    """How many replies only the judge scored."""
    replies_saved: int = 0
    """How many more replies people would have to rate for an interval as narrow."""


class PoweredMean(PoweredEstimate):
    """One system's mean rating."""

    system: str


class PoweredDifference(PoweredEstimate):
    """The mean rating of `first` minus that of `second`."""

    first: str
    second: str


class PoweredRatings(Record):
    """Every system's mean, best first, and the difference between each two."""

    systems: tuple[PoweredMean, ...]
    differences: tuple[PoweredDifference, ...]


def prediction_powered(
    systems: Sequence[str],
    clusters: Sequence[str],
    scores: Sequence[float] | Floats | None,
    ratings: Sequence[float] | Floats,
) -> PoweredRatings:
    """Estimate the systems' mean ratings and their differences, with 95% intervals.

    Where the judge would widen an interval, the estimate is people's alone.

    Args:
        systems: Each reply's system.
        clusters: The name of each reply's dialogue. The intervals treat a dialogue as one draw.
        scores: The judge's score of each reply, on any scale. Without them people count alone.
        ratings: People's mean rating of each reply, or NaN. The rated ones must be a random part.
    """
    people = np.asarray(ratings, dtype=float)
    judged = np.zeros_like(people) if scores is None else np.asarray(scores, dtype=float)
    grouping, authors = Clusters(clusters), np.asarray(systems)
    rows = _rows(judged, people)
    names = sorted(set(authors[np.isfinite(people)].tolist()))
    sums = {name: grouping.sums(rows * (authors == name)[:, None]) for name in names}
    faults = {name: _fault(own) for name, own in sums.items()}
    if not _looks_random([own for name, own in sums.items() if not faults[name]]):
        faults = dict.fromkeys(
            names,
            "the judge scores the rated replies so unlike the others that they cannot be a "
            "random part. Rate a random sample, as a round does",
        )

    def contrast(*signed: tuple[str, int]) -> dict[str, object]:
        fault = next(filter(None, (faults[name] for name, _ in signed)), None)
        found = _contrast([(sums[name], sign) for name, sign in signed], fault)
        return dict(found) | (dict(found.people) if scores is None else {})

    means = [PoweredMean.model_validate({"system": n} | contrast((n, 1))) for n in names]
    means.sort(key=lambda mean: -(mean.value or 0))
    differences = (
        PoweredDifference.model_validate({"first": a, "second": b} | contrast((a, 1), (b, -1)))
        for a, b in combinations([mean.system for mean in means], 2)
    )
    return PoweredRatings(systems=tuple(means), differences=tuple(differences))


def _rows(scores: Floats, ratings: Floats) -> Floats:
    """Each reply's part in the sums that the estimates are made of."""
    scores = (scores - scores.mean()) / (scores.std() or 1.0)
    rated = np.isfinite(ratings)
    given = np.where(rated, ratings, 0.0)
    parts = rated, given, rated * scores, given * scores, ~rated, ~rated * scores, scores**2
    return np.column_stack(parts)


def _people_mean(sums: Floats) -> Floats:
    return sums[..., _RATING] / sums[..., _RATED]


def _score_gap(sums: Floats) -> Floats:
    """The judge's mean score of the unrated replies, minus that of the rated ones."""
    return sums[..., _UNRATED_SCORE] / sums[..., _UNRATED] - sums[..., _SCORE] / sums[..., _RATED]


def _powered_mean(sums: Floats) -> Floats:
    n, unrated = sums[..., _RATED], sums[..., _UNRATED]
    covariance = sums[..., _PRODUCT] / n - _people_mean(sums) * sums[..., _SCORE] / n
    total, count = sums[..., _SCORE] + sums[..., _UNRATED_SCORE], n + unrated
    variance = (sums[..., _SQUARE] - total**2 / count) / (count - 1)
    weight = covariance / ((1 + n / unrated) * np.where(variance > 1e-12, variance, np.inf))
    return np.asarray(_people_mean(sums) + weight * _score_gap(sums))


def _fault(sums: Floats) -> str | None:
    for column, which in ((_RATED, "rated"), (_UNRATED, "unrated")):
        if np.count_nonzero(sums[:, column]) < FEWEST_DIALOGUES:
            return (
                f"a judge helps only with {which} replies in {FEWEST_DIALOGUES} dialogues or more"
            )
    return None


def _looks_random(sums: Sequence[Floats]) -> bool:
    """Whether chance explains the gap between the judge's scores of rated and unrated replies."""
    from scipy.special import ndtri

    for own in sums:
        # Were the rated part random, its scores would spread as all the scores do.
        count = own[:, _RATED] + own[:, _UNRATED]
        total = own[:, _SCORE] + own[:, _UNRATED_SCORE]
        spread = np.sum((total - count * total.sum() / count.sum()) ** 2) / count.sum()
        variance = spread * (1 / own[:, _RATED].sum() + 1 / own[:, _UNRATED].sum())
        limit = -ndtri(_UNLIKELY / 2 / len(sums)) * math.sqrt(variance)
        if abs(_score_gap(own.sum(axis=0))) > limit + 1e-9:
            return False
    return True


def _contrast(terms: Sequence[tuple[Floats, int]], fault: str | None) -> PoweredEstimate:
    sums = np.stack([own for own, _ in terms], axis=1)
    signs = np.array([sign for _, sign in terms], dtype=float)
    rated = sums[:, :, _RATED].any(axis=1)
    unrated = round(sums[..., _UNRATED].sum())
    people = found = _jackknife(lambda each: _people_mean(each) @ signs, sums[rated])
    saved = 0
    if not fault and (width := _width(people)):
        used = sums[sums.any(axis=(1, 2))]
        powered = _jackknife(lambda each: _powered_mean(each) @ signs, used, fitted=len(terms))
        if 0 < _width(powered) < width:
            # An interval narrows with the square root of the number of ratings.
            found = powered
            saved = min(unrated, round(people.n * ((width / _width(powered)) ** 2 - 1)))
        else:
            fault = "the judge would not narrow this interval"
    if fault and not found.note:
        found = found.model_copy(update={"note": f"From people alone: {fault}."})
    return PoweredEstimate(**dict(found), people=people, unrated=unrated, replies_saved=saved)


def _width(found: Estimate) -> float:
    return 0.0 if found.low is None or found.high is None else found.high - found.low


def _jackknife(figure: Callable[[Floats], Floats], sums: Floats, fitted: int = 0) -> Estimate:
    """Leave out each dialogue in turn. The judge's weight is fitted anew each time, so that the
    interval allows for its error too. Only rated dialogues give degrees of freedom, and each of
    the `fitted` weights takes one."""
    total, dialogues = sums.sum(axis=0), np.count_nonzero(sums[..., _RATED], axis=0)
    value, n = float(figure(total)), round(total[..., _RATED].sum())
    if dialogues.min() < 2:
        note = "No interval: it rests on one dialogue, and an interval needs at least two."
        return Estimate(value=value, n=n, note=note)
    error = math.sqrt((len(sums) - 1) * float(figure(total - sums).var()))
    if error < 1e-9:
        note = "No interval: every dialogue gave the same figure, so its spread is unknown."
        return Estimate(value=value, n=n, note=note)
    reach = student_t(int(dialogues.min()) - fitted) * error
    return Estimate(value=value, low=value - reach, high=value + reach, n=n)
