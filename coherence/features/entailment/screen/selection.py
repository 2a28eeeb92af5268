"""The dataset and the system in view."""

from dataclasses import dataclass

import streamlit as st

from coherence.evaluation.listing import list_runs, run_labels
from coherence.features.entailment.conditions import Verdict, verdict_of
from coherence.features.entailment.screen.launch import conditions_button
from coherence.features.entailment.studies import Study, studies_of
from coherence.features.entailment.task import TASK
from coherence.records.datasets import Dataset
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.cache import reduced
from coherence.ui.pickers import pick_dataset
from coherence.ui.run_files import files_menu
from coherence.ui.toolbar import activity, toolbar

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
