"""Makes views that read a whole set wait for a click when the set is large."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from coherence.records.curation import CuratedSet
from coherence.store.workspace import Workspace

T = TypeVar("T")
_READ_UNASKED = 2000


def read_on_request(
    workspace: Workspace, curated: CuratedSet, what: str, read: Callable[[], T]
) -> T | None:
    """Return `read()`. For a large set, return None until asked, and keep it as `what`."""
    workspace.actor.require("see other people's judgements", "viewer")
    size, key = sum(workspace.sets.states(curated.id).values()), f"whole-{what}-{curated.id}"
    if size <= _READ_UNASKED:
        return read()
    with st.container(horizontal=True, vertical_alignment="center"):
        known = key in st.session_state
        if st.button(
            "Read again" if known else "Read the set", type="secondary" if known else "primary"
        ):
            with st.spinner("Reading every question", show_time=True):
                st.session_state[key] = read()
        st.caption(f"This view reads all {size:,} questions, so it does that only when you ask.")
    found: T | None = st.session_state.get(key)
    return found
