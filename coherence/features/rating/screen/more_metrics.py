"""Adding metrics to a check against people: matching systems to runs, and embeddings."""

from collections.abc import Sequence

import streamlit as st

from coherence.evaluation.similarity import USUAL_MODEL
from coherence.features.rating.jobs import start_similarity
from coherence.features.rating.matching import match, matchable_runs, matches
from coherence.records.datasets import Dataset
from coherence.store.workspace import Workspace
from coherence.ui.dialogs import open_dialog
from coherence.ui.feedback import explained
from coherence.views.text import plain


def more_metrics_button(workspace: Workspace, dataset: Dataset, systems: Sequence[str]) -> None:
    if st.button("Add metrics", icon=":material/add:"):
        open_dialog("Add metrics", _form, workspace, dataset, systems, width="large")


def _form(workspace: Workspace, dataset: Dataset, systems: Sequence[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = st.text_input("**Embedding similarity**, by this model", USUAL_MODEL)
        measure = st.button("Measure it")
    if measure:
        with explained():
            start_similarity(workspace, dataset, model)
            st.rerun()
    st.write(
        "**Selection accuracy** comes from runs. Say which run each rated system is: every "
        "selection set that two of them have answered then becomes a metric."
    )
    runs = {run.id: run for run in matchable_runs(workspace)}
    if not runs:
        st.info("Nothing has finished on the Select screen yet. Run the rated systems there.")
        return
    labels = {key: f"{run.job.title} · {run.name}" for key, run in runs.items()}
    current, chosen, columns = matches(workspace, dataset, systems), {}, st.columns(2)
    for number, system in enumerate(systems):
        key = columns[number % 2].selectbox(
            plain(system),
            [None, *runs],
            list(runs).index(current[system].id) + 1 if system in current else 0,
            format_func=lambda key: labels.get(key, "None of the runs"),
            key=f"match-{dataset.id}-{number}",
        )
        chosen[system] = runs.get(key or 0)
    if st.button("Save the matches", type="primary"):
        with explained():
            match(workspace, dataset, chosen)
            st.rerun()
