"""Agreement between raters. A unit is one candidate's ratings, however many it has."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from coherence.analysis.intervals import from_sums
from coherence.analysis.metric import Floats, Metric
from coherence.analysis.resampling import Clusters
from coherence.records.figures import Estimate

Units = Sequence[Sequence[int]]
Level = Literal["nominal", "ordinal", "interval"]

FEWEST_DIALOGUES = 20
"""A coefficient from fewer carries a warning in its note."""


def fleiss_kappa(units: Units, clusters: Sequence[str] | None = None) -> Estimate:
    """Fleiss' kappa. Each unit rated at least twice weighs the same; the others are left out."""
    _, counts, names = _tallied(units, clusters)
    raters = counts.sum(axis=1)
    agreeing = (counts * (counts - 1)).sum(axis=1) / (raters * (raters - 1))

    def kappa(sums: Floats) -> Floats:
        size = sums[..., 1:].sum(axis=-1)
        chance = ((sums[..., 1:] / size[..., None]) ** 2).sum(axis=-1)
        return _beyond_chance(1 - sums[..., 0] / size, 1 - chance)

    return _estimate(kappa, np.column_stack([agreeing, counts / raters[:, None]]), counts, names)


def krippendorff_alpha(
    units: Units, level: Level, clusters: Sequence[str] | None = None
) -> Estimate:
    """Krippendorff's alpha. Units rated fewer than two times are left out."""
    if level not in ("nominal", "ordinal", "interval"):
        raise ValueError(f"level must be nominal, ordinal or interval, not {level!r}")
    values, counts, names = _tallied(units, clusters)
    classes = len(values)
    lower, upper = np.triu_indices(classes, k=1)
    clashes = counts[:, lower] * counts[:, upper] / (counts.sum(axis=1, keepdims=True) - 1)

    def alpha(sums: Floats) -> Floats:
        totals, observed = sums[..., :classes], sums[..., classes:]
        expected = totals[..., lower] * totals[..., upper] / (totals.sum(axis=-1)[..., None] - 1)
        # Ordinal distance is interval distance between mid-ranks, so it moves with the resample.
        places = totals.cumsum(axis=-1) - totals / 2 if level == "ordinal" else values
        distance = 1.0 if level == "nominal" else (places[..., lower] - places[..., upper]) ** 2
        return _beyond_chance(
            (observed * distance).sum(axis=-1), (expected * distance).sum(axis=-1)
        )

    return _estimate(alpha, np.hstack([counts, clashes]), counts, names)


def _tallied(units: Units, clusters: Sequence[str] | None) -> tuple[Floats, Floats, list[str]]:
    """The values in use, how often each usable unit got each, and those units' clusters."""
    if clusters is None:
        clusters = [str(place) for place in range(len(units))]
    usable = [(unit, name) for unit, name in zip(units, clusters, strict=True) if len(unit) > 1]
    values = sorted({rating for unit, _ in usable for rating in unit})
    counts = np.array([[unit.count(value) for value in values] for unit, _ in usable], dtype=float)
    names = [name for _, name in usable]
    return np.array(values, dtype=float), counts.reshape(len(usable), len(values)), names


def _beyond_chance(observed: Floats, expected: Floats) -> Floats:
    """Agreement from the disagreement that was seen and that chance would give."""
    return 1 - observed / np.where(expected > 1e-12, expected, np.nan)


def _estimate(
    combine: Callable[[Floats], Floats], rows: Floats, counts: Floats, names: Sequence[str]
) -> Estimate:
    units, classes = counts.shape
    if units == 0:
        return Estimate(value=None, note="Undefined: no candidate has been judged by two raters.")
    if classes == 1:
        note = "Undefined: every judgement is the same, so chance alone would agree as well."
        return Estimate(value=None, n=units, note=note)
    columns = tuple(map(str, range(rows.shape[1])))
    metric = Metric("agreement", "Agreement", columns, combine, bounds=(-1.0, 1.0))
    found = from_sums(metric, Clusters(names).sums(rows), units)
    if found.low is None or (dialogues := len(set(names))) >= FEWEST_DIALOGUES:
        return found
    warning = (
        f"Too few to rely on: it rests on {dialogues} dialogues, and should have at least "
        f"{FEWEST_DIALOGUES}."
    )
    return found.model_copy(update={"note": " ".join(filter(None, (warning, found.note)))})
