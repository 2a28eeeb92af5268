"""The public datasets that one click can fetch."""

import streamlit as st

from coherence.datasets.catalogue import catalogue
from coherence.datasets.pulling import start_pull
from coherence.formats.catalogue import CatalogueEntry
from coherence.records.items import Kind
from coherence.store.workspace import Workspace
from coherence.ui import screens, url_state
from coherence.ui.progress import show_progress
from coherence.ui.widgets import showing_errors
from coherence.views.text import plain

_GROUPS: dict[str, tuple[str, tuple[Kind, ...]]] = {
    "dialogues": ("Dialogues", ("dialogues", "utterances")),
    "entailment": ("Entailment", ("entailment",)),
    "selection": ("Response selection", ("selection", "judgements")),
    "qa": ("Conversational QA", ("qa", "rewrites")),
    "ratings": ("People's ratings", ("ratings",)),
}


def catalogue_view(workspace: Workspace) -> None:
    """Show the public datasets, each with a button that gets it."""
    pulls = workspace.jobs.all("pull")
    show_progress(workspace, pulls)
    labels = {key: label for key, (label, _) in _GROUPS.items()}
    group = url_state.choose(
        "For", "shelf", labels, widget=st.pills, required=True, label_visibility="collapsed"
    )
    busy = {job.spec["name"] for job in pulls if job.active}
    entries = [entry for entry in catalogue().values() if entry.kind in _GROUPS[group][1]]
    for first in range(0, len(entries), 2):
        for cell, entry in zip(st.columns(2), entries[first : first + 2], strict=False):
            with cell.container(border=True, height="stretch", gap="xsmall"):
                _entry(workspace, entry, entry.name in busy)


def _entry(workspace: Workspace, entry: CatalogueEntry, busy: bool) -> None:
    dataset, curated = workspace.datasets.find(entry.name), workspace.sets.find(entry.name)
    size = f" · {max(entry.size / 1e6, 0.1):.1f} MB" if entry.size else ""
    clicked = False
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**[{plain(entry.title)}]({entry.homepage})**{size}", width="stretch")
        if dataset:
            screens.link("data", ":material/check: Open", view="browse", dataset=dataset.id)
        elif curated:
            screens.link("curate", ":material/check: Open", set=curated.id)
        elif entry.url is None:
            st.link_button("Its repository", entry.homepage)
        else:
            key = f"pull-{entry.name}"
            clicked = st.button("Get", key=key, icon=":material/download:", disabled=busy)
    st.markdown(plain(entry.description))
    st.caption(f"Licence: {plain(entry.licence)} · {plain(entry.citation)}")
    if clicked:
        with showing_errors():
            start_pull(workspace, entry.name)
            st.rerun()
