"""The Results screen."""

from coherence.features.rating.screen import people
from coherence.ui import session
from coherence.ui.results import boards, replies
from coherence.ui.toolbar import title_row

VIEWS = {
    "overview": "Overview",
    "leaderboard": "Leaderboard",
    "people": "Metrics against people",
    "replies": "Generated replies",
}

workspace = session.workspace()
boards.open_clicked_run(workspace)
default = "replies" if replies.asked_for(workspace) else "overview"

match title_row("Results", "Which system is better, and how sure are we?", VIEWS, default):
    case "overview":
        boards.overview(workspace)
    case "leaderboard":
        boards.leaderboard(workspace)
    case "people":
        people.metrics_against_people(workspace)
    case "replies":
        replies.generated_replies(workspace)
