"""The Questions view: what a set of this size can tell, adding to it, and what was set aside."""

import streamlit as st

from coherence.datasets.subsets import DIALOGUE_KINDS
from coherence.features.curation import growing
from coherence.features.curation.guidance.screening import REASONS
from coherence.features.curation.jobs import keep_supplied, start_growing
from coherence.judges.loading import judge_label
from coherence.records.curation import CuratedSet, SetAsideQuestion
from coherence.records.items import Turn
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.pickers import dataset_label
from coherence.ui.widgets import callback, showing_errors
from coherence.views import numbers
from coherence.views.markup import Html, dialogue_html, tag
from coherence.views.text import plain

_USUAL_COUNT = 50
_PAGE = 20


def questions_view(workspace: Workspace, curated: CuratedSet) -> None:
    """Draw the set's size, the form that adds questions, and those that were set aside."""
    size = growing.size_of(workspace, curated)
    ready = workspace.sets.states(curated.id).get("ready", 0)
    st.write(
        f"This set has {numbers.count(size, 'question')}, {ready:,} of them finished. "
        f"{growing.describe_power(size)}"
    )
    st.caption(
        "This assumes a paired test at 5% with 80% power, and that one model is right and the "
        f"other wrong on {growing.DISAGREEMENT:.0%} of the questions. Once two models have run, "
        "their leaderboard says how many questions their own gap needs."
    )
    for warning in growing.too_few(workspace, curated):
        st.info(plain(warning))
    if curated.repositories and workspace.actor.role == "owner":
        _add_form(workspace, curated)
    if curated.mining.screens:
        _set_aside(workspace, curated)


def _add_form(workspace: Workspace, curated: CuratedSet) -> None:
    offered = {dataset.id: dataset for dataset in workspace.datasets.all(*DIALOGUE_KINDS)}
    own = curated.sources[0].dataset_id
    is_growing = bool(workspace.jobs.all("grow", subject=curated.subject, active=True))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        count = st.number_input("More questions", 1, value=_USUAL_COUNT, width=160)
        chosen = st.selectbox(
            "From",
            sorted(offered, key=lambda key: key != own),
            format_func=lambda key: dataset_label(offered[key]),
            width=360,
        )
        explanation = "They go at the set's end. Judgements and frozen versions stay as they are."
        pressed = st.button(
            "Add questions", icon=":material/add:", help=explanation, disabled=is_growing
        )
    if pressed:
        with showing_errors():
            start_growing(workspace, curated, count, offered.get(chosen or 0))
            st.rerun()


def _set_aside(workspace: Workspace, curated: CuratedSet) -> None:
    aside, model = growing.still_aside(workspace, curated), judge_label(curated.mining.judge)
    st.subheader("Set aside", anchor=False)
    st.write(
        f"{plain(model)} set aside {numbers.count(len(aside), 'question')} before anyone judged "
        "them. They are not counted above." + " Put back any that you want." * bool(aside)
    )
    if not aside:
        return
    groups = {reason: [each for each in aside if each.reason == reason] for reason in REASONS}
    labels = {
        reason: f"{REASONS[reason]} ({len(some):,})" for reason, some in groups.items() if some
    }
    chosen = groups[url_state.choose("Why", "why", labels, resets=["most"], width=560)]
    most = url_state.number("most") or _PAGE

    def put_back(*ids: str) -> None:
        growing.put_back(workspace, curated, ids)
        keep_supplied(workspace, curated, 0)

    is_owner = workspace.actor.role == "owner"
    for each in chosen[:most]:
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.html(_shown(each))
            if is_owner:
                key, action = f"put-back-{each.stem.id}", callback(put_back, each.stem.id)
                st.button("Put back", key=key, on_click=action)
    with st.container(horizontal=True):
        if len(chosen) > most:
            url_state.button(f"Show {min(_PAGE, len(chosen) - most)} more", {"most": most + _PAGE})
        if is_owner and len(chosen) > 1:
            action = callback(put_back, *(each.stem.id for each in chosen))
            st.button(f"Put back all {len(chosen):,}", on_click=action)


def _shown(each: SetAsideQuestion) -> Html:
    stem = each.stem
    turns = dialogue_html([*stem.context, Turn(speaker=stem.speaker, text=stem.gold)])
    scores = f"The model's score, from 0 to 1: {each.fit:.2f} here"
    if each.fit_elsewhere is not None:
        scores += f", and {each.fit_elsewhere:.2f} in unrelated conversations"
    return tag("div", "", turns, tag("div", "co-muted", f"The last turn is GOLD. {scores}."))
