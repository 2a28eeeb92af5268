"""The one screen of an invited rater: their own queue."""

import streamlit as st

from coherence import registry
from coherence.ui import session, url_state
from coherence.ui.widgets import heading
from coherence.views.text import plain

workspace = session.workspace()
rater = workspace.actor.name
heading("Your queue", f"Rating as {plain(rater)}")

queues = {key: one for find in registry.loaded("queues") for key, one in find(workspace).items()}
if queues:
    names = {key: name for key, (name, _) in queues.items()}
    _, deck = queues[url_state.choose("What to rate", "work", names, width=320)]
    deck(rater)
else:
    st.info("There is nothing to rate yet. Come back when the owner has made a set or a round.")
