"""The replies that generators wrote, one context at a time."""

from collections.abc import Sequence

import streamlit as st

from coherence.evaluation.listing import list_runs, run_labels
from coherence.features.responses.generation.task import TASK
from coherence.features.responses.generation.views import replies_html
from coherence.records.jobs import Result, Run
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, screens, url_state
from coherence.ui.cache import cache_key, cached
from coherence.ui.launch import run_button
from coherence.ui.pickers import pick_dataset, pick_runs
from coherence.ui.stepper import step_through
from coherence.ui.toolbar import activity, toolbar
from coherence.views.verbatim import verbatim


def asked_for(workspace: Workspace) -> bool:
    """Whether the URL names runs of `generate`, whose examples are on this screen."""
    named = url_state.get("runs").split(",")
    return any(named) and any(str(run.id) in named for run in list_runs(workspace, TASK.name))


def generated_replies(workspace: Workspace) -> None:
    with toolbar("replies"):
        dataset = pick_dataset(workspace, TASK.kinds, task=TASK.name)
        if dataset is None:
            return
        available = list_runs(workspace, TASK.name, dataset)
        runs = pick_runs(available) if available else []
        run_button(workspace, TASK.name, dataset, label="Generate replies", primary=not available)
    activity(workspace, dataset, runs, TASK.name)
    keys = list(dict.fromkeys(key for run in runs for key in _keys(workspace, run)))
    if not available:
        st.info("No system has replied to this dataset yet. Press **Generate replies**.")
    elif not runs:
        st.info("Choose the systems to compare.")
    elif keys:
        with st.container(horizontal=True, vertical_alignment="center"):
            key = step_through(keys, "Context")
            where = {"view": "leaderboard", "task": TASK.name, "dataset": dataset.id}
            screens.link("results", "See the leaderboard", **where)
        _show(workspace, runs, key)
        on_screen.offer_example(workspace, runs, key)


def _keys(workspace: Workspace, run: Run) -> list[str]:
    scores = workspace.results.scores
    return cached(("keys", cache_key(run)), lambda: [score.key for score in scores(run.id)])


def _show(workspace: Workspace, runs: Sequence[Run], key: str) -> None:
    labels = run_labels(runs)
    results: list[tuple[str, Run, Result]] = [
        (labels[run.id], run, result)
        for run in runs
        if (result := workspace.results.find(run.id, key))
    ]
    st.html(replies_html(results))
    outputs = ((label, TASK.unpack(result)[1]) for label, _, result in results)
    if prompts := {label: output.prompt for label, output in outputs if output and output.prompt}:
        with st.expander("What the models read"):
            for label, prompt in prompts.items():
                st.html(verbatim(label, prompt=prompt))
