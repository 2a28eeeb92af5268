"""Draws the Freeze view, which makes versions and offers their downloads."""

from functools import partial

import streamlit as st

from coherence.features.curation import freezing, review
from coherence.features.curation.audit import audit
from coherence.features.curation.datasheet import datasheet_of
from coherence.features.curation.exports import export_questions
from coherence.features.curation.screen.audit import audit_summary, read_ready
from coherence.formats.readers.selection_tsv import CONTEXT_TURNS, FALSE_CANDIDATES
from coherence.records.curation import CuratedSet, State
from coherence.records.datasets import Dataset
from coherence.store.workspace import Workspace
from coherence.ui import screens, url_state
from coherence.ui.widgets import callback, download, owner_button, showing_errors
from coherence.views import numbers
from coherence.views.markup import table_html
from coherence.views.text import plain

_MOST_CHANGES = 200
_STATE_LABELS: dict[str, tuple[State, ...]] = {
    "Ready": ("ready",),
    "Still being judged": ("open", "waiting", "refill"),
    "Short of false candidates": ("short",),
    "Dropped for their GOLD": ("dropped",),
}
_WHERE_TO_SETTLE = {
    "disputed": ("Decide them", {"view": "board", "shown": "disputed"}),
    "sent_back": ("Mend them", {"view": "board", "shown": "flagged"}),
    "awaiting_rater": ("Find a rater", {"view": "raters"}),
}


def freeze_view(workspace: Workspace, curated: CuratedSet) -> None:
    """Draw the counts of questions, the button that freezes, and each version."""
    states = workspace.sets.states(curated.id)
    for cell, (label, kinds) in zip(st.columns(4), _STATE_LABELS.items(), strict=True):
        cell.metric(label, f"{sum(states.get(kind, 0) for kind in kinds):,}", border=True)
    _open_points(workspace, curated)
    frozen = freezing.versions(workspace, curated)
    can_freeze = _next_version(workspace, curated, frozen)
    for version in reversed(frozen):
        with st.container(border=True):
            _version(workspace, curated, version, version is frozen[-1] and not can_freeze)


def _open_points(workspace: Workspace, curated: CuratedSet) -> None:
    for name, sentence in review.open_points(workspace, curated).sentences().items():
        label, place = _WHERE_TO_SETTLE[name]
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(f"Not settled: {sentence}", icon=":material/warning:")
            if workspace.actor.role == "owner":
                url_state.button(label, {"item": None, **place})


def _changes(changes: list[str], since: str) -> None:
    with st.expander(f"{numbers.count(len(changes), 'change')} since {since}"):
        st.html(table_html(["Change"], ([change] for change in changes[:_MOST_CHANGES])))


def _next_version(workspace: Workspace, curated: CuratedSet, frozen: list[Dataset]) -> bool:
    """Offer to freeze, and say whether there is anything new to freeze."""
    if not (questions := read_ready(workspace, curated)):
        return False
    last = frozen[-1].source.details["version"] if frozen else 0
    if frozen:
        changes = list(freezing.changes_between(workspace.datasets.items(frozen[-1]), questions))
        if not changes:
            st.caption(f"Version {last} is up to date. Further work can be frozen as the next.")
            return False
        _changes(changes, f"version {last}")
    with st.container(horizontal=True, vertical_alignment="center"):
        label = f"Freeze {numbers.count(len(questions), 'question')} as version {last + 1}"
        # A callback, because a redraw during the audit would otherwise swallow the click.
        action = callback(freezing.freeze, workspace, curated)
        owner_button(workspace, label, type="primary", icon=":material/lock:", on_click=action)
        st.text(audit_summary(audit(workspace, curated, questions)))
        st.button(
            "See the audit", type="tertiary", on_click=url_state.put, kwargs={"view": "audit"}
        )
    st.caption(
        "Freezing copies the ready questions into a dataset that never changes, on which systems "
        "are scored. You can go on judging, and freeze again."
    )
    return True


def _version(workspace: Workspace, curated: CuratedSet, version: Dataset, is_next: bool) -> None:
    details, export = version.source.details, partial(export_questions, workspace, version)
    size = numbers.count(version.size, "question")
    st.markdown(f"**{plain(version.name)}** · {size} · hash `{version.hash[:12]}`")
    first = next(workspace.datasets.items(version, stop=1))
    with st.container(horizontal=True, vertical_alignment="center"):
        if owner_button(
            workspace,
            "Score a system",
            key=f"score-{version.id}",
            icon=":material/play_arrow:",
            type="primary" if is_next else "secondary",
        ):
            screens.go("select", dataset=version.id)
        _twin(workspace, curated, version)
        st.space("stretch")
        download("JSON Lines", f"{version.name}.jsonl", export)
        if (len(first.context), len(first.candidates)) == (CONTEXT_TURNS, FALSE_CANDIDATES):
            download("Sato et al.'s TSV", f"{version.name}.tsv", export)
        download("lm-eval task", f"{version.name}.zip", partial(export, format="lm-eval"))
        download(
            "Datasheet",
            f"{version.name}.datasheet.md",
            lambda path: path.write_text(datasheet_of(version) or "", encoding="utf-8"),
            help="Raters appear under pseudonyms. `coherence export --name-raters` names them.",
        )
    if details["changes"]:
        _changes(details["changes"], f"version {details['version'] - 1}")


def _twin(workspace: Workspace, curated: CuratedSet, version: Dataset) -> None:
    explanation = "The same questions with random false candidates, to see what curation added."
    if twin := freezing.twin_of(workspace, version):
        screens.link("select", "Its random baseline set", dataset=twin.id)
    elif curated.repositories and owner_button(
        workspace, "Build a random baseline set", key=f"twin-{version.id}", help=explanation
    ):
        with showing_errors(), st.spinner("Drawing candidates"):
            freezing.build_twin(workspace, curated, version)
            st.rerun()
