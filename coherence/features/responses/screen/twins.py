"""The same questions with curated and with random false candidates."""

import streamlit as st

from coherence.features.responses.screen.shown import Shown
from coherence.features.responses.selection.metrics import ACCURACY
from coherence.features.responses.selection.results import (
    match_twins,
    twin_runs,
    twins_of,
    unmatched,
)
from coherence.records.jobs import Run
from coherence.ui import screens, url_state
from coherence.ui.charts import chart
from coherence.ui.feedback import explained
from coherence.ui.launch import follow_runs
from coherence.views import numbers
from coherence.views.bars import Bar, bar_chart
from coherence.views.leaderboard import brief, gap_text
from coherence.views.markup import table_html
from coherence.views.text import plain


def curated_against_random(shown: Shown) -> None:
    workspace, metric = shown.workspace, ACCURACY[shown.rule]
    twins = twins_of(workspace, shown.dataset)
    if twins is None:
        _no_twin(shown)
        return
    other = twins.random if shown.dataset == twins.curated else twins.curated
    follow_runs(workspace, other, "select")
    if missing := unmatched(workspace, twins, shown.runs):
        label = f"Run {numbers.count(len(missing), 'system')} on {plain(other.name)} too"
        if st.button(label, type="primary", icon=":material/play_arrow:"):
            with explained():
                match_twins(workspace, twins, missing)
                st.rerun()
    st.caption(
        f"{plain(twins.random.name)} has the questions of {plain(twins.curated.name)} with false "
        "candidates drawn at random. If curation worked, accuracy is lower on the curated ones."
    )
    pairs = twin_runs(workspace, twins, shown.runs, metric)
    if not pairs:
        return

    def sides(curated: Run, random: Run) -> list[tuple[str, Run]]:
        return [("curated set", curated), ("random twin", random)]

    bars = [
        Bar(
            run.marked(f"{run.label}, {side}"),
            run.metrics[metric.name],
            run.spec.system,
            link=str(run.id),
        )
        for pair in pairs
        for side, run in sides(pair.curated, pair.random)
    ]
    bars += [
        Bar(f"{name}, {side}", run.baselines[name][metric.name], "", "baseline", str(run.id))
        for name in pairs[0].curated.baselines
        for side, run in sides(pairs[0].curated, pairs[0].random)
    ]
    rows = (
        [
            pair.curated.marked(pair.curated.label),
            f"{pair.gap.n:,}",
            *(brief(run.metrics[metric.name]) for run in (pair.curated, pair.random)),
            gap_text(pair.gap, rate=True),
            numbers.p_value(pair.gap.p),
        ]
        for pair in pairs
    )
    header = ["System", "n", "Curated", "Random", "Curated minus random", "p (Holm)"]
    st.html(table_html(header, rows))
    chart(
        bar_chart(bars, metric.label),
        "curated-against-random",
        lambda data: url_state.put(view="questions", runs=data[0], dataset=None, item=None),
    )


def _no_twin(shown: Shown) -> None:
    st.info(
        "This compares a frozen set with its twin: the same questions with random false "
        "candidates. This dataset has no twin. If it has random candidates of its own, as "
        "DailyDialog++ does, see By origin."
    )
    curated = shown.dataset.source.details.get("set")
    if curated is None:
        screens.link("curate", "Curate a set")
    else:
        screens.link("curate", "Make the twin on the Curate screen", set=curated, view="freeze")
