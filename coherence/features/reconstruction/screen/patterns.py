"""Draws the Patterns view: each system's figures and breakdowns, which link to their examples."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import streamlit as st

from coherence.evaluation import control
from coherence.features.reconstruction import patterns
from coherence.features.reconstruction.explorer import Orders
from coherence.features.reconstruction.mistakes import MISTAKES, ScoredOrder
from coherence.features.reconstruction.patterns import RateWithChance, band_key, band_label
from coherence.features.reconstruction.screen.selection import (
    MOST_SYSTEMS,
    ReconstructSelection,
)
from coherence.features.reconstruction.task import TASK
from coherence.records.figures import Estimate
from coherence.records.jobs import Run
from coherence.ui import on_screen, url_state
from coherence.ui.cache import cache_key, cached, metrics_of
from coherence.ui.charts import chart, show_differences
from coherence.ui.launch import clicked_baseline
from coherence.ui.toolbar import link, open_link
from coherence.ui.widgets import owner_button, showing_errors
from coherence.views import charts, numbers
from coherence.views.charts import Bar, Mark, Series, Square
from coherence.views.markup import table_html, tag
from coherence.views.numbers import count
from coherence.views.text import plain

HEADLINES = TASK.metrics[:2]


T = TypeVar("T")


def patterns_view(selection: ReconstructSelection) -> None:
    """Draw the headline figures, and the breakdowns by length, position and error."""
    _headline_figures(selection)
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("By length", anchor=False)
        chart(
            _by_length(selection),
            "by-length",
            open_examples,
            title="Exact order by the length of the dialogue",
        )
    with right:
        st.subheader("By position", anchor=False)
        chart(
            _by_position(selection),
            "by-position",
            open_examples,
            title="Turns put in the right place, by position",
        )
    st.subheader("Errors", anchor=False)
    st.caption("One order can show several errors.")
    chart(_by_mistake(selection), "errors", open_examples, title="Errors in the orders")
    st.subheader("Where each turn is put", anchor=False)
    st.caption(
        "A row is the turn at one position of the original; its squares show how often it is put "
        "at each place, so the diagonal is right. "
        f"Positions past {patterns.MOST_POSITIONS} are not drawn."
    )
    for column, run in zip(st.columns(3), selection.runs, strict=False):
        with column, on_screen.showing([run]):
            st.markdown(f"**{plain(selection.labels[run.id])}**")
            title = f"Where {selection.labels[run.id]} puts each turn"
            chart(
                _position_map(selection, run), f"position-map-{run.id}", open_examples, title=title
            )


def open_examples(mark: Sequence[Any]) -> None:
    """Open the explorer on the examples behind a clicked mark of a chart."""
    open_link(mark, "inspect", *Orders.narrowed_by)


def open_run(selection: ReconstructSelection, run: Run, mark: Sequence[Any]) -> None:
    """Open a mark's examples. For a baseline, first find or start its run on `run`'s items."""
    name = dict(parse_qsl(mark[0])).get("baseline")
    if name is None:
        open_examples(mark)
        return
    with showing_errors():
        if not (baseline := clicked_baseline(selection.workspace, run, name)):
            return
        open_examples([link(show="wrong", of=baseline.id)])
        ids = dict.fromkeys(str(each.id) for each in (baseline, *selection.runs))
        url_state.put(runs=",".join(list(ids)[:MOST_SYSTEMS]))


def _headline_figures(selection: ReconstructSelection) -> None:
    runs, labels = selection.runs, selection.labels
    measured = {run.id: metrics_of(selection.workspace, run) for run in runs}
    counted = {key: each["exact"].n for key, each in measured.items()}
    largest = max(runs, key=lambda run: (bool(run.baselines), counted[run.id]))
    systems = {run.spec.system for run in runs}
    sizes = set(counted.values())
    amount = f"{counted[largest.id]:,} shuffled dialogues"
    if len(sizes) > 1:
        each = ", ".join(f"{n:,}" for n in counted.values())
        amount = f"The runs differ in size (n = {each}); baselines are on {amount}"
    st.html(tag("div", "co-muted", f"{amount}. Click a bar or a point for its examples."))
    headline_charts(selection, {labels[run.id]: run for run in runs}, largest, "scores")
    if len(sizes) > 1:
        st.caption("On the dialogues that count in both runs:")
        last_first = {labels[run.id]: run for run in runs[::-1]}
        show_differences(selection.workspace, last_first, HEADLINES)
    for run in runs:
        _unusable_notice(selection, run, measured[run.id]["unusable"])
    with st.expander("Every metric, and how each run was made"):
        columns = {labels[key]: each for key, each in measured.items()}
        columns |= {f"{n} (baseline)": b for n, b in largest.baselines.items() if n not in systems}
        st.html(_metrics_table(columns))
        for run in runs:
            st.code(run.signature, language=None, wrap_lines=True)


def headline_charts(
    selection: ReconstructSelection,
    runs: Mapping[str, Run],
    like: Run,
    key: str,
    ids: str | None = None,
    by: str = "system",
) -> None:
    """Draw each headline metric of the runs, by label, beside the baselines on `like`'s items.

    With `ids`, a click on a bar puts those runs in view. `by` says in what the runs differ.
    """
    for column, metric in zip(st.columns(2, gap="medium"), HEADLINES, strict=True):
        bars = []
        for label, run in runs.items():
            figure = metrics_of(selection.workspace, run)[metric.name]
            bars.append(Bar(label, figure, run.spec.system, link=wrong_orders_link(run, runs=ids)))
        bars += baseline_bars(like, metric.name, {run.spec.system for run in runs.values()})
        with column, on_screen.showing(runs.values()):
            clicked, title = partial(open_run, selection, like), f"{metric.label} by {by}"
            chart(
                charts.bar_chart(bars, metric.label), f"{key}-{metric.name}", clicked, title=title
            )
            st.caption(metric.description)


def _unusable_notice(selection: ReconstructSelection, run: Run, unusable: Estimate) -> None:
    """Say when a low score comes from outputs that are no order, and offer the remedy."""
    amount = sum("unusable" in scored.mistakes for scored in selection.counted(run).values())
    if not amount:
        return
    variants = control.runs_differing_only_in(selection.all_runs, run, "decoding")
    tried = {each.spec.settings["decoding"] for each in variants}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.write(
            f"**{plain(selection.labels[run.id])}**: {amount:,} of {unusable.n:,} outputs do not "
            "use each turn once. They are scored as they are."
        )
        if "constrained" in tried or not control.can_vary(run):
            return
        if owner_button(
            selection.workspace, "Run with constrained decoding", key=f"constrain-{run.id}"
        ):
            with showing_errors():
                started = control.start_variant(selection.workspace, run, decoding="constrained")
                url_state.put(runs=f"{started.id},{url_state.get('runs')}")
                st.rerun()


def baseline_bars(run: Run, metric: str, drawn: Collection[str]) -> list[Bar]:
    """Return bars for the baselines on `run`'s items, except those already `drawn`."""
    return [
        Bar(name, each[metric], kind="baseline", link=link(baseline=name))
        for name, each in run.baselines.items()
        if name not in drawn
    ]


def wrong_orders_link(run: Run, **filters: object) -> str:
    """Return a link to a run's wrong orders, or to all of them if none is wrong."""
    perfect = "exact" in run.metrics and run.metrics["exact"].value == 1
    return link(show="all" if perfect else "wrong", of=run.id, **filters)


def _metrics_table(columns: Mapping[str, Mapping[str, Estimate]]) -> str:
    rows: list[list[object]] = [
        [
            tag("div", "", metric.label, tag("div", "co-muted", metric.description)),
            *(numbers.figure(each[metric.name], metric.is_rate) for each in columns.values()),
        ]
        for metric in TASK.metrics
    ]
    sizes = ["n", *(f"{each['exact'].n:,}" for each in columns.values())]
    return table_html(["With 95% interval", *columns], [*rows, sizes])


def cached_breakdown(
    selection: ReconstructSelection, run: Run, find: Callable[[Sequence[ScoredOrder]], T]
) -> T:
    """Apply `find` to the orders that the run's figures count, and cache the result."""
    key = (find.__qualname__, cache_key(run))
    return cached(key, lambda: find(list(selection.counted(run).values())))


def _series(selection: ReconstructSelection, run: Run, marks: dict[str, Mark]) -> Series:
    return Series(selection.labels[run.id], run.spec.system, marks)


def _errors_of(run: Run, estimate: Estimate, **filters: object) -> Mark:
    """A mark that leads to the wrong examples behind it, or to all where none is wrong."""
    show = "all" if estimate.value == 1 else "wrong"
    return Mark(estimate, link(show=show, of=run.id, **filters))


def _largest_samples(found: Sequence[dict[T, RateWithChance]]) -> dict[T, RateWithChance]:
    """For each category, in order, the point of the run that has most dialogues in it."""
    points = [item for each in found for item in each.items()]
    return dict(sorted(points, key=lambda item: (item[0], item[1].estimate.n)))


def _by_length(selection: ReconstructSelection) -> Any:
    found = [cached_breakdown(selection, run, patterns.by_length) for run in selection.runs]
    series = []
    for run, points in zip(selection.runs, found, strict=True):
        marks = {
            band_label(band): _errors_of(run, point.estimate, **{"where.length": band_key(band)})
            for band, point in points.items()
        }
        series.append(_series(selection, run, marks))
    bands = _largest_samples(found)
    figure = charts.grouped_bars(series, list(map(band_label, bands)), "Turns", "Exact order")
    return charts.with_chance(figure, [point.chance for point in bands.values()])


def _by_position(selection: ReconstructSelection) -> Any:
    found = [cached_breakdown(selection, run, patterns.by_position) for run in selection.runs]
    series = []
    for run, points in zip(selection.runs, found, strict=True):
        marks = {}
        for k, point in points.items():
            at = k + 1 if point.estimate.value == 1 else None
            examples = link(show="all", of=run.id, position=k + 1, place=at)
            marks[str(k + 1)] = Mark(point.estimate, examples)
        series.append(_series(selection, run, marks))
    positions = _largest_samples(found)
    categories = [str(k + 1) for k in positions]
    figure = charts.line_chart(series, categories, "Position in the original", "Turns in place")
    return charts.with_chance(figure, [point.chance for point in positions.values()])


def _by_mistake(selection: ReconstructSelection) -> Any:
    found = [cached_breakdown(selection, run, patterns.by_mistake) for run in selection.runs]
    names = [name for name in MISTAKES if any(each[name].value for each in found)] or MISTAKES
    series = []
    for run, shares in zip(selection.runs, found, strict=True):
        marks = {MISTAKES[name]: Mark(shares[name], link(show=name, of=run.id)) for name in names}
        series.append(_series(selection, run, marks))
    categories = [MISTAKES[name] for name in names]
    return charts.grouped_bars(series, categories, "", "Dialogues", counts=True)


def _position_map(selection: ReconstructSelection, run: Run) -> Any:
    cells = cached_breakdown(selection, run, patterns.position_map)
    squares = [
        Square(
            column=at,
            row=position,
            share=times / having,
            hover=f"Turn {position + 1} put at {at + 1}<br>"
            f"{times:,} of {count(having, 'dialogue')} ({times / having:.0%})",
            link=link(show="all", of=run.id, position=position + 1, place=at + 1),
        )
        for (position, at), (times, having) in cells.items()
    ]
    ticks = [str(k + 1) for k in range(max((max(cell) for cell in cells), default=0) + 1)]
    return charts.matrix_chart(squares, ticks, "Place given", "True position", run.spec.system)
