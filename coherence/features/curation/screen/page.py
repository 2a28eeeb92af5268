"""Draws the Curate screen: the choice of set, view and rater, and then that view."""

import streamlit as st

from coherence.evaluation import control
from coherence.evaluation.task import task_named
from coherence.features.curation.screen.audit import audit_view
from coherence.features.curation.screen.freeze import freeze_view
from coherence.features.curation.screen.judging import board, deck, rules_view
from coherence.features.curation.screen.new_set import new_set
from coherence.features.curation.screen.questions import questions_view
from coherence.features.curation.screen.raters import raters_view
from coherence.records.curation import CuratedSet, Judging, Mining
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.about import about
from coherence.ui.command_lines import changed_options, command
from coherence.ui.deck.widgets import pick_rater
from coherence.ui.on_screen import offer_commands
from coherence.ui.progress import show_progress, show_unfinished
from coherence.ui.server import expect_live_work
from coherence.ui.session import workspace
from coherence.ui.widgets import heading

_VIEWS = {
    "board": "Choose candidates",
    "deck": "Rate blind",
    "questions": "Questions",
    "raters": "Raters",
    "audit": "Audit",
    "freeze": "Freeze",
    "rules": "Rules",
}


_VIEW_COMMANDS = {
    "questions": "screened",
    "raters": "agreement",
    "audit": "audit",
    "freeze": "freeze",
    "rules": "rule",
}


def wants_new_set(workspace: Workspace) -> bool:
    """Say whether to show the form for a new set."""
    return (
        url_state.get("view") == "new" or bool(url_state.get("making")) or not workspace.sets.all()
    )


def choose_set(workspace: Workspace) -> tuple[CuratedSet, str, str]:
    """Draw the pickers, and return the chosen set, view and rater's name."""
    sets = {str(curated.id): curated for curated in reversed(workspace.sets.all())}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = {key: curated.name for key, curated in sets.items()}
        curated = sets[url_state.choose("Set", "set", names, resets=("item", "view", "shown"))]
        if workspace.actor.role != "owner":
            views = {name: _VIEWS[name] for name in ("raters", "questions", "audit", "freeze")}
            return curated, url_state.view(views), workspace.actor.name
        usual = "deck" if curated.judging.ratings > 1 else "board"
        view = url_state.view(_VIEWS, default=usual if curated.repositories else "raters")
        rater = pick_rater(workspace)
        st.button("New set", icon=":material/add:", on_click=url_state.put, kwargs={"view": "new"})
    return curated, view, rater


def follow_retrieval(workspace: Workspace, curated: CuratedSet) -> None:
    """Show the progress of the index and of new questions, and any retrieval that has failed."""
    building = workspace.jobs.all("mine", subject=curated.subject, most=1)
    building += workspace.jobs.all("grow", subject=curated.subject, most=1)
    show_progress(workspace, building)
    last = workspace.jobs.all("supply", subject=curated.subject, most=1)
    for job in (*building, *(job for job in last if job.error)):
        if control.can_resume(job):
            show_unfinished(workspace, job)


def set_command(workspace: Workspace, curated: CuratedSet) -> str:
    """Return the command line that would make this set."""

    def name(key: int | None, then: str) -> str:
        return found.name if key and (found := workspace.datasets.find(key)) else then

    first = name(curated.sources[0].dataset_id, curated.sources[0].name)
    repositories = [name(s.dataset_id, s.name) for s in curated.sources if s.role == "repository"]
    if not repositories:
        return command("import", "human_scores.jsonl", "--name", curated.name)
    values = curated.mining.model_dump(mode="json") | curated.judging.model_dump(mode="json")
    usual = Mining().model_dump(mode="json") | Judging().model_dump(mode="json") | {"limit": None}
    flags = (word for repository in repositories for word in ("--repository", repository))
    return command("mine", first, *flags, "--name", curated.name, *changed_options(values, usual))


def offer_set_commands(workspace: Workspace, curated: CuratedSet, view: str) -> None:
    """Offer the command lines that do what this view does."""
    judge = ("judge", curated.name, "--file", "judgements.jsonl")
    then = (_VIEW_COMMANDS[view], curated.name) if view in _VIEW_COMMANDS else judge
    offer_commands(lambda: [set_command(workspace, curated), command(*then)])


ABOUT = about(
    "Here you make a test in which a system must pick the true reply among wrong ones. Coherence "
    "retrieves candidates that look right, and you keep those that are wrong. Then you freeze the "
    "set, and score systems on it on Select.",
    ["Context", "GOLD", "False candidate", "Repository", "Shortcut", "Version"],
    source=task_named("select").citation,
)

here = workspace()
heading("Curate", "Is this candidate an acceptable reply here?", ABOUT)

if not (here.actor.is_owner or here.sets.all()):
    st.info("The owner has not made a set yet.")
elif here.actor.is_owner and wants_new_set(here):
    expect_live_work()
    offer_commands(lambda: [command("mine", "DATASET", "--repository", "DATASET", "--name", "SET")])
    new_set(here)
else:
    curated, view, rater = choose_set(here)
    offer_set_commands(here, curated, view)
    if view == "board":
        if curated.repositories and curated.mining.needs_model:
            expect_live_work()
        board(curated, rater)
    elif view == "deck":
        deck(curated, rater)
    elif view == "questions":
        questions_view(here, curated)
    elif view == "raters":
        raters_view(here, curated)
    elif view == "audit":
        audit_view(here, curated)
    elif view == "freeze":
        freeze_view(here, curated)
    else:
        rules_view(here, curated)
    follow_retrieval(here, curated)
