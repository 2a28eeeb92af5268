"""Lines with intervals: success by attempt, F1 by turn, and systems across protocols."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from coherence.records.figures import Estimate
from coherence.views import numbers
from coherence.views.bars import error_bars, new_figure
from coherence.views.palette import BASELINE, system_colour
from coherence.views.text import chart_text

_STYLES = (("solid", "circle"), ("dash", "square"), ("dot", "diamond"), ("dashdot", "x"))
_LEGEND = {"yref": "container", "y": 1, "yanchor": "top"}
_SPREAD = 0.04
UNMEASURED = Estimate(value=None)


@dataclass(frozen=True)
class Curve:
    label: str
    points: Sequence[Estimate]
    system: str | None = None
    """Decides the colour; a baseline has none."""
    links: Sequence[str] = ()
    """One for each point. It comes back, as `customdata[0]`, when the point is clicked."""


def _traces(curves: Sequence[Curve], *, legend: bool = True) -> list[Any]:
    """Curves of one colour differ in dash and marker, and all are set a little apart, so that
    equal figures do not hide each other."""
    import plotly.graph_objects as go

    traces = []
    colours: list[str] = []
    for order, curve in enumerate(curves):
        colour = system_colour(curve.system) if curve.system else BASELINE
        dash, symbol = _STYLES[colours.count(colour) % len(_STYLES)]
        colours.append(colour)
        name = chart_text(curve.label) + ("" if curve.system else " (baseline)")
        shift = (order - (len(curves) - 1) / 2) * _SPREAD
        trace = go.Scatter(
            x=[k + shift for k in range(1, len(curve.points) + 1)],
            y=[point.value for point in curve.points],
            name=name,
            legendgroup=name,
            showlegend=legend,
            mode="lines+markers",
            connectgaps=True,
            line={"color": colour, "dash": dash, "width": 2.5 if curve.system else 1.5},
            marker={"symbol": symbol, "size": 8},
            error_y=error_bars(curve.points) | {"color": colour, "thickness": 0.8, "width": 0},
            customdata=[[link] for link in curve.links or [""] * len(curve.points)],
            hovertext=[
                f"{name}<br>{chart_text(numbers.figure(point))}, n = {point.n:,}"
                for point in curve.points
            ],
            hoverinfo="text",
        )
        traces.append(trace)
    return traces


def _figure(height: int = 440) -> Any:
    figure = new_figure(height)
    return figure.update_layout(legend=_LEGEND, margin={"t": 80})


def attempts_chart(panels: Mapping[str, Sequence[Curve]]) -> Any:
    """A panel for each kind of question, all with the same curves."""
    titles = [f"{name} (n = {curves[0].points[0].n:,})" for name, curves in panels.items()]
    figure = _figure().set_subplots(
        1, len(panels), shared_yaxes=True, subplot_titles=titles, horizontal_spacing=0.03
    )
    for column, curves in enumerate(panels.values(), 1):
        figure.add_traces(_traces(curves, legend=column == 1), rows=1, cols=column)
    figure.update_annotations(font_size=13).update_xaxes(title="Attempts", dtick=1)
    figure.update_yaxes(tickformat=".0%", range=[-0.04, 1.04])
    return figure.update_yaxes(title="Success, with 95% interval", row=1, col=1)


def turns_chart(curves: Sequence[Curve]) -> Any:
    figure = _figure().add_traces(_traces(curves))
    turns = list(range(1, len(curves[0].points) + 1))
    ticks = [f"{turn}<br>n = {point.n:,}" for turn, point in enumerate(curves[0].points, 1)]
    figure.update_xaxes(title="Turn", tickvals=turns, ticktext=ticks)
    title = "F1 of the first attempt, with 95% interval"
    return figure.update_yaxes(title=title, tickformat=".0%", rangemode="tozero")


def ranking_chart(protocols: Sequence[Sequence[str]], curves: Sequence[Curve]) -> Any:
    """Each system's figure under each protocol, numbered by its rank there."""
    traces = _traces(curves)
    for trace, curve in zip(traces, curves, strict=True):
        ranks = [
            _rank(point, [c.points[k] for c in curves]) for k, point in enumerate(curve.points)
        ]
        trace.update(mode="lines+markers+text", text=ranks, textposition="top right")
    figure = _figure(460).add_traces(traces)
    figure.update_xaxes(
        tickvals=list(range(1, len(protocols) + 1)),
        ticktext=["<br>".join(map(chart_text, phrases)) for phrases in protocols],
        range=[0.5, len(protocols) + 0.5],
    )
    title = "Headline figure, with 95% interval"
    return figure.update_yaxes(title=title, tickformat=".0%", rangemode="tozero")


def _rank(own: Estimate, rivals: Sequence[Estimate]) -> str:
    if own.value is None:
        return ""
    return f"#{1 + sum(rival.value is not None and rival.value > own.value for rival in rivals)}"
