"""Draws the Conditions view: one system's figures in each condition, and how they differ."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from coherence.evaluation.control import can_vary
from coherence.features.entailment import conditions
from coherence.features.entailment.conditions import CONDITIONS
from coherence.features.entailment.screen.selection import (
    EntailSelection,
    add_run,
    missing_conditions,
)
from coherence.features.entailment.task import TASK
from coherence.features.entailment.views import label_word
from coherence.ui import on_screen, screens
from coherence.ui.cache import cached, metrics_of
from coherence.ui.charts import chart, show_differences, show_rows
from coherence.ui.toolbar import link, open_link
from coherence.ui.widgets import owner_button
from coherence.views import numbers
from coherence.views.charts import Bar, Square, bar_chart, matrix_chart
from coherence.views.methods import JACKKNIFE
from coherence.views.tables import Table, TableRow

_METRICS = {metric.name: metric for metric in TASK.metrics}


def conditions_view(selection: EntailSelection) -> None:
    """Draw accuracy, flips, confusion, label-order bias and coherence."""
    missing_conditions(selection.workspace, selection.dataset, selection.group)
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Accuracy", anchor=False)
        _accuracy(selection)
    with right:
        st.subheader("Answers that flip", anchor=False)
        _flips(selection)
    show_differences(selection.workspace, selection.runs, [_METRICS["accuracy"]])
    st.subheader("Confusion", anchor=False)
    st.caption("Each hypothesis counts under its true label, and the answer that the system gave.")
    for column, condition in zip(st.columns(3), selection.runs, strict=False):
        with column:
            _confusion(selection, condition)
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Label-order bias", anchor=False)
        _label_order(selection)
    with right:
        st.subheader("Coherence", anchor=False)
        _coherence(selection)
    if len(selection.groups) > 1:
        st.subheader("Every system on this dataset", anchor=False)
        _all_systems(selection)
    with st.expander("How each run was made"):
        for run in selection.runs.values():
            st.code(run.signature, language=None, wrap_lines=True)


def _open(mark: Sequence[Any]) -> None:
    open_link(mark, "examples")


def _bars(selection: EntailSelection, metric: str, show: str, suffix: str = "") -> list[Bar]:
    """A bar for each condition in which the metric is defined."""
    bars = []
    for name, run in selection.runs.items():
        if (found := metrics_of(selection.workspace, run)[metric]).value is not None:
            label = run.marked(name.capitalize() + suffix)
            bars.append(Bar(label, found, run.spec.system, link=link(show=show, of=run.id)))
    return bars


def _accuracy(selection: EntailSelection) -> None:
    bars = _bars(selection, "accuracy", "wrong")
    first = next(iter(selection.runs.values()))
    if majority := first.baselines.get("majority"):
        examples = link(show="minority", of=first.id)
        bars.append(Bar("majority", majority["accuracy"], kind="baseline", link=examples))
    chart(
        bar_chart(bars, "Accuracy"), "accuracy", _open, title="Accuracy in each order of the turns"
    )
    sizes = " and ".join(dict.fromkeys(f"{bar.estimate.n:,}" for bar in bars))
    notes = [
        f"The share of hypotheses judged rightly; n = {sizes}. The baseline majority always gives "
        "the commoner label. Click a bar for its examples."
    ]
    if repaired := len(conditions.matching(selection.counted("reconstructed"), {}, "repaired")):
        notes.append(f"{numbers.count(repaired, 'reconstructed order')} had to be completed.")
    st.caption(" ".join(notes))


def _flips(selection: EntailSelection) -> None:
    original = selection.counted("original")
    others = [name for name in selection.runs if name != "original"]
    if not original or not others:
        st.caption("Flips are counted against the original order, so they need it and one other.")
        return
    bars = [
        Bar(
            f"{name.capitalize()}: {words}",
            conditions.share_matching(selection.counted(name), original, kind),
            selection.group.first.spec.system,
            link=link(show=kind, of=selection.runs[name].id),
        )
        for name in others
        for kind, words in (("lost", "right to wrong"), ("gained", "wrong to right"))
    ]
    chart(
        bar_chart(bars, "Share of items"),
        "flips",
        _open,
        title="Answers that flip when the turns are reordered",
    )
    counts = [
        f"{len(conditions.matching(selection.counted(name), original, 'flips')):,} when {name}"
        for name in others
    ]
    st.caption(f"Answers that differ from the original's: {', '.join(counts)}.")


def _confusion(selection: EntailSelection, condition: str) -> None:
    counts, run = conditions.confusion(selection.counted(condition)), selection.runs[condition]
    squares = []
    for (truth, said), times in counts.items():
        having = counts[truth, True] + counts[truth, False]
        squares.append(
            Square(
                column=int(not said),
                row=int(not truth),
                share=0.7 * times / max(having, 1),
                hover=f"{times:,} of {having:,} {label_word(truth)} hypotheses "
                f"judged {label_word(said)}",
                link=link(show=conditions.cell_key(truth, said), of=run.id),
                text=f"{times:,}",
            )
        )
    unanswered = len(selection.counted(condition)) - sum(counts.values())
    failed = f" ({unanswered:,} without an answer)" if unanswered else ""
    st.markdown(f"**{condition.capitalize()}**{failed}")
    figure = matrix_chart(squares, ["True", "False"], "Judged", "Label", run.spec.system, 140)
    with on_screen.showing([run]):
        chart(
            figure, f"confusion-{condition}", _open, title=f"Labels and answers, {condition} order"
        )


def _label_order(selection: EntailSelection) -> None:
    st.caption(_METRICS["label_flips"].description)
    if bars := _bars(selection, "label_flips", "label-order"):
        chart(
            bar_chart(bars, "Label-order flips"),
            "label-order",
            _open,
            title="Answers that flip with the order of the labels",
        )
    else:
        st.write(
            "Undefined: this system is given no list of labels, so their order cannot sway it."
        )


def _coherence(selection: EntailSelection) -> None:
    workspace, dataset = selection.workspace, selection.dataset
    st.caption(
        "From Storks and Chai (2021). A span of consecutive turns entails the hypothesis exactly "
        "when it holds the evidence. Strict: every span is judged rightly. Lenient: the share "
        "that is."
    )
    bars = _bars(selection, "strict_coherence", "incoherent", ", strict")
    bars += _bars(selection, "lenient_coherence", "incoherent", ", lenient")
    if bars:
        chart(
            bar_chart(bars, "Coherence"),
            "coherence",
            _open,
            title="Coherence of the answers with the evidence",
        )
    elif not cached(
        ("annotated", dataset.hash),
        lambda: any(claim.annotated for claim in workspace.datasets.items(dataset)),
    ):
        st.write("Undefined: no evidence is marked in this dataset.")
        screens.link("data", "Get ConvEnt's annotated test items", view="catalogue")
    elif any(run.spec.settings["spans"] for run in selection.group.runs.values()):
        st.write("Undefined: none of the items judged so far has its evidence marked.")
    elif can_vary(selection.group.first) and owner_button(
        workspace,
        "Measure coherence",
        help="Runs the original condition again, asking about every span.",
    ):
        add_run(workspace, selection.group, condition="original", orders=None, spans=True)


def _all_systems(selection: EntailSelection) -> None:
    rows = []
    for label, group in selection.groups.items():
        address = screens.address("entail", dataset=selection.dataset.id, runs=group.key)
        found = {
            name: metrics_of(selection.workspace, run)["accuracy"]
            for name, run in group.runs.items()
            if run.job.done
        }
        shown = {name: group.runs[name].marked(numbers.figure(found[name])) for name in found}
        cells = [shown.get(name, "") for name in CONDITIONS]
        sizes = " / ".join(dict.fromkeys(f"{each.n:,}" for each in found.values()))
        rows.append(TableRow([label, *cells, sizes], {}, address))
    header = ["Accuracy, with 95% interval", *map(str.capitalize, CONDITIONS), "n"]
    runs = (run for group in selection.groups.values() for run in group.runs.values())
    with on_screen.showing(run for run in runs if run.job.done):
        show_rows(Table("Every system's accuracy in each order.", header, rows, [JACKKNIFE]))
