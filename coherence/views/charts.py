"""Charts of where systems go wrong. Every mark carries a link, as `customdata[0]`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import Any, Literal

from coherence.records.figures import Estimate
from coherence.views import numbers
from coherence.views.markup import BASELINE, system_colour, system_colours
from coherence.views.text import chart_text

_SYMBOLS = ("circle", "square", "diamond")
_PATTERNS = ("", "/", ".")
_LABEL_WIDTH = 38


@dataclass(frozen=True)
class Bar:
    """One system's estimate in a bar chart."""

    label: str
    estimate: Estimate
    system: str = ""
    """Decides the colour."""
    kind: Literal["measured", "baseline", "reported"] = "measured"
    link: str = ""
    """Comes back, as `customdata[0]`, when the bar is clicked."""


def _layout(height: int) -> dict[str, Any]:
    """The margins and behaviour that all our charts have."""
    return {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "dragmode": False,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "xaxis": {"automargin": True},
        "yaxis": {"automargin": True},
    }


def new_figure(height: int, **layout: Any) -> Any:
    """Return an empty Plotly figure with the shared margins and behaviour."""
    import plotly.graph_objects as go

    return go.Figure(layout=_layout(height)).update_layout(**layout)


def error_bars(estimates: Sequence[Estimate]) -> dict[str, Any]:
    """Return Plotly's error bars for these estimates' intervals."""

    def reach(estimate: Estimate, end: float | None) -> float | None:
        return None if end is None or estimate.value is None else abs(end - estimate.value)

    return {
        "array": [reach(estimate, estimate.high) for estimate in estimates],
        "arrayminus": [reach(estimate, estimate.low) for estimate in estimates],
        "color": BASELINE,
        "thickness": 2,
        "width": 4,
    }


def has_intervals(figure: Any) -> bool:
    """Say whether a chart draws any interval."""
    drawn = (trace[key] for trace in figure.data for key in ("error_x", "error_y") if key in trace)
    return any(reach is not None for bars in drawn for reach in bars.array or ())


def _label(bar: Bar) -> str:
    text = bar.label + ("" if bar.kind == "measured" else f" ({bar.kind})")
    lines = wrap(text, _LABEL_WIDTH, break_on_hyphens=False, max_lines=2, placeholder="…")
    return "<br>".join(map(chart_text, lines))


def bar_chart(bars: Sequence[Bar], title: str, *, rate: bool = True) -> Any:
    """Horizontal bars, in the order given. Baselines and reported figures are named so."""
    import plotly.graph_objects as go

    rows = list(range(len(bars)))
    own = system_colours({b.label: b.system or b.label for b in bars if b.kind == "measured"})
    trace = {
        "type": "bar",
        "x": [bar.estimate.value for bar in bars],
        "y": rows,
        "orientation": "h",
        "marker": {
            "color": [own[bar.label] if bar.kind == "measured" else BASELINE for bar in bars],
            # Pale enough for the interval to show against the bar.
            "opacity": [0.6 if bar.kind == "measured" else 0.3 for bar in bars],
            "pattern": {"shape": ["/" if bar.kind == "reported" else "" for bar in bars]},
        },
        "error_x": error_bars([bar.estimate for bar in bars]),
        "customdata": [[bar.link] for bar in bars],
        "hovertext": [
            f"{chart_text(bar.label)}<br>{chart_text(numbers.figure(bar.estimate, rate))}, "
            f"n = {bar.estimate.n:,}"
            for bar in bars
        ],
        "hoverinfo": "text",
    }
    layout = _layout(max(80 + 34 * len(bars), 150))
    layout["showlegend"] = False
    layout["meta"] = {"n": sorted({bar.estimate.n for bar in bars if bar.estimate.n})}
    layout["annotations"] = [
        {
            "x": max(bar.estimate.high or 0, bar.estimate.value or 0, 0),
            "y": row,
            "text": numbers.number(bar.estimate.value, rate),
            "xanchor": "left",
            "xshift": 6,
            "showarrow": False,
        }
        for row, bar in enumerate(bars)
    ]
    axis_title = {"text": f"{title}, with 95% interval"}
    layout["xaxis"] |= {"title": axis_title, "tickformat": ".0%" * rate}
    layout["yaxis"] |= {"tickvals": rows, "ticktext": [*map(_label, bars)], "autorange": "reversed"}
    # Made in one go, because every later change to a figure validates it again.
    return go.Figure([trace], layout)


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
    colours = system_colours({each.label: each.system for each in series})
    for k, each in enumerate(series):
        shape = _PATTERNS[k % len(_PATTERNS)]
        marker = {
            "color": colours[each.label],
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


def line_chart(series: Sequence[Series], categories: Sequence[str], x: str, y: str) -> Any:
    """Draw a line for each series across the categories. `x` and `y` are the axes' titles."""
    figure = _axes(categories, x, y)
    colours = system_colours({each.label: each.system for each in series})
    for k, each in enumerate(series):
        colour = colours[each.label]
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


def matrix_chart(
    squares: Sequence[Square], ticks: Sequence[str], x: str, y: str, system: str, pixels: int = 250
) -> Any:
    """A matrix, shaded by share. It is drawn with markers because a heat map cannot be clicked."""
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
