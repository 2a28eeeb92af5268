"""The inspector: one dialogue at a time, shuffled, original and as each system ordered it."""

from collections.abc import Collection, Sequence

import streamlit as st

from coherence.features.reconstruction.browsing import examples
from coherence.features.reconstruction.marks import Marks, marks_of
from coherence.features.reconstruction.screen.filters import choose_query, clear_filters
from coherence.features.reconstruction.screen.marks import marks_form
from coherence.features.reconstruction.screen.selection import Selection
from coherence.features.reconstruction.task import TASK
from coherence.features.reconstruction.views import Answer, by_shuffle, order_columns
from coherence.records.items import Turn
from coherence.ui import on_screen
from coherence.ui.cache import cache_key, cached
from coherence.ui.dialogue_columns import board
from coherence.ui.stepper import step_through
from coherence.ui.toolbar import toolbar
from coherence.views.dialogue_columns import board_data
from coherence.views.text import plain
from coherence.views.verbatim import verbatim


@st.fragment
def inspector_view(selection: Selection) -> None:
    """A fragment, so that a step draws nothing but the example."""
    workspace, runs = selection.workspace, selection.runs
    marks = marks_of(workspace, selection.dataset)
    with toolbar("examples"):
        query = choose_query(selection, marks)
        keys = cached(
            (query, [cache_key(run) for run in runs]),
            lambda: examples({run.id: selection.attempts(run) for run in runs}, query),
        )
        st.space("stretch")
        key = step_through(keys, "Example", *map(selection.attempts, runs)) if keys else None
    if key is None:
        st.info("No dialogue passes these filters.")
        st.button("Show all dialogues", on_click=clear_filters)
        return

    results = [(run, workspace.results.find(run.id, key)) for run in runs]
    answers = [
        Answer(selection.labels[run.id], run.spec.system, *TASK.unpack(result), result.error)
        for run, result in results
        if result
    ]
    dialogue = workspace.datasets.item(selection.dataset, answers[0].case.dialogue_id)
    assert dialogue is not None
    coherent = {order for each in marks.get(dialogue.id, {}).values() for order in each.coherent}
    boards(dialogue.turns, answers, coherent)
    note = marks.get(dialogue.id, {}).get(workspace.actor.name, Marks()).note
    on_screen.offer_example(workspace, runs, key, note=note)
    if absent := [selection.labels[run.id] for run, result in results if not result]:
        st.caption(f"No result for this dialogue from {plain(' or '.join(absent))}.")
    marks_form(workspace, selection.dataset, answers, marks)
    raw_outputs(answers)


def boards(
    original: Sequence[Turn], answers: Sequence[Answer], coherent: Collection[object] = ()
) -> None:
    groups = by_shuffle(answers)
    with st.container():
        if len(groups) > 1:
            st.caption("These systems were given different shuffles, so each has its own board.")
        for k, group in enumerate(groups):
            board(board_data(order_columns(original, group, coherent)), f"shuffle-{k}")
        for answer in answers:
            if answer.error:
                st.warning(f"**{plain(answer.label)}** gave no order. {plain(answer.error)}")


def raw_outputs(answers: Sequence[Answer]) -> None:
    with st.expander("Prompts and raw outputs"):
        for column, answer in zip(st.columns(len(answers)), answers, strict=True):
            output = answer.output
            column.html(
                verbatim(
                    answer.label,
                    order=(", ".join(map(str, output.order)) if output else "") or "None",
                    true_order=", ".join(map(str, answer.case.correct_order)),
                    raw_output=output.raw if output else None,
                    prompt=output.prompt if output else None,
                )
            )
