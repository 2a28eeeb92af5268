"""Starts and advances live interviews. Each step is stored as a note, and models run in a job."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from coherence import formats
from coherence.evaluation.control import can_vary
from coherence.evaluation.cost import describe_cost
from coherence.evaluation.listing import system_label
from coherence.evaluation.systems import resolve_system
from coherence.features.interview.batch import run_protocol
from coherence.features.interview.hints import write_hints
from coherence.features.interview.live_steps import (
    STEPS,
    AnswerStep,
    HintStep,
    LiveStep,
    QuestionStep,
    SessionSetup,
    SessionState,
    VerdictStep,
    WithdrawalStep,
    rebuild_state,
    steps_until,
)
from coherence.features.interview.predictions import attempt_row
from coherence.features.interview.question_generator import load_generator
from coherence.features.interview.records import AnswerRequest, AttemptIndex, Hint, HintRequest
from coherence.features.interview.review import replay_of
from coherence.features.interview.settings import CONTROLS, DEFAULT_INTERVIEWER, InterviewSettings
from coherence.features.interview.systems.basic import BASELINES, Answerer, parse_answer
from coherence.features.interview.systems.loading import load_answerer
from coherence.features.interview.task import INTERVIEW, case_of
from coherence.features.interview.verdicts import load_answer_judge
from coherence.jobs.execution import JobContext
from coherence.judges.loading import check_judge_setting, uses
from coherence.records.base import parse_settings
from coherence.records.errors import InputError
from coherence.records.items import Conversation
from coherence.records.jobs import Job, Run
from coherence.records.texts import within_limit, without_system_folders
from coherence.store.workspace import Workspace

PERSON = "person"
"""In place of a system: whoever is at the screen answers."""

_SETUP_TOPIC = "interviews"
_STEP_TOPIC = "interview-steps"


@dataclass(frozen=True)
class LiveSession:
    """A live interview, as it stood when it was read from the workspace."""

    id: str
    setup: SessionSetup
    state: SessionState
    job: Job | None
    """The latest job that was asked to answer."""

    @property
    def busy(self) -> bool:
        """Whether a job for this session is queued or running."""
        return self.job is not None and self.job.active

    @property
    def conversation(self) -> Conversation | None:
        """The conversation that is followed, or None if the questions are typed freely."""
        return None if isinstance(self.setup.subject, str) else self.setup.subject

    @property
    def person_answers(self) -> bool:
        """Whether the person at the screen answers in place of a system."""
        return self.setup.system == PERSON

    @property
    def unanswered_text(self) -> str | None:
        """The question or hint that a person typed, and that the system has yet to answer."""
        request, hint = self.state.request, self.state.hint
        is_typed = self.conversation is None or (hint is not None and hint.by == "person")
        return request.question if is_typed and isinstance(request, AnswerRequest) else None


def start_session(
    workspace: Workspace,
    subject: Conversation | str,
    system: str,
    settings: Mapping[str, Any] | None = None,
    steps: Iterable[LiveStep] = (),
) -> LiveSession:
    """Store a new live interview, and return it.

    Args:
        workspace: Where it is stored.
        subject: A conversation to follow, or a passage to ask free questions about.
        system: The name of the system that answers, or PERSON.
        settings: Fields of `InterviewSettings`.
        steps: Steps that count as taken already.
    """
    workspace.actor.require("hold interviews")
    if isinstance(subject, str) and not within_limit("passage", subject):
        raise InputError("The passage is empty. Paste the text that the questions will be about.")
    if isinstance(subject, str) and system == PERSON:
        raise InputError("A pasted passage has no questions for you to answer. Choose a system.")
    chosen = parse_settings(InterviewSettings, settings or {})
    check_judge_setting(workspace, dict(chosen))
    if chosen.judge and (system == PERSON or isinstance(subject, str)):
        raise InputError("A judge decides only on a system's answers to a dataset's questions.")
    if chosen.interviewer in CONTROLS:
        # A control makes sense only over many dialogues.
        chosen = chosen.model_copy(update={"interviewer": DEFAULT_INTERVIEWER})
    setup = SessionSetup(
        system=system if system == PERSON else resolve_system(workspace, INTERVIEW, system).text,
        settings=chosen,
        subject=subject,
    )
    key = secrets.token_hex(6)
    for step in steps:
        _record(workspace, key, step)
    # Last, so that a session is never found with only some of its first steps.
    workspace.notes.add(_SETUP_TOPIC, key, setup.model_dump(mode="json"), by=workspace.actor.name)
    return get_session(workspace, key)


def cost_of_session(conversation: Conversation, system: str, settings: Mapping[str, Any]) -> str:
    """Say how many requests an interview will send to a model server, or nothing if none."""
    chosen, served = parse_settings(InterviewSettings, settings), uses(system, "openai")
    return describe_cost([INTERVIEW.server_requests(case_of(conversation), chosen, served=served)])


def can_take_over(run: Run) -> bool:
    """Tell whether a run's interviews can be continued live."""
    return run.spec.task == INTERVIEW.name and can_vary(run)


def take_over(workspace: Workspace, run: Run, dialogue: str, question: int) -> LiveSession:
    """Continue a run's dialogue live from `question`, counted from 0, with people's rulings."""
    replay = replay_of(workspace, run, dialogue) if can_take_over(run) else None
    if replay is None or replay.transcript is None:
        raise InputError(
            f"{run.name} holds no interview of '{dialogue}' that the app can go on with. "
            "Start a live interview instead."
        )
    steps = steps_until(replay.transcript, question)
    return start_session(workspace, replay.conversation, run.spec.system, run.spec.settings, steps)


def session_setups(workspace: Workspace) -> dict[str, SessionSetup]:
    """Return the setup of every session by its id, newest first."""
    notes = reversed(workspace.notes.all(_SETUP_TOPIC))
    return {note.key: SessionSetup.model_validate(note.value) for note in notes}


def get_session(workspace: Workspace, key: str) -> LiveSession:
    """Read the session whose id is `key`, and rebuild its state from its steps."""
    notes = workspace.notes.all(_SETUP_TOPIC, key)
    if not notes:
        raise InputError("This workspace has no such interview. Check the link, or start one.")
    # The job is read first: if it has ended by then, all its answers are among the steps.
    jobs = workspace.jobs.all("ask", subject=f"interview:{key}", most=1)
    setup = SessionSetup.model_validate(notes[0].value)
    steps = STEPS.validate_python([note.value for note in workspace.notes.all(_STEP_TOPIC, key)])
    return LiveSession(key, setup, rebuild_state(setup, steps), jobs[0] if jobs else None)


def request_answer(workspace: Workspace, session: LiveSession, *, play: bool = False) -> None:
    """Queue a job in which a model gives the next answer, or writes the next hint.

    With `play` the job goes on to the end of the conversation, unless it is cancelled.
    """
    workspace.actor.require("hold interviews")
    request = session.state.request
    if request is None or get_session(workspace, session.id).busy:
        return
    if session.person_answers and isinstance(request, AnswerRequest):
        return
    for ended in workspace.jobs.all("ask", subject=f"interview:{session.id}"):
        # The notes are the record; a job for each answer would only crowd the queue.
        workspace.jobs.discard(ended.id)
    workspace.jobs.add(
        "ask",
        f"Interviewing {system_label(session.setup.system)}",
        {"session": session.id, "place": list(request.place), "play": play},
        lane="live",
        by=workspace.actor.name,
        subject=f"interview:{session.id}",
    )


def give_hint(workspace: Workspace, session: LiveSession, text: str | None = None) -> None:
    """Give the hint that is due: `text`, or else the interviewer's own.

    A hint that passes the checks is put to the system.
    """
    workspace.actor.require("hold interviews")
    request = session.state.request
    if not isinstance(request, HintRequest):
        raise InputError("No hint is due. Ask the next question first.")
    if text is None and session.setup.settings.generator_name:
        request_answer(workspace, session)
    elif text is None:
        session = _hint_by_rule(workspace, session)
    elif not text.strip():
        raise InputError("The hint is empty. Type a question that leads to the answer.")
    else:
        hint = Hint(text=within_limit("hint", text), by="person")
        session = _offer(workspace, session.id, request, hint)
    following = session.state.request
    if isinstance(following, AnswerRequest) and following.place == request.place:
        request_answer(workspace, session)


def give_answer(workspace: Workspace, session: LiveSession, text: str) -> None:
    """Record a person's answer, and give a hint if it is wrong. Empty text abstains."""
    workspace.actor.require("hold interviews")
    request = session.state.request
    if not (session.person_answers and isinstance(request, AnswerRequest)):
        raise InputError("No question is waiting for your answer.")
    reply = parse_answer(request, within_limit("answer", text))
    _record(workspace, session.id, AnswerStep(place=request.place, reply=reply))
    session = get_session(workspace, session.id)
    if isinstance(session.state.request, HintRequest):
        give_hint(workspace, session)


def ask_freely(workspace: Workspace, session: LiveSession, text: str) -> None:
    """Put a typed question about a pasted passage to the system."""
    workspace.actor.require("hold interviews")
    if not text.strip():
        raise InputError("The question is empty. Type a question about the passage.")
    state = get_session(workspace, session.id).state
    if state.request:
        raise InputError("The last question has no answer yet. Send this one when it has.")
    place = AttemptIndex(len(state.transcript.rounds), 0)
    _record(workspace, session.id, QuestionStep(place=place, text=within_limit("question", text)))
    request_answer(workspace, get_session(workspace, session.id))


def withdraw(workspace: Workspace, session: LiveSession) -> None:
    """Take back the typed question or hint that has no answer, so that it can be put otherwise."""
    workspace.actor.require("hold interviews")
    now = get_session(workspace, session.id)
    if now.busy or now.state != session.state or not (now.unanswered_text and now.state.request):
        raise InputError("Nothing that you typed is waiting for an answer.")
    _record(workspace, session.id, WithdrawalStep(place=now.state.request.place))
    if now.job:
        workspace.jobs.discard(now.job.id)


def overrule(
    workspace: Workspace, session: LiveSession, place: AttemptIndex, overruled: bool = True
) -> None:
    """Reverse the rule's verdict on an attempt, or let it stand again."""
    workspace.actor.require("overrule verdicts")
    _record(workspace, session.id, VerdictStep(place=place, overruled=overruled))


def write_session(session: LiveSession, path: Path) -> int:
    """Export a session as JSON lines, like a run, and return the number of lines.

    Each line also has the system and the passage. Free questions are numbered from 0.
    """
    setup, transcript = session.setup, session.state.transcript
    if session.conversation:
        rows = INTERVIEW.rows(case_of(session.conversation), transcript)
    else:
        attempts = transcript.attempts().items()
        rows = [{"id": str(place.question), **attempt_row(each)} for place, each in attempts]
    about = {"system": without_system_folders(setup.system), "passage": setup.passage}
    return formats.write_jsonl((row | about for row in rows), path)


def baseline_successes(conversation: Conversation, settings: InterviewSettings) -> dict[str, int]:
    """Count the questions that each baseline gets right, with no model's hints or verdicts."""
    settings = INTERVIEW.baseline_settings(settings)
    found = {}
    for name, answerer in BASELINES.items():
        (transcript,) = run_protocol(answerer, [case_of(conversation)], settings, seed=0)
        found[name] = transcript.count_right()
    return found


def run_live_job(context: JobContext) -> None:
    """Run a job of kind 'ask', which takes a session's next step or plays it to the end."""
    workspace, spec = context.workspace, context.job.spec
    session = get_session(workspace, spec["session"])
    settings = session.setup.settings
    # Each is loaded when it is first needed: a person may give every hint, or every answer.
    answerer = cache(partial(_answerer, context, session.setup))
    generator = cache(partial(load_generator, settings))
    judge = cache(partial(load_answer_judge, settings))
    while request := (session := get_session(workspace, session.id)).state.request:
        if not (spec["play"] or request.place == (*spec["place"],)):
            return
        if isinstance(request, HintRequest):
            context.progress(f"Writing a hint for question {request.place.question + 1}")
            (hint,) = write_hints(settings, [request], 0, generator())
            step: LiveStep = HintStep(place=request.place, draft=len(request.rejected), hint=hint)
        elif session.person_answers:
            return
        else:
            system = answerer()
            context.progress(f"Answering question {request.place.question + 1}")
            (reply,) = system([request])
            if session.conversation and (decide := judge()):
                (reply,) = decide([(session.conversation, request, reply)])
            step = AnswerStep(place=request.place, reply=reply)
        # This raises after a pause, when the person has taken over from what they last saw.
        context.progress(context.job.message)
        _record(workspace, session.id, step)


def _answerer(context: JobContext, setup: SessionSetup) -> Answerer:
    context.progress(f"Loading {system_label(setup.system)}")
    system = resolve_system(context.workspace, INTERVIEW, setup.system)
    return load_answerer(system, setup.settings).system


def _hint_by_rule(workspace: Workspace, session: LiveSession) -> LiveSession:
    due = session.state.request.place if session.state.request else None
    while isinstance(request := session.state.request, HintRequest) and request.place == due:
        (hint,) = write_hints(session.setup.settings, [request], seed=0)
        session = _offer(workspace, session.id, request, hint)
    return session


def _offer(workspace: Workspace, key: str, request: HintRequest, hint: Hint) -> LiveSession:
    _record(workspace, key, HintStep(place=request.place, draft=len(request.rejected), hint=hint))
    return get_session(workspace, key)


def _record(workspace: Workspace, key: str, step: LiveStep) -> None:
    workspace.notes.add(_STEP_TOPIC, key, step.model_dump(mode="json"), by=workspace.actor.name)
