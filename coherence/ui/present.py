"""The parts of the Present screen: the pins in order, the slides, and the report."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from coherence.evaluation.leaderboard import leaderboards
from coherence.records.texts import LONGEST
from coherence.report import pins
from coherence.report.page import DEFAULT_TITLE, write_report
from coherence.report.pins import Pin
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.charts import draw_blocks
from coherence.ui.forms import autosaving
from coherence.ui.pickers import step_through
from coherence.ui.publish import publish_button
from coherence.ui.widgets import callback, download
from coherence.views.markup import tag
from coherence.views.text import plain

_NO_CONTROLS = (
    '<style>[data-testid="stSidebar"], [data-testid="stHeader"] { display: none; }</style>'
)


def ways_to_show(workspace: Workspace, pinned: Sequence[Pin]) -> None:
    """Show the buttons that start the slides, download the report and publish a site."""
    if not (pinned or leaderboards(workspace)):
        return
    buttons = st.container(horizontal=True)
    with st.expander("Settings of the report"):
        title = st.text_input("Title of the report", DEFAULT_TITLE, LONGEST["title"])
        everything = st.checkbox("With every leaderboard", not pinned, disabled=not pinned)
    with buttons:
        if pinned:
            start = {"view": "slides", "item": None}
            url_state.button("Start presenting", start, type="primary", icon=":material/slideshow:")
        write = partial(write_report, workspace, title=title, everything=everything)
        hint = "One file that opens anywhere, with data, methods and signatures."
        download("Download the report", "report.html", write, hint)
        publish_button(workspace)


def pin_list(workspace: Workspace, pinned: Sequence[Pin]) -> None:
    """List the pins, which the owner can edit, move and remove."""
    for number, pin in enumerate(pinned):
        card = st.container(border=True, gap="xsmall")
        with card.container(horizontal=True, vertical_alignment="center"):
            if workspace.actor.is_owner:
                _edit(workspace, pinned, number)
            else:
                st.html(tag("div", "", tag("b", "", pin.title), " ", pin.note))
            url_state.button("Show", {"view": "slides", "item": pin.id}, key=f"show-{pin.id}")
        if pin.basis:
            card.caption(plain(pin.basis))


def unpinned_list(workspace: Workspace) -> None:
    """Let the owner bring back a pin. The latest is in view, and the others are folded away."""
    if not workspace.actor.is_owner or not (gone := pins.unpinned(workspace)):
        return
    _undo_row(workspace, gone[0])
    if earlier := gone[1:]:
        with st.expander(f"Unpinned earlier ({len(earlier):,})"):
            for pin in earlier:
                _undo_row(workspace, pin)


def _undo_row(workspace: Workspace, pin: Pin) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"Unpinned: {plain(pin.title)}", width="content")
        undo = callback(pins.repin, workspace, pin.id)
        st.button("Undo", key=f"repin-{pin.id}", icon=":material/undo:", on_click=undo)


def _edit(workspace: Workspace, pinned: Sequence[Pin], number: int) -> None:
    pin, ids = pinned[number], [each.id for each in pinned]
    reword = partial(pins.reword, workspace, pin.id)
    title = autosaving(f"title-{pin.id}", pin.title, partial(reword, "title"))
    st.text_input(f"Title of pin {number + 1}", **title)
    note = autosaving(f"note-{pin.id}", pin.note, partial(reword, "note"))
    st.text_area("Note", height=68, **note)
    for label, other in (("Up", number - 1), ("Down", number + 1)):
        order = [key for key in ids if key != pin.id]
        order.insert(other, pin.id)
        move = callback(pins.reorder, workspace, order)
        st.button(label, key=f"{label}-{pin.id}", disabled=not 0 <= other < len(ids), on_click=move)
    st.button("Unpin", key=f"unpin-{pin.id}", on_click=callback(pins.unpin, workspace, pin.id))


def slides(pinned: Sequence[Pin]) -> None:
    """Show one pin at a time, without the app's controls."""
    st.html(_NO_CONTROLS)
    by_id = {pin.id: pin for pin in pinned}
    with st.container(horizontal=True, vertical_alignment="center"):
        title = st.container()
        pin = by_id[step_through(list(by_id), "Pin")]
        url_state.button("Leave", {"view": None, "item": None}, shortcut="Esc")
    title.html(tag("h1", "co-title", pin.title))
    if pin.basis:
        st.caption(plain(pin.basis))
    if pin.note:
        st.html(tag("p", "co-note", pin.note, dir="auto"))
    draw_blocks(pin.blocks, pin.id)
    if pin.address:
        st.html(tag("a", "co-link co-muted", "Open it in the workbench", href=f"./{pin.address}"))
