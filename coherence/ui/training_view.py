"""A task's trainings: the form that starts one, their curves, and the systems that they made."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from coherence.evaluation.control import specify_run, start_run
from coherence.evaluation.listing import list_runs
from coherence.evaluation.task import task_named
from coherence.records.datasets import Dataset
from coherence.records.jobs import Job
from coherence.store.workspace import Workspace
from coherence.training import control
from coherence.training.data import comparable_kinds, find_test_sets, overlap_count
from coherence.training.recipes import RecipeInfo, list_recipes, parse_values, recipe_named
from coherence.training.records import TrainingResult, TrainingSpec
from coherence.ui import on_screen, url_state
from coherence.ui.charts import chart
from coherence.ui.forms import settings_form
from coherence.ui.pickers import dataset_label
from coherence.ui.progress import show_progress, show_unfinished
from coherence.ui.welcome import offer_data
from coherence.ui.widgets import open_dialog, owner_button, showing_errors
from coherence.views import training as views
from coherence.views.markup import table_html
from coherence.views.numbers import count
from coherence.views.text import plain


def train_button(workspace: Workspace, tasks: Sequence[str], *, primary: bool = False) -> None:
    """Show a button that opens the form for a new training."""
    kind: Any = "primary" if primary else "secondary"
    if owner_button(workspace, "Train a system", icon=":material/model_training:", type=kind):
        open_dialog("Train a system", training_form, workspace, tasks, width="large")


def training_form(workspace: Workspace, tasks: Sequence[str]) -> None:
    """Ask for a recipe, data and settings, and start the training."""
    left, right = st.columns(2, gap="large")
    with left:
        recipe, preset, seed = _pick_recipe(tasks)
        taken = control.taken_names(workspace, recipe.task)
        names = (f"{recipe.name}-{number}" for number in itertools.count(1))
        name = st.text_input("Name", next(name for name in names if name not in taken))
    with right:
        data, others = pick_data(workspace, recipe)
    with st.expander("Settings"):
        values = recipe.settings(preset).model_dump()
        key = f"train-{recipe.name}-{preset}"
        form = partial(settings_form, recipe.settings_type, key, values=values)
        settings = form(only=["model"], columns=1) if "model" in values else {}
        settings |= form(skip=["model"], columns=4)
    with st.expander("Try several settings"):
        grid = _pick_grid(recipe, settings)
    if st.button("Start training", type="primary"):
        with showing_errors():
            choices = {"preset": preset, "settings": settings, "grid": grid, "seed": seed, **others}
            spec = control.specify_training(recipe.name, data, name, **choices)
            url_state.put(training=control.start_training(workspace, spec).id)
            st.rerun()


def _recipes_for(tasks: Sequence[str]) -> list[RecipeInfo]:
    return [recipe for task in tasks for recipe in list_recipes(task)]


def _pick_recipe(tasks: Sequence[str]) -> tuple[RecipeInfo, str, int]:
    recipes = {recipe.title: recipe for recipe in _recipes_for(tasks)}
    recipe = recipes[st.selectbox("Recipe", list(recipes))]
    st.caption(plain(recipe.description))
    left, right = st.columns([2, 1])
    preset = left.selectbox("Preset", list(recipe.presets))
    seed = right.number_input("Seed", min_value=0, step=1, key="train-seed")
    st.caption(plain(recipe.presets[preset].description))
    return recipe, preset, seed


def pick_data(workspace: Workspace, recipe: RecipeInfo) -> tuple[Dataset, dict[str, Any]]:
    """Ask for the training data. Also returns `specify_training`'s arguments on other datasets."""
    datasets = {dataset.id: dataset for dataset in workspace.datasets.all()}
    usable = [key for key in datasets if datasets[key].kind in recipe.kinds]
    evaluated = {run.spec.dataset_id for run in list_runs(workspace, recipe.task)}
    if other := task_named(recipe.task).validated_by:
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
    found = find_test_sets(workspace, recipe.kinds, datasets[data])
    tests = [each for each in found if each.id != validation]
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
        [name for name in fields if name not in (*control.SAME_FOR_ALL_TRIALS, "prompt")],
        format_func=lambda name: fields[name].title or name,
        help="Every combination is trained in turn. The best on validation becomes the system.",
    )
    grid = {}
    for name in names:
        label = f"{fields[name].title}: values, with commas between"
        grid[name] = parse_values(st.text_input(label, str(settings[name])))
    return grid


def training_view(
    workspace: Workspace, *tasks: str, buttons: Callable[[bool], None] | None = None
) -> None:
    """Show these tasks' trainings and trained systems.

    Args:
        buttons: Draws the screen's own buttons, and is told whether anything has been trained.
    """
    recipes, buttons = _recipes_for(tasks), buttons if workspace.actor.is_owner else None
    if not workspace.datasets.all(*{kind for recipe in recipes for kind in recipe.kinds}):
        offer_data(workspace, "Training needs data, and there is none yet.")
        return
    everything = control.list_trainings(workspace, *tasks)
    show_progress(workspace, everything, partial=True)
    jobs = {str(job.id): job for job in everything if job.status != "refused"}
    if not jobs:
        st.write("Nothing has been trained yet. A trained system can be run like any other.")
        with st.container(horizontal=True):
            if buttons:
                buttons(False)
            train_button(workspace, tasks, primary=not buttons)
        rows = ((recipe.title, recipe.description) for recipe in recipes)
        st.html(table_html(("Recipe", "What it trains"), rows))
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labels = {
            key: f"{job.title.removeprefix('Train ')} ({job.status})" for key, job in jobs.items()
        }
        job = jobs[url_state.choose("Training", "training", labels)]
        task = TrainingSpec(**job.spec).task
        if buttons:
            buttons(True)
        if workspace.actor.is_owner and (system := control.outcome_of(job).system):
            _evaluate_button(workspace, task, system)
        train_button(workspace, tasks)
    show_unfinished(workspace, job)
    _training(workspace, job)
    if systems := [each for each in workspace.systems.all(task) if each.task == task]:
        st.subheader("Trained systems", anchor=False)
        st.html(views.systems_table(systems, control.validation_metrics(task)))


def _training(workspace: Workspace, job: Job) -> None:
    spec, outcome = TrainingSpec(**job.spec), control.outcome_of(job)
    metrics = control.validation_metrics(spec.task)
    fields = recipe_named(spec.recipe).settings_type.model_fields
    titles = {name: field.title or name for name, field in fields.items()}
    labels = [views.trial_label(changes, titles) for changes in spec.variations()]
    _data_notes(outcome)
    for warning in control.shortfalls(job):
        st.warning(plain(warning))
    if points := control.loss_curve(workspace, job):
        left, right = st.columns(2)
        data = partial(on_screen.showing, dataset=workspace.datasets.find(spec.dataset_id))
        with left, data():
            loss = views.curve(points, labels, {"loss": "Training loss"})
            chart(loss, "training-loss", title=f"Training loss of {spec.name}")
        with right, data():
            rates = (m for m in metrics if m.is_rate and any(m.name in p for p in points))
            if named := {metric.name: metric.label for metric in rates}:
                chart(
                    views.curve(points, labels, named, rate=True),
                    "training-validation",
                    title=f"Validation of {spec.name} in training",
                )
            else:
                st.caption("This training has no validation data.")
    if any(trial.figures or trial.error for trial in outcome.trials):
        st.subheader("On the validation data", anchor=False)
        names = labels if spec.grid else [spec.name]
        st.html(views.trials_table(outcome.trials, names, outcome.chosen, metrics))
    with st.expander("Settings"):
        values = spec.settings | {key: ", ".join(map(str, v)) for key, v in spec.grid.items()}
        rows = ((titles[key], "not set" if v is None else v) for key, v in values.items())
        st.html(table_html(("Setting", "Value"), [*rows, ("Seed", spec.seed)]))


def _data_notes(outcome: TrainingResult) -> None:
    notes = []
    if outcome.chosen is not None:
        trial = outcome.trials[outcome.chosen]
        notes.append(f"Trained on {count(trial.items, 'item')}.")
        if trial.skipped:
            notes.append(f"Left out whole: {trial.skipped:,}, such as item {trial.skipped_example}")
        notes += filter(None, [trial.note])
    for overlap in outcome.overlap:
        if not overlap.removed:
            st.warning(plain(overlap.outcome))
        elif overlap.items:
            notes.append(overlap.outcome)
        else:
            notes.append(f"Nothing is shared with {overlap.dataset}.")
    if notes:
        st.caption(plain(" ".join(notes)))


def _evaluate_button(workspace: Workspace, task: str, system: str) -> None:
    with st.popover("Evaluate it", icon=":material/play_arrow:", type="primary"):
        datasets = {d.id: d for d in workspace.datasets.all(*task_named(task).kinds)}
        keys, current = list(datasets), url_state.number("dataset")
        index = keys.index(current) if current in keys else 0
        chosen = st.selectbox("On", keys, index, lambda key: dataset_label(datasets[key]))
        if st.button("Start the run", type="primary"):
            with showing_errors():
                run = start_run(workspace, specify_run(task, datasets[chosen], system))
                url_state.put(dataset=chosen, runs=run.id, view=None, item=None)
                st.rerun()
