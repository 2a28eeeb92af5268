"""Draws how many ratings a judge saves, in the view of how far to trust it."""

from functools import partial

import streamlit as st

from coherence.features.rating import fewer_ratings, result_views
from coherence.features.rating.checks import JudgeCheck
from coherence.features.rating.screen.choosing import ChosenRatings
from coherence.store.workspace import Workspace
from coherence.ui import on_screen
from coherence.ui.cache import cached
from coherence.ui.charts import section, show_chart, show_table
from coherence.ui.progress import show_progress, show_unfinished
from coherence.ui.widgets import callback, owner_button
from coherence.views.blocks import chart_block, html_block, table_block
from coherence.views.markup import tag
from coherence.views.text import plain


def show_fewer_ratings(workspace: Workspace, chosen: ChosenRatings, check: JudgeCheck) -> None:
    """Draw the prediction-powered figures, or offer to have the unrated replies scored."""
    section("Fewer ratings for the same certainty")
    dataset, aspect = chosen.dataset, chosen.found.aspect
    job = check.column and fewer_ratings.unrated_job(workspace, dataset, check.column.job)
    if job:
        show_progress(workspace, [job])
        if job.status != "refused":
            show_unfinished(workspace, job)
    key = ("fewer ratings", chosen.key, job and (job.id, job.status, job.seconds))
    every = cached(key, partial(fewer_ratings.fewer_ratings, workspace, dataset, aspect))
    if found := every.get(check.name):
        _show(found, dataset.name, is_drawn="round" in dataset.source.details)
    elif not (job and job.active):
        _offer(workspace, chosen, check)


def _offer(workspace: Workspace, chosen: ChosenRatings, check: JudgeCheck) -> None:
    dataset = chosen.dataset
    unrated = cached(
        ("unrated", dataset.id, chosen.key),
        lambda: len(fewer_ratings.unrated_replies(workspace, dataset)),
    )
    about = (
        "If people rate a random part of the replies and a judge scores them all, each system's "
        "mean rating gets a narrower interval, whatever the judge's bias."
    )
    if not (unrated and check.column):
        st.caption(
            f"{about} There are no unrated replies here. A round that samples part of its runs "
            "has them, and so has a table that is imported with its unrated replies."
        )
        return
    st.write(about)
    is_pairs = dataset.source.details.get("kind") == "pairs"
    size = unrated // 2 if is_pairs else unrated
    what = dataset.source.details.get("kind", "replies")
    owner_button(
        workspace,
        f"Score the {size:,} unrated {what}",
        icon=":material/play_arrow:",
        on_click=callback(fewer_ratings.start_unrated, workspace, dataset, check.column.job),
    )


def _show(found: fewer_ratings.FewerRatings, name: str, *, is_drawn: bool) -> None:
    caveat = "" if is_drawn else " This holds only if the rated replies were chosen at random."
    st.info(plain(found.summary + caveat))
    drawn = result_views.intervals_chart(
        {one.system: one for one in found.systems},
        found.figure.capitalize().replace("_", " "),
        {one.system: one.people for one in found.systems},
    )
    tables = {key: make(found) for key, make in result_views.POWERED_TABLES.items()}
    tables = {key: table for key, table in tables.items() if table.rows}
    on_screen.offer(
        f"Fewer ratings with {found.judge}",
        lambda: [
            html_block(tag("p", "", found.summary + caveat)),
            chart_block(drawn),
            *map(table_block, tables.values()),
        ],
    )
    show_chart(drawn, "prediction-powered")
    for key, table in tables.items():
        show_table(table, f"{name}-{key}")
