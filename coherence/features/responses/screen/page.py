"""The Select screen."""

from functools import partial

from coherence.features.responses.screen.scored import scored_view
from coherence.features.responses.screen.ten import ten_buttons
from coherence.ui import session
from coherence.ui.toolbar import title_row
from coherence.ui.training_view import training_view

VIEWS = {
    "questions": "Questions",
    "fooling": "Most fooling",
    "reasons": "By reason",
    "origins": "By origin",
    "twins": "Curated against random",
    "train": "Train",
}

workspace = session.workspace()
view = title_row("Select", "Which false candidates fool which model?", VIEWS)
if view == "train":
    training_view(workspace, "generate", partial(ten_buttons, workspace))
else:
    scored_view(workspace, view)
