"""The Replay view: one dialogue of one or two stored runs, with one question highlighted."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import streamlit as st

from coherence.evaluation.task import task_named
from coherence.features.interview import jobs, review
from coherence.features.interview.scoring import target_answer
from coherence.features.interview.screen.controls import choose_runs, labels_of, overrule_menu
from coherence.features.interview.views import passage_html, replay_html
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, url_state
from coherence.ui.cache import map_results, metrics_of
from coherence.ui.components import component
from coherence.ui.pickers import step_through
from coherence.ui.toolbar import toolbar
from coherence.ui.widgets import show_error, showing_errors
from coherence.views import numbers
from coherence.views.text import plain

_SECONDS_PER_QUESTION = 2.5


def show_replay(workspace: Workspace, runs: Sequence[Run]) -> None:
    """Draw the chosen dialogue of the chosen runs, filtered by outcome."""
    with toolbar("qa-runs"):
        picked = choose_runs(runs, most=2, preselected=1)
        chosen = [run for run in picked if run.job.done]
        differ = {review.DIFFER: "Only one is right"} if len(chosen) == 2 else {}
        options = review.OUTCOMES | differ
        outcome = url_state.choose("Outcome", "outcome", options, resets=("question",), width=220)
        outcomes = [map_results(workspace, run, review.outcomes_of) for run in chosen]
        matching = review.questions_with(outcomes, outcome) if chosen else {}
        dialogue = step_through(list(matching), "Dialogue") if matching else None
    if dialogue is None:
        waiting = "Dialogues appear here when the run ends." if picked else "Choose a system."
        st.info("No question has this outcome." if chosen else waiting)
        return
    labels = labels_of(runs)
    replays = {
        run.id: found for run in chosen if (found := review.replay_of(workspace, run, dialogue))
    }
    shown = [run for run in chosen if run.id in replays]
    named = {labels[str(run.id)]: replays[run.id] for run in shown}
    with st.container(horizontal=True, vertical_alignment="center", key="co-qa-questions"):
        focus = _pick_question(matching[dialogue])
        _actions(workspace, shown[0], replays[shown[0].id], focus)
    _side_by_side(named, focus)
    on_screen.offer_example(workspace, shown, dialogue, question=focus)
    for run in shown:
        if error := replays[run.id].error:
            show_error(f"{labels[str(run.id)]} failed on this dialogue. {error}")
        st.caption(f"**{plain(labels[str(run.id)])}** · {plain(_figures(workspace, run))}")


def _pick_question(questions: Sequence[int]) -> int:
    """Questions are counted from 1 in the URL and on screen, and from 0 in the result."""
    options = {str(index + 1): str(index + 1) for index in questions}
    st.text("Question")
    chosen = url_state.view(options, "question")
    later = [key for key in options if int(key) > int(chosen)]
    if st.toggle("Play", help="Move on through this dialogue's questions.") and later:
        _play(later[0])
    return int(chosen) - 1


@st.fragment
def _play(following: str) -> None:
    mount = component("play", Path(__file__).with_name("play.js"))
    data = {"following": following, "seconds": _SECONDS_PER_QUESTION}
    if mount(data=data, key="play", width="content", on_due_change=lambda: None).due == following:
        url_state.put(question=following)
        st.rerun()


def _actions(workspace: Workspace, run: Run, replay: review.DialogueReplay, focus: int) -> None:
    """Draw the controls to overrule and to take over, which apply to the first system."""
    if run.spec.task != "interview" or replay.transcript is None:
        return
    dialogue = replay.conversation.id
    st.space("stretch")
    every = replay.transcript.attempts()
    attempts = {place: attempt for place, attempt in every.items() if place.question == focus}
    rule = partial(review.overrule_run, workspace, run, dialogue)
    overrule_menu(f"overrule-{run.id}-{dialogue}", attempts, rule)
    explanation = f"Go on live with {plain(run.label)}, from its first answer to this question."
    if jobs.can_take_over(run) and st.button(
        "Take over here", icon=":material/forum:", help=explanation
    ):
        with showing_errors():
            url_state.put(view="live", session=jobs.take_over(workspace, run, dialogue, focus).id)
            st.rerun()


def _side_by_side(replays: Mapping[str, review.DialogueReplay], focus: int) -> None:
    conversation = next(iter(replays.values())).conversation
    answers = [
        (name if len(replays) > 1 else "Last answer", attempts[-1].reply)
        for name, replay in replays.items()
        if replay.transcript and (attempts := replay.transcript.rounds[focus].attempts)
    ]
    reference = target_answer(conversation, conversation.exchanges[focus])
    left, right = st.columns([5, 6 if len(replays) == 1 else 10], gap="medium")
    left.html(passage_html(conversation.passage, reference, answers, conversation))
    transcripts = {name: replay.transcript for name, replay in replays.items()}
    right.html(replay_html(conversation, transcripts, focus))


def _figures(workspace: Workspace, run: Run) -> str:
    headline = task_named(run.spec.task).metrics[0]
    own = metrics_of(workspace, run)[headline.name]
    parts = [run.marked(f"{headline.label}: {numbers.figure(own)}, n = {own.n:,}")]
    if ruled := review.success_after_overruling(workspace, run):
        parts.append(f"with overruled verdicts: {numbers.figure(ruled)}")
    parts += [
        f"{name}: {numbers.number(figures[headline.name].value)}"
        for name, figures in run.baselines.items()
        if name != run.spec.system
    ]
    return " · ".join(parts)
