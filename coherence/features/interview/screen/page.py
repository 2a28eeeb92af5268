"""The Interview screen."""

from coherence.features.interview.screen.charts import show_charts
from coherence.features.interview.screen.controls import pick_qa_runs
from coherence.features.interview.screen.live import show_live
from coherence.features.interview.screen.replay import show_replay
from coherence.ui import url_state
from coherence.ui.session import workspace
from coherence.ui.toolbar import title_row
from coherence.ui.training_view import training_view

here = workspace()
view = title_row(
    "Interview",
    "Does the model reach the answer when it is given hints?",
    {"live": "Live", "replay": "Replay", "charts": "Charts", "train": "Train"},
    default="replay" if url_state.get("runs") else "live",
)
if view == "live":
    show_live(here)
elif view == "train":
    training_view(here, "answer")
elif runs := pick_qa_runs(here):
    if view == "replay":
        show_replay(here, runs)
    else:
        show_charts(here, runs)
