"""The parts of the Home screen."""

from collections import Counter

import streamlit as st

from coherence.demo.loading import DOWNLOADS, has_demo
from coherence.demo.tour import STOPS
from coherence.store.workspace import Workspace
from coherence.ui import screens
from coherence.ui.welcome import ways_to_begin
from coherence.views.numbers import count


def begin(workspace: Workspace) -> None:
    """The ways to get data, with the demo explained while it is still on offer."""
    if not has_demo(workspace) and workspace.actor.role == "owner":
        megabytes = sum(download.megabytes for download in set(DOWNLOADS.values()))
        st.write(
            "New here? The demo fills every screen with real runs on model-written dialogues. It "
            f"downloads four small models ({megabytes / 1000:.1f} GB) in the background; without a "
            "network it uses the built-in systems."
        )
    ways_to_begin(workspace)


def task_cards(workspace: Workspace) -> None:
    runs = Counter(job.spec["task"] for job in workspace.jobs.all("run") if job.status == "done")
    cards = [screen for screen in screens.all_screens().values() if screen.summary]
    for first in range(0, len(cards), 4):
        for cell, screen in zip(st.columns(4), cards[first : first + 4], strict=False):
            with cell.container(border=True, height="stretch", gap="xsmall"):
                screens.link(screen.name, f"**{screen.name.title()}**")
                st.write(screen.summary)
                if screen.holds:
                    noun, held = screen.holds
                    st.caption(count(len(held(workspace)), noun))
                else:
                    st.caption(count(sum(runs[task] for task in screen.tasks), "run"))


def tour(workspace: Workspace) -> None:
    for demo in workspace.jobs.all("demo", most=1):
        with (
            st.expander("A tour of the demo, in six stops", expanded=True),
            st.container(gap="xsmall", key="co-tour"),
        ):
            for number, (screen, data, where, what) in enumerate(STOPS, 1):
                dataset = {"dataset": demo.spec["datasets"][data]} if data else {}
                screens.link(screen, f"{number}\\. {what}", **dataset, **where)
