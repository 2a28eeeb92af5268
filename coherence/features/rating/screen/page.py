"""The Rate screen."""

from coherence.features.rating.screen.new_round import new_round
from coherence.features.rating.screen.progress import progress_view
from coherence.features.rating.screen.rating import choose_round, deck
from coherence.ui import session, url_state
from coherence.ui.command_lines import command
from coherence.ui.feedback import heading
from coherence.ui.on_screen import offer_commands

workspace = session.workspace()
heading("Rate", "How good is this system's reply?")

if url_state.get("view") == "new" or not workspace.rounds.all():
    offer_commands(lambda: [command("round", "RUN", "RUN", "--name", "ROUND")])
    new_round(workspace)
else:
    rated, view, rater = choose_round(workspace)
    offer_commands(lambda: [command("rate", rated.name), command("ratings", rated.name)])
    if view == "deck":
        deck(rated, rater)
    else:
        progress_view(workspace, rated, rater)
