"""Patterns: how often each system is right, and where it goes wrong. Every mark can be clicked."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import streamlit as st

from coherence.features.reconstruction import patterns
from coherence.features.reconstruction.mistakes import MISTAKES
from coherence.features.reconstruction.patterns import Attempt, Point
from coherence.features.reconstruction.screen.filters import band_key, band_label
from coherence.features.reconstruction.screen.scores import open_examples, scores
from coherence.features.reconstruction.screen.selection import Selection
from coherence.records.figures import Estimate
from coherence.records.jobs import Run
from coherence.ui.cache import cache_key, cached
from coherence.ui.charts import chart
from coherence.ui.toolbar import link
from coherence.views.charts import (
    Mark,
    Series,
    Square,
    grouped_bars,
    lines,
    square_map,
    with_chance,
)
from coherence.views.numbers import count
from coherence.views.text import plain

T = TypeVar("T")


def patterns_view(selection: Selection) -> None:
    scores(selection)
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("By length", anchor=False)
        chart(_by_length(selection), "by-length", open_examples)
    with right:
        st.subheader("By position", anchor=False)
        chart(_by_position(selection), "by-position", open_examples)
    st.subheader("Errors", anchor=False)
    st.caption("One order can show several errors.")
    chart(_by_mistake(selection), "errors", open_examples)
    st.subheader("Where each turn is put", anchor=False)
    st.caption(
        "A row is the turn at one position of the original; its squares show how often it is put "
        "at each place, so the diagonal is right. "
        f"Positions past {patterns.MOST_POSITIONS} are not drawn."
    )
    for column, run in zip(st.columns(3), selection.runs, strict=False):
        with column:
            st.markdown(f"**{plain(selection.labels[run.id])}**")
            chart(_position_map(selection, run), f"position-map-{run.id}", open_examples)


def pattern(selection: Selection, run: Run, find: Callable[[Sequence[Attempt]], T]) -> T:
    return cached(
        (find.__qualname__, cache_key(run)), lambda: find(list(selection.attempts(run).values()))
    )


def _series(selection: Selection, run: Run, marks: dict[str, Mark]) -> Series:
    return Series(selection.labels[run.id], run.spec.system, marks)


def _errors_of(run: Run, estimate: Estimate, **filters: object) -> Mark:
    """A mark that leads to the wrong examples behind it, or to all where none is wrong."""
    show = "all" if estimate.value == 1 else "wrong"
    return Mark(estimate, link(show=show, of=run.id, **filters))


def _fullest(found: Sequence[dict[T, Point]]) -> dict[T, Point]:
    """For each category, the point of the run that has most dialogues in it."""
    points = sorted(
        (item for each in found for item in each.items()), key=lambda i: i[1].estimate.n
    )
    return dict(points)


def _by_length(selection: Selection) -> Any:
    found = [pattern(selection, run, patterns.by_length) for run in selection.runs]
    series = [
        _series(
            selection,
            run,
            {
                band_label(band): _errors_of(run, point.estimate, turns=band_key(band))
                for band, point in points.items()
            },
        )
        for run, points in zip(selection.runs, found, strict=True)
    ]
    bands = dict(sorted(_fullest(found).items()))
    figure = grouped_bars(series, [band_label(band) for band in bands], "Turns", "Exact order")
    return with_chance(figure, [point.chance for point in bands.values()])


def _by_position(selection: Selection) -> Any:
    found = [pattern(selection, run, patterns.by_position) for run in selection.runs]
    series = []
    for run, points in zip(selection.runs, found, strict=True):
        marks = {}
        for k, point in points.items():
            at = k + 1 if point.estimate.value == 1 else None
            marks[str(k + 1)] = Mark(
                point.estimate, link(show="all", of=run.id, position=k + 1, place=at)
            )
        series.append(_series(selection, run, marks))
    positions = dict(sorted(_fullest(found).items()))
    categories = [str(k + 1) for k in positions]
    figure = lines(series, categories, "Position in the original", "Turns in place")
    return with_chance(figure, [point.chance for point in positions.values()])


def _by_mistake(selection: Selection) -> Any:
    found = [pattern(selection, run, patterns.by_mistake) for run in selection.runs]
    names = [name for name in MISTAKES if any(each[name].value for each in found)] or MISTAKES
    series = [
        _series(
            selection,
            run,
            {MISTAKES[name]: Mark(each[name], link(show=name, of=run.id)) for name in names},
        )
        for run, each in zip(selection.runs, found, strict=True)
    ]
    return grouped_bars(series, [MISTAKES[name] for name in names], "", "Dialogues", counts=True)


def _position_map(selection: Selection, run: Run) -> Any:
    cells = pattern(selection, run, patterns.position_map)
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
    return square_map(squares, ticks, "Place given", "True position", run.spec.system)
