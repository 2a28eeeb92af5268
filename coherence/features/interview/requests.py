"""What the protocol asks of an answerer, an interviewer and a reviewer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from coherence.features.interview.transcript import AnswerAttempt, Rejection
from coherence.records.items import Answer, Conversation, Exchange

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
