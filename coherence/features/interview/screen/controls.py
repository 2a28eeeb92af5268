"""The controls that the views share: choosing and starting runs, files, and overruling."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from coherence.evaluation.control import specify_run, start_run
from coherence.evaluation.listing import system_label
from coherence.evaluation.systems import AvailableSystem, available_systems
from coherence.features.interview.exports import write_qa_run
from coherence.features.interview.records import AnswerAttempt, AttemptIndex
from coherence.features.interview.review import QA_TASKS, labels_by_id, qa_runs
from coherence.features.interview.settings import (
    BUILT_IN_REWRITER,
    DEFAULT_INTERVIEWER,
    RULE_INTERVIEWERS,
)
from coherence.features.interview.task import INTERVIEW
from coherence.features.interview.verdicts import RUBRIC
from coherence.records.datasets import Dataset
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.judge_picker import pick_judge
from coherence.ui.launch import files_menu, run_button
from coherence.ui.pickers import pick_dataset
from coherence.ui.toolbar import activity, toolbar
from coherence.ui.widgets import download, owner_button, showing_errors
from coherence.views.text import plain

_SUGGESTED = ("hf:HuggingFaceTB/SmolLM2-360M-Instruct", "hf:HuggingFaceTB/SmolLM2-135M-Instruct")


def first_reader(workspace: Workspace) -> AvailableSystem:
    """Return the system to offer first, which is no baseline."""
    offered = available_systems(workspace, INTERVIEW)
    return next(each for each in offered if each.name not in INTERVIEW.baselines)


def pick_generator(label: str, without: str, others: Sequence[str] = ()) -> str | None:
    """Let the user choose a model to write questions.

    Args:
        without: Labels the choice of none.
        others: Choices that are no models.
    """
    return st.selectbox(
        label,
        [*others, *_SUGGESTED],
        index=None,
        placeholder=without,
        accept_new_options=True,
        help="Choose one, or type hf:NAME, or openai:NAME for a model behind your server, and "
        "press Enter. The two models on offer are small enough for a laptop, and write poorly.",
    )


pick_answer_judge = partial(
    pick_judge, label="Judge of the answers", rubric=RUBRIC, none="Word F1", chat_only=True
)

_FILES = {"answer": "QuAC or CoQA predictions", "interview": "Interviews, such as the authors' log"}
_FIRST_INTERVIEWERS = (DEFAULT_INTERVIEWER, "repeat")
_LARGEST_BATCH = len(RULE_INTERVIEWERS) + 1
"""The most runs that one click starts."""


def pick_qa_runs(workspace: Workspace) -> list[Run]:
    """Draw the dataset's row, and return its runs. With none, offer the first."""
    with toolbar("qa-dataset"):
        dataset = pick_dataset(workspace, ["qa"], task="interview", resets=("question",))
        if dataset is None:
            return []
        runs = qa_runs(workspace, dataset)
        shown = [run for run in runs if str(run.id) in url_state.get("runs").split(",")] or runs[:2]
        _run_buttons(workspace, dataset)
        ready = [run for run in shown if run.job.done]
        more = partial(_other_formats, workspace, dataset, ready)
        files_menu(workspace, _FILES, dataset, ready, more)
    newest = sorted(runs, key=lambda run: run.id)[-_LARGEST_BATCH:]
    cancelled = [run for run in newest if run.job.status == "cancelled" and run not in shown]
    activity(workspace, dataset, [*shown, *cancelled], *QA_TASKS)
    if not runs:
        with st.container(border=True):
            st.write(f"No system has been interviewed on **{plain(dataset.name)}** yet.")
            reader = first_reader(workspace)
            label = f"Interview {plain(system_label(reader.name))}"
            if owner_button(workspace, label, type="primary", help=reader.download_note or None):
                _start_first_runs(workspace, dataset, reader)
    return runs


def _start_first_runs(workspace: Workspace, dataset: Dataset, reader: AvailableSystem) -> None:
    with showing_errors():
        for name in _FIRST_INTERVIEWERS:
            settings = reader.settings | {"interviewer": name}
            start_run(workspace, specify_run("interview", dataset, reader.name, settings))
        st.rerun()


def _run_buttons(workspace: Workspace, dataset: Dataset) -> None:
    button = partial(run_button, workspace, dataset=dataset, suggested=first_reader(workspace).name)
    interview = partial(button, "interview", label="Interview a system", judge=pick_answer_judge)
    interview(variants=_interviewers, skip=("interviewer",))
    rewrites = partial(_rewrites, workspace)
    button("answer", label="Plain answering", variants=rewrites, skip=("rewrites", "rewriter"))


def _interviewers() -> list[Mapping[str, Any]]:
    chosen = st.pills(
        "Interviewers",
        RULE_INTERVIEWERS,
        selection_mode="multi",
        default=_FIRST_INTERVIEWERS,
        help="One run for each. clarify makes the question clearer, and built-in quotes the "
        "passage around the answer. The others are controls: repeat only asks again, which the "
        "gain is measured against, and mismatched gives another question's built-in hint.",
    )
    model = pick_generator("A model as interviewer too", "None")
    return [{"interviewer": name} for name in (model, *chosen) if name]


def _rewrites(workspace: Workspace) -> list[Mapping[str, Any]]:
    names = [dataset.name for dataset in workspace.datasets.all("rewrites")]
    chosen = st.selectbox(
        "Self-contained questions",
        names,
        index=None,
        disabled=not names,
        placeholder="None" if names else "Get CANARD on the Data screen to use these",
    )
    return [
        {
            "rewrites": chosen,
            "rewriter": pick_generator("Rewriting model", "None", [BUILT_IN_REWRITER]),
        }
    ]


def _other_formats(workspace: Workspace, dataset: Dataset, runs: Sequence[Run]) -> None:
    style, labels = next(workspace.datasets.items(dataset, stop=1)).style, labels_of(runs)
    for run in runs:
        st.caption(plain(labels[str(run.id)]))
        write = partial(write_qa_run, workspace, run)
        with st.container(horizontal=True):
            name = f"{run.name}-{style}.json"
            download("For the official scorer", name, partial(write, format=style))
            if run.spec.task == "interview":
                download("Authors' log", f"{run.name}.txt", partial(write, format="qa-log"))


def labels_of(runs: Sequence[Run]) -> dict[str, str]:
    """Label runs by their ids, as an address has them."""
    return {str(key): label for key, label in labels_by_id(runs).items()}


def choose_runs(runs: Sequence[Run], most: int, preselected: int) -> list[Run]:
    """Let the user choose up to `most` runs, starting with the first `preselected` of them."""
    by_id, labels = {str(run.id): run for run in runs}, labels_of(runs)
    default = list(by_id)[:preselected]
    chosen = url_state.choose_many("Systems", "runs", labels, default=default, max_selections=most)
    return [by_id[key] for key in chosen]


_LONGEST_QUOTE = 50


def overrule_menu(
    key: str,
    attempts: Mapping[AttemptIndex, AnswerAttempt],
    overrule: Callable[[AttemptIndex, bool], None],
) -> None:
    """Draw the menu in which a person reverses the verdict on an attempt.

    Args:
        key: The widget's key.
        attempts: The attempts to offer.
        overrule: Called with an attempt's index, and whether its verdict is now overruled.
    """
    with st.popover("Overrule", icon=":material/gavel:", disabled=not attempts, key=key):
        st.caption("The first verdict is kept beside yours, and both are counted.")
        for place, attempt in attempts.items():
            text = attempt.reply.text
            quote = text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
            label = (
                f"**Call it {'wrong' if attempt.accepted else 'right'}** · question "
                f"{place.question + 1}, attempt {place.attempt + 1}: {plain(quote)}"
            )
            if st.button(label, key=f"{key}-{place}-{attempt.overruled}", type="tertiary"):
                with showing_errors():
                    overrule(place, not attempt.overruled)
                    st.rerun()
