"""Draws the toolbar that chooses the dataset and the system, and the forms that start runs."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from coherence.evaluation.control import best_first, can_vary, specify_run, start_run, start_variant
from coherence.evaluation.listing import list_runs, run_labels
from coherence.evaluation.systems import preset_settings
from coherence.features.entailment import conditions
from coherence.features.entailment.conditions import ConditionRuns, ScoredAnswer
from coherence.features.entailment.task import TASK
from coherence.records.datasets import Dataset
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.cache import counted_only, map_results
from coherence.ui.launch import files_menu, run_button
from coherence.ui.pickers import follow_system_link, pick_dataset, pick_system
from coherence.ui.toolbar import activity, toolbar
from coherence.ui.widgets import open_dialog, owner_button, show_empty, showing_errors


@dataclass(frozen=True)
class EntailSelection:
    """The dataset and the system's runs that the screen shows."""

    workspace: Workspace
    dataset: Dataset
    group: ConditionRuns
    groups: dict[str, ConditionRuns]
    """Every group of runs on the dataset, by its label."""

    @property
    def runs(self) -> dict[str, Run]:
        """By condition, the group's runs that have results."""
        return {condition: run for condition, run in self.group.runs.items() if run.job.done}

    def answers(self, condition: str) -> dict[str, ScoredAnswer]:
        """Every answer saved in a condition, by item."""
        run = self.runs.get(condition)
        return map_results(self.workspace, run, conditions.score_answer) if run else {}

    def counted(self, condition: str) -> dict[str, ScoredAnswer]:
        """The answers that the run's figures count, so none that its system was trained on."""
        run = self.runs.get(condition)
        return counted_only(self.workspace, run, self.answers(condition)) if run else {}


def choose_system(workspace: Workspace) -> EntailSelection | None:
    """Draw the toolbar. With no results to show, say how to get some and return None."""
    with toolbar("selection"):
        dataset = pick_dataset(workspace, TASK.kinds, task=TASK.name)
        if dataset is None:
            return None
        groups = _labelled(workspace, dataset)
        group = _pick(groups) if groups else None
        variants, skip = partial(_variants, workspace, dataset), ("condition", "orders")
        run_button(workspace, TASK.name, dataset, variants=variants, skip=skip, primary=not group)
        runs = list(group.runs.values()) if group else []
        files_menu(workspace, TASK.name, dataset, [run for run in runs if run.job.done])
    activity(workspace, dataset, runs, TASK.name, "reconstruct")
    if group and any(run.job.done for run in runs):
        return EntailSelection(workspace, dataset, group, groups)
    if group is None:
        show_empty(
            workspace,
            "No system has judged these hypotheses yet.",
            "**Run a system** asks each of them with the turns in their original order, shuffled "
            "and reconstructed.",
        )
    elif any(run.job.active for run in runs):
        st.info("The results appear here when the run ends.")
    return None


def runs_to_explore(selection: EntailSelection) -> list[Run]:
    """Offer to set another system beside the chosen one, and return the runs of both."""
    others = {g.key: name for name, g in selection.groups.items() if g is not selection.group}
    runs = list(selection.runs.values())
    if others:
        options = {"none": "No other system beside it"}
        options |= {key: f"Beside {name}" for key, name in others.items()}
        with toolbar("beside"):
            chosen = url_state.choose("Another system", "beside", options, width=420)
        runs += selection.groups[others[chosen]].runs.values() if chosen in others else ()
    return [run for run in runs if run.job.done]


def _linked_run_ids() -> list[str]:
    return url_state.get("runs").split(",")


def _labelled(workspace: Workspace, dataset: Dataset) -> dict[str, ConditionRuns]:
    runs = list_runs(workspace, TASK.name, dataset)
    follow_system_link(runs)
    # Where a run was repeated, the one that the link names is shown, and else the newest.
    ranks = {name: rank for rank, name in enumerate(_linked_run_ids())}
    runs.sort(key=lambda run: ranks.get(str(run.id), len(ranks)))
    sources = run_labels(list_runs(workspace, "reconstruct", dataset))
    orderers = {f"run-{key}": label for key, label in sources.items()}
    labelled: dict[str, ConditionRuns] = {}
    for group in sorted(conditions.group_by_system(runs), key=_rank, reverse=True):
        label = group.label
        if run := group.runs.get("reconstructed"):
            source = run.spec.settings["orders"]
            label += f" · reconstructed by {orderers.get(source, source)}"
        labelled[f"{label} · {group.first.name}" if label in labelled else label] = group
    return labelled


def _rank(group: ConditionRuns) -> tuple[bool, int, float, int]:
    """A model before a baseline, all conditions before some, and then the surest accuracy."""
    accuracy = group.first.metrics.get("accuracy")
    surely = (accuracy.low or 0.0) if accuracy else 0.0
    newest = max(run.id for run in group.runs.values())
    return group.first.spec.system not in TASK.baselines, len(group.runs), surely, newest


def _pick(groups: dict[str, ConditionRuns]) -> ConditionRuns:
    by_key = {group.key: group for group in groups.values()}

    def overlap(key: str) -> list[bool]:
        return [name in key.split(",") for name in _linked_run_ids()]

    labels = {group.key: label for label, group in groups.items()}
    default = max(by_key, key=overlap)
    # A link may name one run of a group.
    if url_state.get("runs") not in by_key and any(overlap(default)):
        url_state.put(runs=default)
    key = url_state.choose("System", "runs", labels, default=default, resets=("item", "of"))
    return by_key[key]


def _variants(workspace: Workspace, dataset: Dataset) -> list[dict[str, Any]]:
    st.caption("Conditions")
    with st.container(horizontal=True):
        chosen = [name for name in conditions.CONDITIONS if st.checkbox(name.capitalize(), True)]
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
            with showing_errors():
                settings = preset_settings("reconstruct", system)
                run = start_run(workspace, specify_run("reconstruct", dataset, system, settings))
                st.session_state["orders-started"] = run.id


def missing_conditions(workspace: Workspace, dataset: Dataset, group: ConditionRuns) -> None:
    """Draw a button for each condition that the system has not been run in."""
    missing = [name for name in conditions.CONDITIONS if name not in group.runs]
    if not missing or not can_vary(group.first):
        return
    with st.container(horizontal=True):
        for condition in missing:
            label = f"Run the {condition} condition"
            if not owner_button(workspace, label, icon=":material/add:"):
                continue
            if condition == "reconstructed":
                open_dialog(label, _add_reconstructed, workspace, dataset, group)
            else:
                add_run(workspace, group, condition=condition, orders=None)


def _add_reconstructed(workspace: Workspace, dataset: Dataset, group: ConditionRuns) -> None:
    orders = _pick_orders(workspace, dataset)
    if st.button("Start", type="primary", disabled=orders is None):
        add_run(workspace, group, condition="reconstructed", orders=orders)


def add_run(workspace: Workspace, group: ConditionRuns, **changes: Any) -> None:
    """Start the group's system again with `changes` to its settings, and show the new run."""
    with showing_errors():
        run = start_variant(workspace, group.first, **changes)
        url_state.put(runs=f"{run.id},{group.key}")
        st.rerun()
