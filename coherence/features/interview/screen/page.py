"""The Interview screen."""

import streamlit as st

from coherence.features.interview.screen.charts import show_charts, show_gain_line
from coherence.features.interview.screen.controls import choose_runs, pick_qa_runs
from coherence.features.interview.screen.live import show_live
from coherence.ui import url_state
from coherence.ui.about import about
from coherence.ui.explorer import explore_runs
from coherence.ui.session import in_demo, workspace
from coherence.ui.toolbar import title_row, toolbar
from coherence.ui.training_view import training_view

ABOUT = about(
    "A system answers questions about a passage, one after another. After a wrong answer, an "
    "interviewer gives a hint and asks again. What counts is the gain over merely asking again.",
    ["System", "Baseline", "Run", "Interval"],
    task="interview",
)

here = workspace()
view = title_row(
    "Interview",
    "Does the model reach the answer when it is given hints?",
    {"live": "Live", "replay": "Replay", "charts": "Charts", "train": "Train"},
    default="replay" if url_state.get("runs") or in_demo() or not here.actor.is_owner else "live",
    about=ABOUT,
)
if view == "live":
    show_live(here)
elif view == "train":
    training_view(here, "answer")
elif runs := pick_qa_runs(here):
    if view == "replay":
        with toolbar("qa-runs"):
            picked = choose_runs(runs, most=3, preselected=1)
        if ready := [run for run in picked if run.job.done]:
            show_gain_line(here, ready, runs)
            explore_runs(here, ready)
        else:
            st.info("The run has no results yet." if picked else "Choose a system.")
    else:
        show_charts(here, runs)
