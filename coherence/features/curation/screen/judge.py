"""Mounting the board and the deck."""

import hashlib
from pathlib import Path

import streamlit as st

from coherence.features.curation.routes import PREFIX
from coherence.records.actors import LONGEST_NAME
from coherence.records.curation import REASONS, CuratedSet
from coherence.records.jobs import Json
from coherence.records.texts import LONGEST
from coherence.store.workspace import Workspace
from coherence.ui import session, url_state
from coherence.ui.components import component

_HERE = Path(__file__).parent
_SHARED = (_HERE / "judging.css", _HERE / "outbox.js", _HERE / "judging.js")
DECK = (*_SHARED, _HERE / "deck.js")


def pick_rater(workspace: Workspace, label: str = "Judging as") -> str:
    if workspace.actor.role != "owner":
        return workspace.actor.name
    # The board and the deck read the name from this container.
    with st.container(key="co-rater", width=150):
        typed = url_state.text(
            label,
            "rater",
            default=st.session_state.get("rater", workspace.actor.name),
            max_chars=LONGEST_NAME,
            help="Every judgement is recorded under this name.",
        )
    rater = " ".join(typed.split())[:LONGEST_NAME] or workspace.actor.name
    # Kept for the session too, or a visit to another screen would quietly change the name.
    st.session_state["rater"] = rater
    if rater != workspace.actor.name:
        url_state.put(rater=rater)
    return rater


def outbox_settings(api: str, rater: str, *owner: object) -> Json:
    actor = session.workspace().actor
    return {
        "api": api,
        # Another workspace served on the same port, or another guest, must not send this outbox.
        "identity": hashlib.sha256(repr([*owner, actor]).encode()).hexdigest()[:16],
        "rater": rater,
        "actor": actor.name,
        "longestNote": LONGEST["note"],
    }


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

    mount = component("candidates", *_SHARED, _HERE / "board_rows.js", _HERE / "board.js")
    mount(data=_settings(curated, rater), key="board", on_place_change=moved)
