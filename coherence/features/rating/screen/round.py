"""Draws a round: its pickers and its deck."""

from functools import partial
from pathlib import Path

import streamlit as st

from coherence.features.rating.results import round_warnings
from coherence.features.rating.routes import PREFIX
from coherence.records.rounds import Round
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.cache import cached
from coherence.ui.components import component
from coherence.ui.deck.widgets import DECK, Queues, outbox_settings, pick_rater
from coherence.views.text import plain

_VIEWS = {"deck": "Rate blind", "progress": "Progress and results"}
_FILES = (*DECK, Path(__file__).with_name("rating.css"), Path(__file__).with_name("rating.js"))


def choose_round(workspace: Workspace) -> tuple[Round, str, str]:
    """Draw the pickers, and return the chosen round, view and rater's name."""
    rounds = {str(one.id): one for one in reversed(workspace.rounds.all())}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = {key: one.name for key, one in rounds.items()}
        round_ = rounds[url_state.choose("Round", "round", names, resets=["aspect"])]
        if workspace.actor.role != "owner":
            return round_, "progress", workspace.actor.name
        view = url_state.view(_VIEWS)
        rater = pick_rater(workspace, "Rating as")
        url_state.button("New round", {"view": "new"}, icon=":material/add:")
    return round_, view, rater


def show_warnings(workspace: Workspace, round_: Round) -> None:
    """Say so if the round holds less than was asked for."""
    key = ("round warnings", round_.id, round_.created_at)
    if warnings := cached(key, partial(round_warnings, workspace, round_)):
        st.caption(f":material/info: {plain(' '.join(warnings))}")


def deck(round_: Round, rater: str) -> None:
    """Draw the deck, which asks a rater one question at a time."""
    settings = {
        **outbox_settings(f"{PREFIX}/{round_.id}", rater, "round", round_.id, round_.created_at),
        **round_.settings.model_dump(mode="json", include={"kind", "aspects", "guidelines"}),
        "reasons": (),
    }
    component("rating", *_FILES)(data=settings, key="rating")


def queues(workspace: Workspace) -> Queues:
    """Return each round's deck, for the page that invited raters see."""
    rounds = reversed(workspace.rounds.all())
    return {f"round-{one.id}": (one.name, partial(deck, one)) for one in rounds}
