"""Live interviews. Every step is a note; the system answers in the worker, never in the page."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from coherence import formats
from coherence.evaluation.listing import system_label
from coherence.evaluation.systems import resolve_system
from coherence.features.interview.batch import conduct
from coherence.features.interview.interviewers import write_hints
from coherence.features.interview.live import (
    STEP,
    Answered,
    Asked,
    Hinted,
    Opening,
    Ruled,
    State,
    Step,
    replay,
    steps_until,
)
from coherence.features.interview.requests import Ask, HintWanted, Place
from coherence.features.interview.rows import flat
from coherence.features.interview.settings import InterviewSettings
from coherence.features.interview.systems.loading import load_answerer
from coherence.features.interview.systems.simple import BASELINES, Answerer, from_text
from coherence.features.interview.task import INTERVIEW, case_of
from coherence.features.interview.transcript import Hint
from coherence.features.interview.writers import Writer
from coherence.jobs.execution import JobContext
from coherence.records.errors import InputError
from coherence.records.items import Conversation
from coherence.records.jobs import Job, Run
from coherence.records.settings import parse_settings
from coherence.records.texts import checked
from coherence.store.workspace import Workspace

PERSON = "person"
"""In place of a system: whoever is at the screen answers."""

_OPENINGS = "interviews"
_STEPS = "interview-steps"


@dataclass(frozen=True)
class Session:
    id: str
    opening: Opening
    state: State
    job: Job | None
    """The latest job that was asked to answer."""

    @property
    def busy(self) -> bool:
        return self.job is not None and self.job.active

    @property
    def person_answers(self) -> bool:
        return self.opening.system == PERSON


def start_session(
    workspace: Workspace,
    subject: Conversation | str,
    system: str,
    settings: Mapping[str, Any] | None = None,
    steps: Iterable[Step] = (),
) -> Session:
    """`subject` is a conversation to follow, or a passage to ask about freely."""
    workspace.actor.require("hold interviews")
    if isinstance(subject, str) and not checked("passage", subject):
        raise InputError("The passage is empty. Paste the text that the questions will be about.")
    if isinstance(subject, str) and system == PERSON:
        raise InputError("A pasted passage has no questions for you to answer. Choose a system.")
    chosen = parse_settings(InterviewSettings, settings or {})
    opening = Opening(
        system=system if system == PERSON else resolve_system(workspace, INTERVIEW, system).text,
        # A control makes sense only over many dialogues.
        settings=chosen.model_copy(update={"interviewer": chosen.writer or "built-in"}),
        subject=subject,
    )
    key = secrets.token_hex(6)
    for step in steps:
        _record(workspace, key, step)
    # Last, so that a session is never found with only some of its first steps.
    workspace.notes.add(_OPENINGS, key, opening.model_dump(mode="json"), by=workspace.actor.name)
    return get_session(workspace, key)


def can_take_over(run: Run) -> bool:
    return run.spec.task == INTERVIEW.name and not run.spec.system.startswith(("file:", "py:"))


def take_over(workspace: Workspace, run: Run, dialogue: str, question: int) -> Session:
    """A live session that follows a run as far as its first attempt at a question, from 0."""
    result = workspace.results.find(run.id, dialogue) if can_take_over(run) else None
    case, transcript = INTERVIEW.unpack(result) if result else (None, None)
    if case is None or transcript is None:
        raise InputError(
            f"{run.name} holds no interview of '{dialogue}' that the app can go on with. "
            "Start a live interview instead."
        )
    steps = steps_until(transcript, Place(question, 0))
    return start_session(workspace, case.conversation, run.spec.system, run.spec.settings, steps)


def openings(workspace: Workspace) -> dict[str, Opening]:
    """Every session, newest first."""
    notes = reversed(workspace.notes.all(_OPENINGS))
    return {note.key: Opening.model_validate(note.value) for note in notes}


def get_session(workspace: Workspace, key: str) -> Session:
    notes = workspace.notes.all(_OPENINGS, key)
    if not notes:
        raise InputError("This workspace has no such interview. Check the link, or start one.")
    # The job is read first: if it has ended by then, all its answers are among the steps.
    jobs = workspace.jobs.all("ask", subject=f"interview:{key}", most=1)
    opening = Opening.model_validate(notes[0].value)
    steps = [STEP.validate_python(note.value) for note in workspace.notes.all(_STEPS, key)]
    return Session(key, opening, replay(opening, steps), jobs[0] if jobs else None)


def ask(workspace: Workspace, session: Session, *, play: bool = False) -> None:
    """Have the system answer the question that `session` shows as next. With `play` it goes on
    to the end, with its interviewer's hints, unless the job is cancelled."""
    workspace.actor.require("hold interviews")
    request = session.state.request
    if request is None or get_session(workspace, session.id).busy:
        return
    if session.person_answers and isinstance(request, Ask):
        return
    for ended in workspace.jobs.all("ask", subject=f"interview:{session.id}"):
        # The notes are the record; a job for each answer would only crowd the queue.
        workspace.jobs.discard(ended.id)
    workspace.jobs.add(
        "ask",
        f"Interviewing {system_label(session.opening.system)}",
        {"session": session.id, "place": list(request.place), "play": play},
        lane="live",
        by=workspace.actor.name,
        subject=f"interview:{session.id}",
    )


def give_hint(workspace: Workspace, session: Session, text: str | None = None) -> None:
    """Give the hint that `session` shows as due: `text`, or else its interviewer's.
    A hint that passes the checks is put to the system."""
    workspace.actor.require("hold interviews")
    wanted = session.state.request
    if not isinstance(wanted, HintWanted):
        raise InputError("No hint is due. Ask the next question first.")
    if text is None and session.opening.settings.writer:
        ask(workspace, session)
    elif text is None:
        session = _hint_by_rule(workspace, session)
    elif not text.strip():
        raise InputError("The hint is empty. Type a question that leads to the answer.")
    else:
        hint = Hint(text=checked("hint", text), by="person")
        session = _offer(workspace, session.id, wanted, hint)
    if isinstance(session.state.request, Ask) and session.state.request.place == wanted.place:
        ask(workspace, session)


def give_answer(workspace: Workspace, session: Session, text: str) -> None:
    """A person's answer to what `session` shows as asked; no text abstains. After a wrong one
    the interviewer gives its hint."""
    workspace.actor.require("hold interviews")
    request = session.state.request
    if not (session.person_answers and isinstance(request, Ask)):
        raise InputError("No question is waiting for your answer.")
    reply = from_text(request, checked("answer", text))
    _record(workspace, session.id, Answered(place=request.place, reply=reply))
    session = get_session(workspace, session.id)
    if isinstance(session.state.request, HintWanted):
        give_hint(workspace, session)


def ask_freely(workspace: Workspace, session: Session, text: str) -> None:
    workspace.actor.require("hold interviews")
    if not text.strip():
        raise InputError("The question is empty. Type a question about the passage.")
    place = Place(len(session.state.transcript.rounds), 0)
    _record(workspace, session.id, Asked(place=place, text=checked("question", text)))
    ask(workspace, get_session(workspace, session.id))


def overrule(workspace: Workspace, session: Session, place: Place, overruled: bool = True) -> None:
    """Reverse the rule's verdict on an attempt, or let it stand again."""
    workspace.actor.require("overrule verdicts")
    _record(workspace, session.id, Ruled(place=place, overruled=overruled))


def write_session(session: Session, path: Path) -> int:
    """As a run's export. Free questions have no ids, and are numbered from 0."""
    subject, transcript = session.opening.subject, session.state.transcript
    if isinstance(subject, Conversation):
        return formats.write_jsonl(INTERVIEW.rows(case_of(subject), transcript), path)
    rows = ({"id": str(k), **flat(each.attempts[0])} for k, each in enumerate(transcript.rounds))
    return formats.write_jsonl(rows, path)


def baseline_successes(conversation: Conversation, settings: InterviewSettings) -> dict[str, int]:
    """How many of a conversation's questions each baseline gets right with built-in hints."""
    settings = settings.model_copy(update={"interviewer": "built-in"})
    found = {}
    for name, answerer in BASELINES.items():
        (transcript,) = conduct(answerer, [case_of(conversation)], settings, seed=0)
        found[name] = sum(bool(played.answered_at()) for played in transcript.rounds)
    return found


def answer(work: JobContext) -> None:
    """The handler of jobs of kind 'ask'."""
    workspace, spec = work.workspace, work.job.spec
    session = get_session(workspace, spec["session"])
    settings = session.opening.settings
    # Each is loaded when it is first needed: a person may give every hint, or every answer.
    answerer = cache(partial(_answerer, work, session.opening))
    writer = cache(lambda: Writer(settings.writer) if settings.writer else None)
    while request := (session := get_session(workspace, session.id)).state.request:
        if not (spec["play"] or request.place == (*spec["place"],)):
            return
        if isinstance(request, HintWanted):
            work.progress(f"Writing a hint for question {request.place.question + 1}")
            (hint,) = write_hints(settings, [request], 0, writer())
            step: Step = Hinted(place=request.place, draft=len(request.rejected), hint=hint)
        elif session.person_answers:
            return
        else:
            system = answerer()
            work.progress(f"Answering question {request.place.question + 1}")
            step = Answered(place=request.place, reply=system([request])[0])
        # This raises after a pause, when the person has taken over from what they last saw.
        work.progress(work.job.message)
        _record(workspace, session.id, step)


def _answerer(work: JobContext, opening: Opening) -> Answerer:
    work.progress(f"Loading {system_label(opening.system)}")
    system = resolve_system(work.workspace, INTERVIEW, opening.system)
    return load_answerer(system, opening.settings).system


def _hint_by_rule(workspace: Workspace, session: Session) -> Session:
    due = session.state.request.place if session.state.request else None
    while isinstance(wanted := session.state.request, HintWanted) and wanted.place == due:
        (hint,) = write_hints(session.opening.settings, [wanted], seed=0)
        session = _offer(workspace, session.id, wanted, hint)
    return session


def _offer(workspace: Workspace, key: str, wanted: HintWanted, hint: Hint) -> Session:
    _record(workspace, key, Hinted(place=wanted.place, draft=len(wanted.rejected), hint=hint))
    return get_session(workspace, key)


def _record(workspace: Workspace, key: str, step: Step) -> None:
    workspace.notes.add(_STEPS, key, step.model_dump(mode="json"), by=workspace.actor.name)
