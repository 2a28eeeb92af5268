"""Draws a round's progress, its results so far, and the spreadsheets for rating elsewhere."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from coherence.features.rating import result_views as views
from coherence.features.rating.results import (
    AspectResults,
    RoundProgress,
    round_progress,
    save_ratings,
)
from coherence.features.rating.sheets import read_sheet, scale_text, write_log, write_sheet
from coherence.records.rounds import Round
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, screens, url_state
from coherence.ui.charts import section, show_chart, show_table
from coherence.ui.deck.widgets import describe_added
from coherence.ui.widgets import download, owner_button, showing_errors
from coherence.views import numbers
from coherence.views.blocks import chart_block, table_block
from coherence.views.markup import table_html
from coherence.views.numbers import count
from coherence.views.text import plain

_SHARED = {
    "replies": "Systems that wrote the same words share one reply.",
    "pairs": "A pair of identical replies counts as a tie, and is not shown.",
}


def progress_view(workspace: Workspace, round_: Round, rater: str) -> None:
    """Draw who has rated how much, what their ratings show, and the spreadsheets."""
    # The sheet is read first, so that the figures above it include its scores.
    figures = st.container()
    if workspace.actor.role == "owner":
        with st.expander("Rate in a spreadsheet"):
            _sheets(workspace, round_, rater)
    found = round_progress(workspace, round_)
    with figures:
        _counts(round_, found)
        if not found.raters:
            is_owner = workspace.actor.role == "owner"
            st.info("Nobody has rated yet." + " Open **Rate blind** to begin." * is_owner)
            return
        _raters(round_, found)
        _next_steps(workspace, round_, found)
    raters = count(len(found.raters), "rater")
    with on_screen.showing(remark=f"Ratings: {raters} in the round {round_.name}."):
        _results(round_, found)


def _counts(round_: Round, found: RoundProgress) -> None:
    kind = round_.settings.kind
    systems, replies, contexts = st.columns(3)
    systems.metric("Systems", len(round_.runs), border=True)
    title = f"{kind.capitalize()} to rate"
    replies.metric(title, f"{found.replies:,}", border=True, help=_SHARED.get(kind))
    contexts.metric(
        f"{'Dialogues' if kind == 'dialogues' else 'Contexts'} fully rated",
        f"{found.complete:,} of {found.contexts:,}",
        border=True,
    )


def _raters(round_: Round, found: RoundProgress) -> None:
    aspects, in_pairs = round_.settings.aspects, round_.settings.kind == "pairs"
    leaning = "Mean score" if len(aspects) == 1 else f"Mean score for {aspects[0].name}"
    leaning = "Chose the left reply (chance is 50%)" if in_pairs else leaning
    rows = (
        (
            one.name,
            f"{one.rated:,} of {found.replies * len(aspects):,}",
            one.skipped,
            numbers.number(one.chose_left if in_pairs else one.mean, rate=in_pairs),
        )
        for one in found.raters
    )
    st.html(table_html(("Rater", "Answers", "Skipped", leaning), rows))


def _next_steps(workspace: Workspace, round_: Round, found: RoundProgress) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        clicked = owner_button(
            workspace, "Check the metrics", type="primary", disabled=not found.complete
        )
        download("Every entry", f"{round_.name}-log.csv", partial(write_log, workspace, round_))
        st.caption("Both show which system wrote what, so finish your own rating first.")
    if clicked:
        with showing_errors():
            screens.go("results", view="people", dataset=save_ratings(workspace, round_).id)


def _results(round_: Round, found: RoundProgress) -> None:
    section("The systems so far")
    names = {one.name: plain(one.name.replace("_", " ").capitalize()) for one in found.aspects}
    name = url_state.view(names, "aspect") if len(names) > 1 else found.aspects[0].name
    place = list(names).index(name)
    aspect, results = round_.settings.aspects[place], found.aspects[place]
    scale = "" if round_.settings.kind == "pairs" else scale_text(aspect)
    st.markdown(f"**{plain(aspect.question)}** {plain(scale)}")
    st.caption(plain(_agreement(round_, results)))
    if not (tables := views.round_tables(results)):
        st.info("Nobody has answered this question yet.")
        return
    figures = {one.name: one.strength for one in results.strengths}
    title = "Bradley-Terry strength" if figures else "Mean rating"
    drawn = views.intervals_chart(figures or {one.system: one for one in results.means}, title)
    on_screen.offer(
        f"{round_.name}: {aspect.question}",
        lambda: [chart_block(drawn), *map(table_block, tables.values())],
    )
    show_chart(drawn, f"{round_.name}-{name}")
    for key, table in tables.items():
        show_table(table, f"{round_.name}-{name}-{key}")


def _agreement(round_: Round, results: AspectResults) -> str:
    alpha, kind = results.alpha, round_.settings.kind
    level = "nominal" if kind == "pairs" else "interval"
    if alpha.value is None:
        said = alpha.note or "" if alpha.n else "undefined until two raters answer the same card."
    else:
        figure, remark = numbers.figure(alpha, rate=False), numbers.caveat(alpha)
        said = f"{figure}, on {alpha.n:,} {kind}. Chance is 0, and full agreement 1. {remark}"
    return f"The raters' agreement, as Krippendorff's {level} alpha: {said}"


def _sheets(workspace: Workspace, round_: Round, rater: str) -> None:
    st.write(
        f"A sheet holds what {plain(rater)} has yet to rate, blind and shuffled. Each row has its "
        "question and scale, and the answer goes in the column *score*."
    )
    download("The sheet", f"{round_.name}.xlsx", partial(write_sheet, workspace, round_, rater))
    filled = st.file_uploader("A filled sheet", ["xlsx", "csv", "jsonl"], key=f"sheet-{round_.id}")
    if filled and st.button("Add its scores"):
        with showing_errors(), TemporaryDirectory() as folder:
            path = Path(folder) / Path(filled.name).name
            path.write_bytes(filled.getvalue())
            st.success(describe_added(read_sheet(workspace, round_, path), "score"))
