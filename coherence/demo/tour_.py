"""A short tour of the demo."""

import streamlit as st

from coherence.store.workspace import Workspace
from coherence.ui import screens

_STOPS: tuple[tuple[str, str, dict[str, str], str], ...] = (
    (
        "reconstruct",
        "dialogues",
        {},
        "Follow a misplaced turn across the columns. The arrow keys step.",
    ),
    ("entail", "hypotheses", {}, "See how many answers flip when the turns are shuffled."),
    ("curate", "", {}, "Mark three candidates as wrong, and the question is ready to freeze."),
    ("select", "questions", {}, "Find the false candidate that a language model prefers to GOLD."),
    ("interview", "passages", {"view": "replay"}, "Watch hints lead a model to the answer."),
    ("results", "", {}, "Compare the systems. Pin a chart, and send it from the Present screen."),
)


def tour(workspace: Workspace) -> None:
    for demo in workspace.jobs.all("demo", most=1):
        with (
            st.expander("A tour of the demo, in six stops", expanded=True),
            st.container(gap="xsmall", key="co-tour"),
        ):
            for number, (screen, data, where, what) in enumerate(_STOPS, 1):
                dataset = {"dataset": demo.spec["datasets"][data]} if data else {}
                screens.link(screen, f"{number}\\. {what}", **dataset, **where)
