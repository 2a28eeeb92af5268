"""Draws the view of Results that shows whether each metric agrees with people."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from coherence.analysis.correlation_results import Correlations
from coherence.analysis.overlap import OVERLAP_METRICS
from coherence.analysis.preferences import pairs_of, strengths
from coherence.backends.embeddings import AUTO
from coherence.evaluation.leaderboard import reported_studies
from coherence.features.rating import checks, result_views, views
from coherence.features.rating.jobs import start_similarity
from coherence.features.rating.methods import whose_ratings
from coherence.features.rating.screen import choosing
from coherence.records.datasets import Dataset
from coherence.records.items import RatedReply
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, screens, url_state
from coherence.ui.about import CORRELATIONS, P_VALUES, metric_list
from coherence.ui.cache import cached
from coherence.ui.charts import pick_image_format, section, settings_menu, show_chart, show_table
from coherence.ui.command_lines import command
from coherence.ui.toolbar import toolbar
from coherence.ui.widgets import open_dialog, owner_button, showing_errors
from coherence.views.blocks import chart_block, html_block, table_block
from coherence.views.leaderboard import short_estimate, study_table
from coherence.views.markup import tag
from coherence.views.numbers import count
from coherence.views.text import plain


def more_metrics_button(workspace: Workspace, dataset: Dataset, systems: Sequence[str]) -> None:
    """Draw the button that adds embedding similarity, or metrics from matched runs."""
    if owner_button(workspace, "Add metrics", icon=":material/add:"):
        open_dialog("Add metrics", _more_metrics_form, workspace, dataset, systems, width="large")


def _more_metrics_form(workspace: Workspace, dataset: Dataset, systems: Sequence[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = st.text_input(
            "**Embedding similarity**, by this model",
            AUTO,
            help="auto takes a model that reads the replies' language.",
        )
        measure = st.button("Measure it")
    if measure:
        with showing_errors():
            start_similarity(workspace, dataset, model)
            st.rerun()
    st.write(
        "**Selection accuracy** comes from runs. Say which run each rated system is: every "
        "selection set that two of them have answered then becomes a metric."
    )
    runs = {run.id: run for run in checks.matchable_runs(workspace)}
    if not runs:
        st.info("Nothing has finished on the Select screen yet. Run the rated systems there.")
        return
    labels = {key: f"{run.job.title} · {run.name}" for key, run in runs.items()}
    current, chosen, columns = checks.matched_runs(workspace, dataset, systems), {}, st.columns(2)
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
        with showing_errors():
            checks.save_matches(workspace, dataset, chosen)
            st.rerun()


_TABLES = {
    "system": "By system",
    "reply": "By reply",
    "pairs": "Metric against metric, by system",
    "reply-pairs": "Metric against metric, by reply",
    "scores": "The systems' scores",
}
_PAGE = 40


def metrics_against_people(workspace: Workspace) -> None:
    """Draw the correlations for a dataset of ratings, and those reported in papers."""
    if datasets := workspace.datasets.all("ratings"):
        with showing_errors():
            _check(workspace, datasets)
    else:
        choosing.offer_ratings(workspace)
    section("Reported in papers")
    for number, study in enumerate(reported_studies(), 1):
        show_table(
            study_table(study),
            f"reported-correlations-{number}",
            f"Correlations reported in {study.source}",
        )


def _check(workspace: Workspace, datasets: Sequence[Dataset]) -> None:
    with toolbar("people"):
        chosen = choosing.pick_ratings(workspace, datasets)
        dataset, found = chosen.dataset, chosen.found
        metric = _pick_metric(found)
        more_metrics_button(workspace, dataset, checks.rated_systems(chosen.replies))
        choosing.add_judge_button(workspace, chosen)
        with settings_menu():
            pick_image_format()
    choosing.show_jobs(workspace, chosen)
    matched = checks.matched_runs(workspace, dataset, checks.rated_systems(chosen.replies))
    with on_screen.showing(matched.values(), dataset, whose_ratings(dataset)):
        _findings(chosen, metric)


def _findings(chosen: choosing.ChosenRatings, metric: str | None) -> None:
    dataset, found = chosen.dataset, chosen.found
    st.caption(plain(whose_ratings(dataset)))
    st.info(plain(found.summary))
    if found.level == "reply":
        _reply_chart(found)
    if metric:
        _charts(found, metric)
    if any(system.name == url_state.get("system") for system in found.systems):
        _replies(chosen.replies, url_state.get("system"), found.aspect)
    else:
        url_state.note_unmet("System", "system", "No system's replies are shown.")
        url_state.put(system=None)
    _tables(found, dataset)
    if pairs := pairs_of(chosen.replies, found.aspect):
        section("The systems, by people's choices")
        ranked = cached(("strengths", chosen.key), partial(strengths, pairs))
        show_table(result_views.strengths_table(ranked, found.aspect), f"{dataset.name}-strengths")
    on_screen.offer_commands(lambda: [command("correlate", dataset.name, "--aspect", found.aspect)])


def _reply_chart(found: Correlations) -> None:
    figure = views.by_reply_chart(found)
    show_chart(figure, "people-replies", lambda mark: url_state.put(metric=mark[0] or None))
    on_screen.offer(
        "Metrics against people, by reply",
        lambda: [
            html_block(tag("p", "", found.summary)),
            chart_block(figure),
            table_block(views.by_reply_table(found)),
        ],
    )


def _pick_metric(found: Correlations) -> str | None:
    labels = {name: one.label for name, one in found.metrics.items() if one.n}
    if not labels:
        return None
    best = max(labels, key=lambda name: found.metrics[name].spearman or 0)
    return url_state.choose("Metric", "metric", labels, default=best, width=260)


def _charts(found: Correlations, name: str) -> None:
    metric = found.metrics[name]
    st.markdown(
        f"**{plain(metric.label)} against people: Spearman's rho {views.rho_text(metric)}** over "
        f"{count(metric.n, 'system')}. Half of the raters against the other half: "
        f"{short_estimate(found.ceiling, rate=False)}. {plain(metric.note or '')} "
        "Rho is 1 for the same ranking, and 0 by chance. Click a system for its replies."
    )
    charts = {"scores": views.scatter_chart, "rankings": views.rankings_chart}
    on_screen.offer(
        f"{metric.label} against people",
        lambda: [
            html_block(tag("p", "", found.summary)),
            *(chart_block(draw(found, name)) for draw in charts.values()),
            table_block(views.by_system_table(found)),
        ],
    )
    for column, (kind, draw) in zip(st.columns(2), charts.items(), strict=True):
        with column:
            show_chart(draw(found, name), f"people-{kind}", _open_system)


def _open_system(mark: Sequence[str]) -> None:
    url_state.put(system=mark[0], most=None)


def _replies(replies: list[RatedReply], system: str, aspect: str) -> None:
    own = [reply for reply in replies if reply.system == system and reply.ratings.get(aspect)]
    most = url_state.number("most") or _PAGE
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{plain(system)}**: {count(len(own), 'rated reply', 'rated replies')}")
        st.button("Close", on_click=url_state.put, kwargs={"system": None, "most": None})
    with st.container(height=420):
        st.html(views.rated_replies_html(own[:most], aspect))
        if len(own) > most:
            st.button("Show more", on_click=url_state.put, kwargs={"most": most + _PAGE})


def _tables(found: Correlations, dataset: Dataset) -> None:
    def address(system: str) -> str:
        here = {"view": "people", "dataset": dataset.id, "aspect": found.aspect}
        return screens.address("results", **here, system=system)

    table = url_state.view(_TABLES, "table", default=found.level)
    made = (views.TABLES | {"scores": partial(views.systems_table, link=address)})[table](found)
    if made.rows:
        show_table(made, f"{dataset.name}-{table}")
        with st.expander("What each figure means"):
            st.markdown(f"{CORRELATIONS} {P_VALUES}\n\n{metric_list(OVERLAP_METRICS)}")
    else:
        st.caption("There are too few metrics with a defined correlation for this table.")
    if table in ("system", "reply"):
        for metric in found.metrics.values():
            shown = metric if table == "system" else metric.by_reply
            if shown.note and (table == "system" or shown.n):
                st.caption(plain(f"{metric.label}: {shown.note}"))
    if table == "system" and found.ceiling.note:
        st.caption(plain(f"The ceiling: {found.ceiling.note}"))
