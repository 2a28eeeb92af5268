"""Renaming, removing, undoing a removal, and backing up."""

import time
from functools import partial

import streamlit as st

from coherence.admin import entries
from coherence.admin.backups import back_up
from coherence.store.removals import Removal
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.downloads import download
from coherence.ui.feedback import explained
from coherence.views.markup import table_html
from coherence.views.text import plain


def housekeeping_view(workspace: Workspace) -> None:
    if known := {f"{thing.table}-{thing.id}": thing for thing in entries.list_entries(workspace)}:
        labels = {key: str(thing) for key, thing in known.items()}
        thing = known[url_state.choose("Dataset, set, round or run", "thing", labels)]
        left, right = st.columns(2, border=True)
        with left:
            _rename(workspace, thing)
        with right:
            _remove(workspace, thing)
    else:
        st.write("The workspace holds nothing yet.")
    if removals := entries.removals(workspace):
        st.subheader("Removed", anchor=False)
    for removal in removals:
        _removed(workspace, removal)


def _rename(workspace: Workspace, thing: entries.WorkspaceEntry) -> None:
    name = st.text_input("New name", key=f"name-{thing}")
    if st.button("Rename", icon=":material/edit:"):
        with explained():
            entries.rename(workspace, thing, name)
            st.rerun()


def _remove(workspace: Workspace, thing: entries.WorkspaceEntry) -> None:
    going = (thing, *entries.dependents(workspace, thing))
    rows = ([entries.described(workspace, each)] for each in going)
    st.html(table_html(["Removing takes these, and can be undone"], rows))
    # The key keeps a late click from landing on the thing that takes this one's place.
    if st.button("Remove", icon=":material/delete:", key=f"remove-{thing.table}-{thing.id}"):
        with explained(), st.spinner("Removing"):
            entries.remove(workspace, thing)
            st.rerun()


def _removed(workspace: Workspace, removal: Removal) -> None:
    first, *others = removal.contents
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.markdown(plain(first) + (f", and {len(others)} that depended on it" if others else ""))
        undo = st.button("Undo", key=f"undo-{removal.name}", icon=":material/undo:")
        with st.popover("Delete for good"):
            st.write("This cannot be undone.")
            forget = st.button("Delete", key=f"forget-{removal.name}", type="primary")
    if undo or forget:
        with explained():
            (entries.undo if undo else entries.forget)(workspace, removal)
            st.rerun()


def backup_view(workspace: Workspace) -> None:
    st.write(
        "A backup is one file with every dataset, judgement, run, pin and trained system, as they "
        "were at one moment. People can go on working while it is made."
    )
    name = f"coherence-{time.strftime('%Y-%m-%d')}.zip"
    download("Back up the workspace", name, partial(back_up, workspace))
    st.write("To restore it, name an empty workspace, on SQLite or PostgreSQL:")
    st.code(f"COHERENCE_WORKSPACE=restored coherence restore {name}", language=None)
