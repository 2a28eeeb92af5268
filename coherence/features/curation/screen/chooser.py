"""The row above a set: which set, which view, and who is judging."""

import streamlit as st

from coherence.evaluation import control
from coherence.features.curation.screen.judge import pick_rater
from coherence.records.curation import CuratedSet
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.progress import follow, unfinished

_VIEWS = {
    "board": "Board",
    "deck": "Deck",
    "raters": "Raters",
    "audit": "Audit",
    "freeze": "Freeze",
    "rules": "Rules",
}


def wants_new_set(workspace: Workspace) -> bool:
    return (
        url_state.get("view") == "new" or bool(url_state.get("making")) or not workspace.sets.all()
    )


def choose_set(workspace: Workspace) -> tuple[CuratedSet, str, str]:
    """The set, the view and the rater's name."""
    sets = {str(curated.id): curated for curated in reversed(workspace.sets.all())}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = {key: curated.name for key, curated in sets.items()}
        curated = sets[url_state.choose("Set", "set", names, resets=("item", "view", "shown"))]
        if workspace.actor.role != "owner":
            views = {name: _VIEWS[name] for name in ("raters", "audit", "freeze")}
            return curated, url_state.view(views), workspace.actor.name
        usual = "deck" if curated.judging.ratings > 1 else "board"
        view = url_state.view(_VIEWS, default=usual if curated.repositories else "raters")
        rater = pick_rater(workspace)
        st.button("New set", icon=":material/add:", on_click=url_state.put, kwargs={"view": "new"})
    return curated, view, rater


def follow_retrieval(workspace: Workspace, curated: CuratedSet) -> None:
    """The index being built behind the curator, and retrieval that has gone wrong."""
    building = workspace.jobs.all("mine", subject=curated.subject, most=1)
    follow(workspace, building)
    last = workspace.jobs.all("supply", subject=curated.subject, most=1)
    for job in (*building, *(job for job in last if job.error)):
        if control.can_resume(job):
            unfinished(workspace, job)
