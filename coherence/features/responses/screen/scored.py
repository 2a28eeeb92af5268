"""Choosing the questions and the systems, and the view of what they selected."""

import streamlit as st

from coherence.evaluation.listing import list_runs
from coherence.evaluation.presets import presets
from coherence.features.responses.screen import mistakes, questions, twins
from coherence.features.responses.screen.shown import Shown, accuracies, pick_rule
from coherence.store.workspace import Workspace
from coherence.ui.launch import run_button
from coherence.ui.pickers import pick_dataset, pick_runs
from coherence.ui.toolbar import activity, toolbar


def scored_view(workspace: Workspace, view: str) -> None:
    with toolbar("select"):
        dataset = pick_dataset(workspace, ["selection"], task="select", resets=["tag", "most"])
        if dataset is None:
            return
        available = list_runs(workspace, "select", dataset)
        runs = pick_runs(available) if available else []
        rule = pick_rule(workspace, runs)
        model = presets("select")[0].name
        run_button(workspace, "select", dataset, primary=not available, suggested=model)
    activity(workspace, dataset, runs, "select")

    shown = Shown(workspace, dataset, [run for run in runs if run.job.done], rule)
    if not available:
        st.info("No system has answered these questions yet. Press **Run a system** to score one.")
    elif not runs:
        st.info("Choose the systems to compare.")
    elif shown.runs:
        accuracies(shown)
        match view:
            case "questions":
                questions.browse(shown)
            case "fooling":
                mistakes.most_fooling(shown)
            case "reasons":
                mistakes.accuracy_by(shown, "reason")
            case "origins":
                mistakes.accuracy_by(shown, "origin")
            case "twins":
                twins.curated_against_random(shown)
