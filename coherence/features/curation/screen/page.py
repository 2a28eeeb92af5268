"""Curate: is this candidate an acceptable reply here?"""

from coherence.features.curation.screen.audit import audit_view
from coherence.features.curation.screen.chooser import (
    choose_set,
    follow_retrieval,
    offer_set_commands,
    wants_new_set,
)
from coherence.features.curation.screen.freeze import freeze_view
from coherence.features.curation.screen.judge import board, deck
from coherence.features.curation.screen.new_set import new_set
from coherence.features.curation.screen.raters import raters_view
from coherence.features.curation.screen.rules import rules_view
from coherence.ui.command_lines import command
from coherence.ui.feedback import heading
from coherence.ui.on_screen import offer_commands
from coherence.ui.server import expect_live_work
from coherence.ui.session import workspace

here = workspace()
heading("Curate", "Is this candidate an acceptable reply here?")

if wants_new_set(here):
    expect_live_work()
    offer_commands(lambda: [command("mine", "DATASET", "--repository", "DATASET", "--name", "SET")])
    new_set(here)
else:
    curated, view, rater = choose_set(here)
    offer_set_commands(here, curated, view)
    if view == "board":
        if curated.repositories and curated.mining.needs_model:
            expect_live_work()
        board(curated, rater)
    elif view == "deck":
        deck(curated, rater)
    elif view == "raters":
        raters_view(here, curated)
    elif view == "audit":
        audit_view(here, curated)
    elif view == "freeze":
        freeze_view(here, curated)
    else:
        rules_view(here, curated)
    follow_retrieval(here, curated)
