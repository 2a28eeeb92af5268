"""The Live view: starting an interview, and then the passage, conversation and controls."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

import streamlit as st

from coherence.evaluation.listing import system_label
from coherence.evaluation.systems import preset_settings
from coherence.features.interview import jobs
from coherence.features.interview.hints import MAX_DRAFTS
from coherence.features.interview.jobs import LiveSession
from coherence.features.interview.live_steps import SessionSetup
from coherence.features.interview.records import FAULTS, AnswerRequest, Hint, HintRequest
from coherence.features.interview.scoring import target_answer
from coherence.features.interview.screen.controls import (
    first_reader,
    overrule_menu,
    pick_answer_judge,
    pick_generator,
)
from coherence.features.interview.settings import DEFAULT_INTERVIEWER, InterviewSettings
from coherence.features.interview.task import INTERVIEW
from coherence.features.interview.views import live_html, passage_html
from coherence.judges.loading import uses
from coherence.records.errors import InputError
from coherence.records.items import Conversation
from coherence.records.words import pieces
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, url_state
from coherence.ui.cache import cached
from coherence.ui.forms import settings_form
from coherence.ui.launch import show_cost
from coherence.ui.pickers import pick_dataset, pick_system
from coherence.ui.progress import show_progress
from coherence.ui.server import expect_live_work
from coherence.ui.widgets import download, show_error, showing_errors
from coherence.views.blocks import side_by_side
from coherence.views.markup import Html
from coherence.views.numbers import count
from coherence.views.text import plain

_SOURCES = {"dataset": "Questions from a dataset", "pasted": "Paste a passage and ask freely"}
_NOT_LIVE = ("start_i", "end_i", "interviewer", "judge", "rubric")
_NOT_FREE = ("history", "hints", "threshold", "preset", "hint_prompt")
_FIELD, _REFUSAL = "live-text", "live-refusal"
_MOST_EARLIER = 30
_OPENING_WORDS = 8


def _title_of(subject: Conversation | str) -> str:
    if isinstance(subject, str):
        return " ".join("".join(pieces(subject)[:_OPENING_WORDS]).split()) + "…"
    # CoQA in QuAC's layout has a one-letter placeholder for a title.
    named = [name for name in (subject.title, subject.section) if len(name) > 1]
    return ": ".join(named) or _title_of(subject.passage)


def _show_setup(workspace: Workspace) -> None:
    if not workspace.actor.is_owner:
        st.info("The owner holds live interviews, and you can read them here.")
        _earlier_sessions(jobs.session_setups(workspace))
        return
    form, preview = st.columns(2, gap="large")
    with form:
        free = url_state.view(_SOURCES, "source") == "pasted"
        subject = None if free else _pick_conversation(workspace)
        if isinstance(subject, Conversation):
            preview.html(passage_html(subject.passage, about=subject))
        chosen = preview.text_area("Passage", height=360) if free else subject
        if chosen is not None:
            _start_form(workspace, chosen)
        _earlier_sessions(jobs.session_setups(workspace))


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
        reader = first_reader(workspace).name
        system = pick_system(workspace, "interview", "live-system", suggested=reader)
    with st.expander("Settings"):
        settings: dict[str, Any] = {}
        if not isinstance(subject, str):
            chosen = pick_generator("Interviewer", DEFAULT_INTERVIEWER, ["built-in"])
            settings["interviewer"] = chosen or DEFAULT_INTERVIEWER
        if not isinstance(subject, str) and system != jobs.PERSON:
            settings["judge"], settings["rubric"] = pick_answer_judge(workspace, "live")
        settings |= settings_form(
            InterviewSettings,
            f"live-{system}",
            values=preset_settings("interview", system or ""),
            skip=_NOT_LIVE + (_NOT_FREE if isinstance(subject, str) else ()),
        )
    if isinstance(subject, Conversation):
        with showing_errors():
            show_cost(jobs.cost_of_session(subject, system or "", settings))
    elif uses(system, "openai"):
        show_cost("Each question is one request to the model server.")
    label, icon = "Start the interview", ":material/forum:"
    if st.button(label, type="primary", icon=icon, disabled=not system) and system:
        with showing_errors():
            session = jobs.start_session(workspace, subject, system, settings)
            jobs.request_answer(workspace, session)
            url_state.put(session=session.id)
            st.rerun()


def _earlier_sessions(session_setups: dict[str, SessionSetup]) -> None:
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


def show_live(workspace: Workspace) -> None:
    """Draw the session that the URL names, or else the form that starts one."""
    expect_live_work()
    session = None
    if key := url_state.get("session"):
        with showing_errors():
            session = jobs.get_session(workspace, key)
    if session is None:
        _show_setup(workspace)
        return
    conversation = session.conversation
    _status_row(workspace, session)
    left, right = st.columns([5, 6], gap="medium")
    passage = _passage(session, conversation)
    left.html(passage)
    with right:
        pending = _pending(session, conversation)
        talk = live_html(conversation, session.state.transcript, pending, _hidden_question(session))
        st.html(talk)
        title = f"An interview of {system_label(session.setup.system)}"
        on_screen.offer(title, lambda: [side_by_side(passage, talk)])
        # One container, whatever it holds, so that the field below keeps its place and the focus.
        with st.container():
            if error := st.session_state.pop(_REFUSAL, session.job and session.job.error):
                show_error(error)
            if session.job and session.busy:
                show_progress(workspace, [session.job], stepwise=True, stop="Pause")
            elif workspace.actor.is_owner:
                _controls(workspace, session)
        if workspace.actor.is_owner:
            _text_field(workspace, session)


def _hidden_question(session: LiveSession) -> int | None:
    """The question whose reference must not show, because the person has yet to answer it."""
    request = session.state.request
    return request.place.question if request and session.person_answers else None


def _status_row(workspace: Workspace, session: LiveSession) -> None:
    conversation, transcript = session.conversation, session.state.transcript
    attempts = transcript.attempts()
    parts = [f"**{plain(system_label(session.setup.system))}**"]
    if conversation:
        questions = count(len(conversation.exchanges), "question")
        parts.append(f"{len(transcript.rounds)} of {questions} asked")
        parts.append(f"{transcript.count_right()} right")
        parts[-1] += " by a model judge" if session.setup.settings.judge else ""
        if any(attempt.overruled for attempt in attempts.values()):
            parts[-1] += "" if session.setup.settings.judge else " by the rule"
            parts[-1] += f", {transcript.count_right(overruling=True)} by your verdicts"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(" · ".join(parts), width="stretch")
        if conversation and workspace.actor.is_owner:
            newest_first = dict(reversed(attempts.items()))
            overrule_menu("overrule", newest_first, partial(jobs.overrule, workspace, session))
        if _hidden_question(session) is None:
            download("Transcript", "interview.jsonl", partial(jobs.write_session, session))
        label = "New interview" if workspace.actor.is_owner else "All interviews"
        url_state.button(label, {"session": None})


def _passage(session: LiveSession, conversation: Conversation | None) -> Html:
    rounds, passage = session.state.transcript.rounds, session.setup.passage
    if not rounds:
        return passage_html(passage, about=conversation)
    latest = [("Latest answer", rounds[-1].attempts[-1].reply)]
    if conversation is None or _hidden_question(session) == len(rounds) - 1:
        return passage_html(passage, None, latest, conversation)
    reference = target_answer(conversation, conversation.exchanges[len(rounds) - 1])
    return passage_html(passage, reference, latest, conversation)


def _pending(session: LiveSession, conversation: Conversation | None) -> Hint | str | None:
    request = session.state.request
    if not isinstance(request, AnswerRequest):
        return None
    asked = session.busy or session.person_answers or not conversation
    return session.state.hint or (request.question if asked else None)


def _controls(workspace: Workspace, session: LiveSession) -> None:
    conversation, request = session.conversation, session.state.request
    # Keys name the step, so a click that arrives late cannot fall on the next one.
    step = f"{session.id}-{request.place if request else len(session.state.transcript.rounds)}"
    if request is None:
        if conversation:
            _ending(session, conversation)
    elif session.person_answers:
        _answer_controls(workspace, session, step)
    elif isinstance(request, HintRequest):
        _hint_controls(workspace, session, request, f"{step}-{len(request.rejected)}")
    else:
        upcoming = conversation is not None and request.place.attempt == 0
        with st.container(horizontal=True):
            label = "Ask the next question" if upcoming else "Get the answer"
            if st.button(label, type="primary", icon=":material/skip_next:", key=f"ask-{step}"):
                _act(partial(jobs.request_answer, workspace, session))
            if text := session.unanswered_text:
                edit = partial(_take_back, workspace, session, text)
                label = "Edit the hint" if conversation else "Edit the question"
                st.button(label, icon=":material/edit:", key=f"edit-{step}", on_click=edit)
            if conversation:
                _play_button(workspace, session)
        if upcoming:
            st.caption(f"Next: {plain(request.question)}")


def _text_field(workspace: Workspace, session: LiveSession) -> None:
    """One field serves the whole session, and stays while a model works, so typing can go on."""
    send: Callable[[Workspace, LiveSession, str], None]
    if session.conversation is None:
        prompt, send = "Ask a question about the passage", jobs.ask_freely
    elif session.state.request is None:
        return
    elif session.person_answers:
        prompt, send = "Your answer, in the passage's words", jobs.give_answer
    else:
        prompt, send = "Type your own hint after a wrong answer", jobs.give_hint
    key = f"{_FIELD}-{session.id}"

    # A callback holds the session as it was drawn, so late text cannot fall on the next step.
    def submitted() -> None:
        text = st.session_state[key]
        try:
            if session.busy and session.conversation:
                raise InputError("A model is still at work. Send this when it has ended.")
            send(workspace, session, text)
        except InputError as error:
            st.session_state[key], st.session_state[_REFUSAL] = text, str(error)

    st.chat_input(prompt, key=key, on_submit=submitted)


def _take_back(workspace: Workspace, session: LiveSession, text: str) -> None:
    with showing_errors():
        jobs.withdraw(workspace, session)
        st.session_state[f"{_FIELD}-{session.id}"] = text


def _answer_controls(workspace: Workspace, session: LiveSession, step: str) -> None:
    if isinstance(session.state.request, HintRequest):
        if st.button("Get the hint", type="primary", icon=":material/lightbulb:"):
            _act(partial(jobs.give_hint, workspace, session))
        return
    if st.button("The passage does not say", key=f"abstain-{step}"):
        _act(partial(jobs.give_answer, workspace, session, ""))


def _hint_controls(
    workspace: Workspace, session: LiveSession, request: HintRequest, step: str
) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        label = "Give the interviewer’s hint"
        if st.button(label, type="primary", icon=":material/lightbulb:", key=f"hint-{step}"):
            _act(partial(jobs.give_hint, workspace, session))
        _play_button(workspace, session)
        st.caption(f"Hint {request.place.attempt} of {session.setup.settings.hints}")
    if request.rejected:
        last, left = request.rejected[-1], count(MAX_DRAFTS - len(request.rejected), "try", "tries")
        st.warning(
            f"“{plain(last.hint.text)}” {FAULTS[last.fault]}, so it was not asked. Write another: "
            f"{left} left before a neutral hint takes its place."
        )


def _play_button(workspace: Workspace, session: LiveSession) -> None:
    explanation = "The interviewer goes on by itself. Pause to take over again."
    if st.button("Play to the end", icon=":material/play_arrow:", help=explanation):
        _act(partial(jobs.request_answer, workspace, session, play=True))


def _ending(session: LiveSession, conversation: Conversation) -> None:
    baselines = jobs.baseline_successes(conversation, session.setup.settings)
    beside = " and ".join(f"{name} gets {right}" for name, right in baselines.items())
    interviewer = INTERVIEW.baseline_settings(session.setup.settings).interviewer
    st.success(
        f"The interview is over. With {interviewer} as interviewer, {beside} of these "
        f"{len(conversation.exchanges)} right. One dialogue is too few for an interval: to "
        "measure a system, run it on a dataset under Replay."
    )


def _act(action: Callable[[], None]) -> None:
    with showing_errors():
        action()
        st.rerun()
