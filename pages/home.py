"""Home: what is in progress, and what do I do next?"""

import streamlit as st

from coherence.registry import long_jobs
from coherence.ui import demo, session
from coherence.ui.home import screens_by_use, show_next_steps
from coherence.ui.progress import show_progress
from coherence.ui.welcome import missing_plugins, ways_to_begin
from coherence.ui.widgets import heading
from coherence.views.text import plain

workspace = session.workspace()
heading("Coherence", "A workbench for evaluating dialogue models")

missing_plugins(workspace)
show_progress(workspace, workspace.jobs.all(*long_jobs(), active=True))
if session.in_demo():
    demo.show_tour(workspace)
elif workspace.datasets.all():
    show_next_steps(workspace)
elif workspace.actor.is_owner:
    st.write(
        "New here? The demo shows every screen at once, with real models' results on model-written "
        "dialogues. It is a workspace of its own, and downloads nothing."
    )
ways_to_begin(workspace)
screens_by_use(workspace)
if workspace.actor.is_owner and not session.in_demo():
    st.caption(f"This workspace is kept in {plain(workspace.folder)}")
