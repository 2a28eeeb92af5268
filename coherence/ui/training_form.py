"""The form that starts a training."""

import itertools
from collections.abc import Sequence
from typing import Any

import streamlit as st

from coherence.evaluation.listing import list_runs
from coherence.evaluation.task import task_named
from coherence.records.datasets import Dataset
from coherence.store.workspace import Workspace
from coherence.training.control import (
    SAME_FOR_ALL_TRIALS,
    specify_training,
    start_training,
    taken_names,
)
from coherence.training.data import comparable_kinds, find_test_sets, overlap_count
from coherence.training.recipes import RecipeInfo, list_recipes
from coherence.training.settings import typed_list
from coherence.ui import url_state
from coherence.ui.dialogs import open_dialog
from coherence.ui.feedback import explained
from coherence.ui.forms import settings_form
from coherence.ui.pickers import dataset_label
from coherence.views.text import plain


def train_button(workspace: Workspace, task: str, *, primary: bool = False) -> None:
    """Show a button that opens the form for a new training."""
    kind: Any = "primary" if primary else "secondary"
    if st.button("Train a system", icon=":material/model_training:", type=kind):
        open_dialog("Train a system", training_form, workspace, task, width="large")


def training_form(workspace: Workspace, task: str) -> None:
    """Ask for a recipe, data and settings, and start the training."""
    left, right = st.columns(2, gap="large")
    with left:
        recipe, preset = _pick_recipe(task)
        taken = taken_names(workspace, task)
        names = (f"{recipe.name}-{number}" for number in itertools.count(1))
        name = st.text_input("Name", next(name for name in names if name not in taken))
    with right:
        data, others = pick_data(workspace, task)
    with st.expander("Settings"):
        values = recipe.settings(preset).model_dump()
        key = f"train-{recipe.name}-{preset}"
        settings = {}
        if "model" in values:
            settings = settings_form(
                recipe.settings_type, key, values=values, only=["model"], columns=1
            )
        settings |= settings_form(
            recipe.settings_type, key, values=values, skip=["model"], columns=4
        )
    with st.expander("Try several settings"):
        grid = _pick_grid(recipe, settings)
    if st.button("Start training", type="primary"):
        with explained():
            spec = specify_training(
                recipe.name,
                data,
                name,
                preset=preset,
                settings=settings,
                grid=grid,
                seed=st.session_state["train-seed"],
                **others,
            )
            url_state.put(training=start_training(workspace, spec).id)
            st.rerun()


def _pick_recipe(task: str) -> tuple[RecipeInfo, str]:
    recipes = {recipe.title: recipe for recipe in list_recipes(task)}
    recipe = recipes[st.selectbox("Recipe", list(recipes))]
    st.caption(plain(recipe.description))
    left, right = st.columns([2, 1])
    preset = left.selectbox("Preset", list(recipe.presets))
    right.number_input("Seed", min_value=0, step=1, key="train-seed")
    st.caption(plain(recipe.presets[preset].description))
    return recipe, preset


def pick_data(workspace: Workspace, task: str) -> tuple[Dataset, dict[str, Any]]:
    """Ask for the training data. Also returns `specify_training`'s arguments on other datasets."""
    datasets = {dataset.id: dataset for dataset in workspace.datasets.all()}
    usable = [key for key in datasets if datasets[key].kind in task_named(task).kinds]
    evaluated = {run.spec.dataset_id for run in list_runs(workspace, task)}
    if other := task_named(task).validated_by:
        evaluated |= {key for key in usable if datasets[key].kind in task_named(other).kinds}

    def label(key: int) -> str:
        return dataset_label(datasets[key])

    likeliest_first = sorted(usable, key=lambda key: (key in evaluated, -datasets[key].size))
    data = st.selectbox("Train on", likeliest_first, format_func=label)
    others = [key for key in usable if key != data]
    validation = st.selectbox(
        "Validate on",
        others,
        None,
        format_func=label,
        placeholder="A share held out of the training data",
        help="Whatever overlaps the validation data is removed from the training data.",
    )
    tests = [d for d in find_test_sets(workspace, task, datasets[data]) if d.id != validation]
    comparable = comparable_kinds(datasets[data].kind)
    others = [k for k in datasets if k not in (data, validation) and datasets[k].kind in comparable]
    measured = st.multiselect(
        "Will be evaluated on",
        others,
        [each.id for each in tests],
        format_func=lambda key: datasets[key].name,
        placeholder="Choose datasets to check for overlap",
        help="The workspace's test sets are chosen at first.",
    )
    keep_out = _overlap(workspace, datasets[data], [datasets[key] for key in measured])
    return datasets[data], {
        "validation": datasets[validation] if validation else None,
        "keep_out": [each for each in keep_out if each not in tests],
        "allow_overlap": [each for each in tests if each not in keep_out],
    }


def _overlap(workspace: Workspace, data: Dataset, others: Sequence[Dataset]) -> list[Dataset]:
    """Report what each of `others` shares with the data, and give those to keep out."""
    keep_out, apart = [], []
    for other in others:
        shared = _counted(workspace, data, other, (data.hash, other.hash))
        whose = f"{shared:,} of {data.size:,} training items that overlap {plain(other.name)}"
        if not shared:
            apart.append(other.name)
        if not shared or st.checkbox(f"Remove the {whose}", shared < data.size):
            keep_out.append(other)
        else:
            st.warning(f"A run on {plain(other.name)} will be scored only on its unseen items.")
    if apart:
        st.caption(f"No training item overlaps {plain(', '.join(apart))}.")
    return keep_out


@st.cache_data(show_spinner="Looking for overlap", max_entries=200)
def _counted(_workspace: Workspace, _data: Dataset, _other: Dataset, key: tuple[str, str]) -> int:
    return overlap_count(_workspace, _data, _other)


def _pick_grid(recipe: RecipeInfo, settings: dict[str, Any]) -> dict[str, list[str | None]]:
    fields = recipe.settings_type.model_fields
    names = st.multiselect(
        "Settings to vary",
        [name for name in fields if name not in (*SAME_FOR_ALL_TRIALS, "prompt")],
        format_func=lambda name: fields[name].title or name,
        help="Every combination is trained in turn. The best on validation becomes the system.",
    )
    return {
        name: typed_list(
            st.text_input(f"{fields[name].title}: values, with commas between", str(settings[name]))
        )
        for name in names
    }
