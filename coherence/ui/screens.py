"""The screens, and ways to go from one to another."""

from collections.abc import Iterator
from typing import Any, NoReturn
from urllib.parse import urlencode

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from coherence import registry
from coherence.evaluation.task import task_named, task_names
from coherence.records.actors import Actor
from coherence.records.items import Kind
from coherence.records.jobs import Job
from coherence.records.resources import PAGES
from coherence.registry import ResultsView, Screen
from coherence.store.workspace import Workspace

_DATA = "Import your own files or a public set, check them, and split them."
_RESULTS = "Rank systems with intervals, and check metrics against people's ratings."


def all_screens() -> dict[str, Screen]:
    """By name, in the order of the sidebar."""

    def shared(name: str, icon: str, summary: str = "", **more: Any) -> Screen:
        return Screen(name, icon, PAGES / f"{name}.py", summary, **more)

    def finished(workspace: Workspace) -> list[Job]:
        return [job for job in workspace.jobs.all("run") if job.status == "done"]

    found = [
        shared("home", "home"),
        shared("data", "database", _DATA, holds=("dataset", lambda here: here.datasets.all())),
        *registry.listed("screens"),
        shared("results", "bar_chart", _RESULTS, holds=("finished run", finished)),
        shared("present", "slideshow"),
        shared("runs", "manage_history"),
        shared("workspace", "settings"),
    ]
    return {screen.name: screen for screen in found}


def screen_of(task: str) -> str:
    """The screen that shows a task's examples."""
    return next((one.name for one in registry.listed("screens") if task in one.tasks), "results")


def results_views() -> list[ResultsView]:
    """The features' own, and one for each task whose examples are shown nowhere else."""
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
    screen = all_screens()[name]
    icon = f":material/{screen.icon}:"
    return st.Page(
        screen.script, title=name.title(), icon=icon, url_path=name, default=name == "home"
    )


def pages_for(actor: Actor) -> list[StreamlitPage]:
    """No other page's script can be run in that person's session."""
    if actor.role == "rater":
        return [st.Page(PAGES / "your_queue.py", title="Your queue", default=True)]
    return [page(name) for name in all_screens() if name != "workspace" or actor.role == "owner"]


def go(screen: str, **place: object) -> NoReturn:
    st.switch_page(page(screen), query_params={key: str(value) for key, value in place.items()})


def link(screen: str, label: str, **place: object) -> None:
    """`label` is Markdown: pass a person's text through `plain` first."""
    parameters = {key: str(value) for key, value in place.items()}
    st.page_link(page(screen), label=label, query_params=parameters)


def address(screen: str, **place: object) -> str:
    """A relative link, for HTML."""
    return f"{screen}?{urlencode(place)}"
