"""Mounting the board and the deck."""

from functools import partial
from pathlib import Path

import streamlit as st

from coherence.features.curation.routes import PREFIX
from coherence.records.curation import REASONS, CuratedSet
from coherence.records.jobs import Json
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.components import component
from coherence.ui.deck.widgets import DECK, JUDGING, Queues, outbox_settings

_HERE = Path(__file__).parent


def _settings(curated: CuratedSet, rater: str) -> Json:
    return {
        **outbox_settings(f"{PREFIX}/{curated.id}", rater, "set", curated.id, curated.created_at),
        "scale": curated.judging.scale,
        "needed": curated.judging.false_needed,
        "guidelines": curated.judging.guidelines,
        "reasons": REASONS,
        "searchable": bool(curated.repositories),
    }


def deck(curated: CuratedSet, rater: str) -> None:
    component("deck", *DECK, _HERE / "set_deck.js")(data=_settings(curated, rater), key="deck")


@st.fragment
def board(curated: CuratedSet, rater: str) -> None:
    def moved() -> None:
        url_state.put(**st.session_state["board"].place)

    mount = component("candidates", *JUDGING, _HERE / "board_rows.js", _HERE / "board.js")
    mount(data=_settings(curated, rater), key="board", on_place_change=moved)


def queues(workspace: Workspace) -> Queues:
    sets = reversed(workspace.sets.all())
    return {f"set-{one.id}": (one.name, partial(deck, one)) for one in sets}
