"""Making a run from a screen, by starting a system or scoring a file, and exporting one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st

from coherence import formats
from coherence.evaluation.cases import cases_of
from coherence.evaluation.control import baseline_run, specify_run, start_run
from coherence.evaluation.cost import cost_of_runs
from coherence.evaluation.files import export_run, score_predictions
from coherence.evaluation.listing import dataset_subject, list_runs, run_labels
from coherence.evaluation.systems import preset_settings
from coherence.evaluation.task import task_named
from coherence.records.base import parse_settings
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotAllowedError
from coherence.records.jobs import Json, Run, RunSpec
from coherence.records.texts import shortfall
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.forms import settings_form
from coherence.ui.judge_picker import pick_judge
from coherence.ui.pickers import pick_system
from coherence.ui.progress import show_progress
from coherence.ui.widgets import download, open_dialog, owner_button, showing_errors
from coherence.views.text import plain

Variants = Callable[[], Sequence[Mapping[str, Any]]]
"""Draws a screen's own widgets, and returns settings for each of the runs to start."""
JudgePicker = Callable[[Workspace, str], tuple[str | None, str | None]]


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
    judge: JudgePicker | None = None,
) -> None:
    """Show the owner a button that opens the form for a new run.

    Args:
        variants: Draws the screen's own widgets, and returns settings for each run to start.
        skip: The settings that `variants` supplies, which the form leaves out.
        suggested: The system that is chosen at first.
        judge: Draws the choice of a judge, if the task has one and the usual choice will not do.
    """
    if workspace.actor.role != "owner":
        return

    def form() -> None:
        system = pick_system(workspace, task, f"launch-{task}-system", suggested=suggested)
        changes = variants() if variants else [{}]
        limit = _limit(dataset)
        record, values = task_named(task).settings_type, preset_settings(task, system or "")
        settings: dict[str, Any] = {}
        if "rubric" in record.model_fields:
            pick = judge or partial(pick_judge, none="None")
            settings["judge"], settings["rubric"] = pick(workspace, f"launch-{task}")
        with st.expander("Settings"):
            seed = _seed()
            key, drawn = f"launch-{task}-{system}", (*skip, *settings)
            settings |= settings_form(record, key, values=values, skip=drawn)
        specs: list[RunSpec] = []
        with showing_errors():
            specify = partial(specify_run, task, dataset, system or "", seed=seed, limit=limit)
            specs = [specify({**settings, **change}) for change in changes]
            show_cost(cost_of_runs(workspace, specs))
        if st.button("Start", type="primary", disabled=not (system and specs)):
            with showing_errors():
                show_first([start_run(workspace, spec) for spec in specs])
                st.rerun()

    kind: Any = "primary" if primary else "secondary"
    if st.button(label, icon=":material/play_arrow:", type=kind, key=f"launch-{task}-{label}"):
        open_dialog(label, form)


def show_cost(cost: str) -> None:
    """Show what `cost_of_runs` says, if anything, before the button that would spend it."""
    if cost:
        st.caption(f":material/payments: {cost}")


def _limit(dataset: Dataset) -> int | None:
    limit = st.number_input(
        "Only the first", min_value=1, value=None, step=1, placeholder=f"All {dataset.size:,}"
    )
    for said in shortfall(limit, dataset.size, f"items of {dataset.name}"):
        st.caption(plain(said))
    return limit


def _seed() -> int:
    return st.number_input("Seed", min_value=0, step=1, help="Decides every random draw.")


def clicked_baseline(workspace: Workspace, run: Run, baseline: str) -> Run | None:
    """Return the run with the examples of one of `run`'s baselines, which the owner's click starts
    if need be. Anyone else is then told why there are none."""
    try:
        return baseline_run(workspace, run, baseline)
    except NotAllowedError:
        st.toast(f"Only the figures of {plain(baseline)} are kept, until the owner runs it.")
        return None


def show_first(runs: Sequence[Run]) -> None:
    """Put new runs in front of those that the URL selects."""
    ids = [*(str(run.id) for run in runs), *filter(None, url_state.get("runs").split(","))]
    url_state.put(runs=",".join(ids))


def follow_runs(workspace: Workspace, dataset: Dataset, *tasks: str) -> None:
    """Show the progress of these tasks' runs on a dataset."""
    jobs = workspace.jobs.all("run", subject=dataset_subject(dataset))
    show_progress(workspace, [job for job in jobs if job.spec["task"] in tasks], partial=True)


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
    if not (runs or more or workspace.actor.is_owner):
        return
    with st.popover("Files", icon=":material/folder_open:"):
        label = "Score predictions made elsewhere"
        scoring = owner_button(workspace, label, icon=":material/upload_file:")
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


def _needed_runs(
    workspace: Workspace, task: str, dataset: Dataset, settings: Json, names: Sequence[str]
) -> Json:
    """Offer a menu for each setting that names a run, if the other settings need one."""
    record = task_named(task).settings_type
    with suppress(InputError):
        parse_settings(record, settings)
        return {}
    runs = list_runs(workspace, dataset=dataset)
    runs = [run for run in runs if run.spec.task != task and run.job.status == "done"]
    labels, chosen = run_labels(runs), {}
    options = {run.name: labels[run.id] for run in runs}
    for name in names:
        label = record.model_fields[name].title or name
        if not runs:
            raise InputError(
                f"These settings need a finished {label.lower()} on '{dataset.name}', and there is "
                "none. Run a system on this dataset first, on the screen of that task."
            )
        chosen[name] = st.selectbox(label, list(options), format_func=options.__getitem__)
    return chosen


def _score_form(workspace: Workspace, task: str | Mapping[str, str], dataset: Dataset) -> None:
    if not isinstance(task, str):
        task = st.radio("The file holds", list(task), format_func=task.__getitem__)
    line, deciding = task_named(task).predictions_help, task_named(task).presentation_settings
    st.write(f"Outputs for **{plain(dataset.name)}** become a run like any other. {line}")
    upload = st.file_uploader("Predictions")
    with st.expander("How the items were presented"):
        runs = [name for name in deciding if task_named(task).named_in_settings.get(name) == "run"]
        record = task_named(task).settings_type
        settings = settings_form(record, f"score-{task}", only=deciding, skip=runs)
        limit, seed = _limit(dataset), _seed()
    with showing_errors():
        settings |= _needed_runs(workspace, task, dataset, settings, runs)
        spec = specify_run(task, dataset, "file:", settings, seed, limit)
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
