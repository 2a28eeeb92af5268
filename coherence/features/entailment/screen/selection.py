"""The dataset and the system in view."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from coherence.evaluation.control import specify, start_run
from coherence.evaluation.listing import list_runs, run_labels
from coherence.evaluation.presets import preset_settings
from coherence.evaluation.variants import best_first, can_vary, start_variant
from coherence.features.entailment.conditions import (
    CONDITIONS,
    Study,
    Verdict,
    studies_of,
    verdict_of,
)
from coherence.features.entailment.task import TASK
from coherence.records.datasets import Dataset
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.cache import reduced
from coherence.ui.dialogs import open_dialog
from coherence.ui.feedback import explained
from coherence.ui.launch import run_button
from coherence.ui.pickers import pick_dataset, pick_system
from coherence.ui.run_files import files_menu
from coherence.ui.toolbar import activity, toolbar


def conditions_button(workspace: Workspace, dataset: Dataset, *, primary: bool) -> None:
    variants = partial(_variants, workspace, dataset)
    skip = ("condition", "orders")
    run_button(workspace, TASK.name, dataset, variants=variants, skip=skip, primary=primary)


def _variants(workspace: Workspace, dataset: Dataset) -> list[dict[str, Any]]:
    st.caption("Conditions")
    with st.container(horizontal=True):
        chosen = [name for name in CONDITIONS if st.checkbox(name.capitalize(), True)]
    orders = _pick_orders(workspace, dataset) if "reconstructed" in chosen else None
    if "reconstructed" in chosen and orders is None:
        return []
    return [
        {"condition": name, "orders": orders if name == "reconstructed" else None}
        for name in chosen
    ]


def _pick_orders(workspace: Workspace, dataset: Dataset) -> str | None:
    """A reconstruction run's name. One that is still queued will do: the worker takes it first."""
    with st.container(border=True):
        above = st.container()
        _start_orders(workspace, dataset)
        runs = best_first(list_runs(workspace, "reconstruct", dataset))
        runs = [run for run in runs if run.job.status == "done" or run.job.active]
        if not runs:
            above.write("The reconstructed condition needs a reconstruction of these dialogues.")
            return None
        started = st.session_state.get("orders-started")
        runs.sort(key=lambda run: (run.id != started, run.spec.limit is not None))
        labels = run_labels(runs)
        names = {
            run.name: labels[run.id] + (f", first {run.spec.limit:,}" if run.spec.limit else "")
            for run in runs
        }
        return above.selectbox(
            "Reconstructed by", list(names), format_func=names.__getitem__, key=f"orders-{started}"
        )


def _start_orders(workspace: Workspace, dataset: Dataset) -> None:
    none = not list_runs(workspace, "reconstruct", dataset)
    with st.expander("Start a reconstruction", expanded=none, type="compact"):
        system = pick_system(workspace, "reconstruct", "orders-system", "Reconstruct with")
        if st.button("Reconstruct", icon=":material/low_priority:") and system:
            with explained():
                settings = preset_settings("reconstruct", system)
                run = start_run(workspace, specify("reconstruct", dataset, system, settings))
                st.session_state["orders-started"] = run.id


def missing_conditions(workspace: Workspace, dataset: Dataset, study: Study) -> None:
    """A button for each condition that the study has not been run in."""
    missing = [name for name in CONDITIONS if name not in study.runs]
    if not missing or not can_vary(study.first):
        return
    with st.container(horizontal=True):
        for condition in missing:
            label = f"Run the {condition} condition"
            if not st.button(label, icon=":material/add:"):
                continue
            if condition == "reconstructed":
                open_dialog(label, _add_reconstructed, workspace, dataset, study)
            else:
                add_run(workspace, study, condition=condition, orders=None)


def _add_reconstructed(workspace: Workspace, dataset: Dataset, study: Study) -> None:
    orders = _pick_orders(workspace, dataset)
    if st.button("Start", type="primary", disabled=orders is None):
        add_run(workspace, study, condition="reconstructed", orders=orders)


def add_run(workspace: Workspace, study: Study, **changes: Any) -> None:
    with explained():
        run = start_variant(workspace, study.first, **changes)
        url_state.put(runs=f"{run.id},{study.key}")
        st.rerun()


FILTERS = ("show", "of", "text")
"""The parameters in the URL that choose among the examples."""


@dataclass(frozen=True)
class Selection:
    workspace: Workspace
    dataset: Dataset
    study: Study
    studies: dict[str, Study]
    """Every study of the dataset, by its label."""

    @property
    def runs(self) -> dict[str, Run]:
        """By condition, the study's runs that have results."""
        return {condition: run for condition, run in self.study.runs.items() if run.job.done}

    def verdicts(self, condition: str) -> dict[str, Verdict]:
        run = self.runs.get(condition)
        return reduced(self.workspace, run, verdict_of) if run else {}


def choose_study(workspace: Workspace) -> Selection | None:
    """None when there is nothing to show yet; the screen then offers what would fill it."""
    with toolbar("selection"):
        dataset = pick_dataset(workspace, TASK.kinds, task=TASK.name, resets=FILTERS)
        if dataset is None:
            return None
        studies = _labelled(workspace, dataset)
        study = _pick(studies) if studies else None
        conditions_button(workspace, dataset, primary=study is None)
        runs = list(study.runs.values()) if study else []
        files_menu(workspace, TASK.name, dataset, [run for run in runs if run.job.done])
    activity(workspace, dataset, runs, TASK.name, "reconstruct")
    if study and any(run.job.done for run in runs):
        return Selection(workspace, dataset, study, studies)
    if study is None:
        st.info(
            "No system has judged these hypotheses yet. **Run a system** asks each of them with "
            "the turns in their original order, shuffled and reconstructed."
        )
    elif any(run.job.active for run in runs):
        st.info("The results appear here when the run ends.")
    return None


def _named() -> list[str]:
    return url_state.get("runs").split(",")


def _labelled(workspace: Workspace, dataset: Dataset) -> dict[str, Study]:
    # Where a run was repeated, the one that the link names is shown, and else the newest.
    ranks = {name: rank for rank, name in enumerate(_named())}
    runs = list_runs(workspace, TASK.name, dataset)
    runs.sort(key=lambda run: ranks.get(str(run.id), len(ranks)))
    sources = run_labels(list_runs(workspace, "reconstruct", dataset))
    orderers = {f"run-{key}": label for key, label in sources.items()}
    labelled: dict[str, Study] = {}
    for study in sorted(studies_of(runs), key=_merit, reverse=True):
        label = study.label
        if run := study.runs.get("reconstructed"):
            source = run.spec.settings["orders"]
            label += f" · reconstructed by {orderers.get(source, source)}"
        labelled[f"{label} · {study.first.name}" if label in labelled else label] = study
    return labelled


def _merit(study: Study) -> tuple[bool, int, float, int]:
    """A model before a baseline, all conditions before some, and then the surest accuracy."""
    accuracy = study.first.metrics.get("accuracy")
    surely = (accuracy.low or 0.0) if accuracy else 0.0
    newest = max(run.id for run in study.runs.values())
    return study.first.spec.system not in TASK.baselines, len(study.runs), surely, newest


def _pick(studies: dict[str, Study]) -> Study:
    by_key = {study.key: study for study in studies.values()}

    def overlap(key: str) -> list[bool]:
        return [name in key.split(",") for name in _named()]

    labels = {study.key: label for label, study in studies.items()}
    default = max(by_key, key=overlap)
    # A link may name one run of a study.
    if url_state.get("runs") not in by_key and any(overlap(default)):
        url_state.put(runs=default)
    return by_key[
        url_state.choose("System", "runs", labels, default=default, resets=("item", "of"))
    ]
