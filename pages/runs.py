"""Runs: what is running, and what went wrong?"""

from coherence.evaluation.listing import up_to_date
from coherence.registry import long_jobs
from coherence.ui import session
from coherence.ui.about import about
from coherence.ui.progress import show_progress
from coherence.ui.run_history import details, history
from coherence.ui.welcome import missing_plugins, offer_data
from coherence.ui.widgets import heading

ABOUT = about(
    "Every job is listed here, with its progress or its result. One that stopped can be resumed.",
    ["Job", "Run", "System", "Signature", "Interval"],
)

workspace = session.workspace()
heading("Runs", "What is running, and what went wrong?", ABOUT)

missing_plugins(workspace)
jobs = [up_to_date(workspace, job) for job in workspace.jobs.all(*long_jobs())]
show_progress(workspace, jobs, most=20)
details(workspace, [job for job in jobs if job.status != "refused"])
if ended := [job for job in jobs if not job.active and job.status != "refused"]:
    history(ended)
elif not jobs:
    offer_data(workspace, "Nothing has run yet. Runs start from the screen of each task.")
