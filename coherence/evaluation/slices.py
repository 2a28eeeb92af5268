"""A metric in each slice of a table, and the search of all slices for weak spots."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from coherence.analysis.correlation_results import SIGNIFICANT
from coherence.analysis.intervals import estimates
from coherence.analysis.metric import Metric
from coherence.analysis.paired import difference, holm
from coherence.analysis.resampling import Clusters, stats_matrix
from coherence.analysis.weak_spots import FEWEST_CLUSTERS, effects, lower_p
from coherence.evaluation.example_table import ExampleTable, Row
from coherence.evaluation.groupings import Grouping
from coherence.records.figures import Difference, Estimate
from coherence.records.jobs import Stats

_LEVEL = SIGNIFICANT / 2
"""The tests are approximate, and the rate of false finds must stay under 5% all the same."""

Pair = tuple[int, int]
"""The places of two of a table's systems. A difference is the first minus the second."""


@dataclass(frozen=True)
class Slice:
    """The figures of some of a table's rows."""

    name: str
    items: int
    metrics: list[dict[str, Estimate]]
    """For each system, by metric."""
    differences: dict[Pair, dict[str, Difference]]
    """Each p-value is corrected, by Holm's method, for the slices and pairs that were tested."""


@dataclass(frozen=True)
class WeakSpot:
    """A slice in which a system does worse than elsewhere, or two are further apart."""

    grouping: Grouping
    name: str
    systems: tuple[int, ...]
    """The place of one system, or those of two with the better one first."""
    metric: Metric
    inside: Estimate
    outside: Estimate
    p: float
    """Corrected for the whole search."""


@dataclass(frozen=True)
class Search:
    """What was found, the widest first and weaknesses before differences; and what was searched."""

    spots: list[WeakSpot]
    slices: int
    too_small: int
    columns: list[str]


def _counted(rows: Iterable[Row], *systems: int) -> tuple[list[Row], list[list[Stats]]]:
    """The rows that count for all these systems, and each system's statistics in them."""
    kept = [r for r in rows if all((o := r.outcomes[k]) and o.counted for k in systems)]
    return kept, [[o.stats for row in kept if (o := row.outcomes[k])] for k in systems]


def measure_rows(
    rows: Iterable[Row], system: int, metrics: Sequence[Metric]
) -> dict[str, Estimate]:
    """Estimate one system's metrics on those of the rows that count."""
    kept, (stats,) = _counted(rows, system)
    found, n = estimates(metrics, stats, [r.cluster for r in kept]), sum(r.size for r in kept)
    return {name: estimate.model_copy(update={"n": n}) for name, estimate in found.items()}


def _difference(table: ExampleTable, rows: Iterable[Row], pair: Pair, metric: Metric) -> Difference:
    if why := table.incomparable.get((*sorted(pair), metric.name)):
        return Difference(value=None, note=why)
    kept, (first, second) = _counted(rows, *pair)
    if not kept:
        return Difference(value=None, note="Undefined: no item counts in both runs.")
    gap = difference(metric, first, second, [row.cluster for row in kept])
    return gap.model_copy(update={"n": sum(row.size for row in kept)})


def measure_slices(
    grouping: Grouping, metrics: Sequence[Metric], names: Iterable[str] | None = None
) -> list[Slice]:
    """Measure every system in each slice, or in those named, and pair the first with the others."""
    table, found = grouping.table, []
    systems = range(len(table.systems))
    for name in grouping.slices if names is None else names:
        rows = [table.rows[place] for place in grouping.slices[name]]
        gaps = {
            (0, k): {m.name: _difference(table, rows, (0, k), m) for m in metrics}
            for k in systems[1:]
        }
        figures = [measure_rows(rows, k, metrics) for k in systems]
        counted = (r.size for r in rows if any(o and o.counted for o in r.outcomes))
        found.append(Slice(name, sum(counted), figures, gaps))
    tested = [entry for each in found for entry in each.differences.items()]
    for name in (metric.name for metric in metrics):
        raw = [None if grouping.made_by in pair else each[name].p for pair, each in tested]
        for (_, by_metric), p in zip(tested, holm(raw), strict=True):
            by_metric[name] = by_metric[name].model_copy(update={"p": p})
    return found


def find_weak_spots(groupings: Sequence[Grouping], metric: Metric) -> Search:
    """Search for where a system does worse than elsewhere, and where two are further apart.

    Error types and people's marks are not searched, as they follow from the results. The parts of
    examples are searched by their own metric. One correction covers all the tests.
    """
    searched = [g for g in groupings if g.kind not in ("error", "mark") and len(g.slices) > 1]
    tests: list[WeakSpot] = []
    for table in {id(g.table): g.table for g in searched}.values():
        own = [grouping for grouping in searched if grouping.table is table]
        by, places = (
            table.metrics[0] if own[0].kind == "part" else metric,
            range(len(table.systems)),
        )
        pairs = [p for p in combinations(places, 2) if (*p, by.name) not in table.incomparable]
        for systems in [*((k,) for k in places), *pairs]:
            tests += _tests(own, systems, by)
    corrected = zip(tests, holm([test.p for test in tests]), strict=True)
    sure = [replace(test, p=p) for test, p in corrected if p is not None and p < _LEVEL]
    spots = sorted(filter(None, map(_measured, sure)), key=_rank)
    tested = len({(test.grouping.key, test.name) for test in tests})
    left_out = sum(len(grouping.slices) for grouping in searched) - tested
    return Search(spots, tested, left_out, list({t.grouping.label: None for t in tests}))


def _rank(spot: WeakSpot) -> tuple[int, float]:
    return len(spot.systems), -abs((spot.inside.value or 0.0) - (spot.outside.value or 0.0))


def _tests(
    groupings: Sequence[Grouping], systems: tuple[int, ...], metric: Metric
) -> Iterator[WeakSpot]:
    table, unmeasured = groupings[0].table, Estimate(value=None)
    rows, stats = _counted(table.rows, *systems)
    matrices = [stats_matrix(each, metric.columns) for each in stats]
    # A row to which the metric does not apply is evidence of nothing.
    applies = np.hstack(matrices).any(axis=1)
    own = [effects(metric, matrix)[applies] for matrix in matrices]
    effect = (own[0] - sum(own[1:])) * (1 if metric.higher_is_better else -1)
    places = {id(row): place for place, row in enumerate(table.rows)}
    used = np.array([places[id(row)] for row in rows], np.intp)[applies]
    clusters = Clusters([row.cluster for row in rows]).numbers[applies]
    for grouping in groupings:
        for name, members in grouping.slices.items():
            if len(members) < FEWEST_CLUSTERS:
                continue
            if (p := lower_p(effect, np.isin(used, members), clusters)) is not None:
                p = 2 * min(p, 1 - p) if len(systems) > 1 else p
                yield WeakSpot(grouping, name, systems, metric, unmeasured, unmeasured, p)


def _measured(spot: WeakSpot) -> WeakSpot | None:
    """With its figures. None for two systems that are closer in the slice than elsewhere."""
    table, members = spot.grouping.table, set(spot.grouping.slices[spot.name])
    sides = [[r for k, r in enumerate(table.rows) if (k in members) == s] for s in (True, False)]
    metric, systems = spot.metric, spot.systems
    if len(systems) == 1:
        inside, outside = (measure_rows(rows, systems[0], [metric])[metric.name] for rows in sides)
        return replace(spot, inside=inside, outside=outside)
    pair = systems[0], systems[1]
    if ((_difference(table, sides[0], pair, metric).value or 0) > 0) != metric.higher_is_better:
        pair = pair[::-1]
    inside, outside = (_difference(table, rows, pair, metric) for rows in sides)
    here, elsewhere = inside.value or 0.0, outside.value or 0.0
    if here * (here - elsewhere) <= 0:
        return None
    return replace(spot, systems=pair, inside=inside, outside=outside)
