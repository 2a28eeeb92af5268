"""Home: what do I have, and what do I do next?"""

import streamlit as st

from coherence.registry import long_jobs
from coherence.ui.feedback import heading
from coherence.ui.home import begin, task_cards, tour
from coherence.ui.progress import follow
from coherence.ui.session import workspace
from coherence.ui.welcome import missing_models, missing_plugins
from coherence.views.text import plain

here = workspace()
heading("Coherence", "A workbench for evaluating dialogue models")

missing_plugins(here)
begin(here)
task_cards(here)
tour(here)
missing_models(here)
follow(here, here.jobs.all(*long_jobs(), active=True))
if here.actor.role == "owner":
    st.caption(f"This workspace is kept in {plain(here.folder)}")
