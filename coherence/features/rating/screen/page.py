"""Draws the Rate screen: the form for a new round, or the chosen round."""

from itertools import count

import streamlit as st

from coherence.evaluation.listing import list_runs, run_labels
from coherence.evaluation.task import task_named
from coherence.features.rating.rounds import create_round
from coherence.features.rating.screen.round import choose_round, deck, progress_view
from coherence.records.rounds import RoundSettings
from coherence.store.workspace import Workspace
from coherence.ui import screens, session, url_state
from coherence.ui.command_lines import command
from coherence.ui.forms import settings_form
from coherence.ui.launch import run_button
from coherence.ui.on_screen import offer_commands
from coherence.ui.pickers import pick_dataset
from coherence.ui.toolbar import activity, toolbar
from coherence.ui.widgets import heading, showing_errors


def new_round(workspace: Workspace) -> None:
    """Draw the form that makes a round, and offer to generate replies if there are too few."""
    st.write(
        "In a round, people rate several systems' replies to the same contexts, blind and "
        "shuffled. It takes two systems, and checking a metric against the ratings takes five."
    )
    with toolbar("round"):
        dataset = pick_dataset(workspace, task_named("generate").kinds, task="generate")
        if dataset is None:
            return
        every = list_runs(workspace, "generate", dataset)
        runs = {run.id: run for run in reversed(every) if run.job.status == "done"}
        run_button(workspace, "generate", dataset, label="Generate replies", primary=len(runs) < 2)
        if st.button("Import ratings made elsewhere", icon=":material/upload_file:"):
            screens.go("data", view="import")
    activity(workspace, dataset, [], "generate")
    if len(runs) < 2:
        so_far = "Only one system has" if runs else "No system has"
        st.info(f"{so_far} replied to this dataset yet. Press **Generate replies**.")
        screens.link("select", "Train generators of your own", view="train")
        return

    labels, taken = run_labels(list(runs.values())), {one.name for one in workspace.rounds.all()}
    with st.container(border=True):
        chosen = st.multiselect("Systems", runs, list(runs), format_func=labels.__getitem__)
        wishes = (f"round-{number}" for number in count(1))
        name = st.text_input("Name", next(wish for wish in wishes if wish not in taken))
        settings = settings_form(RoundSettings, "round", columns=4)
        with st.container(horizontal=True):
            clicked = st.button("Make the round", type="primary")
            if taken:
                st.button("Cancel", on_click=url_state.put, kwargs={"view": None})
        if clicked:
            with showing_errors():
                made = create_round(workspace, name, [runs[key] for key in chosen], settings)
                url_state.put(round=made.id, view=None, dataset=None, runs=None)
                st.rerun()


workspace = session.workspace()
heading("Rate", "How good is this system's reply?")

if url_state.get("view") == "new" or not workspace.rounds.all():
    offer_commands(lambda: [command("round", "RUN", "RUN", "--name", "ROUND")])
    new_round(workspace)
else:
    round_, view, rater = choose_round(workspace)
    offer_commands(lambda: [command("rate", round_.name), command("ratings", round_.name)])
    if view == "deck":
        deck(round_, rater)
    else:
        progress_view(workspace, round_, rater)
