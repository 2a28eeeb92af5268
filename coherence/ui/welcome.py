"""What an empty screen offers."""

import streamlit as st

from coherence import registry
from coherence.demo.loading import has_demo, load_demo, missing_downloads, retry_downloads
from coherence.evaluation.listing import missing_tasks
from coherence.store.workspace import Workspace
from coherence.ui import screens
from coherence.ui.feedback import callback
from coherence.views.numbers import count
from coherence.views.text import plain


def ways_to_begin(workspace: Workspace) -> None:
    if workspace.actor.role != "owner":
        return
    explanation = "Adds model-written dialogues and passages, and runs real systems on them."
    with st.container(horizontal=True):
        if not has_demo(workspace):
            st.button(
                "Load the demo",
                type="primary",
                icon=":material/play_arrow:",
                help=explanation,
                on_click=callback(load_demo, workspace),
            )
        if st.button("Import your own file", icon=":material/upload_file:"):
            screens.go("data", view="import")
        if st.button("Get a public dataset", icon=":material/public:"):
            screens.go("data", view="catalogue")


def offer_data(workspace: Workspace, need: str) -> None:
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


def missing_models(workspace: Workspace, screen: str | None = None) -> None:
    """What the demo lacks on one screen, or on all, because it was loaded without a network."""
    missing = missing_downloads(workspace)
    downloads = dict.fromkeys(each for name, each in missing.items() if screen in (None, name))
    if not downloads or workspace.actor.role != "owner":
        return
    gains = "; ".join(f"{plain(d.model)} ({d.megabytes} MB) would add {d.adds}" for d in downloads)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(f"The demo found no network. Downloading {gains}.", icon=":material/cloud_off:")
        st.button("Try again", key="retry-downloads", on_click=callback(retry_downloads, workspace))
