"""The examples of a task that has no screen of its own, one item at a time."""

import streamlit as st

from coherence.evaluation.listing import list_runs
from coherence.evaluation.task import task_named
from coherence.records.jobs import Run
from coherence.report import exhibits
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, screens
from coherence.ui.cache import cache_key, cached
from coherence.ui.charts import draw_blocks
from coherence.ui.launch import files_menu, run_button
from coherence.ui.pickers import pick_dataset, pick_runs, step_through
from coherence.ui.toolbar import activity, toolbar


def examples_view(
    workspace: Workspace, task: str, action: str = "Run a system", noun: str = "Example"
) -> tuple[list[Run], str] | None:
    """Returns the runs and the item in view. `action` labels the button that starts a run."""
    with toolbar("examples"):
        dataset = pick_dataset(workspace, task_named(task).kinds, task=task)
        if dataset is None:
            return None
        available = list_runs(workspace, task, dataset)
        runs = pick_runs(available) if available else []
        run_button(workspace, task, dataset, label=action, primary=not available)
        files_menu(workspace, task, dataset, runs)
    activity(workspace, dataset, runs, task)
    keys = list(dict.fromkeys(key for run in runs for key in _keys(workspace, run)))
    if not available:
        st.info(f"No system has been run on this dataset yet. Press **{action}**.")
    elif not runs:
        st.info("Choose the systems to compare.")
    if not keys:
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        key = step_through(keys, noun)
        where = {"view": "leaderboard", "task": task, "dataset": dataset.id}
        screens.link("results", "See the leaderboard", **where)
    draw_blocks(exhibits.example(workspace, runs, key).blocks, "example")
    on_screen.offer_example(workspace, runs, key)
    return runs, key


def _keys(workspace: Workspace, run: Run) -> list[str]:
    scores = workspace.results.scores
    return cached(("keys", cache_key(run)), lambda: [score.key for score in scores(run.id)])
