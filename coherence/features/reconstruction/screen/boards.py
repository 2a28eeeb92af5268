"""Draws orders that belong to no stored run: those of a pasted dialogue, and a person's own."""

from collections.abc import Sequence

import streamlit as st

from coherence.features.reconstruction.views import SystemOrder, by_shuffle, order_columns
from coherence.records.items import Turn
from coherence.ui.charts import board
from coherence.views.blocks import board_data
from coherence.views.markup import verbatim
from coherence.views.text import plain


def draw_boards(original: Sequence[Turn], answers: Sequence[SystemOrder]) -> None:
    """Draw a board for each shuffle, and say why a system gave no order."""
    groups = by_shuffle(answers)
    with st.container():
        if len(groups) > 1:
            st.caption("These systems were given different shuffles, so each has its own board.")
        for k, group in enumerate(groups):
            board(board_data(order_columns(original, group)), f"shuffle-{k}")
        for answer in answers:
            if answer.error:
                st.warning(f"**{plain(answer.label)}** gave no order. {plain(answer.error)}")


def draw_raw_outputs(answers: Sequence[SystemOrder]) -> None:
    """Draw what each system read and wrote, in a closed section."""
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
