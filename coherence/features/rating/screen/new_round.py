"""Draws the form that makes a round."""

from collections.abc import Sequence
from itertools import count
from typing import Any, cast

import streamlit as st

from coherence.evaluation.listing import list_runs, run_labels
from coherence.evaluation.task import task_named
from coherence.features.rating.dialogues import meta_columns, system_column
from coherence.features.rating.rounds import create_round
from coherence.records import rounds
from coherence.records.datasets import Dataset
from coherence.records.jobs import Run
from coherence.records.rounds import RoundKind, RoundSettings
from coherence.store.workspace import Workspace
from coherence.ui import screens, url_state
from coherence.ui.forms import settings_form
from coherence.ui.launch import run_button
from coherence.ui.pickers import dataset_label, pick_dataset
from coherence.ui.toolbar import activity, toolbar
from coherence.ui.welcome import offer_data
from coherence.ui.widgets import showing_errors
from coherence.views.text import plain

_KINDS = {"replies": "Each reply", "pairs": "Side by side", "dialogues": "Whole dialogues"}
_ABOUT = {
    "replies": "In a round, people rate several systems' replies to the same contexts, blind and "
    "shuffled.",
    "pairs": "In a round of pairs, people see two systems' replies side by side, blind and on "
    "random sides. They choose one, or call a tie.",
    "dialogues": "In a round of dialogues, people rate whole conversations that were held with "
    "your systems, blind and shuffled.",
}


def new_round(workspace: Workspace) -> None:
    """Draw the form that makes a round, and offer to generate replies if there are too few."""
    taken = {one.name for one in workspace.rounds.all()}
    with st.container(horizontal=True, vertical_alignment="center"):
        kind = cast(RoundKind, url_state.view(_KINDS, "kind"))
        if taken:
            url_state.button("Cancel", {"view": None, "kind": None})
    st.write(_ABOUT[kind])
    offered = _datasets(workspace) if kind == "dialogues" else _runs(workspace)
    if not offered:
        return
    with st.container(border=True):
        sources, settings = _pick_sources(workspace, offered)
        wishes = (f"round-{number}" for number in count(1))
        left, right = st.columns([1, 3])
        name = left.text_input("Name", next(wish for wish in wishes if wish not in taken))
        names = right.multiselect(
            "What is rated",
            rounds.READY_ASPECTS,
            [rounds.usual_aspect(kind)],
            key=f"aspects-{kind}",
            accept_new_options=True,
            max_selections=rounds.MOST_ASPECTS,
            help="Choose one aspect or several, or type a name of your own and press Enter.",
        )
        settings |= {"kind": kind, **_sample(kind, len(sources))}
        with st.expander("What raters are asked and told"):
            settings["aspects"] = [_aspect(each, kind) for each in names]
            usual = {"guidelines": rounds.GUIDELINES[kind]}
            settings |= settings_form(RoundSettings, f"round-{kind}", values=usual, only=[*usual])
        if st.button("Make the round", type="primary", disabled=not names):
            with showing_errors():
                made = create_round(workspace, name, sources, settings)
                url_state.put(round=made.id, view=None, kind=None, dataset=None, runs=None)
                st.rerun()


def _runs(workspace: Workspace) -> list[Run]:
    with toolbar("round"):
        dataset = pick_dataset(workspace, task_named("generate").kinds, task="generate")
        if dataset is None:
            return []
        every = list_runs(workspace, "generate", dataset)
        runs = [run for run in reversed(every) if run.job.status == "done"]
        run_button(workspace, "generate", dataset, label="Generate replies", primary=len(runs) < 2)
        if st.button("Import ratings made elsewhere", icon=":material/upload_file:"):
            screens.go("data", view="import")
    activity(workspace, dataset, [], "generate")
    if len(runs) < 2:
        so_far = "Only one system has" if runs else "No system has"
        st.info(f"{so_far} replied to this dataset yet. Press **Generate replies**.")
        screens.link("select", "Train generators of your own", view="train")
        return []
    return runs


def _datasets(workspace: Workspace) -> list[Dataset]:
    if not (datasets := workspace.datasets.all("dialogues")):
        offer_data(workspace, "This round needs dialogues, such as your systems' chat logs.")
    return datasets


def _pick_sources(
    workspace: Workspace, offered: list[Run] | list[Dataset]
) -> tuple[Sequence[Run | Dataset], dict[str, Any]]:
    if runs := {one.id: one for one in offered if isinstance(one, Run)}:
        labels = run_labels(list(runs.values()))
        chosen = st.multiselect("Systems", runs, list(runs), format_func=labels.__getitem__)
        return [runs[key] for key in chosen], {}
    datasets = {one.id: one for one in offered if isinstance(one, Dataset)}
    left, right = st.columns([3, 1])
    keys = left.multiselect(
        "Dialogues", datasets, [max(datasets)], format_func=lambda k: dataset_label(datasets[k])
    )
    picked = [datasets[key] for key in keys]
    columns = ["", *meta_columns(workspace, picked)]
    column = right.selectbox(
        "Each system is named by",
        columns,
        columns.index(system_column(workspace, picked, None)),
        format_func=lambda name: f"The column {name}" if name else "Its dataset",
    )
    return picked, {"system_column": column}


def _aspect(name: str, kind: RoundKind) -> dict[str, str]:
    usual, title = rounds.usual_wording(name, kind)[0], plain(name)
    left, right = (st.container(), None) if kind == "pairs" else st.columns(2)
    question = left.text_input(f"Question for {title}", usual, key=f"question-{kind}-{name}")
    if right is None:
        return {"name": name, "question": question}
    # The labels start anew when the question stops being the usual one.
    start = " | ".join(rounds.usual_labels(name, question.strip(), kind))
    labels = right.text_input(
        f"Labels for {title}, from 1 up",
        start,
        key=f"labels-{kind}-{name}-{start}",
        help=f"From 2 to {rounds.MOST_LABELS}, with | between them.",
    )
    return {"name": name, "question": question, "labels": labels}


def _sample(kind: RoundKind, systems: int) -> dict[str, Any]:
    only = ["contexts", *["pairs_per_context"] * (kind == "pairs" and systems > 2), "seed"]
    about = "A seeded sample of each system's dialogues."
    titles = {"contexts": ("Dialogues of each system", about)} if kind == "dialogues" else {}
    chosen: dict[str, Any] = {}
    for column, name in zip(st.columns(4), only, strict=False):
        field = RoundSettings.model_fields[name]
        title, about = titles.get(name, (field.title or name, field.description or ""))
        least = 0 if name == "seed" else 1
        chosen[name] = column.number_input(title, least, value=field.default, help=about)
    return chosen
