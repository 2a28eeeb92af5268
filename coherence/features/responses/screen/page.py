"""The Select screen."""

from functools import partial

import streamlit as st

from coherence.evaluation.listing import list_runs
from coherence.evaluation.systems import presets
from coherence.features.responses.screen import breakdowns
from coherence.features.responses.screen.shown import ShownRuns, accuracies, pick_rule
from coherence.features.responses.screen.ten_generators import ten_buttons
from coherence.store.workspace import Workspace
from coherence.ui import session
from coherence.ui.about import about
from coherence.ui.explorer import explore_runs
from coherence.ui.launch import run_button
from coherence.ui.pickers import pick_dataset, pick_runs
from coherence.ui.toolbar import activity, title_row, toolbar
from coherence.ui.training_view import training_view
from coherence.ui.widgets import show_empty


def scored_view(workspace: Workspace, view: str) -> None:
    """Draw the pickers of questions and systems, their accuracies, and the chosen view."""
    with toolbar("select"):
        dataset = pick_dataset(workspace, ["selection"], task="select", resets=["most"])
        if dataset is None:
            return
        available = list_runs(workspace, "select", dataset)
        runs = pick_runs(available) if available else []
        rule = pick_rule(workspace, runs)
        model = presets("select")[0].name
        run_button(workspace, "select", dataset, primary=not available, suggested=model)
    activity(workspace, dataset, runs, "select")

    shown = ShownRuns(workspace, dataset, [run for run in runs if run.job.done], rule)
    if not available:
        remedy = "Press **Run a system** to score one."
        show_empty(workspace, "No system has answered these questions yet.", remedy)
    elif not runs:
        st.info("Choose the systems to compare.")
    elif shown.runs:
        accuracies(shown)
        match view:
            case "questions":
                explore_runs(workspace, shown.runs, loss=rule)
            case "fooling":
                breakdowns.most_fooling(shown)
            case "reasons":
                breakdowns.accuracy_by(shown, "reason")
            case "origins":
                breakdowns.accuracy_by(shown, "origin")
            case "twins":
                breakdowns.curated_against_random(shown)


VIEWS = {
    "questions": "Questions",
    "fooling": "Most fooling",
    "reasons": "By reason",
    "origins": "By origin",
    "twins": "Curated against random",
    "train": "Train",
}

ABOUT = about(
    "Each question offers a system the true reply among wrong ones. The system gives each a loss, "
    "and the lowest loss is its choice.",
    ["Context", "GOLD", "False candidate", "Loss", "Baseline", "Interval"],
    task="select",
)

workspace = session.workspace()
view = title_row("Select", "Which false candidates fool which system?", VIEWS, about=ABOUT)
if view == "train":
    training_view(workspace, "generate", "select", buttons=partial(ten_buttons, workspace))
else:
    scored_view(workspace, view)
