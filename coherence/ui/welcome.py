"""What an empty screen offers, and the warnings about plug-ins."""

import streamlit as st

from coherence import registry
from coherence.evaluation.listing import missing_tasks
from coherence.store.workspace import Workspace
from coherence.ui import screens, session
from coherence.ui.demo import demo_button
from coherence.views.numbers import count
from coherence.views.text import plain


def ways_to_begin(workspace: Workspace) -> None:
    """Show the owner buttons that open the demo, import a file or get a public dataset."""
    if not workspace.actor.is_owner or session.in_demo():
        return
    with st.container(horizontal=True):
        demo_button(primary=not workspace.datasets.all())
        if st.button("Import your own file", icon=":material/upload_file:"):
            screens.go("data", view="import")
        if st.button("Get a public dataset", icon=":material/public:"):
            screens.go("data", view="catalogue")


def offer_data(workspace: Workspace, need: str) -> None:
    """Say what an empty screen needs, and show the ways to get data."""
    with st.container(border=True):
        st.write(need)
        ways_to_begin(workspace)


def missing_plugins(workspace: Workspace) -> None:
    """Say which plug-ins were left out, and which runs lack their task."""
    notes = list(registry.problems()) if workspace.actor.role == "owner" else []
    notes += (
        f"This workspace holds {count(runs, 'run')} of the task '{task}', which is not installed. "
        "Nothing is lost: install its package and start the app again to see the results."
        for task, runs in missing_tasks(workspace).items()
    )
    for note in notes:
        st.warning(plain(note), icon=":material/extension_off:")
