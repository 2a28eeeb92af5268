"""Every task's chart at a glance, and one leaderboard in full."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from coherence.analysis.metric import Metric
from coherence.evaluation.leaderboard import (
    MOST_FOR_ALL_PAIRS,
    Leaderboard,
    LeaderboardRow,
    leaderboards,
    metric_named,
    paired_tests,
    rank_runs,
    reported_figures,
)
from coherence.evaluation.listing import get_run, run_labels
from coherence.evaluation.task import task_named, task_names
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, screens, url_state
from coherence.ui.about import P_VALUES, metric_list
from coherence.ui.cache import cache_key, cached
from coherence.ui.charts import pick_image_format, section, settings_menu, show_chart, show_table
from coherence.ui.launch import clicked_baseline
from coherence.ui.pickers import dataset_label
from coherence.ui.progress import show_progress
from coherence.ui.toolbar import toolbar
from coherence.ui.welcome import offer_data
from coherence.ui.widgets import owner_button, show_empty
from coherence.views import leaderboard as views
from coherence.views.across_datasets import across_table, tabulated_runs
from coherence.views.markup import table_html, tag
from coherence.views.methods import of_metrics
from coherence.views.numbers import count
from coherence.views.text import plain

_FIRST_BOARDS = 4
_MOST_IN_OVERVIEW = 8
_CLICKED = "results-clicked-run"


def examples_of(run: Run) -> tuple[str, dict[str, object]]:
    """Return the screen that shows a run's items, and the URL parameters that select them."""
    return screens.screen_of(run.spec.task), {"dataset": run.spec.dataset_id, "runs": run.id}


def open_clicked_run(workspace: Workspace) -> None:
    """Go to the examples of the run whose bar was clicked, if one was."""
    # A chart's callback cannot switch screens, so it leaves the run for this.
    if clicked := st.session_state.pop(_CLICKED, None):
        number, _, baseline = clicked.partition(":")
        run = get_run(workspace, number)
        if shown := clicked_baseline(workspace, run, baseline) if baseline else run:
            screen, where = examples_of(shown)
            screens.go(screen, **where)


def overview(workspace: Workspace) -> None:
    """Show a chart of the headline metric for each task and dataset."""
    found = _boards_or_offer(workspace)
    if found:
        st.caption("Click a bar for the examples behind it.")
    # Each task's newest board first. Charts are slow to draw, so those out of sight wait.
    newest = {board.task: board for board in reversed(found)}
    found.sort(key=lambda board: newest[board.task] is not board)
    shown = found if url_state.get("all") else found[:_FIRST_BOARDS]
    for first in range(0, len(shown), 2):
        for column, board in zip(st.columns(2), shown[first : first + 2], strict=False):
            with column, st.container(border=True, height="stretch"):
                _card(board)
    if hidden := len(found) - len(shown):
        url_state.button(f"Show {hidden} more", {"all": 1})


def _card(board: Leaderboard) -> None:
    metric = metric_named(board.task, None, board.runs)
    rows = rank_runs(board.runs, metric)
    shown = [row for k, row in enumerate(rows) if k < _MOST_IN_OVERVIEW or row.is_baseline]
    sizes = " or ".join(f"{n:,}" for n in sorted({row.figure(metric).n for row in shown}))
    more = f"; {len(rows) - len(shown)} more on the leaderboard" if len(shown) < len(rows) else ""
    written = ", model-written" if board.dataset.source.model_written else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        title = tag("b", "", f"{task_named(board.task).title} on {board.dataset.name}")
        st.html(tag("div", "", title, tag("div", "co-muted", f"n = {sizes}{written}{more}")))
        where = {"view": "leaderboard", "task": board.task, "dataset": board.dataset.id}
        key = f"open-{board.task}-{board.dataset.id}"
        url_state.button(
            "Leaderboard", where | dict.fromkeys(("metric", "hide", "across")), key=key
        )
    _chart(board, shown, metric)
    st.caption(plain(" ".join(of_metrics([metric]))))


def leaderboard(workspace: Workspace) -> None:
    """Show one chosen leaderboard: its chart, table, paired tests and signatures."""
    found = _boards_or_offer(workspace)
    if not found:
        return
    with toolbar("leaderboard"):
        board = _pick_board(found)
        task = task_named(board.task)
        options = {metric.name: metric.label for metric in task.metrics}
        headline = metric_named(board.task, None, board.runs).name
        chosen = url_state.choose("Metric", "metric", options, default=headline, width=210)
        metric = metric_named(board.task, chosen)
        labels = {str(key): label for key, label in run_labels(board.runs).items()}
        with settings_menu():
            hidden = url_state.choose_many("Leave out runs", "hide", labels, placeholder="None")
            pick_image_format()
    runs = [run for run in board.runs if str(run.id) not in hidden]
    if not runs:
        url_state.button("Show all runs", {"hide": None})
        return

    rows = rank_runs(runs, metric)
    left_out = f" Left out under Settings: {count(len(hidden), 'run')}." * bool(hidden)
    st.caption(f"{plain(metric.description)} Click a bar or a name for its examples.{left_out}")
    if len({row.figure(metric).n for row in rows}) > 1:
        st.warning(
            "These runs differ in n. The paired tests use only the items that count in both."
        )
    _chart(replace(board, runs=tuple(runs)), rows, metric)
    name = f"{board.task}-{board.dataset.name}"
    with on_screen.showing(runs):
        table = views.leaderboard_table(board, rows, metric, _address)
        show_table(table, name, f"{table.title}: the table of figures")
        with st.expander("What each metric means"):
            st.markdown(metric_list(task.metrics))
        _tests(workspace, runs, metric, name)
    _across([each for each in found if each.task == board.task], metric)
    with st.expander("Signatures: how each run was made"):
        signed = ([row.label, row.run.signature] for row in rows if not row.stored_baseline)
        st.html(tag("div", "co-signatures", table_html(["System", "Signature"], signed)))
    if figures := reported_figures(board.task):
        section("Reported in papers")
        show_table(
            views.figures_table(figures, task.metrics),
            f"{board.task}-reported",
            f"{task.title}: figures reported in papers",
        )


def _across(boards: Sequence[Leaderboard], metric: Metric) -> None:
    if len(boards) < 2:
        return
    section("Across datasets")
    by_id = {str(each.dataset.id): each for each in boards}
    labels = {key: board.dataset.name for key, board in by_id.items()}
    keys = url_state.choose_many(
        "Compare on", "across", labels, default=list(by_id)[:_FIRST_BOARDS]
    )
    if chosen := [by_id[key] for key in keys]:
        with on_screen.showing(tabulated_runs(chosen)):
            show_table(across_table(chosen, metric), f"{chosen[0].task}-across-datasets")


def _pick_board(found: Sequence[Leaderboard]) -> Leaderboard:
    titles = {board.task: task_named(board.task).title for board in found}
    named = url_state.get("runs").split(",")
    asked = [board for board in found if any(str(run.id) in named for run in board.runs)]
    asked += [board for board in found if str(board.dataset.id) == url_state.get("dataset")]
    here, usual = (asked[0].task, str(asked[0].dataset.id)) if asked else (None, None)
    task = url_state.choose(
        "Task", "task", titles, default=here, resets=["metric", "hide", "across"], width=150
    )
    on_offer = {str(board.dataset.id): board for board in found if board.task == task}
    labels = {key: dataset_label(board.dataset) for key, board in on_offer.items()}
    chosen = url_state.choose("Dataset", "dataset", labels, default=usual, resets=["hide", "runs"])
    return on_offer[chosen]


def _address(run: Run) -> str:
    screen, where = examples_of(run)
    return screens.address(screen, **where)


def _chart(board: Leaderboard, rows: Sequence[LeaderboardRow], metric: Metric) -> None:
    def clicked(mark: list[Any]) -> None:
        st.session_state[_CLICKED] = str(mark[0])

    on_screen.offer_leaderboard(board, metric.name)
    show_chart(views.leaderboard_chart(rows, metric), f"{board.task}-{board.dataset.name}", clicked)


def _tests(workspace: Workspace, runs: Sequence[Run], metric: Metric, name: str) -> None:
    section("Is the difference real?")
    key = ("paired", metric.name, [cache_key(run) for run in runs])
    tests = cached(key, lambda: paired_tests(workspace, runs, metric))
    if not tests:
        show_empty(
            workspace,
            "A paired test takes two runs with this figure.",
            "Click a baseline to run it.",
        )
        if workspace.actor.is_owner:
            screen, where = examples_of(runs[0])
            screens.link(screen, "Run another system", **where)
        return
    if len(runs) > MOST_FOR_ALL_PAIRS:
        st.caption(
            f"With {count(len(runs), 'run')}, only the leader is tested against the others. Under "
            f"Settings, leave out all but {MOST_FOR_ALL_PAIRS} to test every pair."
        )
    show_table(views.tests_table(tests, metric), f"{name}-tests", f"Paired tests of {metric.label}")
    st.caption(P_VALUES)


def _boards_or_offer(workspace: Workspace) -> list[Leaderboard]:
    show_progress(workspace, workspace.jobs.all("run", active=True), most=1)
    found = leaderboards(workspace)
    if found:
        return found
    need = "No run has finished yet. Each task's chart appears here when one does."
    if not workspace.datasets.all():
        offer_data(workspace, need)
        return []
    with st.container(border=True):
        st.write(need)
        with st.container(horizontal=True):
            for screen in dict.fromkeys(map(screens.screen_of, task_names())):
                if screen != "results" and owner_button(
                    workspace, f"Run a system in {screen.title()}"
                ):
                    screens.go(screen)
    return []
