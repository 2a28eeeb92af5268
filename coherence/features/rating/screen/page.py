"""The Rate screen."""

from coherence.features.rating.screen.new_round import new_round
from coherence.features.rating.screen.progress import progress_view
from coherence.features.rating.screen.rating import choose_round, deck
from coherence.ui import session, url_state
from coherence.ui.feedback import heading

workspace = session.workspace()
heading("Rate", "How good is this system's reply?")

if url_state.get("view") == "new" or not workspace.rounds.all():
    new_round(workspace)
else:
    rated, view, rater = choose_round(workspace)
    if view == "deck":
        deck(rated, rater)
    else:
        progress_view(workspace, rated, rater)
