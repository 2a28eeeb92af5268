"""Home: what do I have, and what do I do next?"""

import streamlit as st

from coherence.registry import long_jobs
from coherence.ui import session
from coherence.ui.progress import show_progress
from coherence.ui.welcome import begin, missing_models, missing_plugins, task_cards, tour
from coherence.ui.widgets import heading
from coherence.views.text import plain

workspace = session.workspace()
heading("Coherence", "A workbench for evaluating dialogue models")

missing_plugins(workspace)
begin(workspace)
task_cards(workspace)
tour(workspace)
missing_models(workspace)
show_progress(workspace, workspace.jobs.all(*long_jobs(), active=True))
if workspace.actor.role == "owner":
    st.caption(f"This workspace is kept in {plain(workspace.folder)}")
