"""Defines the stored steps of a live interview, and rebuilds its state from them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from coherence.features.interview import records
from coherence.features.interview.protocol import ProtocolState
from coherence.features.interview.settings import InterviewSettings
from coherence.features.interview.task import case_of
from coherence.records.base import Record
from coherence.records.items import Conversation

FREE_ABSTENTION = "CANNOTANSWER"


class SessionSetup(Record):
    """A session's system, its settings, and the conversation or passage that it is about."""

    system: str
    settings: InterviewSettings
    subject: Conversation | str

    @property
    def passage(self) -> str:
        return self.subject if isinstance(self.subject, str) else self.subject.passage


# Each step names its place, so one that comes late or twice can land nowhere else.
class AnswerStep(Record):
    """The system, or a person, gave an answer."""

    step: Literal["answer"] = "answer"
    place: records.AttemptIndex
    reply: records.SystemAnswer


class HintStep(Record):
    """The interviewer offered a draft of a hint. Drafts are counted from 0."""

    step: Literal["hint"] = "hint"
    place: records.AttemptIndex
    draft: int
    hint: records.Hint


class VerdictStep(Record):
    """A person overruled the verdict on an attempt, or restored it."""

    step: Literal["verdict"] = "verdict"
    place: records.AttemptIndex
    overruled: bool


class QuestionStep(Record):
    """A person typed a question about a pasted passage."""

    step: Literal["question"] = "question"
    place: records.AttemptIndex
    text: str


LiveStep = AnswerStep | HintStep | VerdictStep | QuestionStep
STEPS = TypeAdapter(list[Annotated[LiveStep, Field(discriminator="step")]])


@dataclass(frozen=True)
class SessionState:
    """What has happened in a session, and what it is waiting for."""

    transcript: records.Transcript
    request: records.AnswerRequest | records.HintRequest | None
    """What the session waits for; None at the end, or until a free question is typed."""
    hint: records.Hint | None = None
    """The hint that `request` puts to the system."""


def rebuild_state(setup: SessionSetup, steps: Sequence[LiveStep]) -> SessionState:
    """Send a session's steps through the protocol again, skipping late or repeated ones."""
    if isinstance(setup.subject, str):
        return _free_form_state(setup.subject, steps)
    protocol, hint = ProtocolState(case_of(setup.subject), setup.settings), None
    for position, step in enumerate(steps):
        request = protocol.request
        if request is None or request.place != step.place:
            continue
        if isinstance(step, AnswerStep) and isinstance(request, records.AnswerRequest):
            protocol.send(step.reply)
            if isinstance(protocol.request, records.ReviewRequest):
                protocol.send(_overruled_in_time(step.place, steps[position + 1 :]))
            hint = None
        elif (
            isinstance(step, HintStep)
            and isinstance(request, records.HintRequest)
            and step.draft == len(request.rejected)
        ):
            protocol.send(step.hint)
            hint = step.hint
    waiting = protocol.request
    assert not isinstance(waiting, records.ReviewRequest)
    if not isinstance(waiting, records.AnswerRequest):
        hint = None
    elif hint and hint.text != waiting.question:
        hint = records.Hint(text=waiting.question, by="fallback")
    return SessionState(apply_verdicts(protocol.transcript, steps), waiting, hint)


def _overruled_in_time(place: records.AttemptIndex, later: Sequence[LiveStep]) -> bool:
    """A person's verdict steers the interview only if it came before the next hint or answer."""
    overruled = False
    for step in later:
        if isinstance(step, VerdictStep):
            overruled = step.overruled if step.place == place else overruled
        elif step.place > place:
            break
    return overruled


def apply_verdicts(transcript: records.Transcript, steps: Iterable[LiveStep]) -> records.Transcript:
    """Mark the attempts that people overruled. The latest verdict on an attempt counts."""
    overruled = {step.place: step.overruled for step in steps if isinstance(step, VerdictStep)}
    rounds = []
    for index, round_ in enumerate(transcript.rounds):
        attempts = tuple(
            attempt.model_copy(
                update={"overruled": overruled.get(records.AttemptIndex(index, k), False)}
            )
            for k, attempt in enumerate(round_.attempts)
        )
        rounds.append(round_.model_copy(update={"attempts": attempts}))
    return records.Transcript(rounds=tuple(rounds))


def _free_form_state(passage: str, steps: Sequence[LiveStep]) -> SessionState:
    attempts: list[records.AnswerAttempt] = []
    waiting = None
    for step in steps:
        if step.place != records.AttemptIndex(len(attempts), 0):
            continue
        if isinstance(step, QuestionStep) and waiting is None:
            history = tuple((each.question, each.reply.text) for each in attempts)
            spans = tuple(records.span_of(each.reply) for each in attempts)
            waiting = records.AnswerRequest(
                step.place, passage, history, step.text, FREE_ABSTENTION, spans=spans
            )
        elif isinstance(step, AnswerStep) and waiting:
            attempts.append(records.AnswerAttempt(question=waiting.question, reply=step.reply))
            waiting = None
    rounds = tuple(records.QuestionRound(attempts=(each,)) for each in attempts)
    return SessionState(records.Transcript(rounds=rounds), waiting)


def steps_until(transcript: records.Transcript, last: records.AttemptIndex) -> Iterator[LiveStep]:
    """Turn a transcript into live steps, up to and including the attempt `last`."""
    for place, attempt in transcript.attempts().items():
        if place > last:
            return
        drafts = [rejection.hint for rejection in attempt.rejected]
        if attempt.by and attempt.by != "fallback":
            drafts.append(records.Hint(text=attempt.question, by=attempt.by))
        for draft, hint in enumerate(drafts):
            yield HintStep(place=place, draft=draft, hint=hint)
        yield AnswerStep(place=place, reply=attempt.reply)
