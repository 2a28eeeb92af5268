"""Runs: what is running, and what went wrong?"""

from coherence.evaluation.listing import up_to_date
from coherence.registry import long_jobs
from coherence.ui.feedback import heading
from coherence.ui.jobs import details, history
from coherence.ui.progress import follow
from coherence.ui.session import workspace
from coherence.ui.welcome import missing_plugins, offer_data

here = workspace()
heading("Runs", "What is running, and what went wrong?")

missing_plugins(here)
jobs = [up_to_date(here, job) for job in here.jobs.all(*long_jobs())]
follow(here, jobs, most=20)
if ended := [job for job in jobs if not job.active and job.status != "refused"]:
    details(here, ended)
    history(ended)
elif not jobs:
    offer_data(here, "Nothing has run yet. Runs start from the screen of each task.")
