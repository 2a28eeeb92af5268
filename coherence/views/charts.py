"""Charts of where systems go wrong. Every mark carries a link, as `customdata[0]`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from coherence.records.figures import Estimate
from coherence.views import numbers
from coherence.views.bars import error_bars, new_figure
from coherence.views.palette import BASELINE, system_colour
from coherence.views.text import chart_text

_SYMBOLS = ("circle", "square", "diamond")
_PATTERNS = ("", "/", ".")
_MAP_PIXELS = 250


@dataclass(frozen=True)
class Mark:
    """One bar or point: an estimate, and the link to its examples."""

    estimate: Estimate
    link: str


@dataclass(frozen=True)
class Series:
    """One system's marks across the categories of a chart."""

    label: str
    system: str
    marks: Mapping[str, Mark]
    """By category."""


@dataclass(frozen=True)
class Square:
    """One cell of a matrix."""

    column: int
    row: int
    share: float
    hover: str
    link: str
    text: str = ""


def grouped_bars(
    series: Sequence[Series], categories: Sequence[str], x: str, y: str, *, counts: bool = False
) -> Any:
    """Draw a bar for each series in each category.

    Args:
        x: The horizontal axis's title, as `y` is the vertical one's.
        counts: Also write above each bar how many items it stands for.
    """
    figure = _axes(categories, x, y)
    for k, each in enumerate(series):
        shape = _PATTERNS[k % len(_PATTERNS)]
        marker = {
            "color": system_colour(each.system),
            "pattern": {"shape": shape, "size": 5, "fillmode": "overlay", "fgopacity": 0.35},
        }
        figure.add_bar(marker=marker, **_trace(each, categories, 0))
        for at, name in enumerate(categories if counts else ()):
            found = each.marks[name].estimate
            figure.add_annotation(
                x=at + 0.8 * ((k + 0.5) / len(series) - 0.5),
                y=found.high or found.value,
                text=f"{round((found.value or 0) * found.n):,}",
                yanchor="bottom",
                showarrow=False,
            )
    return figure


def lines(series: Sequence[Series], categories: Sequence[str], x: str, y: str) -> Any:
    """Draw a line for each series across the categories. `x` and `y` are the axes' titles."""
    figure = _axes(categories, x, y)
    for k, each in enumerate(series):
        colour = system_colour(each.system)
        # A small shift keeps one system's intervals from hiding another's.
        trace = _trace(each, categories, 0.16 * (k - (len(series) - 1) / 2))
        trace["error_y"] |= {"color": colour, "width": 0}
        marker = {"size": 9, "symbol": _SYMBOLS[k % len(_SYMBOLS)], "color": colour}
        figure.add_scatter(mode="lines+markers", marker=marker, line_color=colour, **trace)
    return figure


def with_chance(figure: Any, chance: Sequence[float]) -> Any:
    """Add a dotted line for a random order's expected value in each category."""
    return figure.add_scatter(
        y=list(chance),
        name="random order (expected)",
        mode="lines",
        line={"color": BASELINE, "dash": "dot"},
        hoverinfo="skip",
    )


def square_map(
    squares: Sequence[Square], ticks: Sequence[str], x: str, y: str, system: str, pixels: int = 0
) -> Any:
    """A matrix, shaded by share. It is drawn with markers because a heat map cannot be clicked."""
    pixels = pixels or _MAP_PIXELS
    figure = new_figure(pixels + 60, showlegend=False)
    red, green, blue = bytes.fromhex(system_colour(system)[1:])
    figure.add_scatter(
        x=[square.column for square in squares],
        y=[square.row for square in squares],
        mode="markers+text",
        text=[square.text for square in squares],
        textfont={"size": 16},
        marker={
            "symbol": "square",
            "size": 0.94 * pixels / len(ticks),
            "color": [f"rgba({red},{green},{blue},{0.08 + 0.8 * s.share:.3f})" for s in squares],
        },
        customdata=[[square.link] for square in squares],
        hovertext=[square.hover for square in squares],
        hoverinfo="text",
    )
    step = 1 + len(ticks) // 13
    axis = {
        "tickvals": list(range(0, len(ticks), step)),
        "ticktext": ticks[::step],
        "constrain": "domain",
        "showgrid": False,
        "zeroline": False,
        "automargin": False,
    }
    figure.update_layout(margin={"l": 65, "r": 5, "t": 5, "b": 55})
    figure.update_xaxes(title=x, range=[-0.5, len(ticks) - 0.5], constraintoward="left", **axis)
    return figure.update_yaxes(title=y, range=[len(ticks) - 0.5, -0.5], scaleanchor="x", **axis)


def _axes(categories: Sequence[str], x: str, y: str) -> Any:
    figure = new_figure(320, showlegend=True, bargap=0.2)
    ticks = [chart_text(category) for category in categories]
    figure.update_xaxes(title=x, tickvals=list(range(len(ticks))), ticktext=ticks, zeroline=False)
    return figure.update_yaxes(
        title=f"{y}, with 95% interval", tickformat=".0%", rangemode="tozero"
    )


def _trace(series: Series, categories: Sequence[str], shift: float) -> dict[str, Any]:
    marks = {k: series.marks[name] for k, name in enumerate(categories) if name in series.marks}
    name = chart_text(series.label)
    return {
        "name": name,
        "x": [k + shift for k in marks],
        "y": [mark.estimate.value for mark in marks.values()],
        "error_y": error_bars([mark.estimate for mark in marks.values()]),
        "customdata": [[mark.link] for mark in marks.values()],
        "hovertext": [
            f"{name}, {chart_text(categories[k])}<br>"
            f"{chart_text(numbers.figure(mark.estimate))}, n = {mark.estimate.n:,}"
            for k, mark in marks.items()
        ],
        "hoverinfo": "text",
    }
