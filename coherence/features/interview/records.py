"""What was asked and answered in one conversation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from pydantic import Field

from coherence.evaluation.task import Case
from coherence.records.base import Record
from coherence.records.items import Answer, Conversation, Exchange

HintFault = Literal["leak", "repeat", "empty"]
FAULTS: dict[HintFault, str] = {
    "leak": "gives the answer away",
    "repeat": "repeats an earlier hint",
    "empty": "is empty",
}


class QaCase(Case):
    conversation: Conversation
    rewrites: dict[str, str] = Field(default_factory=dict)
    """Self-contained questions, by the question's id."""


class SystemAnswer(Answer):
    raw: str | None = None
    """What a generative model wrote, before it was cut down to an answer."""
    truncated: bool = False
    """The model could not be shown the whole passage."""
    unusable: bool = False
    """The model refused, or reasoned without coming to an answer. It counts as wrong."""
    yesno: Literal["y", "n", "x"] | None = None
    followup: Literal["y", "n", "m"] | None = None
    """QuAC's dialogue acts, from a model that predicts them."""


class Hint(Record):
    text: str
    by: str
    """An interviewer's name, 'person', or 'fallback' when every draft was turned down."""


class Rejection(Record):
    hint: Hint
    fault: HintFault


class AnswerAttempt(Record):
    question: str
    """The question as it was put, or the hint."""
    reply: SystemAnswer
    by: str | None = None
    """Who wrote the hint; 'rewrite' for a self-contained question."""
    rejected: tuple[Rejection, ...] = ()
    right: bool | None = None
    """The rule's verdict. Plain answering has none."""
    f1: float | None = None
    overruled: bool = False

    @property
    def accepted(self) -> bool:
        """The verdict that stands, after a person's say."""
        return bool(self.right) != self.overruled


class Round(Record):
    """One question's attempts. There are none when a predictions file lacks the question."""

    attempts: tuple[AnswerAttempt, ...] = ()
    revealed: bool = False
    supplied: bool = False
    """The answer was right, but the next question builds on another, which was then given."""

    def answered_at(self, *, overruling: bool = False) -> int | None:
        """The first right attempt, counted from 1."""
        verdicts = (each.accepted if overruling else each.right for each in self.attempts)
        return next((number for number, right in enumerate(verdicts, 1) if right), None)


class Transcript(Record):
    rounds: tuple[Round, ...]


Pair = tuple[str, str]
"""A question and its answer."""
Generate = Callable[[Sequence[str]], list[str]]
"""From prompts to what a model wrote for each."""
Span = tuple[int, int]
"""Characters of a passage, without the last."""


def span_of(answer: Answer) -> Span | None:
    return None if answer.start is None or answer.end is None else (answer.start, answer.end)


class AttemptIndex(NamedTuple):
    """An attempt at a question, both counted from 0."""

    question: int
    attempt: int


@dataclass(frozen=True)
class AnswerRequest:
    """All that an answerer is shown. It is met with a `Reply`."""

    place: AttemptIndex
    passage: str
    history: tuple[Pair, ...]
    question: str
    abstention: str
    background: str = ""
    spans: tuple[Span | None, ...] = ()
    """Where each answer of the history is in the passage."""

    def at_turn(self, turn: int) -> "AnswerRequest":
        """As it was when a turn of the history, counted from 0, was the question."""
        if turn == len(self.history):
            return self
        history, question = self.history[:turn], self.history[turn][0]
        return replace(self, history=history, question=question, spans=self.spans[:turn])

    def recent(self, turns: int) -> tuple[Pair, ...]:
        return self.history[-turns:] if turns else ()


@dataclass(frozen=True)
class HintRequest:
    """All that an interviewer is shown. It is met with a `Hint`."""

    place: AttemptIndex
    conversation: Conversation
    history: tuple[Pair, ...]
    attempts: tuple[AnswerAttempt, ...]
    rejected: tuple[Rejection, ...]
    """The drafts of this hint that were turned down."""

    @property
    def exchange(self) -> Exchange:
        return self.conversation.exchanges[self.place.question]


@dataclass(frozen=True)
class ReviewRequest:
    """The chance to overrule a verdict before it takes effect. It is met with True to do so."""

    place: AttemptIndex


Request = AnswerRequest | HintRequest | ReviewRequest
