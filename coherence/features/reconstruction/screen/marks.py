"""Tagging the example on screen, writing a note, and marking an order as also coherent."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from coherence.features.reconstruction.marks import (
    Marks,
    marks_of,
    set_coherent,
    set_note,
    set_tags,
)
from coherence.features.reconstruction.mistakes import usable
from coherence.features.reconstruction.patterns import attempt_of
from coherence.features.reconstruction.screen.filters import MarksByDialogue
from coherence.features.reconstruction.views import Answer
from coherence.records.datasets import Dataset
from coherence.store.workspace import Workspace
from coherence.ui.forms import merged, saved
from coherence.ui.toolbar import toolbar
from coherence.views.text import plain


def marks_form(
    workspace: Workspace, dataset: Dataset, answers: Sequence[Answer], marks: MarksByDialogue
) -> None:
    dialogue = answers[0].case.dialogue_id
    by_author = marks.get(dialogue, {})
    own = by_author.get(workspace.actor.name, Marks())
    known = sorted({tag for each in marks.values() for made in each.values() for tag in made.tags})

    # Each dialogue has widgets of its own, so a late change cannot land on the next one.
    key, target = f"mark-{dataset.id}-{dialogue}", (workspace, dataset, dialogue)

    def retag(chosen: list[str]) -> None:
        now = marks_of(workspace, dataset).get(dialogue, {}).get(workspace.actor.name, Marks())
        set_tags(*target, merged(now.tags, own.tags, chosen))

    with toolbar("marks"):
        st.multiselect(
            "Tags",
            known,
            accept_new_options=True,
            placeholder="Add a tag",
            width=250,
            **saved(f"{key}-tags", own.tags, retag),
        )
        note = saved(f"{key}-note", own.note, partial(set_note, *target))
        st.text_input("Note", placeholder="Write a note", **note)
        if orders := _wrong_orders(answers):
            st.caption("Also coherent:", width="content")
        for order, labels in orders.items():
            save = partial(set_coherent, *target, order)
            mark = saved(f"{key}-{order}", order in own.coherent, save)
            st.checkbox(plain(" and ".join(labels)), **mark)
    for author, theirs in by_author.items():
        if theirs is not own and (theirs.tags or theirs.note):
            st.text(f"{author}: {' · '.join(filter(None, [*theirs.tags, theirs.note]))}")


def _wrong_orders(answers: Sequence[Answer]) -> dict[tuple[int, ...], list[str]]:
    """Each complete order that is not the original, with the systems that gave it."""
    orders: dict[tuple[int, ...], list[str]] = {}
    for answer in answers:
        attempt = attempt_of(answer.case, answer.output)
        if attempt.mistakes and (order := usable(attempt.positions, attempt.length)):
            orders.setdefault(order, []).append(answer.label)
    return orders
