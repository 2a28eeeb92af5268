"""Draws the view of Results that shows how far to trust a judge."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import streamlit as st

from coherence.features.rating import checks, trust_views
from coherence.features.rating.checks import JudgeCheck
from coherence.features.rating.methods import whose_ratings
from coherence.features.rating.screen import choosing
from coherence.features.rating.screen.choosing import ChosenRatings
from coherence.features.rating.screen.fewer_ratings import show_fewer_ratings
from coherence.records.items import RatedReply
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, url_state
from coherence.ui.cache import cached
from coherence.ui.charts import section, show_chart, show_table
from coherence.ui.command_lines import command
from coherence.ui.explorer import PARAMETERS, explorer
from coherence.ui.toolbar import toolbar
from coherence.ui.widgets import download, showing_errors
from coherence.views.blocks import chart_block, html_block, table_block
from coherence.views.markup import tag
from coherence.views.text import plain


def judge_against_people(workspace: Workspace) -> None:
    """Draw one judge's agreement with people, its biases, and where it is furthest from them."""
    if datasets := workspace.datasets.all("ratings"):
        with showing_errors():
            with toolbar("judge"):
                chosen = choosing.pick_ratings(workspace, datasets)
                check = _pick_judge(workspace, chosen)
                choosing.add_judge_button(workspace, chosen, primary=check is None)
            choosing.show_jobs(workspace, chosen)
            if check:
                with on_screen.showing((), chosen.dataset, whose_ratings(chosen.dataset)):
                    _show(workspace, chosen, check)
            elif not any(job.active for job in chosen.jobs):
                st.info(
                    f"No judge has scored {plain(chosen.dataset.name)} yet. A judge is a model "
                    "that scores a reply in its context. This view then shows how well it agrees "
                    "with people, and where it does not."
                )
    else:
        choosing.offer_ratings(workspace)


def _pick_judge(workspace: Workspace, chosen: ChosenRatings) -> JudgeCheck | None:
    compute = partial(checks.check_judges, workspace, chosen.dataset, chosen.found.aspect)
    every = cached(("judges", chosen.key), compute)
    every = {name: check for name, check in every.items() if name in chosen.found.metrics}
    if not every:
        return None
    labels, newest = {name: one.label for name, one in every.items()}, checks.newest(every).name
    return every[url_state.choose("Judge", "metric", labels, default=newest, resets=PARAMETERS)]


def _show(workspace: Workspace, chosen: ChosenRatings, check: JudgeCheck) -> None:
    found, name = chosen.found, chosen.dataset.name
    replies = {reply.id: reply for reply in chosen.replies}
    summary = trust_views.trust_summary(found, check)
    agreement, biases = trust_views.agreement_table(found, check), trust_views.bias_table(check)
    chart = trust_views.scores_chart(check, replies, found.aspect)
    st.info(f"**{plain(check.label)}.** {plain(summary)}")
    tables, plot = st.columns([6, 5], gap="medium")
    with tables:
        show_table(agreement, f"{name}-judge-agreement")
        show_table(biases, f"{name}-judge-bias")
        st.caption("Spearman's rho compares two rankings: 1 is the same order, and 0 is chance.")
    with plot:
        show_chart(chart, "judge-scores", lambda mark: url_state.put(item=mark[0]))
        st.caption(
            plain(
                " ".join(["Click a point to open its reply below.", *trust_views.coverage(check)])
            )
        )
        if check.column and check.column.rubric:
            with st.expander("The rubric"):
                st.text(check.column.rubric)
    on_screen.offer(
        f"{check.label} against people",
        lambda: [
            html_block(tag("p", "", summary)),
            table_block(agreement),
            table_block(biases),
            chart_block(chart),
        ],
    )
    on_screen.offer_commands(lambda: [command("correlate", name, *_options(found.aspect, check))])
    show_fewer_ratings(workspace, chosen, check)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        section("Furthest from people")
        write = partial(_write_scores, check, replies)
        download("Every score and reason", f"{name}-judge-scores.csv", write)
    choice = {"dataset": str(chosen.dataset.id), "aspect": found.aspect, "judge": check.name}
    explorer(workspace, "judged", choice, sort="-distance")


def _write_scores(check: JudgeCheck, replies: Mapping[str, RatedReply], path: Path) -> None:
    trust_views.replies_table(check, replies).write(path)


def _options(aspect: str, check: JudgeCheck) -> Sequence[str]:
    given: dict[str, str | None] = {"aspect": aspect}
    if check.column:
        given |= {"judge": check.column.job.spec["judge"], "rubric": check.column.rubric}
    return [word for name, value in given.items() if value for word in (f"--{name}", value)]
