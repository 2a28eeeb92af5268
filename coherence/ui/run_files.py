"""Files in and out of a task's screen: a run's outputs, and outputs that were made elsewhere."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from coherence import formats
from coherence.evaluation.cases import cases_of
from coherence.evaluation.control import specify
from coherence.evaluation.exports import export_run
from coherence.evaluation.listing import run_labels
from coherence.evaluation.predictions import score_predictions
from coherence.evaluation.task import task_named
from coherence.records.datasets import Dataset
from coherence.records.jobs import Run, RunSpec
from coherence.store.workspace import Workspace
from coherence.ui.dialogs import open_dialog
from coherence.ui.downloads import download
from coherence.ui.feedback import explained
from coherence.ui.forms import settings_form
from coherence.ui.launch import limit_and_seed, show_first
from coherence.views.text import plain


def files_menu(
    workspace: Workspace,
    task: str | Mapping[str, str],
    dataset: Dataset,
    runs: Sequence[Run],
    more: Callable[[], None] | None = None,
) -> None:
    """Show the Files menu, which exports these runs and scores predictions made elsewhere.

    Args:
        task: A task's name or, on a screen with several, labels by task.
        more: Draws the screen's own downloads.
    """
    with st.popover("Files", icon=":material/folder_open:"):
        label = "Score predictions made elsewhere"
        scoring = st.button(label, icon=":material/upload_file:")
        labels = run_labels(runs)
        for run in runs:
            write = partial(export_run, workspace, run)
            download(f"Export {plain(labels[run.id])}", f"{run.name}.jsonl", write)
        if more:
            more()
    if scoring:
        open_dialog(label, _score_form, workspace, task, dataset)


def _write_items(workspace: Workspace, spec: RunSpec, path: Path) -> None:
    task, cases = task_named(spec.task), cases_of(workspace, spec)
    formats.write_jsonl((row for case in cases for row in task.rows(case, None)), path)


def _score_form(workspace: Workspace, task: str | Mapping[str, str], dataset: Dataset) -> None:
    if not isinstance(task, str):
        task = st.radio("The file holds", list(task), format_func=task.__getitem__)
    line, deciding = task_named(task).predictions_help, task_named(task).presentation_settings
    st.write(f"Outputs for **{plain(dataset.name)}** become a run like any other. {line}")
    upload = st.file_uploader("Predictions")
    with st.expander("How the items were presented"):
        settings = settings_form(task_named(task).settings_type, f"score-{task}", only=deciding)
        limit, seed = limit_and_seed(dataset)
    with explained():
        spec = specify(task, dataset, "file:", settings, seed, limit)
        with st.container(horizontal=True):
            scoring = st.button("Score", type="primary", disabled=upload is None)
            write = partial(_write_items, workspace, spec)
            hint = "The items as these settings present them, with their ids and true answers."
            download("Items to answer", f"{task}-items.jsonl", write, hint)
        if scoring and upload:
            with TemporaryDirectory() as folder, st.spinner("Scoring"):
                path = Path(folder) / Path(upload.name).name
                path.write_bytes(upload.getvalue())
                run = score_predictions(workspace, task, dataset, path, settings, seed, limit)
            show_first([run])
            st.rerun()
