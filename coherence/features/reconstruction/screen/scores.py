"""The chosen systems' figures, beside the baselines."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

import streamlit as st

from coherence.evaluation.variants import alike, baseline_run, can_vary, start_variant
from coherence.features.reconstruction.screen.selection import FILTERS, MOST_SYSTEMS, Selection
from coherence.features.reconstruction.task import TASK
from coherence.records.figures import Estimate
from coherence.records.jobs import Run
from coherence.ui import url_state
from coherence.ui.cache import differences, metrics_of
from coherence.ui.charts import chart
from coherence.ui.feedback import explained
from coherence.ui.toolbar import link, open_link
from coherence.views import numbers
from coherence.views.bars import Bar, bar_chart
from coherence.views.markup import table_html, tag
from coherence.views.text import plain

HEADLINES = TASK.metrics[:2]


def open_examples(mark: Sequence[Any]) -> None:
    open_link(mark, "inspect", FILTERS)


def open_run(selection: Selection, run: Run, mark: Sequence[Any]) -> None:
    """As `open_examples`, but a baseline's bar first finds or starts its run on `run`'s items."""
    name = dict(parse_qsl(mark[0])).get("baseline")
    if name is None:
        open_examples(mark)
        return
    with explained():
        baseline = baseline_run(selection.workspace, run, name)
        open_examples([link(show="wrong", of=baseline.id)])
        ids = dict.fromkeys(str(each.id) for each in (baseline, *selection.runs))
        url_state.put(runs=",".join(list(ids)[:MOST_SYSTEMS]))


def scores(selection: Selection) -> None:
    runs, labels = selection.runs, selection.labels
    measured = {run.id: metrics_of(selection.workspace, run) for run in runs}
    counted = {key: each["exact"].n for key, each in measured.items()}
    fullest = max(runs, key=lambda run: (bool(run.baselines), counted[run.id]))
    systems = {run.spec.system for run in runs}
    sizes = set(counted.values())
    amount = f"{counted[fullest.id]:,} shuffled dialogues"
    if len(sizes) > 1:
        each = ", ".join(f"{n:,}" for n in counted.values())
        amount = f"The runs differ in size (n = {each}); baselines are on {amount}"
    st.html(tag("div", "co-muted", f"{amount}. Click any mark to see its examples."))
    for column, metric in zip(st.columns(2, gap="medium"), HEADLINES, strict=True):
        bars = [
            Bar(labels[run.id], measured[run.id][metric.name], run.spec.system, link=errors(run))
            for run in runs
        ]
        bars += baseline_bars(fullest, metric.name, systems)
        with column:
            clicked = partial(open_run, selection, fullest)
            chart(bar_chart(bars, metric.label), f"scores-{metric.name}", clicked)
    if len(sizes) > 1:
        st.caption("On the dialogues that count in both runs:")
        differences(selection.workspace, {labels[run.id]: run for run in runs[::-1]}, HEADLINES)
    for run in runs:
        _unusable(selection, run, measured[run.id]["unusable"])
    with st.expander("Every metric, and how each run was made"):
        columns = {labels[key]: each for key, each in measured.items()}
        columns |= {f"{n} (baseline)": b for n, b in fullest.baselines.items() if n not in systems}
        st.html(_table(columns))
        for run in runs:
            st.code(run.signature, language=None, wrap_lines=True)


def _unusable(selection: Selection, run: Run, unusable: Estimate) -> None:
    """Say when a low score comes from outputs that are no order, and offer the remedy."""
    amount = round((unusable.value or 0) * unusable.n) - (run.job.failed - run.server_faults)
    if amount <= 0:
        return
    tried = {each.spec.settings["decoding"] for each in alike(selection.all_runs, run, "decoding")}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.write(
            f"**{plain(selection.labels[run.id])}**: {amount:,} of {unusable.n:,} outputs do not "
            "use each turn once. They are scored as they are."
        )
        if "constrained" in tried or not can_vary(run):
            return
        if st.button("Run with constrained decoding", key=f"constrain-{run.id}"):
            with explained():
                started = start_variant(selection.workspace, run, decoding="constrained")
                url_state.put(runs=f"{started.id},{url_state.get('runs')}")
                st.rerun()


def baseline_bars(run: Run, metric: str, drawn: Collection[str]) -> list[Bar]:
    """The baselines on `run`'s items, but for those that are `drawn` as systems already."""
    return [
        Bar(name, each[metric], kind="baseline", link=link(baseline=name))
        for name, each in run.baselines.items()
        if name not in drawn
    ]


def errors(run: Run, **filters: object) -> str:
    """The link to a run's wrong orders, or to all of them where it has none wrong."""
    perfect = "exact" in run.metrics and run.metrics["exact"].value == 1
    return link(show="all" if perfect else "wrong", of=run.id, **filters)


def _table(columns: Mapping[str, Mapping[str, Estimate]]) -> str:
    rows: list[list[object]] = [
        [
            tag("span", "", metric.label, title=metric.description),
            *(numbers.figure(each[metric.name], metric.is_rate) for each in columns.values()),
        ]
        for metric in TASK.metrics
    ]
    sizes = ["n", *(f"{each['exact'].n:,}" for each in columns.values())]
    return table_html(["With 95% interval", *columns], [*rows, sizes])
