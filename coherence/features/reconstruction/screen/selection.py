"""The dataset and the runs in view."""

from dataclasses import dataclass
from functools import partial

import streamlit as st

from coherence.evaluation.listing import list_runs, run_labels
from coherence.evaluation.variants import best_first
from coherence.features.reconstruction.marks import export_marks
from coherence.features.reconstruction.mistakes import Attempt, attempt_of
from coherence.features.reconstruction.task import TASK
from coherence.records.datasets import Dataset
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.ui.cache import reduced
from coherence.ui.downloads import download
from coherence.ui.launch import run_button
from coherence.ui.pickers import pick_dataset, pick_runs
from coherence.ui.run_files import files_menu
from coherence.ui.toolbar import activity, toolbar

MOST_SYSTEMS = 3
FILTERS = ("show", "of", "turns", "text", "tag", "position", "place", "repeat", "sort")
"""The inspector's parameters in the URL."""


@dataclass(frozen=True)
class Selection:
    workspace: Workspace
    dataset: Dataset
    runs: list[Run]
    """The chosen runs that have results."""
    all_runs: list[Run]
    labels: dict[int, str]

    def attempts(self, run: Run) -> dict[str, Attempt]:
        return reduced(self.workspace, run, attempt_of)


def choose_dataset(workspace: Workspace) -> Dataset | None:
    with toolbar("selection"):
        return _pick_dataset(workspace)


def choose_runs(workspace: Workspace) -> Selection | None:
    """None when there is nothing to show yet; the screen then offers what would fill it."""
    with toolbar("selection"):
        dataset = _pick_dataset(workspace)
        if dataset is None:
            return None
        runs = best_first(list_runs(workspace, TASK.name, dataset))
        chosen = pick_runs(runs, most=MOST_SYSTEMS) if runs else []
        run_button(workspace, TASK.name, dataset, primary=not runs)
        ready = [run for run in chosen if run.job.done]
        files_menu(workspace, TASK.name, dataset, ready, partial(_mark_exports, workspace, dataset))
    activity(workspace, dataset, chosen, TASK.name)
    if ready:
        return Selection(workspace, dataset, ready, runs, run_labels(runs))
    if not runs:
        st.info(
            "No system has reconstructed these dialogues yet. **Run a system** shuffles them and "
            "starts one; the baselines need no model and take seconds."
        )
    elif not chosen:
        st.info(f"Choose up to {MOST_SYSTEMS} systems above.")
    elif any(run.job.active for run in chosen):
        st.info("The results appear here when the run ends.")
    return None


def _pick_dataset(workspace: Workspace) -> Dataset | None:
    return pick_dataset(workspace, TASK.kinds, task=TASK.name, resets=(*FILTERS, "ordered"))


def _mark_exports(workspace: Workspace, dataset: Dataset) -> None:
    write = partial(export_marks, workspace, dataset)
    download("Export tags and notes", f"{dataset.name}-notes.jsonl", write)
    download("Export tags and notes as a spreadsheet", f"{dataset.name}-notes.xlsx", write)
