"""A metric's scores of systems against people's: as points, and as two rankings joined."""

from typing import Any

import numpy as np

from coherence.analysis.correlation_results import Correlations, SystemScores
from coherence.analysis.ranks import ranks
from coherence.views import numbers
from coherence.views.bars import error_bars, new_figure
from coherence.views.palette import system_colour
from coherence.views.text import chart_text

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


def scatter_chart(found: Correlations, metric: str) -> Any:
    """Many points are labelled by people's rank, for which the joined rankings are the key."""
    ranked = _ranked(found, metric)
    systems = [system for system, *_ in ranked]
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
        marker={"size": 10, "color": [system_colour(system.name) for system in systems]},
        customdata=[[system.name] for system in systems],
        hovertext=[_hover(system, found, metric) for system in systems],
        hoverinfo="text",
    )
    figure.update_xaxes(title=f"{chart_text(found.metrics[metric].label)}, with 95% interval")
    return figure.update_yaxes(title=f"People: mean {chart_text(found.aspect.replace('_', ' '))}")


def rankings_chart(found: Correlations, metric: str) -> Any:
    """Level lines mean agreement. Tied systems share a rank, but each keeps a row of its own."""
    ranked = _ranked(found, metric)
    right = sorted(range(len(ranked)), key=lambda row: ranked[row][2])
    figure = new_figure(_height(found), showlegend=False)
    for row, (system, _, by_metric) in enumerate(ranked):
        figure.add_scatter(
            x=[0, 1],
            y=[row, right.index(row)],
            mode="lines+markers+text",
            text=["", f" {by_metric:g}"],
            textposition="middle right",
            line={"color": system_colour(system.name), "width": 2},
            customdata=[[system.name]] * 2,
            hovertext=_hover(system, found, metric),
            hoverinfo="text",
        )
    figure.update_xaxes(
        tickvals=[0, 1],
        ticktext=["People", chart_text(found.metrics[metric].label)],
        range=[-0.06, 1.2],
        side="top",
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
