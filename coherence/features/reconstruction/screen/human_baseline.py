"""Draws the view Your turn, in which a person orders dialogues as a human baseline."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import streamlit as st

from coherence.evaluation.control import best_first
from coherence.evaluation.listing import list_runs
from coherence.features.reconstruction.human_baseline import make_run, progress_of, save_order
from coherence.features.reconstruction.records import ShuffledDialogue
from coherence.features.reconstruction.screen.boards import draw_boards
from coherence.features.reconstruction.screen.selection import MOST_SYSTEMS
from coherence.features.reconstruction.task import TASK
from coherence.features.reconstruction.views import SystemOrder
from coherence.records.datasets import Dataset
from coherence.records.orders import arranged
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.components import component
from coherence.ui.widgets import showing_errors
from coherence.views.blocks import cells_of
from coherence.views.numbers import count

_FILES = [Path(__file__).with_name(name) for name in ("pad.js", "pad.css")]


def human_baseline_view(workspace: Workspace, dataset: Dataset) -> None:
    """Draw the next dialogue to order, or the saved order that the URL names."""
    answered, upcoming = progress_of(workspace, dataset)
    review = next((pair for pair in answered if pair[0].id == url_state.get("ordered")), None)
    if review is None:
        url_state.note_unmet("Your turn", "ordered", "You have not ordered that dialogue.")
        url_state.put(ordered=None)
    right = sum(output.order == case.correct_order for case, output in answered)
    with st.container(horizontal=True, vertical_alignment="center"):
        if answered:
            st.write(
                f"You have ordered {count(len(answered), 'dialogue')}, {right:,} exactly right."
            )
            if st.button("Compare with the systems", help="Makes a run of your orders so far."):
                with showing_errors():
                    _compare(workspace, dataset)
        else:
            st.write(
                "Click the turns in the order in which you think they were spoken. Your orders "
                "become a human baseline, so each is final once saved."
            )
        if review and upcoming:
            close_review = partial(url_state.put, ordered=None)
            st.button("Next dialogue", type="primary", shortcut="Right", on_click=close_review)
    if review:
        case, output = review
        answer = SystemOrder("Your order", f"person:{workspace.actor.name}", case, output)
        draw_boards(arranged(case.shown, case.correct_order), [answer])
    elif upcoming:
        _ordering_pad(workspace, dataset, upcoming)
    else:
        st.success("No dialogue of this dataset is left for you to order.")


def _compare(workspace: Workspace, dataset: Dataset) -> None:
    own = make_run(workspace, dataset)
    runs = best_first(list_runs(workspace, TASK.name, dataset))
    others = [run for run in runs if run.spec.system != own.spec.system]
    ids = ",".join(str(run.id) for run in [own, *others][:MOST_SYSTEMS])
    url_state.put(view="patterns", runs=ids, ordered=None)
    st.rerun()


def _ordering_pad(workspace: Workspace, dataset: Dataset, case: ShuffledDialogue) -> None:
    key = f"pad-{dataset.id}"

    def save() -> None:
        # The order names the dialogue that was on screen, whatever has been drawn since.
        if sent := st.session_state[key].get("order"):
            with showing_errors():
                save_order(workspace, dataset, sent["dialogue"], sent["places"])
                url_state.put(ordered=sent["dialogue"])

    turns = [asdict(cell) for cell in cells_of(case.shown, range(len(case.shown)))]
    data = {"dialogue": case.id, "turns": turns}
    component("pad", *_FILES)(data=data, key=key, on_order_change=save)
