"""The Rate screen."""

from coherence.ui import place, session
from coherence.ui.feedback import heading
from coherence.ui.rate.new_round import new_round
from coherence.ui.rate.progress import progress_view
from coherence.ui.rate.rating import choose_round, deck

workspace = session.workspace()
heading("Rate", "How good is this system's reply?")

if place.get("view") == "new" or not workspace.rounds.all():
    new_round(workspace)
else:
    rated, view, rater = choose_round(workspace)
    if view == "deck":
        deck(rated, rater)
    else:
        progress_view(workspace, rated, rater)
