"""A training's curves and tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from coherence.analysis.metric import Metric
from coherence.records.figures import Estimate
from coherence.records.jobs import Json, Stats
from coherence.records.systems import TrainedSystem
from coherence.training.records import Trial
from coherence.views import numbers
from coherence.views.charts import new_figure
from coherence.views.markup import COLOURS, Html, badge, join, table_html
from coherence.views.text import chart_text

_DASHES = ("solid", "dash", "dot", "dashdot")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x")


def trial_label(changes: Json, titles: Mapping[str, str]) -> str:
    """Name a trial by the settings that it changes. `titles` has their titles by name."""
    return ", ".join(f"{titles[key]} {value}" for key, value in changes.items())


def curve(
    points: Sequence[Stats], trials: Sequence[str], series: Mapping[str, str], *, rate: bool = False
) -> Any:
    """Draw a line for each trial and each of `series`, which maps statistics to their labels."""
    figure = new_figure(290)
    for trial, label in enumerate(trials):
        for kind, (name, title) in enumerate(series.items()):
            if own := [point for point in points if point["trial"] == trial and name in point]:
                dash = _DASHES[(kind if rate else trial) % len(_DASHES)]
                figure.add_scatter(
                    x=[point["step"] for point in own],
                    y=[point[name] for point in own],
                    name=chart_text(": ".join(filter(None, (label, title * (rate or not label))))),
                    mode="lines+markers" if rate or len(own) < 30 else "lines",
                    line={"color": COLOURS[trial % len(COLOURS)], "dash": dash},
                    marker={"symbol": _SYMBOLS[trial % len(_SYMBOLS)]},
                )
    figure.update_layout(showlegend=True).update_xaxes(title="Step", rangemode="tozero")
    return figure.update_yaxes(
        title="On the validation data" if rate else "Loss",
        tickformat=".0%" if rate else None,
        rangemode="tozero",
    )


def trials_table(
    trials: Sequence[Trial], labels: Sequence[str], chosen: int | None, metrics: Sequence[Metric]
) -> Html:
    """Each finished trial, and under them the baselines on the best one's validation items."""
    shown = [metric for metric in metrics if any(metric.name in t.figures for t in trials)]
    rows: list[Sequence[object]] = []
    for number, (trial, label) in enumerate(zip(trials, labels, strict=False)):
        best = badge("best", "right") if number == chosen and len(labels) > 1 else None
        name = join((label, " ", badge("failed", "wrong") if trial.error else best))
        rows.append((name, trial.error or trial.epoch, *_cells(trial.figures, shown)))
    for system, figures in trials[chosen or 0].baselines.items():
        rows.append((f"{system} (baseline)", "", *_cells(figures, shown)))
    return table_html(("System", "Epoch kept", *_headings(shown)), rows)


def systems_table(systems: Sequence[TrainedSystem], metrics: Sequence[Metric]) -> Html:
    """Tabulate trained systems with their validation metrics."""
    figures = [
        {name: Estimate(**figure) for name, figure in system.details.get("validation", {}).items()}
        for system in systems
    ]
    shown = [metric for metric in metrics if any(metric.name in own for own in figures)]
    rows = (
        (s.name, s.recipe, s.details.get("data", "").rpartition("@")[0], *_cells(own, shown))
        for s, own in zip(systems, figures, strict=True)
    )
    return table_html(("Name", "Recipe", "Trained on", *_headings(shown)), rows)


def _headings(metrics: Sequence[Metric]) -> list[str]:
    return [*(f"{metric.label} (95% interval)" for metric in metrics), "Validation items"]


def _cells(figures: Mapping[str, Estimate], metrics: Sequence[Metric]) -> list[str]:
    cells = [
        numbers.figure(figures[m.name], m.is_rate) if m.name in figures else "" for m in metrics
    ]
    return [*cells, next((f"{figure.n:,}" for figure in figures.values()), "none")]
