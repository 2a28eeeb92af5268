"""Draws the view of Results that shows whether each metric ranks systems as people do."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from coherence.analysis.correlation import aspects
from coherence.analysis.correlation_results import Correlations
from coherence.backends.embeddings import AUTO
from coherence.datasets.pulling import start_pull
from coherence.evaluation.leaderboard import reported_studies
from coherence.features.rating import checks, views
from coherence.features.rating.jobs import similarity_jobs, start_similarity
from coherence.records.datasets import Dataset
from coherence.records.items import RatedReply
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, screens, url_state
from coherence.ui.cache import cache_key, cached
from coherence.ui.charts import pick_image_format, section, show_chart, show_table
from coherence.ui.command_lines import command
from coherence.ui.pickers import dataset_label
from coherence.ui.progress import show_progress, show_unfinished
from coherence.ui.toolbar import toolbar
from coherence.ui.widgets import open_dialog, showing_errors
from coherence.views.blocks import chart_block, html_block, table_block
from coherence.views.leaderboard import short_estimate, study_table
from coherence.views.markup import tag
from coherence.views.numbers import count
from coherence.views.tables import Table
from coherence.views.text import plain


def more_metrics_button(workspace: Workspace, dataset: Dataset, systems: Sequence[str]) -> None:
    """Draw the button that adds embedding similarity, or metrics from matched runs."""
    if st.button("Add metrics", icon=":material/add:"):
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
    "pairs": "Does one metric beat another?",
    "scores": "The systems' scores",
}
_PAGE = 40


def metrics_against_people(workspace: Workspace) -> None:
    """Draw the correlations for a dataset of ratings, and those reported in papers."""
    datasets = {str(dataset.id): dataset for dataset in workspace.datasets.all("ratings")}
    if datasets:
        with showing_errors():
            _check(workspace, datasets)
            name, aspect = datasets[url_state.get("dataset")].name, url_state.get("aspect")
            on_screen.offer_commands(lambda: [command("correlate", name, "--aspect", aspect)])
    else:
        _offer_ratings(workspace)
    section("Reported in papers")
    for number, study in enumerate(reported_studies(), 1):
        show_table(study_table(study), f"reported-correlations-{number}")


def _offer_ratings(workspace: Workspace) -> None:
    pulls = workspace.jobs.all("pull")
    with st.container(border=True):
        st.write(
            "This chart needs people's ratings of several systems' replies. Zhao et al. (2020) "
            "published such ratings for DailyDialog."
        )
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


def _check(workspace: Workspace, datasets: dict[str, Dataset]) -> None:
    with toolbar("people"):
        labels = {key: dataset_label(dataset) for key, dataset in datasets.items()}
        dataset = datasets[url_state.choose("Ratings", "dataset", labels, resets=["system"])]
        replies = cached(("rated", dataset.hash), partial(checks.rated_replies, workspace, dataset))
        names = {name: name.replace("_", " ").capitalize() for name in aspects(replies)}
        aspect = url_state.choose("Aspect", "aspect", names, width=200) if names else None
        systems, measuring = checks.rated_systems(replies), similarity_jobs(workspace, dataset)
        with st.spinner("Scoring the replies"):
            matched = checks.matched_runs(workspace, dataset, systems)
            inputs = (*checks.matchable_runs(workspace), *matched.values())
            ended = [job.id for job in measuring if job.status == "done"]
            key = ("correlations", dataset.hash, aspect, ended, [*matched, *map(cache_key, inputs)])
            found = cached(key, partial(checks.correlations, workspace, dataset, aspect))
        metric = _pick_metric(found)
        pick_image_format()
        more_metrics_button(workspace, dataset, systems)
    show_progress(workspace, measuring)
    st.info(plain(found.summary))
    if metric:
        _charts(found, metric)
    if any(system.name == url_state.get("system") for system in found.systems):
        _replies(replies, url_state.get("system"), found.aspect)
    else:
        url_state.note_unmet("System", "system", "No system's replies are shown.")
        url_state.put(system=None)
    _tables(found, dataset)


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
        "Click a system for its replies."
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

    makers: dict[str, Callable[[Correlations], Table]] = {
        "system": views.by_system_table,
        "reply": views.by_reply_table,
        "pairs": views.comparisons_table,
        "scores": partial(views.systems_table, link=address),
    }
    table = url_state.view(_TABLES, "table")
    made = makers[table](found)
    if made.rows:
        show_table(made, f"{dataset.name}-{table}")
    else:
        st.caption("There are too few metrics with a defined correlation for this table.")
    if table in ("system", "reply"):
        for metric in found.metrics.values():
            shown = metric if table == "system" else metric.by_reply
            if shown.note and (table == "system" or shown.n):
                st.caption(plain(f"{metric.label}: {shown.note}"))
    if table == "system" and found.ceiling.note:
        st.caption(plain(f"The ceiling: {found.ceiling.note}"))
