"""Draws a round: its pickers, its deck, and its progress."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from coherence.features.rating.rounds import round_progress, save_ratings
from coherence.features.rating.routes import PREFIX
from coherence.features.rating.sheets import read_sheet, write_log, write_sheet
from coherence.records.rounds import SCALE, Round
from coherence.store.workspace import Workspace
from coherence.ui import screens, url_state
from coherence.ui.components import component
from coherence.ui.deck.widgets import DECK, Queues, describe_added, outbox_settings, pick_rater
from coherence.ui.widgets import download, showing_errors
from coherence.views import numbers
from coherence.views.markup import table_html
from coherence.views.text import plain

_VIEWS = {"deck": "Deck", "progress": "Progress and results"}


def choose_round(workspace: Workspace) -> tuple[Round, str, str]:
    """Draw the pickers, and return the chosen round, view and rater's name."""
    rounds = {str(one.id): one for one in reversed(workspace.rounds.all())}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = {key: one.name for key, one in rounds.items()}
        round_ = rounds[url_state.choose("Round", "round", names)]
        if workspace.actor.role != "owner":
            return round_, "progress", workspace.actor.name
        view = url_state.view(_VIEWS)
        rater = pick_rater(workspace, "Rating as")
        st.button(
            "New round", icon=":material/add:", on_click=url_state.put, kwargs={"view": "new"}
        )
    return round_, view, rater


def deck(round_: Round, rater: str) -> None:
    """Draw the deck, which shows a rater one reply at a time."""
    settings = {
        **outbox_settings(f"{PREFIX}/{round_.id}", rater, "round", round_.id, round_.created_at),
        "question": round_.settings.question,
        "guidelines": round_.settings.guidelines,
        "scores": SCALE,
        "reasons": (),
    }
    component("rating", *DECK, Path(__file__).with_name("rating.js"))(data=settings, key="rating")


def queues(workspace: Workspace) -> Queues:
    """Return each round's deck, for the page that invited raters see."""
    rounds = reversed(workspace.rounds.all())
    return {f"round-{one.id}": (one.name, partial(deck, one)) for one in rounds}


def progress_view(workspace: Workspace, round_: Round, rater: str) -> None:
    """Draw who has rated how much, and the spreadsheets for rating elsewhere."""
    # The sheet is read first, so that the figures above it include its scores.
    figures = st.container()
    if workspace.actor.role == "owner":
        with st.expander("Rate in a spreadsheet"):
            _sheets(workspace, round_, rater)
    with figures:
        _figures(workspace, round_)


def _figures(workspace: Workspace, round_: Round) -> None:
    found = round_progress(workspace, round_)
    systems, replies, contexts = st.columns(3)
    systems.metric("Systems", len(round_.runs), border=True)
    replies.metric(
        "Replies to rate",
        f"{found.replies:,}",
        border=True,
        help="Systems that wrote the same words share one reply.",
    )
    contexts.metric(
        "Contexts fully rated", f"{found.complete:,} of {found.contexts:,}", border=True
    )
    if not found.raters:
        st.info("Nobody has rated yet. Open the **Deck** to begin.")
        return
    rows = (
        (one.name, f"{one.rated:,}", one.skipped, numbers.number(one.mean, rate=False))
        for one in found.raters
    )
    st.html(table_html(("Rater", "Rated", "Skipped", "Mean score"), rows))
    alpha = f"{numbers.figure(found.alpha, rate=False)}, on {found.alpha.n:,} replies. Chance is 0."
    agreement = found.alpha.note if found.alpha.value is None else alpha
    st.caption(plain(f"Agreement, as Krippendorff's interval alpha: {agreement}"))
    with st.container(horizontal=True, vertical_alignment="center"):
        clicked = st.button("Check the metrics", type="primary", disabled=not found.complete)
        download("Every entry", f"{round_.name}-log.csv", partial(write_log, workspace, round_))
        st.caption("Both show which system wrote what, so finish your own rating first.")
    if clicked:
        with showing_errors():
            screens.go("results", view="people", dataset=save_ratings(workspace, round_).id)


def _sheets(workspace: Workspace, round_: Round, rater: str) -> None:
    st.write(
        f"A sheet holds what {plain(rater)} has yet to rate, blind and shuffled. Fill its column "
        f"*score* from 1 ({SCALE[0].lower()}) to {len(SCALE)} ({SCALE[-1].lower()})."
    )
    download("The sheet", f"{round_.name}.xlsx", partial(write_sheet, workspace, round_, rater))
    filled = st.file_uploader("A filled sheet", ["xlsx", "csv", "jsonl"], key=f"sheet-{round_.id}")
    if filled and st.button("Add its scores"):
        with showing_errors(), TemporaryDirectory() as folder:
            path = Path(folder) / Path(filled.name).name
            path.write_bytes(filled.getvalue())
            st.success(describe_added(read_sheet(workspace, round_, path), "score"))
