"""Who has rated how much, sheets for rating elsewhere, and the way on to the results."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from coherence.features.rating.files import read_sheet, write_log, write_sheet
from coherence.features.rating.outcome import save_ratings, tally
from coherence.records.rounds import SCALE, Round
from coherence.store.workspace import Workspace
from coherence.ui import screens
from coherence.ui.deck.widgets import describe_added
from coherence.ui.downloads import download
from coherence.ui.feedback import explained
from coherence.views import numbers
from coherence.views.markup import table_html
from coherence.views.text import plain


def progress_view(workspace: Workspace, rated: Round, rater: str) -> None:
    # The sheet is read first, so that the figures above it include its scores.
    figures = st.container()
    if workspace.actor.role == "owner":
        with st.expander("Rate in a spreadsheet"):
            _sheets(workspace, rated, rater)
    with figures:
        _figures(workspace, rated)


def _figures(workspace: Workspace, rated: Round) -> None:
    found = tally(workspace, rated)
    systems, replies, contexts = st.columns(3)
    systems.metric("Systems", len(rated.runs), border=True)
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
        download("Every entry", f"{rated.name}-log.csv", partial(write_log, workspace, rated))
        st.caption("Both show which system wrote what, so finish your own rating first.")
    if clicked:
        with explained():
            screens.go("results", view="people", dataset=save_ratings(workspace, rated).id)


def _sheets(workspace: Workspace, rated: Round, rater: str) -> None:
    st.write(
        f"A sheet holds what {plain(rater)} has yet to rate, blind and shuffled. Fill its column "
        f"*score* from 1 ({SCALE[0].lower()}) to {len(SCALE)} ({SCALE[-1].lower()})."
    )
    download("The sheet", f"{rated.name}.xlsx", partial(write_sheet, workspace, rated, rater))
    filled = st.file_uploader("A filled sheet", ["xlsx", "csv", "jsonl"], key=f"sheet-{rated.id}")
    if filled and st.button("Add its scores"):
        with explained(), TemporaryDirectory() as folder:
            path = Path(folder) / Path(filled.name).name
            path.write_bytes(filled.getvalue())
            st.success(describe_added(read_sheet(workspace, rated, path), "score"))
