"""What the two views that check against people share: choosing ratings, and adding a judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import streamlit as st

from coherence.analysis.correlation import aspects, chosen_aspect
from coherence.analysis.correlation_results import Correlations
from coherence.datasets.pulling import start_pull
from coherence.features.rating import checks, judging
from coherence.features.rating.jobs import similarity_jobs
from coherence.features.rating.rounds import system_names_now
from coherence.records.datasets import Dataset
from coherence.records.items import RatedReply
from coherence.records.jobs import Job
from coherence.store.workspace import Workspace
from coherence.ui import screens, url_state
from coherence.ui.cache import cache_key, cached
from coherence.ui.explorer import PARAMETERS
from coherence.ui.judge_picker import pick_judge
from coherence.ui.pickers import dataset_label
from coherence.ui.progress import show_progress, show_unfinished
from coherence.ui.widgets import open_dialog, showing_errors
from coherence.views.numbers import count
from coherence.views.text import plain


@dataclass(frozen=True)
class ChosenRatings:
    """A dataset of ratings, with its correlations on one aspect."""

    dataset: Dataset
    replies: list[RatedReply]
    found: Correlations
    jobs: list[Job]
    """Those that measure or judge its replies."""
    key: object
    """Changes whenever the correlations do."""


def pick_ratings(workspace: Workspace, datasets: Sequence[Dataset]) -> ChosenRatings:
    """Let the person choose a dataset of ratings and an aspect, and correlate them."""
    by_id = {str(dataset.id): dataset for dataset in datasets}
    labels = {key: dataset_label(dataset) for key, dataset in by_id.items()}
    resets = ["system", "metric", "table", *PARAMETERS]
    dataset = by_id[url_state.choose("Ratings", "dataset", labels, resets=resets)]
    rated = dataset.hash, system_names_now(workspace, dataset)
    replies = cached(("rated", rated), partial(checks.rated_replies, workspace, dataset))
    names = {name: name.replace("_", " ").capitalize() for name in aspects(replies)}
    wanted = url_state.choose("Aspect", "aspect", names, width=170) if names else None
    aspect = chosen_aspect(wanted, list(names))
    jobs = [*similarity_jobs(workspace, dataset), *judging.judge_jobs(workspace, dataset, aspect)]
    with st.spinner("Scoring the replies"):
        matched = checks.matched_runs(workspace, dataset, checks.rated_systems(replies))
        inputs = (*checks.matchable_runs(workspace), *matched.values())
        ended = [
            (j.id, j.created_at, j.seconds) for j in jobs if j.done == j.total and not j.active
        ]
        key = (rated, dataset.id, aspect, ended, [*matched, *map(cache_key, inputs)])
        correlate = partial(checks.correlations, workspace, dataset, aspect)
        return ChosenRatings(dataset, replies, cached(("correlations", key), correlate), jobs, key)


def show_jobs(workspace: Workspace, chosen: ChosenRatings) -> None:
    """Show the progress of what measures these ratings, and offer to resume a judge."""
    with st.container():
        show_progress(workspace, chosen.jobs)
        latest = {job.spec.get("judge"): job for job in reversed(chosen.jobs)}
        for judge, job in latest.items():
            if judge and job.status != "refused":
                show_unfinished(workspace, job)


def add_judge_button(workspace: Workspace, chosen: ChosenRatings, *, primary: bool = False) -> None:
    """Show the owner a button that has a judge score the rated replies."""
    if workspace.actor.role != "owner":
        return
    if st.button(
        "Add a judge", icon=":material/gavel:", type="primary" if primary else "secondary"
    ):
        open_dialog("Add a judge", _judge_form, workspace, chosen, width="medium")


def _judge_form(workspace: Workspace, chosen: ChosenRatings) -> None:
    dataset, aspect = chosen.dataset, chosen.found.aspect
    replies = count(sum(not one.is_reference for one in chosen.replies), "reply", "replies")
    st.write(
        f"A model scores the {replies} of **{plain(dataset.name)}**, without seeing people's "
        "ratings. Its scores are checked against those, and never counted among them."
    )
    usual = judging.usual_rubric(dataset, chosen.replies, aspect)
    judge, rubric = pick_judge(workspace, f"judge-{dataset.id}-{aspect}", rubric=usual)
    if st.button("Start", type="primary", disabled=not judge) and judge:
        with showing_errors():
            judging.start_judge(workspace, dataset, judge, rubric, aspect)
            url_state.put(metric=None)
            st.rerun()


def offer_ratings(workspace: Workspace) -> None:
    """Offer the ways to get ratings, in a workspace that has none."""
    pulls = workspace.jobs.all("pull")
    with st.container(border=True):
        st.write(
            "This view needs people's ratings of systems' replies. Zhao et al. (2020) published "
            "such ratings for DailyDialog."
        )
        if not workspace.actor.is_owner:
            return
        with st.container(horizontal=True):
            busy = any(job.active for job in pulls)
            if st.button("Pull Zhao's ratings", type="primary", disabled=busy):
                with showing_errors():
                    start_pull(workspace, "zhao")
                    st.rerun()
            if st.button("Import your own ratings", icon=":material/upload_file:"):
                screens.go("data", view="import")
            screens.link("rate", "Or collect ratings here")
        show_progress(workspace, pulls)
        if pulls and pulls[0].status != "refused":
            show_unfinished(workspace, pulls[0])
