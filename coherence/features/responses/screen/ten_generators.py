"""Draws the buttons that train ten generators and evaluate them."""

import streamlit as st

from coherence.evaluation.task import task_named
from coherence.features.responses.recipes.settings import TEN
from coherence.features.responses.ten_generators import specify_ten, start_evaluations, start_ten
from coherence.store.workspace import Workspace
from coherence.training.recipes import recipe_named
from coherence.ui import screens, url_state
from coherence.ui.pickers import dataset_label
from coherence.ui.training_view import pick_data
from coherence.ui.widgets import open_dialog, showing_errors
from coherence.views.numbers import count
from coherence.views.text import plain


def ten_button(workspace: Workspace, *, primary: bool = False) -> None:
    """Draw the button that opens the form for training ten generators."""
    title = "Train ten generators"
    if st.button(title, icon=":material/diversity_2:", type="primary" if primary else "secondary"):
        open_dialog(title, _form, workspace, width="large")


def _form(workspace: Workspace) -> None:
    recipe = recipe_named(TEN[0].recipe)
    presets = recipe.presets
    left, right = st.columns(2, gap="large")
    with left:
        st.write(
            "Three GRUs, three LSTMs and four Transformers of varied sizes, trained one after "
            "another. Each can write replies and answer selection questions."
        )
        preset = st.selectbox("Preset", list(presets))
        st.caption(plain(presets[preset].description))
        prefix = st.text_input("Begin their names with", placeholder="Nothing, as in gru-1x128")
    with right:
        data, others = pick_data(workspace, recipe)
    if st.button("Start training", type="primary"):
        with showing_errors():
            specs = specify_ten(data, prefix, preset=preset, **others)
            if jobs := start_ten(workspace, specs):
                url_state.put(training=jobs[0].id)
                st.rerun()
            st.info("These ten have been trained already.")


def run_all_button(workspace: Workspace) -> None:
    """Draw the button that runs every trained generator on one dataset."""
    systems = workspace.systems.all("generate")
    datasets = workspace.datasets.all(*task_named("generate").kinds)
    by_id = {d.id: d for d in sorted(datasets, key=lambda one: one.kind != "selection")}
    with st.popover("Evaluate them", icon=":material/play_arrow:", type="primary"):
        chosen = by_id[st.selectbox("On", by_id, format_func=lambda k: dataset_label(by_id[k]))]
        st.caption("Each writes replies. On selection questions, each also selects.")
        if st.button(f"Run {count(len(systems), 'generator')}", type="primary"):
            with showing_errors():
                start_evaluations(workspace, systems, chosen)
                if chosen.kind == "selection":
                    screens.go("select", dataset=chosen.id)
                screens.go("results", view="replies", dataset=chosen.id)


def ten_buttons(workspace: Workspace, has_trainings: bool) -> None:
    """Draw the buttons that the Train view adds for generators."""
    if has_trainings and workspace.systems.all("generate"):
        run_all_button(workspace)
    ten_button(workspace, primary=not has_trainings)
