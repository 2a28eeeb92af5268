"""Draws the toolbar that chooses the dataset and the runs in view."""

from dataclasses import dataclass
from functools import cache, partial

import streamlit as st

from coherence.evaluation.control import best_first
from coherence.evaluation.listing import list_runs, run_labels
from coherence.features.reconstruction.explorer import Orders
from coherence.features.reconstruction.marks import export_marks
from coherence.features.reconstruction.mistakes import ScoredOrder, score_order
from coherence.features.reconstruction.records import Ordering, ShuffledDialogue
from coherence.features.reconstruction.task import TASK
from coherence.records.datasets import Dataset
from coherence.records.items import Turn
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.ui.cache import counted_only, map_results
from coherence.ui.launch import files_menu, run_button
from coherence.ui.pickers import follow_system_link, pick_dataset, pick_runs
from coherence.ui.toolbar import activity, toolbar
from coherence.ui.widgets import download, show_empty

MOST_SYSTEMS = 3


@dataclass(frozen=True)
class ReconstructSelection:
    """The dataset and the runs that the screen shows."""

    workspace: Workspace
    dataset: Dataset
    runs: list[Run]
    """The chosen runs that have results."""
    all_runs: list[Run]
    labels: dict[int, str]

    def scored_orders(self, run: Run) -> dict[str, ScoredOrder]:
        """Every order that the run has saved, by item."""

        @cache
        def originals() -> dict[str, tuple[Turn, ...]]:
            return {item.id: item.turns for item in self.workspace.datasets.items(self.dataset)}

        def scored(case: ShuffledDialogue, output: Ordering | None) -> ScoredOrder:
            return score_order(originals()[case.dialogue_id], case, output)

        return map_results(self.workspace, run, scored)

    def counted(self, run: Run) -> dict[str, ScoredOrder]:
        """The orders that the run's figures count, so none that its system was trained on."""
        return counted_only(self.workspace, run, self.scored_orders(run))


def choose_runs(workspace: Workspace) -> ReconstructSelection | None:
    """Draw the toolbar. With no results to show, say how to get some and return None."""
    with toolbar("selection"):
        dataset = choose_dataset(workspace)
        if dataset is None:
            return None
        runs = best_first(list_runs(workspace, TASK.name, dataset))
        follow_system_link(runs)
        chosen = pick_runs(runs, most=MOST_SYSTEMS) if runs else []
        run_button(workspace, TASK.name, dataset, primary=not runs)
        ready = [run for run in chosen if run.job.done]
        files_menu(workspace, TASK.name, dataset, ready, partial(_mark_exports, workspace, dataset))
    activity(workspace, dataset, chosen, TASK.name)
    if ready:
        return ReconstructSelection(workspace, dataset, ready, runs, run_labels(runs))
    if not runs:
        show_empty(
            workspace,
            "No system has reconstructed these dialogues yet.",
            "**Run a system** shuffles them and starts one; the baselines need no model and take "
            "seconds.",
        )
    elif not chosen:
        st.info(f"Choose up to {MOST_SYSTEMS} systems above.")
    elif any(run.job.active for run in chosen):
        st.info("The results appear here when the run ends.")
    return None


def choose_dataset(workspace: Workspace) -> Dataset | None:
    """Draw the choice of dataset, and return None if there is none to choose."""
    return pick_dataset(
        workspace, TASK.kinds, task=TASK.name, resets=(*Orders.narrowed_by, "ordered")
    )


def _mark_exports(workspace: Workspace, dataset: Dataset) -> None:
    write = partial(export_marks, workspace, dataset)
    download("Export tags and notes", f"{dataset.name}-notes.jsonl", write)
    download("Export tags and notes as a spreadsheet", f"{dataset.name}-notes.xlsx", write)
