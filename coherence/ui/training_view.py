"""A task's trainings: the form that starts one, their curves, and the systems that they made."""

from collections.abc import Callable

import streamlit as st

from coherence.evaluation.control import specify, start_run
from coherence.evaluation.task import task_named
from coherence.records.jobs import Job
from coherence.store.workspace import Workspace
from coherence.training.control import list_trainings, loss_curve, outcome_of, validation_metrics
from coherence.training.plans import Outcome, TrainingSpec
from coherence.training.recipes import list_recipes, recipe_named
from coherence.ui import url_state
from coherence.ui.charts import chart
from coherence.ui.feedback import explained
from coherence.ui.pickers import dataset_label
from coherence.ui.progress import follow, unfinished
from coherence.ui.training_form import train_button
from coherence.ui.welcome import offer_data
from coherence.views import training as views
from coherence.views.markup import table_html
from coherence.views.numbers import count
from coherence.views.text import plain


def training_view(
    workspace: Workspace, task: str, buttons: Callable[[bool], None] | None = None
) -> None:
    """Show a task's trainings and trained systems.

    Args:
        buttons: Draws the screen's own buttons, and is told whether anything has been trained.
    """
    if not workspace.datasets.all(*task_named(task).kinds):
        offer_data(workspace, "Training needs data, and there is none yet.")
        return
    everything = list_trainings(workspace, task)
    follow(workspace, everything, partial=True)
    jobs = {str(job.id): job for job in everything if job.status != "refused"}
    if not jobs:
        st.write("Nothing has been trained yet. A trained system can be run like any other.")
        with st.container(horizontal=True):
            if buttons:
                buttons(False)
            train_button(workspace, task, primary=not buttons)
        recipes = ((recipe.title, recipe.description) for recipe in list_recipes(task))
        st.html(table_html(("Recipe", "What it trains"), recipes))
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labels = {
            key: f"{job.title.removeprefix('Train ')} ({job.status})" for key, job in jobs.items()
        }
        job = jobs[url_state.choose("Training", "training", labels)]
        if buttons:
            buttons(True)
        elif system := outcome_of(job).system:
            _evaluate_button(workspace, task, system)
        train_button(workspace, task)
    unfinished(workspace, job)
    _training(workspace, job)
    if systems := workspace.systems.all(task):
        st.subheader("Trained systems", anchor=False)
        st.html(views.systems_table(systems, validation_metrics(task)))


def _training(workspace: Workspace, job: Job) -> None:
    spec, outcome = TrainingSpec(**job.spec), outcome_of(job)
    metrics = validation_metrics(spec.task)
    titles = {
        name: field.title or name
        for name, field in recipe_named(spec.recipe).settings_type.model_fields.items()
    }
    labels = [views.trial_label(changes, titles) for changes in spec.variations()]
    _data_notes(outcome)
    if points := loss_curve(workspace, job):
        left, right = st.columns(2)
        with left:
            chart(views.curve(points, labels, {"loss": "Training loss"}), "training-loss")
        with right:
            rates = (m for m in metrics if m.is_rate and any(m.name in p for p in points))
            if named := {metric.name: metric.label for metric in rates}:
                chart(views.curve(points, labels, named, rate=True), "training-validation")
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


def _data_notes(outcome: Outcome) -> None:
    notes = []
    if outcome.chosen is not None:
        trial = outcome.trials[outcome.chosen]
        notes.append(f"Trained on {count(trial.items, 'item')}.")
        if trial.skipped:
            notes.append(f"Left out whole: {trial.skipped:,}, such as item {trial.skipped_example}")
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
        chosen = st.selectbox(
            "On",
            keys,
            keys.index(current) if current in keys else 0,
            format_func=lambda key: dataset_label(datasets[key]),
        )
        if st.button("Start the run", type="primary"):
            with explained():
                run = start_run(workspace, specify(task, datasets[chosen], system))
                url_state.put(dataset=chosen, runs=run.id, view=None, item=None)
                st.rerun()
