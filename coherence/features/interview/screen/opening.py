"""Starting a live interview, or going back to an earlier one."""

from itertools import islice

import streamlit as st

from coherence.evaluation.listing import system_label
from coherence.evaluation.presets import preset_settings
from coherence.features.interview import jobs
from coherence.features.interview.live import SessionSetup
from coherence.features.interview.screen.writers import pick_generator
from coherence.features.interview.settings import InterviewSettings
from coherence.features.interview.views import passage_html
from coherence.records.items import Conversation
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.cache import cached
from coherence.ui.feedback import explained
from coherence.ui.forms import settings_form
from coherence.ui.pickers import pick_dataset, pick_system
from coherence.views.numbers import count
from coherence.views.text import plain

_SOURCES = {"dataset": "Questions from a dataset", "pasted": "Paste a passage and ask freely"}
_NOT_LIVE = ("start_i", "end_i", "interviewer")
_NOT_FREE = ("history", "hints", "threshold", "preset", "hint_prompt")
_MOST_EARLIER = 30
_OPENING_WORDS = 8


def _title_of(subject: Conversation | str) -> str:
    if isinstance(subject, str):
        return " ".join(subject.split()[:_OPENING_WORDS]) + "…"
    # CoQA in QuAC's layout has a one-letter placeholder for a title.
    named = [name for name in (subject.title, subject.section) if len(name) > 1]
    return ": ".join(named) or _title_of(subject.passage)


def _show_setup(workspace: Workspace) -> None:
    form, preview = st.columns(2, gap="large")
    with form:
        free = url_state.view(_SOURCES, "source") == "pasted"
        subject = None if free else _pick_conversation(workspace)
        if isinstance(subject, Conversation):
            preview.html(passage_html(subject.passage, about=subject))
        chosen = preview.text_area("Passage", height=360) if free else subject
        if chosen is not None:
            _start_form(workspace, chosen)
        _earlier(jobs.session_setups(workspace))


def _pick_conversation(workspace: Workspace) -> Conversation | None:
    dataset = pick_dataset(workspace, ["qa"], task="interview")
    if dataset is None:
        return None
    labels = cached(
        ("passages", dataset.hash),
        lambda: {
            each.id: f"{_title_of(each)} ({count(len(each.exchanges), 'question')})"
            for each in workspace.datasets.items(dataset)
        },
    )
    return workspace.datasets.item(dataset, url_state.choose("Passage", "item", labels))


def _start_form(workspace: Workspace, subject: Conversation | str) -> None:
    system: str | None = jobs.PERSON
    if isinstance(subject, str) or not st.toggle("I answer the questions myself"):
        system = pick_system(workspace, "interview", "live-system")
    with st.expander("Settings"):
        model = None if isinstance(subject, str) else pick_generator("Interviewer", "built-in")
        settings = {"interviewer": model or "built-in"} | settings_form(
            InterviewSettings,
            f"live-{system}",
            values=preset_settings("interview", system or ""),
            skip=_NOT_LIVE + (_NOT_FREE if isinstance(subject, str) else ()),
        )
    label, icon = "Start the interview", ":material/forum:"
    if st.button(label, type="primary", icon=icon, disabled=not system) and system:
        with explained():
            session = jobs.start_session(workspace, subject, system, settings)
            jobs.request_answer(workspace, session)
            url_state.put(session=session.id)
            st.rerun()


def _earlier(session_setups: dict[str, SessionSetup]) -> None:
    if not session_setups:
        return
    with st.expander("Earlier interviews"):
        for key, setup in islice(session_setups.items(), _MOST_EARLIER):
            st.button(
                plain(f"{system_label(setup.system)} on {_title_of(setup.subject)}"),
                key=f"earlier-{key}",
                type="tertiary",
                icon=":material/history:",
                on_click=url_state.put,
                kwargs={"session": key},
            )
