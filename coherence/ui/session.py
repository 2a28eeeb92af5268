"""The workspace, as the person in this browser session may use it."""

import streamlit as st

from coherence.store.workspace import Workspace
from coherence.ui.sharing import actor_of


def workspace() -> Workspace:
    """Return the workspace, with the rights of the person in this browser session."""
    actor = actor_of(st.context.cookies)
    if actor is None:
        st.error("Your link has expired or been revoked. Reload the page to sign in again.")
        st.stop()
    return Workspace(actor=actor)
