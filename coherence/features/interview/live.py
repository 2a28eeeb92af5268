"""A live session is a list of steps. Sending them through the protocol again rebuilds it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from coherence.features.interview.protocol import Sitting
from coherence.features.interview.requests import Ask, HintWanted, Place, Review, span_of
from coherence.features.interview.settings import InterviewSettings
from coherence.features.interview.task import case_of
from coherence.features.interview.transcript import Attempt, Hint, Round, SystemAnswer, Transcript
from coherence.records.base import Record
from coherence.records.items import Conversation

FREE_ABSTENTION = "CANNOTANSWER"


class Opening(Record):
    """How a session begins: with a conversation to follow, or a passage to ask about freely."""

    system: str
    settings: InterviewSettings
    subject: Conversation | str

    @property
    def passage(self) -> str:
        return self.subject if isinstance(self.subject, str) else self.subject.passage


# Each step names its place, so one that comes late or twice can land nowhere else.
class Answered(Record):
    step: Literal["answer"] = "answer"
    place: Place
    reply: SystemAnswer


class Hinted(Record):
    step: Literal["hint"] = "hint"
    place: Place
    draft: int
    hint: Hint


class Ruled(Record):
    step: Literal["verdict"] = "verdict"
    place: Place
    overruled: bool


class Asked(Record):
    step: Literal["question"] = "question"
    place: Place
    text: str


Step = Answered | Hinted | Ruled | Asked
STEP: TypeAdapter[Step] = TypeAdapter(Annotated[Step, Field(discriminator="step")])


@dataclass(frozen=True)
class State:
    transcript: Transcript
    request: Ask | HintWanted | None
    """What the session waits for; None at the end, or until a free question is typed."""
    hint: Hint | None = None
    """The hint that `request` puts to the system."""


def replay(opening: Opening, steps: Sequence[Step]) -> State:
    if isinstance(opening.subject, str):
        return _free(opening.subject, steps)
    sitting, hint = Sitting(case_of(opening.subject), opening.settings), None
    for position, step in enumerate(steps):
        request = sitting.request
        if request is None or request.place != step.place:
            continue
        if isinstance(step, Answered) and isinstance(request, Ask):
            sitting.send(step.reply)
            if isinstance(sitting.request, Review):
                sitting.send(_overruled_at_once(step.place, steps[position + 1 :]))
            hint = None
        elif (
            isinstance(step, Hinted)
            and isinstance(request, HintWanted)
            and step.draft == len(request.rejected)
        ):
            sitting.send(step.hint)
            hint = step.hint
    waiting = sitting.request if isinstance(sitting.request, Ask | HintWanted) else None
    if not isinstance(waiting, Ask):
        hint = None
    elif hint and hint.text != waiting.question:
        hint = Hint(text=waiting.question, by="fallback")
    rulings = {step.place: step.overruled for step in steps if isinstance(step, Ruled)}
    return State(with_rulings(sitting.transcript, rulings), waiting, hint)


def _overruled_at_once(place: Place, later: Sequence[Step]) -> bool:
    """A ruling steers the interview until the next hint or answer; after that it only counts."""
    overruled = False
    for step in later:
        if isinstance(step, Ruled):
            overruled = step.overruled if step.place == place else overruled
        elif step.place > place:
            break
    return overruled


def with_rulings(transcript: Transcript, rulings: Mapping[Place, bool]) -> Transcript:
    rounds = []
    for index, played in enumerate(transcript.rounds):
        attempts = tuple(
            attempt.model_copy(update={"overruled": rulings.get(Place(index, number), False)})
            for number, attempt in enumerate(played.attempts)
        )
        rounds.append(played.model_copy(update={"attempts": attempts}))
    return Transcript(rounds=tuple(rounds))


def _free(passage: str, steps: Sequence[Step]) -> State:
    attempts: list[Attempt] = []
    waiting = None
    for step in steps:
        if step.place != Place(len(attempts), 0):
            continue
        if isinstance(step, Asked) and waiting is None:
            history = tuple((each.question, each.reply.text) for each in attempts)
            spans = tuple(span_of(each.reply) for each in attempts)
            waiting = Ask(step.place, passage, history, step.text, FREE_ABSTENTION, spans=spans)
        elif isinstance(step, Answered) and waiting:
            attempts.append(Attempt(question=waiting.question, reply=step.reply))
            waiting = None
    return State(Transcript(rounds=tuple(Round(attempts=(each,)) for each in attempts)), waiting)


def steps_until(transcript: Transcript, last: Place) -> Iterator[Step]:
    """The steps that lead through a finished transcript, up to and including an attempt."""
    for index, played in enumerate(transcript.rounds):
        for number, attempt in enumerate(played.attempts):
            if (place := Place(index, number)) > last:
                return
            drafts = [rejection.hint for rejection in attempt.rejected]
            if attempt.by and attempt.by != "fallback":
                drafts.append(Hint(text=attempt.question, by=attempt.by))
            for draft, hint in enumerate(drafts):
                yield Hinted(place=place, draft=draft, hint=hint)
            yield Answered(place=place, reply=attempt.reply)
