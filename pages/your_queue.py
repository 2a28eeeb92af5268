"""The one screen of an invited rater: their own queue."""

import streamlit as st

from coherence.features.curation.screen import judge
from coherence.features.rating.screen import rating
from coherence.ui import session, url_state
from coherence.ui.feedback import heading
from coherence.views.text import plain

workspace = session.workspace()
rater = workspace.actor.name
heading("Your queue", f"Rating as {plain(rater)}")

sets = {f"set-{one.id}": one for one in reversed(workspace.sets.all())}
rounds = {f"round-{one.id}": one for one in reversed(workspace.rounds.all())}
names = {key: one.name for key, one in sets.items()} | {k: one.name for k, one in rounds.items()}
if not names:
    st.info("There is nothing to rate yet. Come back when the owner has made a set or a round.")
elif (chosen := url_state.choose("What to rate", "work", names, width=320)) in sets:
    judge.deck(sets[chosen], rater)
else:
    rating.deck(rounds[chosen], rater)
