"""Slices, weak spots and lists of examples in words and tables, for pins, commands and Python."""

from collections.abc import Iterator, Mapping, Sequence

from coherence.analysis.metric import Metric
from coherence.analysis.weak_spots import FEWEST_CLUSTERS
from coherence.evaluation.example_table import Outcome, Row
from coherence.evaluation.groupings import Grouping
from coherence.evaluation.slices import Search, Slice, WeakSpot
from coherence.records.figures import Estimate
from coherence.records.jobs import Json
from coherence.views import methods, numbers
from coherence.views.blocks import Block, table_block
from coherence.views.explorer.exploration import Exploration
from coherence.views.leaderboard import gap_text, short_estimate
from coherence.views.markup import table_html, tag
from coherence.views.tables import Table, TableRow

_MOST_PINNED = 50


def spot_sentences(spot: WeakSpot) -> tuple[str, str, str]:
    """Say where a weak spot is, what happens there, and by which figures."""
    table, metric = spot.grouping.table, spot.metric
    first, *second = (table.systems[place].label for place in spot.systems)
    what = f"{first} is further ahead of {second[0]}" if second else f"{first} does worse"
    show = gap_text if second else short_estimate
    figures = (
        f"{metric.label}: {show(spot.inside, metric.is_rate)} with n = {spot.inside.n:,}, against "
        f"{show(spot.outside, metric.is_rate)} elsewhere. Corrected p {_equals(spot.p)}."
    )
    return f"{spot.grouping.label}: {spot.name}", what, figures


def _equals(p: float) -> str:
    return shown if (shown := numbers.p_value(p)).startswith("<") else f"= {shown}"


def search_scope(search: Search) -> str:
    """Say what was searched, and what was too small to be."""
    small = f"fewer than {FEWEST_CLUSTERS} dialogues in it or outside it"
    if not search.slices:
        return f"Nothing could be tested: every slice has {small}."
    said = (
        f"{numbers.count(search.slices, 'slice')} searched ({'; '.join(search.columns)}). The "
        "p-values are corrected for the whole search, so noise alone gives a find in at most one "
        "search of twenty."
    )
    return said + f" Not tested: {search.too_small:,} with {small}." * bool(search.too_small)


def spot_records(search: Search) -> Iterator[Json]:
    """Yield a flat record for each weak spot."""
    for spot in search.spots:
        first, *second = (spot.grouping.table.systems[place].label for place in spot.systems)
        yield (
            {"by": spot.grouping.key, "name": spot.name, "system": first}
            | {"ahead_of": next(iter(second), None), "metric": spot.metric.name}
            | spot.inside.model_dump(include={"value", "low", "high", "n"})
            | {"elsewhere": spot.outside.value, "p": spot.p}
        )


def slice_records(grouping: Grouping, found: Sequence[Slice]) -> Iterator[Json]:
    """Yield a flat record for each slice, metric and system, and for each paired difference."""
    labels = [system.label for system in grouping.table.systems]
    for each in found:
        named: dict[str, Mapping[str, Estimate]] = dict(zip(labels, each.metrics, strict=True))
        named |= {f"{labels[a]} − {labels[b]}": gap for (a, b), gap in each.differences.items()}
        for system, figures in named.items():
            for metric, figure in figures.items():
                yield (
                    {"name": each.name, "items": each.items, "system": system, "metric": metric}
                    | figure.model_dump(include={"value", "low", "high", "n"})
                    | {"p": getattr(figure, "p", None)}
                )


def slices_blocks(grouping: Grouping, found: Sequence[Slice], metric: Metric) -> list[Block]:
    """Tabulate one metric by slice."""
    labels, rate = [system.label for system in grouping.table.systems], metric.is_rate
    header = [grouping.label, "n", *labels, *(f"{labels[0]} − {other}" for other in labels[1:])]
    rows = (
        [each.name, f"{each.items:,}"]
        + [short_estimate(figures[metric.name], rate) for figures in each.metrics]
        + [gap_text(gaps[metric.name], rate) for gaps in each.differences.values()]
        for each in found
    )
    left_out = len(grouping.slices) - len(found)
    caption = f"{metric.label}, with 95% intervals."
    caption += f" {numbers.count(left_out, 'smaller slice')} left out." * bool(left_out)
    listed = [TableRow(cells, {"n": each.items}) for cells, each in zip(rows, found, strict=True)]
    figures = (own[metric.name] for each in found for own in each.metrics)
    said = [*methods.of_metrics([metric]), *methods.of_estimates(figures)]
    return [table_block(Table(caption, header, listed, said))]


def examples_blocks(exploration: Exploration, rows: Sequence[Row], filters: str) -> list[Block]:
    """Tabulate the first of some examples, with their error types and tags."""
    table = exploration.table

    def result(outcome: Outcome | None) -> object:
        if outcome is None:
            return "No result"
        errors = ", ".join(table.error_types[key] for key in outcome.errors)
        return tag("div", "", outcome.glance, tag("div", "co-muted", errors))

    def cells(row: Row) -> list[object]:
        tags = (name for each in exploration.marks.get(row.item, {}).values() for name in each.tags)
        example = tag("div", "", tag("b", "", row.key), " ", row.title[:120])
        return [example, *map(result, row.outcomes), ", ".join(dict.fromkeys(tags))]

    header = [table.noun.capitalize(), *(system.label for system in table.systems), "Tags"]
    caption = f"{len(rows):,} of {numbers.count(len(table.rows), table.noun, table.plural)}"
    caption += f": {filters}." if filters else "."
    caption += f" The first {_MOST_PINNED} are listed." * (len(rows) > _MOST_PINNED)
    listed = table_html(header, map(cells, rows[:_MOST_PINNED]))
    markup = tag("div", "", tag("p", "co-muted", caption), listed)
    return [Block(kind="html", content=str(markup), n=(len(rows),))]
