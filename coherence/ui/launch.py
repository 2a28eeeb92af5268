"""Making a run from a screen, by starting a system or scoring a file, and exporting one."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from coherence.evaluation.control import specify, start_run
from coherence.evaluation.listing import subject_of
from coherence.evaluation.presets import preset_settings
from coherence.evaluation.task import task_named
from coherence.records.datasets import Dataset
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.dialogs import open_dialog
from coherence.ui.feedback import explained
from coherence.ui.forms import settings_form
from coherence.ui.pickers import pick_system
from coherence.ui.progress import follow

Variants = Callable[[], Sequence[Mapping[str, Any]]]
"""Draws a screen's own widgets, and returns settings for each of the runs to start."""


def run_button(
    workspace: Workspace,
    task: str,
    dataset: Dataset,
    *,
    variants: Variants | None = None,
    skip: Sequence[str] = (),
    label: str = "Run a system",
    primary: bool = False,
    suggested: str = "",
) -> None:
    """Show the owner a button that opens the form for a new run.

    Args:
        variants: Draws the screen's own widgets, and returns settings for each run to start.
        skip: The settings that `variants` supplies, which the form leaves out.
        suggested: The system that is chosen at first.
    """
    if workspace.actor.role != "owner":
        return
    kind: Any = "primary" if primary else "secondary"
    if st.button(label, icon=":material/play_arrow:", type=kind, key=f"launch-{task}-{label}"):
        open_dialog(label, _form, workspace, task, dataset, variants, skip, suggested)


def _form(
    workspace: Workspace,
    task: str,
    dataset: Dataset,
    variants: Variants | None,
    skip: Sequence[str],
    suggested: str,
) -> None:
    system = pick_system(workspace, task, f"launch-{task}-system", suggested=suggested)
    changes = variants() if variants else [{}]
    limit, seed = limit_and_seed(dataset)
    with st.expander("Settings"):
        settings = settings_form(
            task_named(task).settings_type,
            f"launch-{task}-{system}",
            values=preset_settings(task, system or ""),
            skip=skip,
        )
    if st.button("Start", type="primary", disabled=not (system and changes)) and system:
        with explained():
            specs = [
                specify(task, dataset, system, {**settings, **c}, seed, limit) for c in changes
            ]
            show_first([start_run(workspace, spec) for spec in specs])
            st.rerun()


def limit_and_seed(dataset: Dataset) -> tuple[int | None, int]:
    """Ask how many of a dataset's items a run takes, and for its seed."""
    left, right = st.columns(2)
    limit = left.number_input(
        "Only the first", min_value=1, value=None, step=1, placeholder=f"All {dataset.size:,}"
    )
    return limit, right.number_input("Seed", min_value=0, step=1, help="Decides every random draw.")


def show_first(runs: Sequence[Run]) -> None:
    """Put new runs in front of those that the URL selects."""
    ids = [*(str(run.id) for run in runs), *filter(None, url_state.get("runs").split(","))]
    url_state.put(runs=",".join(ids))


def follow_runs(workspace: Workspace, dataset: Dataset, *tasks: str) -> None:
    """Show the progress of these tasks' runs on a dataset."""
    jobs = workspace.jobs.all("run", subject=subject_of(dataset))
    follow(workspace, [job for job in jobs if job.spec["task"] in tasks], partial=True)
