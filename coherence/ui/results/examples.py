"""The examples of a task that has no screen of its own."""

import streamlit as st

from coherence.evaluation.listing import list_runs
from coherence.evaluation.task import task_named
from coherence.store.workspace import Workspace
from coherence.ui import screens
from coherence.ui.explorer import explore_runs
from coherence.ui.launch import files_menu, run_button
from coherence.ui.pickers import pick_dataset, pick_runs
from coherence.ui.toolbar import activity, toolbar
from coherence.ui.widgets import show_empty


def examples_view(workspace: Workspace, task: str, action: str = "Run a system") -> None:
    """Draw the choice of runs, and the explorer. `action` labels the button that starts a run."""
    with toolbar("examples"):
        dataset = pick_dataset(workspace, task_named(task).kinds, task=task)
        if dataset is None:
            return
        available = list_runs(workspace, task, dataset)
        runs = pick_runs(available) if available else []
        run_button(workspace, task, dataset, label=action, primary=not available)
        files_menu(workspace, task, dataset, runs)
    activity(workspace, dataset, runs, task)
    if not available:
        show_empty(workspace, "No system has been run on this dataset yet.", f"Press **{action}**.")
    elif not runs:
        st.info("Choose the systems to compare.")
    if ready := [run for run in runs if run.job.done]:
        explore_runs(workspace, ready)
        where = {"view": "leaderboard", "task": task, "dataset": dataset.id}
        screens.link("results", "See the leaderboard", **where)
