"""The parts of the Home screen."""

from collections import Counter

import streamlit as st

from coherence.demo.loading import DOWNLOADS, has_demo
from coherence.store.workspace import Workspace
from coherence.ui import screens
from coherence.ui.welcome import ways_to_begin
from coherence.views.numbers import count

_TASKS = {
    "data": "Import your own files or a public set, check them, and split them.",
    "reconstruct": "Shuffle dialogues, have systems put them back, and see where they go wrong.",
    "entail": "Ask whether a hypothesis follows from the original, shuffled and restored order.",
    "curate": "Retrieve replies that resemble the true one, and keep those that are wrong.",
    "select": "See which false candidates fool which language model.",
    "rate": "Have people rate the replies of several systems, blind and shuffled.",
    "interview": "Question a model about a passage, with hints after a wrong answer.",
    "results": "Rank systems with intervals, and check metrics against people's ratings.",
}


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
    done = [job for job in workspace.jobs.all("run") if job.status == "done"]
    runs = Counter(screens.TASK_SCREENS[job.spec["task"]] for job in done)
    holdings = {screen: count(runs[screen], "run") for screen in _TASKS}
    holdings["curate"] = count(len(workspace.sets.all()), "set")
    holdings["results"] = f"{count(len(done), 'run')} in all"
    holdings["rate"] = count(len(workspace.rounds.all()), "round")
    holdings["data"] = count(len(workspace.datasets.all()), "dataset")
    names = list(_TASKS)
    for row in (names[:4], names[4:]):
        for cell, screen in zip(st.columns(4), row, strict=True):
            with cell.container(border=True, height="stretch", gap="xsmall"):
                screens.link(screen, f"**{screen.title()}**")
                st.write(_TASKS[screen])
                st.caption(holdings[screen])
