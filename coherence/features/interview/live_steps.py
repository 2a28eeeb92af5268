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


class WithdrawalStep(Record):
    """A person took back the question or hint that was waiting for an answer."""

    step: Literal["withdrawal"] = "withdrawal"
    place: records.AttemptIndex


LiveStep = AnswerStep | HintStep | VerdictStep | QuestionStep | WithdrawalStep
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
    steps = _without_withdrawn(steps)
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
    assert not isinstance(waiting, records.ReviewRequest | records.RewriteRequest)
    if not isinstance(waiting, records.AnswerRequest):
        hint = None
    elif hint and hint.text != waiting.question:
        hint = records.Hint(text=waiting.question, by="fallback")
    rulings = {step.place: step.overruled for step in steps if isinstance(step, VerdictStep)}
    return SessionState(protocol.transcript.with_rulings(rulings), waiting, hint)


def _overruled_in_time(place: records.AttemptIndex, later: Sequence[LiveStep]) -> bool:
    """A person's verdict steers the interview unless a hint was given, and answered, without it."""
    overruled, when_hinted = False, None
    for step in later:
        if isinstance(step, VerdictStep):
            overruled = step.overruled if step.place == place else overruled
        elif isinstance(step, HintStep) and step.place > place and when_hinted is None:
            when_hinted = overruled
        elif isinstance(step, AnswerStep) and step.place > place:
            return bool(when_hinted) if step.place.question == place.question else overruled
    return overruled


def _without_withdrawn(steps: Iterable[LiveStep]) -> list[LiveStep]:
    """Leave out each question or hint that was taken back before it had an answer."""
    kept: list[LiveStep] = []
    for step in steps:
        if not isinstance(step, WithdrawalStep):
            kept.append(step)
            continue
        own = [k for k, each in enumerate(kept) if each.place == step.place]
        if own and not any(isinstance(kept[k], AnswerStep) for k in own):
            del kept[own[-1]]
    return kept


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


def steps_until(transcript: records.Transcript, question: int) -> Iterator[LiveStep]:
    """Turn a transcript into live steps, up to its first attempt at `question`, or else the last
    on which a person has ruled."""
    attempts = {k: each for k, each in transcript.attempts().items() if k.question <= question}
    overruled = [place for place, attempt in attempts.items() if attempt.overruled]
    last = max([records.AttemptIndex(question, 0), *overruled])
    for place, attempt in attempts.items():
        if place > last:
            break
        drafts = [rejection.hint for rejection in attempt.rejected]
        if attempt.by and attempt.by != "fallback":
            drafts.append(records.Hint(text=attempt.question, by=attempt.by))
        for draft, hint in enumerate(drafts):
            yield HintStep(place=place, draft=draft, hint=hint)
        yield AnswerStep(place=place, reply=attempt.reply)
    # They come last, as they did for the run: only one on the last attempt steers what follows.
    yield from (VerdictStep(place=place, overruled=True) for place in overruled)
