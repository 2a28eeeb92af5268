"""Results: which system is better, and how sure are we?"""

from pkgutil import resolve_name

from coherence.evaluation.listing import list_runs
from coherence.ui import on_screen, screens, session
from coherence.ui.about import about
from coherence.ui.results import boards
from coherence.ui.results.examples import examples_view
from coherence.ui.toolbar import title_row
from coherence.ui.welcome import missing_plugins

ABOUT = about(
    "Each task's finished runs are ranked, and tested against each other on the same items. With "
    "people's ratings, you can also see how far a metric or a judge agrees with them.",
    ["System", "Baseline", "Run", "Interval", "Judge", "Signature"],
)

workspace = session.workspace()
boards.open_clicked_run(workspace)
added = {view.name: view for view in screens.results_views()}
titles = {name: view.title for name, view in added.items()}
views = {"overview": "Overview", "leaderboard": "Leaderboard"} | titles

named = on_screen.runs_in_url()
tasks = {run.spec.task for run in list_runs(workspace) if run.id in named} if named else set()
default = next((name for name, view in added.items() if view.task in tasks), "overview")

chosen = title_row("Results", "Which system is better?", views, default, ABOUT)
if chosen == "overview":
    missing_plugins(workspace)
    boards.overview(workspace)
elif chosen == "leaderboard":
    boards.leaderboard(workspace)
elif code := added[chosen].code:
    resolve_name(code)(workspace)
else:
    examples_view(workspace, added[chosen].task)
