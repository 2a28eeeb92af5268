"""Draws the Rate screen: the form for a new round, or the chosen round."""

import streamlit as st

from coherence.features.rating.screen.new_round import new_round
from coherence.features.rating.screen.progress import progress_view
from coherence.features.rating.screen.round import choose_round, deck, show_warnings
from coherence.ui import session, url_state
from coherence.ui.about import about
from coherence.ui.command_lines import command
from coherence.ui.on_screen import offer_commands
from coherence.ui.widgets import heading

ABOUT = about(
    "People rate your systems' replies without knowing who wrote which. Their ratings rank the "
    "systems, and show on Results which metric or judge agrees with people.",
    ["Round", "Aspect", "Context", "System", "Judge", "Interval"],
)

workspace = session.workspace()
heading("Rate", "How good is this system's reply?", ABOUT)

if not (workspace.actor.is_owner or workspace.rounds.all()):
    st.info("The owner has not made a round of ratings yet.")
elif workspace.actor.is_owner and (url_state.get("view") == "new" or not workspace.rounds.all()):
    offer_commands(lambda: [command("round", "RUN", "RUN", "--name", "ROUND")])
    new_round(workspace)
else:
    round_, view, rater = choose_round(workspace)
    offer_commands(lambda: [command("rate", round_.name), command("ratings", round_.name)])
    show_warnings(workspace, round_)
    if view == "deck":
        deck(round_, rater)
    else:
        progress_view(workspace, round_, rater)
