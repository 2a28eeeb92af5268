"""The tables of a check of metrics against people."""

from collections.abc import Callable, Sequence
from statistics import fmean

from coherence.analysis.correlation_results import (
    Comparison,
    Correlation,
    Correlations,
    MetricCorrelation,
    SystemScores,
)
from coherence.records.figures import Estimate
from coherence.records.items import RatedReply
from coherence.views import numbers
from coherence.views.leaderboard import brief, gap_text
from coherence.views.markup import Html, dialogue_html, table_html, tag
from coherence.views.tables import Row, Table

_COEFFICIENTS = ("Metric", "n", "Spearman's rho", "Kendall's tau", "Pearson's r")


def rho_text(found: Correlation) -> str:
    return brief(Estimate(value=found.spearman, low=found.low, high=found.high), rate=False)


def _coefficients(label: str, found: Correlation) -> list[str]:
    others = (numbers.number(value, rate=False) for value in (found.kendall, found.pearson))
    return [label, f"{found.n:,}", rho_text(found), *others]


def _needs(found: MetricCorrelation | Comparison) -> str:
    systems, contexts = found.systems_needed or 0, found.contexts_needed
    ways = [f"{systems:,} systems"] if systems > found.n else []
    ways += [f"{contexts:,} contexts"] if contexts else []
    return f"; needs about {' or '.join(ways)}" if ways else ""


def by_system_sheet(found: Correlations) -> Table:
    rows = []
    for name, metric in found.metrics.items():
        finding = "Not settled" + _needs(metric)
        if metric.is_settled:
            finding = "Agrees with people" if (metric.spearman or 0) > 0 else "Opposite to people"
        tests = map(numbers.p_value, (metric.p_permutation, metric.p_holm))
        cells = [*_coefficients(metric.label, metric), *tests, finding]
        rows.append(
            Row(cells, {"metric": name, **metric.model_dump(exclude={"by_reply", "label"})})
        )
    ceiling, label = found.ceiling, "Half of the raters against the other half"
    values = {"metric": "split_half", "spearman": ceiling.value}
    rows.append(
        Row(
            [label, f"{ceiling.n:,}", brief(ceiling, rate=False), "", "", "", "", "The ceiling"],
            values | ceiling.model_dump(exclude={"value"}),
        )
    )
    return Table(
        f"Correlation with people's {found.aspect} ratings over systems. Chance is 0; the 95% "
        "intervals resample both systems and contexts.",
        [*_COEFFICIENTS, "p (permutation)", "p (Holm)", "Finding"],
        rows,
    )


def by_reply_sheet(found: Correlations) -> Table:
    return Table(
        f"Correlation with people's {found.aspect} ratings over single replies. Chance is 0; the "
        "95% intervals are over contexts.",
        _COEFFICIENTS,
        [
            Row(
                _coefficients(one.label, one.by_reply),
                {"metric": name, **one.by_reply.model_dump()},
            )
            for name, one in found.metrics.items()
            if one.by_reply.n
        ],
    )


def comparisons_sheet(found: Correlations) -> Table:
    def row(pair: Comparison) -> Row:
        first, second = (found.metrics[name].label for name in (pair.first, pair.second))
        finding = f"{first} is better" if pair.is_settled else pair.note or "Not settled"
        finding += "" if pair.is_settled else _needs(pair)
        cells = [first, second, f"{pair.n:,}", gap_text(pair, False), numbers.p_value(pair.p_holm)]
        return Row([*cells, finding], {"first": pair.first, "second": pair.second} | dict(pair))

    return Table(
        "Differences in Spearman's rho between metrics, on the same resamples of systems and "
        "contexts, with 95% intervals and Holm's correction.",
        ["First", "Second", "n", "First minus second", "p (Holm)", "Finding"],
        [row(pair) for pair in found.comparisons],
    )


def systems_sheet(found: Correlations, link: Callable[[str], str]) -> Table:
    def row(system: SystemScores) -> Row:
        figures = [("people", system.people), *system.metrics.items()]
        values: dict[str, object] = {"system": system.name, "n": system.n}
        for name, figure in figures:
            values |= {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high}
        cells = [system.name, f"{system.n:,}", *(brief(figure, False) for _, figure in figures)]
        return Row(cells, values, link(system.name))

    return Table(
        f"Each system's mean {found.aspect} rating and its scores, with 95% intervals.",
        ["System", "n", "People", *(metric.label for metric in found.metrics.values())],
        [row(system) for system in found.systems],
    )


def rated_replies_html(replies: Sequence[RatedReply], aspect: str) -> Html:
    def cells(reply: RatedReply) -> list[object]:
        ratings = reply.ratings[aspect]
        given = f"{fmean(ratings):.2f}\n({', '.join(f'{rating:g}' for rating in ratings)})"
        return [dialogue_html(reply.context), reply.reply, "\n".join(reply.references), given]

    table = table_html(["Context", "Reply", "Reference", "Ratings"], map(cells, replies))
    return tag("div", "co-replies", table)
