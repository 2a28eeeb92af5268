"""The row above a round, and its deck."""

from functools import partial
from pathlib import Path

import streamlit as st

from coherence.features.rating.routes import PREFIX
from coherence.records.rounds import SCALE, Round
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.components import component
from coherence.ui.deck.widgets import DECK, Queues, outbox_settings, pick_rater

_VIEWS = {"deck": "Deck", "progress": "Progress and results"}


def choose_round(workspace: Workspace) -> tuple[Round, str, str]:
    """The round, the view and the rater's name."""
    rounds = {str(one.id): one for one in reversed(workspace.rounds.all())}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = {key: one.name for key, one in rounds.items()}
        rated = rounds[url_state.choose("Round", "round", names)]
        if workspace.actor.role != "owner":
            return rated, "progress", workspace.actor.name
        view = url_state.view(_VIEWS)
        rater = pick_rater(workspace, "Rating as")
        st.button(
            "New round", icon=":material/add:", on_click=url_state.put, kwargs={"view": "new"}
        )
    return rated, view, rater


def deck(rated: Round, rater: str) -> None:
    settings = {
        **outbox_settings(f"{PREFIX}/{rated.id}", rater, "round", rated.id, rated.created_at),
        "question": rated.settings.question,
        "guidelines": rated.settings.guidelines,
        "scores": SCALE,
        "reasons": (),
    }
    component("rating", *DECK, Path(__file__).with_name("rating.js"))(data=settings, key="rating")


def queues(workspace: Workspace) -> Queues:
    rounds = reversed(workspace.rounds.all())
    return {f"round-{one.id}": (one.name, partial(deck, one)) for one in rounds}
