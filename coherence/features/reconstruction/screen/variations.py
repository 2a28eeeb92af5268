"""Draws the view Speakers and shuffles: how much a result owes to speaker names and to luck."""

from collections import Counter
from functools import partial
from statistics import fmean, stdev
from typing import get_args

import streamlit as st

from coherence.evaluation.control import can_vary, runs_differing_only_in, start_variant
from coherence.features.reconstruction.patterns import by_shuffle, consistency
from coherence.features.reconstruction.records import Tags
from coherence.features.reconstruction.screen import patterns
from coherence.features.reconstruction.screen.selection import ReconstructSelection
from coherence.records.jobs import Run
from coherence.ui import on_screen, url_state
from coherence.ui.charts import chart, show_differences
from coherence.ui.progress import show_unfinished
from coherence.ui.toolbar import link
from coherence.ui.widgets import owner_button, showing_errors
from coherence.views.charts import Bar, bar_chart
from coherence.views.numbers import count
from coherence.views.text import plain

_SHUFFLES = 5


def variations_view(selection: ReconstructSelection) -> None:
    """Draw one system's results with other speaker names and shuffles, or buttons to run them."""
    runs = {str(run.id): run for run in selection.runs}
    names = {key: plain(selection.labels[run.id]) for key, run in runs.items()}
    run = runs[url_state.view(names, "varied")] if len(runs) > 1 else selection.runs[0]
    if not can_vary(run):
        st.info(
            "These orders came from a file, a person or your own code, so this screen cannot ask "
            "for more. Runs of the same system with other settings still appear below."
        )
    st.subheader("Speaker names", anchor=False)
    _tags(selection, run)
    st.subheader("Several shuffles", anchor=False)
    _repeated_shuffles(selection, run)


def _tags(selection: ReconstructSelection, run: Run) -> None:
    st.caption(
        "A name before each turn, such as A or B, gives much away where one speaker always opens. "
        "Renaming them at random hides who opens, and hiding them also hides who alternates."
    )
    variants = runs_differing_only_in(selection.all_runs, run, "tags")
    siblings = {each.spec.settings["tags"]: each for each in [*variants, run]}
    missing = [tags for tags in get_args(Tags) if tags not in siblings]
    if (
        missing
        and can_vary(run)
        and owner_button(selection.workspace, f"Run with speakers {' and '.join(missing)}")
    ):
        with showing_errors():
            for tags in missing:
                start_variant(selection.workspace, run, tags=tags)
            st.rerun()
    for each in siblings.values():
        if each is not run:
            show_unfinished(selection.workspace, each.job)
    ready = {t: siblings[t] for t in get_args(Tags) if t in siblings and siblings[t].job.done}
    if len(ready) < 2:
        return
    ids = ",".join(str(each.id) for each in ready.values())
    first = next(iter(ready.values()))
    patterns.headline_charts(
        selection,
        {f"Speakers {t}": each for t, each in ready.items()},
        first,
        "tags",
        ids,
        "speaker names",
    )
    show_differences(selection.workspace, ready, patterns.HEADLINES)


def _repeated_shuffles(selection: ReconstructSelection, run: Run) -> None:
    st.caption("The same dialogues, shuffled again, show how much one shuffle's figure is luck.")
    largest = max([run, *runs_differing_only_in(selection.all_runs, run, "repeats")], key=_repeats)
    if _repeats(largest) == 1:
        if can_vary(run) and owner_button(
            selection.workspace, f"Run on {_SHUFFLES} shuffles of each dialogue"
        ):
            with showing_errors():
                start_variant(selection.workspace, run, repeats=_SHUFFLES)
                st.rerun()
        return
    if largest is not run:
        show_unfinished(selection.workspace, largest.job)
    rounds = patterns.cached_breakdown(selection, largest, by_shuffle)
    if len(rounds) < 2:
        return
    left, right = st.columns(2, gap="medium")
    examples = partial(patterns.wrong_orders_link, largest, runs=largest.id)
    with left, on_screen.showing([largest]):
        bars = [
            Bar(
                f"Shuffle {k + 1}", each, run.spec.system, link=examples(**{"where.shuffle": k + 1})
            )
            for k, each in rounds.items()
        ]
        bars += patterns.baseline_bars(largest, "exact", [run.spec.system])
        chart(
            bar_chart(bars, "Exact order"),
            "shuffles",
            partial(patterns.open_run, selection, largest),
            title="Exact order on each shuffle",
        )
    values = [each.value or 0.0 for each in rounds.values()]
    outcomes = Counter(patterns.cached_breakdown(selection, largest, consistency).values())
    right.markdown(
        f"Over {len(values)} shuffles, exact order averages **{fmean(values):.1%}**, with a "
        f"standard deviation of **{100 * stdev(values):.1f}** points; it ranges from "
        f"{min(values):.1%} to {max(values):.1%}.\n\n"
        f"Of {count(outcomes.total(), 'dialogue')}, {outcomes['always']:,} are right on every "
        f"shuffle, {outcomes['sometimes']:,} on some, and {outcomes['never']:,} on none."
    )
    right.button(
        "Inspect those that depend on the shuffle",
        disabled=not outcomes["sometimes"],
        on_click=patterns.open_examples,
        args=([link(show="sometimes", runs=largest.id)],),
    )


def _repeats(run: Run) -> int:
    return int(run.spec.settings["repeats"])
