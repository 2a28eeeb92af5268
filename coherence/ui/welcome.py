"""The parts of the Home screen, and the ways to get data that an empty screen offers."""

from collections import Counter

import streamlit as st

from coherence import registry
from coherence.demo import loading as demo
from coherence.evaluation.listing import missing_tasks
from coherence.evaluation.task import task_named
from coherence.store.workspace import Workspace
from coherence.ui import screens
from coherence.ui.widgets import callback
from coherence.views.numbers import count
from coherence.views.text import plain


def ways_to_begin(workspace: Workspace) -> None:
    """Show the owner buttons that load the demo, import a file or get a public dataset."""
    if workspace.actor.role != "owner":
        return
    explanation = "Adds model-written dialogues and passages, and runs real systems on them."
    with st.container(horizontal=True):
        if not demo.has_demo(workspace):
            load, icon = callback(demo.load_demo, workspace), ":material/play_arrow:"
            st.button("Load the demo", type="primary", icon=icon, help=explanation, on_click=load)
        if st.button("Import your own file", icon=":material/upload_file:"):
            screens.go("data", view="import")
        if st.button("Get a public dataset", icon=":material/public:"):
            screens.go("data", view="catalogue")


def offer_data(workspace: Workspace, need: str) -> None:
    """Say what an empty screen needs, and show the ways to get data."""
    with st.container(border=True):
        st.write(need)
        ways_to_begin(workspace)


def missing_plugins(workspace: Workspace) -> None:
    """Say which plug-ins were left out, and which runs lack their task."""
    notes = list(registry.problems()) if workspace.actor.role == "owner" else []
    notes += (
        f"This workspace holds {count(runs, 'run')} of the task '{task}', which is not installed. "
        "Nothing is lost: install its package and start the app again to see the results."
        for task, runs in missing_tasks(workspace).items()
    )
    for note in notes:
        st.warning(plain(note), icon=":material/extension_off:")


def missing_models(workspace: Workspace, screen: str | None = None) -> None:
    """Show the models that the demo could not download, for one screen or for all."""
    missing = demo.missing_downloads(workspace)
    downloads = dict.fromkeys(each for name, each in missing.items() if screen in (None, name))
    if not downloads or workspace.actor.role != "owner":
        return
    gains = "; ".join(f"{plain(d.model)} ({d.megabytes} MB) would add {d.adds}" for d in downloads)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(f"The demo found no network. Downloading {gains}.", icon=":material/cloud_off:")
        st.button(
            "Try again", key="retry-downloads", on_click=callback(demo.retry_downloads, workspace)
        )


def begin(workspace: Workspace) -> None:
    """Show the ways to get data, and explain the demo if it has not been loaded."""
    if not demo.has_demo(workspace) and workspace.actor.role == "owner":
        megabytes = sum(download.megabytes for download in set(demo.DOWNLOADS.values()))
        st.write(
            "New here? The demo fills every screen with real runs on model-written dialogues. It "
            f"downloads four small models ({megabytes / 1000:.1f} GB) in the background; without a "
            "network it uses the built-in systems."
        )
    ways_to_begin(workspace)


def task_cards(workspace: Workspace) -> None:
    """Show a card for each screen, and each task that has none, with a count of what it holds."""
    runs = Counter(job.spec["task"] for job in workspace.jobs.all("run") if job.status == "done")
    cards: list[tuple[str, dict[str, str], str, str, str]] = []
    for screen in screens.all_screens().values():
        held = count(sum(runs[task] for task in screen.tasks), "run")
        if screen.holds:
            held = count(len(screen.holds[1](workspace)), screen.holds[0])
        if screen.summary:
            cards.append((screen.name, {}, screen.name.title(), screen.summary, held))
    for view in screens.results_views():
        if not view.code:
            summary = plain(f"See how systems {task_named(view.task).action}.")
            held = count(runs[view.task], "run")
            cards.append(("results", {"view": view.name}, view.title, summary, held))
    for first in range(0, len(cards), 4):
        for cell, card in zip(st.columns(4), cards[first : first + 4], strict=False):
            name, place, title, summary, held = card
            with cell.container(border=True, height="stretch", gap="xsmall"):
                screens.link(name, f"**{plain(title)}**", **place)
                st.write(summary)
                st.caption(held)


def tour(workspace: Workspace) -> None:
    """Show the links of the demo's tour, once the demo is loaded."""
    for job in workspace.jobs.all("demo", most=1):
        with (
            st.expander("A tour of the demo, in six stops", expanded=True),
            st.container(gap="xsmall", key="co-tour"),
        ):
            for number, (screen, data, where, what) in enumerate(demo.TOUR, 1):
                dataset = {"dataset": job.spec["datasets"][data]} if data else {}
                screens.link(screen, f"{number}\\. {what}", **dataset, **where)
