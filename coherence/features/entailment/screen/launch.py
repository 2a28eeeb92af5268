"""Starting a system in all three conditions, or in one that a study lacks."""

from functools import partial
from typing import Any

import streamlit as st

from coherence.evaluation.control import specify, start_run
from coherence.evaluation.listing import list_runs, run_labels
from coherence.evaluation.presets import preset_settings
from coherence.evaluation.variants import best_first, can_vary, start_variant
from coherence.features.entailment.studies import CONDITIONS, Study
from coherence.features.entailment.task import TASK
from coherence.records.datasets import Dataset
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.dialogs import open_dialog
from coherence.ui.feedback import explained
from coherence.ui.launch import run_button
from coherence.ui.pickers import pick_system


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
