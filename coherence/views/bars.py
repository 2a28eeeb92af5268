"""Plotly charts of estimates with intervals. Every mark carries a link, as `customdata[0]`."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import Any, Literal

from coherence.records.figures import Estimate
from coherence.views import numbers
from coherence.views.palette import BASELINE, system_colour
from coherence.views.text import chart_text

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


def _label(bar: Bar) -> str:
    text = bar.label + ("" if bar.kind == "measured" else f" ({bar.kind})")
    lines = wrap(text, _LABEL_WIDTH, break_on_hyphens=False, max_lines=2, placeholder="…")
    return "<br>".join(map(chart_text, lines))


def bar_chart(bars: Sequence[Bar], title: str, *, rate: bool = True) -> Any:
    """Horizontal bars, in the order given. Baselines and reported figures are named so."""
    import plotly.graph_objects as go

    rows = list(range(len(bars)))
    trace = {
        "type": "bar",
        "x": [bar.estimate.value for bar in bars],
        "y": rows,
        "orientation": "h",
        "marker": {
            "color": [
                system_colour(bar.system or bar.label) if bar.kind == "measured" else BASELINE
                for bar in bars
            ],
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
    layout["xaxis"] |= {
        "title": {"text": f"{title}, with 95% interval"},
        "tickformat": ".0%" * rate,
    }
    layout["yaxis"] |= {"tickvals": rows, "ticktext": [*map(_label, bars)], "autorange": "reversed"}
    # Made in one go, because every later change to a figure validates it again.
    return go.Figure([trace], layout)
