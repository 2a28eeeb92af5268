"""Builds the tables and charts that compare metrics with people's ratings."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean
from textwrap import wrap
from typing import Any

import numpy as np

from coherence.analysis.correlation_results import (
    Correlation,
    Correlations,
    MetricComparison,
    MetricCorrelation,
    ReplyCorrelation,
    SystemScores,
)
from coherence.analysis.ranks import ranks
from coherence.features.rating.methods import BY_REPLY, BY_SYSTEM, SYSTEM_TESTS
from coherence.records.figures import Estimate
from coherence.records.items import RatedReply
from coherence.views import numbers
from coherence.views.charts import Bar, bar_chart, error_bars, new_figure
from coherence.views.leaderboard import gap_text, short_estimate
from coherence.views.markup import Html, dialogue_html, system_colours, table_html, tag
from coherence.views.tables import Table, TableRow
from coherence.views.text import chart_text

_COEFFICIENTS = ("Metric", "n", "Spearman's rho", "Kendall's tau", "Pearson's r")
_ONE_RATER = "One rater against the others"


def rho_of(found: Correlation) -> Estimate:
    """Return a correlation's Spearman's rho, with its interval."""
    return Estimate(value=found.spearman, **found.model_dump(include={"low", "high", "n", "note"}))


def rho_text(found: Correlation) -> str:
    """Format Spearman's rho with its interval."""
    return short_estimate(rho_of(found), rate=False)


def _coefficients(label: str, found: Correlation) -> list[str]:
    others = (numbers.number(value, rate=False) for value in (found.kendall, found.pearson))
    return [label, f"{found.n:,}", rho_text(found), *others]


def _needs(found: MetricCorrelation | MetricComparison) -> str:
    systems, contexts = found.systems_needed or 0, found.contexts_needed
    ways = [f"{systems:,} systems"] if systems > found.n else []
    ways += [f"{contexts:,} contexts"] if contexts else []
    return f"; needs about {' or '.join(ways)}" if ways else ""


def _ceiling_row(name: str, label: str, found: Estimate, blanks: int, finding: str) -> TableRow:
    cells = [label, f"{found.n:,}", short_estimate(found, rate=False), *[""] * blanks, finding]
    values = {"metric": name, "spearman": found.value}
    return TableRow(cells, values | found.model_dump(exclude={"value"}))


def by_system_table(found: Correlations) -> Table:
    """Tabulate each metric's correlation with people over systems, and the split-half ceiling."""
    rows = []
    for name, metric in found.metrics.items():
        tests = map(numbers.p_value, (metric.p_permutation, metric.p_holm))
        cells = [*_coefficients(metric.label, metric), *tests, _finding(metric)]
        values = {"metric": name, **metric.model_dump(exclude={"by_reply", "label"})}
        rows.append(TableRow(cells, values))
    label = "Half of the raters against the other half"
    rows.append(_ceiling_row("split_half", label, found.ceiling, 4, "The ceiling"))
    return Table(
        f"Correlation with people's {found.aspect} ratings over systems. Chance is 0; the 95% "
        "intervals resample both systems and contexts.",
        [*_COEFFICIENTS, "p (permutation)", "p (Holm)", "Finding"],
        rows,
        [BY_SYSTEM, SYSTEM_TESTS],
    )


def _finding(found: MetricCorrelation | ReplyCorrelation) -> str:
    if not found.is_settled:
        return "Not settled" + (_needs(found) if isinstance(found, MetricCorrelation) else "")
    return "Agrees with people" if (found.spearman or 0) > 0 else "Opposite to people"


def by_reply_table(found: Correlations) -> Table:
    """Tabulate each metric's correlation with people over single replies, and one rater's."""
    rows = [
        TableRow(
            [*_coefficients(metric.label, one), numbers.p_value(one.p_holm), _finding(one)],
            {"metric": name, **one.model_dump()},
        )
        for name, metric in found.metrics.items()
        if (one := metric.by_reply).n
    ]
    if rows:
        rows.append(_ceiling_row("one_rater", _ONE_RATER, found.ceiling_by_reply, 3, "People"))
    return Table(
        f"Correlation with people's {found.aspect} ratings over single replies. Chance is 0; the "
        "95% intervals are over contexts.",
        [*_COEFFICIENTS, "p (Holm)", "Finding"],
        rows,
        [BY_REPLY],
    )


def comparisons_table(found: Correlations, *, by_reply: bool = False) -> Table:
    """Tabulate the difference in correlation between each two metrics, by system or by reply."""

    def row(pair: MetricComparison) -> TableRow:
        first, second = (found.metrics[name].label for name in (pair.first, pair.second))
        finding = f"{first} is better" if pair.is_settled else pair.note or "Not settled"
        finding += "" if pair.is_settled else _needs(pair)
        cells = [first, second, f"{pair.n:,}", gap_text(pair, False), numbers.p_value(pair.p_holm)]
        return TableRow(
            [*cells, finding], {"first": pair.first, "second": pair.second} | dict(pair)
        )

    paired = "over systems, on the same resamples of systems and contexts"
    paired = "over single replies, paired on the same contexts" if by_reply else paired
    return Table(
        f"Differences between metrics in Spearman's rho {paired}, with 95% intervals and Holm's "
        "correction.",
        ["First", "Second", "n", "First minus second", "p (Holm)", "Finding"],
        [row(pair) for pair in (found.comparisons_by_reply if by_reply else found.comparisons)],
        [BY_REPLY if by_reply else BY_SYSTEM],
    )


def systems_table(found: Correlations, link: Callable[[str], str] = lambda system: "") -> Table:
    """Tabulate each system's mean rating and scores. `link` gives a system's address."""

    def row(system: SystemScores) -> TableRow:
        figures = [("people", system.people), *system.metrics.items()]
        values: dict[str, object] = {"system": system.name, "n": system.n}
        for name, figure in figures:
            values |= {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high}
        scores = (short_estimate(figure, rate=False) for _, figure in figures)
        return TableRow([system.name, f"{system.n:,}", *scores], values, link(system.name))

    return Table(
        f"Each system's mean {found.aspect} rating and its scores, with 95% intervals.",
        ["System", "n", "People", *(metric.label for metric in found.metrics.values())],
        [row(system) for system in found.systems],
    )


TABLES: dict[str, Callable[[Correlations], Table]] = {
    "system": by_system_table,
    "reply": by_reply_table,
    "pairs": comparisons_table,
    "reply-pairs": partial(comparisons_table, by_reply=True),
    "scores": systems_table,
}
"""By the name that addresses and `--table` give each."""


def rated_replies_html(replies: Sequence[RatedReply], aspect: str) -> Html:
    """Draw replies with their contexts, references and ratings."""

    def cells(reply: RatedReply) -> list[object]:
        ratings = reply.ratings[aspect]
        given = f"{fmean(ratings):.2f}\n({', '.join(f'{rating:g}' for rating in ratings)})"
        return [dialogue_html(reply.context), reply.reply, "\n".join(reply.references), given]

    table = table_html(["Context", "Reply", "Reference", "Ratings"], map(cells, replies))
    return tag("div", "co-replies", table)


_LONGEST_NAME = 42
_MOST_NAMED_POINTS = 8
_FAINT = "rgba(128, 136, 150, 0.3)"


def _ranked(found: Correlations, metric: str) -> list[tuple[SystemScores, float, float]]:
    """The systems that the metric scores, with their ranks by people and by it, from 1."""
    systems = [system for system in found.systems if system.metrics[metric].value is not None]
    scores = [[one.people.value for one in systems], [one.metrics[metric].value for one in systems]]
    by_people, by_metric = ranks(-np.array(scores, dtype=float)).tolist()
    return list(zip(systems, by_people, by_metric, strict=True))


def _short(name: str) -> str:
    return chart_text(name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…")


def _hover(system: SystemScores, found: Correlations, metric: str) -> str:
    lines = (
        f"{system.name}, n = {system.n:,}",
        f"People: {numbers.figure(system.people, rate=False)}",
        f"{found.metrics[metric].label}: {numbers.figure(system.metrics[metric], rate=False)}",
    )
    return "<br>".join(map(chart_text, lines))


def _height(found: Correlations) -> int:
    return max(360, 70 + 19 * len(found.systems))


def by_reply_chart(found: Correlations) -> Any:
    """Draw each metric's rho over single replies, highest first, under that of one rater."""
    scored = {name: one for name, one in found.metrics.items() if one.by_reply.spearman is not None}
    bars = [Bar(one.label, rho_of(one.by_reply), link=name) for name, one in scored.items()]
    bars.sort(key=lambda bar: -(bar.estimate.value or 0))
    if found.ceiling_by_reply.value is not None:
        bars.insert(0, Bar(f"People: {_ONE_RATER.lower()}", found.ceiling_by_reply))
    return bar_chart(bars, "Spearman's rho with people over single replies", rate=False)


def scatter_chart(found: Correlations, metric: str) -> Any:
    """Plot systems by a metric and by people's mean rating. Many points are labelled by rank."""
    ranked = _ranked(found, metric)
    systems = [system for system, *_ in ranked]
    colours = system_colours([system.name for system in found.systems])
    named = len(systems) <= _MOST_NAMED_POINTS
    figure = new_figure(_height(found), showlegend=False)
    faint = {"color": _FAINT, "thickness": 1, "width": 0}
    figure.add_scatter(
        x=[system.metrics[metric].value for system in systems],
        y=[system.people.value for system in systems],
        error_x=error_bars([system.metrics[metric] for system in systems]) | faint,
        error_y=error_bars([system.people for system in systems]) | faint,
        mode="markers+text",
        text=[_short(system.name) if named else f"{rank:g}" for system, rank, _ in ranked],
        textposition="top right",
        cliponaxis=False,
        marker={"size": 10, "color": [colours[system.name] for system in systems]},
        customdata=[[system.name] for system in systems],
        hovertext=[_hover(system, found, metric) for system in systems],
        hoverinfo="text",
    )
    figure.update_xaxes(title=f"{chart_text(found.metrics[metric].label)}, with 95% interval")
    return figure.update_yaxes(title=f"People: mean {chart_text(found.aspect.replace('_', ' '))}")


def rankings_chart(found: Correlations, metric: str) -> Any:
    """Join people's ranking of the systems to a metric's. Level lines mean agreement."""
    ranked = _ranked(found, metric)
    colours = system_colours([system.name for system in found.systems])
    right = sorted(range(len(ranked)), key=lambda row: ranked[row][2])
    figure = new_figure(_height(found), showlegend=False)
    for row, (system, _, by_metric) in enumerate(ranked):
        figure.add_scatter(
            x=[0, 1],
            y=[row, right.index(row)],
            mode="lines+markers+text",
            text=["", f" {by_metric:g}"],
            textposition="middle right",
            line={"color": colours[system.name], "width": 2},
            customdata=[[system.name]] * 2,
            hovertext=_hover(system, found, metric),
            hoverinfo="text",
        )
    figure.update_xaxes(
        tickvals=[0, 1],
        ticktext=["People", "<br>".join(map(chart_text, wrap(found.metrics[metric].label, 22)))],
        range=[-0.06, 1.2],
        side="top",
        ticklabeloverflow="allow",
        tickangle=0,
        showgrid=False,
        zeroline=False,
    )
    return figure.update_yaxes(
        tickvals=list(range(len(ranked))),
        ticktext=[f"{_short(system.name)}  {rank:g}" for system, rank, _ in ranked],
        range=[len(ranked) - 0.5, -0.5],
        showgrid=False,
        zeroline=False,
    )
