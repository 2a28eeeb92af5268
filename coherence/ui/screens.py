"""The screens, and ways to go from one to another."""

from collections.abc import Iterator
from typing import Any, NoReturn
from urllib.parse import urlencode

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from coherence import registry
from coherence.evaluation.task import task_named, task_names
from coherence.records.actors import Actor
from coherence.records.datasets import Dataset
from coherence.records.items import Kind
from coherence.records.jobs import Job
from coherence.records.resources import PAGES
from coherence.registry import ResultsView, Screen
from coherence.report.pins import pins
from coherence.store.workspace import Workspace

_DATA = "Import your own files or a public set, check them, and split them."
_RESULTS = "Rank systems with intervals, and check metrics against people's ratings."
_PRESENT = "Show what you pinned, and send it as a report or a site."


def all_screens() -> dict[str, Screen]:
    """Return the screens by name, in the order of the sidebar."""

    def shared(name: str, icon: str, summary: str = "", **more: Any) -> Screen:
        return Screen(name, icon, PAGES / f"{name}.py", summary, **more)

    def finished(workspace: Workspace) -> list[Job]:
        return [job for job in workspace.jobs.all("run") if job.status == "done"]

    def datasets(workspace: Workspace) -> list[Dataset]:
        return workspace.datasets.all()

    found = [
        shared("home", "home"),
        shared("data", "database", _DATA, holds=("dataset", datasets), use="curate"),
        *registry.listed("screens"),
        shared("results", "bar_chart", _RESULTS, holds=("finished run", finished), use="show"),
        shared("present", "slideshow", _PRESENT, holds=("pin", pins), use="show"),
        shared("runs", "manage_history"),
        shared("workspace", "settings"),
    ]
    return {screen.name: screen for screen in found}


def screen_of(task: str) -> str:
    """The screen that shows a task's examples."""
    return next((one.name for one in registry.listed("screens") if task in one.tasks), "results")


def results_views() -> list[ResultsView]:
    """Return the features' views of Results, and one for each task that has no screen."""
    views: list[ResultsView] = registry.listed("results_views")
    placed = {view.task for view in views}
    tasks = (name for name in task_names() if screen_of(name) == "results" and name not in placed)
    return [*views, *(ResultsView(name, task_named(name).title, task=name) for name in tasks)]


def uses_of(kind: Kind) -> Iterator[tuple[Screen, str, dict[str, str]]]:
    """Where a kind of dataset can be used: the screen, a button's label, and the view."""
    screens = all_screens()
    for screen in screens.values():
        if label := screen.uses.get(kind):
            yield screen, label, {"view": screen.first_view} if screen.first_view else {}
    for view in results_views():
        unlisted = not view.code and kind in task_named(view.task).kinds
        if label := view.title if unlisted else view.uses.get(kind):
            yield screens["results"], label, {"view": view.name}


def page(name: str) -> StreamlitPage:
    """Return the Streamlit page of a screen."""
    screen = all_screens()[name]
    icon = f":material/{screen.icon}:"
    return st.Page(
        screen.script, title=name.title(), icon=icon, url_path=name, default=name == "home"
    )


def pages_for(actor: Actor) -> list[StreamlitPage]:
    """Return the pages that a person may open. No other page's script can run in their session."""
    if actor.role == "rater":
        return [st.Page(PAGES / "your_queue.py", title="Your queue", default=True)]
    return [page(name) for name in all_screens() if name != "workspace" or actor.role == "owner"]


def go(screen: str, **query: object) -> NoReturn:
    """Switch to a screen, with these URL parameters."""
    st.switch_page(page(screen), query_params={key: str(value) for key, value in query.items()})


def link(screen: str, label: str, **query: object) -> None:
    """Show a link to a screen. `label` is Markdown, so escape a person's text first."""
    parameters = {key: str(value) for key, value in query.items()}
    st.page_link(page(screen), label=label, query_params=parameters)


def address(screen: str, **query: object) -> str:
    """Return the relative URL of a screen with these parameters, for HTML."""
    return f"{screen}?{urlencode(query)}"
