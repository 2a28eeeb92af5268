"""The Raters view: agreement, second opinions, each rater's work, and outside batches."""

from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from coherence.features.curation import review
from coherence.features.curation.batches import read_judgements, write_batch
from coherence.features.curation.exports import export_set
from coherence.features.curation.judging import change_judging
from coherence.features.curation.raters import (
    AGREEMENT_LABELS,
    SECOND_OPINION_LABELS,
    Agreement,
    SecondOpinion,
    describe_second_opinion,
    measure_agreement,
)
from coherence.features.curation.rules import describe_rule
from coherence.features.curation.screen.large_sets import read_on_request
from coherence.records.actors import LONGEST_NAME
from coherence.records.curation import CuratedSet
from coherence.records.figures import Estimate
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.deck.widgets import describe_added
from coherence.ui.forms import autosaving, merge_change
from coherence.ui.widgets import download, showing_errors
from coherence.views import numbers
from coherence.views.markup import table_html


def raters_view(workspace: Workspace, curated: CuratedSet) -> None:
    """Draw the agreement figures, the raters, and the spreadsheets for outside raters."""
    st.caption(describe_rule(curated.judging))
    questions = workspace.sets.questions(curated.id)
    found = read_on_request(
        workspace, curated, "agreement", lambda: measure_agreement(questions, curated.judging)
    )
    if found is None:
        return
    left, right = st.columns(2, gap="large")
    with left:
        _agreement(workspace, curated, found)
        _second_opinion(workspace, curated, found.second_opinion)
        _disagreements(workspace, curated)
    with right:
        _raters(workspace, curated, found)
        if workspace.actor.role == "owner":
            _outside_raters(workspace, curated)


def _agreement(workspace: Workspace, curated: CuratedSet, found: Agreement) -> None:
    st.subheader("Agreement", anchor=False)
    if not found.metrics["fleiss_kappa"].n:
        st.write("No reply that counts here has been rated by two people yet.")
        if workspace.actor.role == "owner":
            url_state.button("Choose how many rate each reply", {"view": "rules"})
        return
    rows = [
        (AGREEMENT_LABELS[name], numbers.figure(figure, rate=False), f"{figure.n:,}")
        for name, figure in found.metrics.items()
    ]
    st.html(table_html(("Measure", "Value (95% interval)", "Replies"), rows))
    _warn(found.metrics["fleiss_kappa"])
    share = curated.judging.full_share if curated.judging.ratings > 1 else 1
    scope = f"Computed on the {share:.0%} of questions that are rated in full. "
    st.caption(
        "0 is chance and 1 is full agreement. GOLD is easy to agree on, so it flatters the figure. "
        + (scope if share < 1 else "")
        + f"{found.ratings_needed:,} of the {found.ratings:,} ratings settled the outcomes."
    )


def _warn(figure: Estimate) -> None:
    if caveat := numbers.caveat(figure):
        st.warning(caveat, icon=":material/warning:")


def _second_opinion(workspace: Workspace, curated: CuratedSet, found: SecondOpinion | None) -> None:
    st.subheader("Second opinion", anchor=False)
    if found:
        st.write(describe_second_opinion(found)[0])
    if found and found.answered:
        rows = [
            (SECOND_OPINION_LABELS[name], numbers.figure(each, "kappa" not in name), f"{each.n:,}")
            for name, each in found.metrics.items()
        ]
        st.html(table_html(("Measure", "Value (95% interval)", "Replies"), rows))
        _warn(found.metrics["fleiss_kappa"])
    st.caption(
        "A random sample of the ready questions goes to the front of other people's queues, "
        "under Rate blind or in a batch. They see neither GOLD nor the first verdict. Their "
        "answers change nothing until you decide the disagreements."
    )
    ready = workspace.sets.states(curated.id).get("ready", 0)
    if workspace.actor.role == "owner":
        with st.container(horizontal=True, vertical_alignment="bottom"):
            size = st.number_input("Questions to sample", 1, value=review.SAMPLE_SIZE, width=170)
            asked = st.button("Ask for a second opinion", disabled=not ready)
        if asked:
            with showing_errors():
                review.ask_second_opinion(workspace, curated, size)
                st.rerun()


def _disagreements(workspace: Workspace, curated: CuratedSet) -> None:
    disputed = len(workspace.sets.positions(curated.id, disputed=True))
    if disputed and workspace.actor.role == "owner":
        st.button(
            f"Decide {numbers.count(disputed, 'question')} on which people disagree",
            icon=":material/gavel:",
            on_click=url_state.put,
            kwargs={"view": "board", "shown": "disputed", "item": None},
        )


def _raters(workspace: Workspace, curated: CuratedSet, found: Agreement) -> None:
    st.subheader("Raters", anchor=False)
    if not found.raters:
        st.write("Nobody has judged yet.")
        return
    rows = [
        (
            rater.name + (" (excluded)" if rater.excluded else ""),
            f"{rater.judgements:,}",
            *([f"{rater.with_suggestion:,}"] if curated.helper else []),
            "not timed" if rater.seconds is None else f"{rater.seconds:.1f} s",
            f"{rater.golds_missed:,} of {rater.golds_seen:,}" if rater.golds_seen else "none seen",
        )
        for rater in found.raters
    ]
    swayed = ["With a suggestion"] if curated.helper else []
    header = ("Rater", "Judgements", *swayed, "Median pace", "Hidden GOLDs missed")
    st.html(table_html(header, rows))
    if workspace.actor.role != "owner":
        return
    names = [rater.name for rater in found.raters]
    shown = [name for name in curated.judging.excluded if name in names]

    def exclude(chosen: list[str]) -> None:
        now = workspace.sets.get(curated.id).judging.excluded
        change_judging(workspace, curated, {"excluded": merge_change(now, shown, chosen)})

    st.multiselect(
        "Exclude raters",
        names,
        **autosaving(f"excluded-{curated.id}", shown, exclude),
        help="Their judgements are kept but not counted, and others are asked in their place.",
    )
    download(
        "All judgements",
        f"{curated.name}-judgements.csv",
        lambda path: export_set(workspace, curated, path, "judgements"),
    )


def _outside_raters(workspace: Workspace, curated: CuratedSet) -> None:
    st.subheader("Outside raters", anchor=False)
    left, right = st.columns(2)
    explanation = "A batch holds what this rater has yet to rate."
    typed = left.text_input("Rater's name", max_chars=LONGEST_NAME, help=explanation)
    rater = " ".join(typed.split())
    size = right.number_input("Questions in a batch", min_value=1, value=50)
    if workspace.sets.to_ask(curated.id, rater, 0, 1):
        with st.container(horizontal=True):
            for format in ("xlsx", "csv"):
                download(
                    f"Batch as {format.upper()}",
                    f"{curated.name}-batch.{format}",
                    lambda path: write_batch(workspace, curated, path, None, rater, size),
                )
    else:
        st.caption("Nothing is waiting to be rated, so there is no batch to make.")
    filled = st.file_uploader("A filled batch", type=["xlsx", "csv", "tsv", "txt", "jsonl"])
    if filled and st.button("Add these judgements", type="primary"):
        with showing_errors(), TemporaryDirectory() as folder:
            path = Path(folder) / Path(filled.name).name
            path.write_bytes(filled.getvalue())
            added = read_judgements(workspace, curated, path, rater)
            st.session_state["batch-added"] = describe_added(added, "judgement")
            st.rerun()
    if message := st.session_state.pop("batch-added", None):
        st.success(message)
