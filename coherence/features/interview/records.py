"""Defines transcripts, and the protocol's requests to answerers, interviewers and reviewers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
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
    """One conversation to evaluate a system on."""

    conversation: Conversation
    rewrites: dict[str, str] = Field(default_factory=dict)
    """Self-contained questions, by the question's id."""


class JudgeVerdict(Record):
    """A model's verdict on an answer. It never counts as a person's."""

    by: str
    right: bool | None = None
    """None if the judge gave no usable verdict, so that the rule decides. `reason` says why."""
    score: float | None = None
    reason: str = ""


class SystemAnswer(Answer):
    """A system's answer to one question or hint."""

    raw: str | None = None
    """What a generative model wrote, before it was cut down to an answer."""
    truncated: bool = False
    """The model could not be shown the whole passage."""
    unusable: bool = False
    """The model refused, or reasoned without coming to an answer. It counts as wrong."""
    yesno: Literal["y", "n", "x"] | None = None
    followup: Literal["y", "n", "m"] | None = None
    """QuAC's dialogue acts, from a model that predicts them."""
    judge: JudgeVerdict | None = Field(default=None, exclude_if=lambda judge: judge is None)

    def is_right(self, by_the_rule: bool) -> bool:
        """Return the judge's verdict if there is one, and else the rule's."""
        return by_the_rule if not self.judge or self.judge.right is None else self.judge.right


class Hint(Record):
    """A question that is meant to lead the system to the right answer."""

    text: str
    by: str
    """An interviewer's name, 'person', or 'fallback' when every draft was turned down."""


class Rejection(Record):
    """A draft of a hint that failed the checks, and the reason."""

    hint: Hint
    fault: HintFault


class AttemptIndex(NamedTuple):
    """The position of a question and of an attempt at it, both counted from 0."""

    question: int
    attempt: int


class AnswerAttempt(Record):
    """One try at a question: what was asked, the answer, and the verdict on it."""

    question: str
    """The question as it was put, or the hint."""
    reply: SystemAnswer
    by: str | None = None
    """Who wrote the hint; 'rewrite' for a self-contained question."""
    rejected: tuple[Rejection, ...] = ()
    right: bool | None = None
    """The rule's verdict, or the judge's. Plain answering has none."""
    f1: float | None = None
    overruled: bool = False

    @property
    def accepted(self) -> bool:
        """Whether the answer counts as right, after any overruling by a person."""
        return bool(self.right) != self.overruled


class QuestionRound(Record):
    """One question's attempts. There are none when a predictions file lacks the question."""

    attempts: tuple[AnswerAttempt, ...] = ()
    revealed: bool = False
    """No attempt was right, so the system was told the answer."""
    supplied: bool = False
    """The answer was right, but the next question builds on another, which was then given."""

    def answered_at(self, *, overruling: bool = False) -> int | None:
        """Return the number of the first right attempt, counted from 1, or None."""
        verdicts = (each.accepted if overruling else each.right for each in self.attempts)
        return next((number for number, right in enumerate(verdicts, 1) if right), None)


class Transcript(Record):
    """All that was asked and answered in one conversation, with a round for each question."""

    rounds: tuple[QuestionRound, ...]

    def attempts(self) -> dict[AttemptIndex, AnswerAttempt]:
        """Return every attempt by its index, in the order in which they were made."""
        return {
            AttemptIndex(index, number): attempt
            for index, round_ in enumerate(self.rounds)
            for number, attempt in enumerate(round_.attempts)
        }

    def with_rulings(self, overruled: Mapping[AttemptIndex, bool]) -> "Transcript":
        """Mark the attempts on which a person has overruled the verdict, and no others."""
        rounds = []
        for index, round_ in enumerate(self.rounds):
            attempts = tuple(
                each.model_copy(update={"overruled": overruled.get(AttemptIndex(index, k), False)})
                for k, each in enumerate(round_.attempts)
            )
            rounds.append(round_.model_copy(update={"attempts": attempts}))
        return Transcript(rounds=tuple(rounds))

    def count_right(self, *, overruling: bool = False) -> int:
        """Count the questions answered rightly. With `overruling`, people's verdicts count."""
        return sum(bool(each.answered_at(overruling=overruling)) for each in self.rounds)


Pair = tuple[str, str]
"""A question and its answer."""
Generate = Callable[[Sequence[str]], list[str]]
"""A function from prompts to the text that a model wrote for each."""
Span = tuple[int, int]
"""The start and end of a part of a passage, in characters. The end is exclusive."""


def format_history(pairs: Iterable[Pair]) -> str:
    """Write questions and their answers as the lines of a prompt."""
    return "".join(f"Question: {question}\nAnswer: {answer}\n" for question, answer in pairs)


def span_of(answer: Answer) -> Span | None:
    """Return an answer's span in the passage, or None if it has no offsets."""
    return None if answer.start is None or answer.end is None else (answer.start, answer.end)


@dataclass(frozen=True)
class AnswerRequest:
    """All that an answerer is shown. The response is a `SystemAnswer`."""

    place: AttemptIndex
    passage: str
    history: tuple[Pair, ...]
    question: str
    abstention: str
    background: str = ""
    spans: tuple[Span | None, ...] = ()
    """Where each answer of the history is in the passage."""

    def at_turn(self, turn: int) -> "AnswerRequest":
        """Return the request as it was at an earlier turn of the history, counted from 0."""
        if turn == len(self.history):
            return self
        history, question = self.history[:turn], self.history[turn][0]
        return replace(self, history=history, question=question, spans=self.spans[:turn])

    def recent(self, turns: int) -> tuple[Pair, ...]:
        """Return the last `turns` pairs of the history."""
        return self.history[-turns:] if turns else ()


@dataclass(frozen=True)
class HintRequest:
    """All that an interviewer is shown. The response is a `Hint`."""

    place: AttemptIndex
    conversation: Conversation
    history: tuple[Pair, ...]
    attempts: tuple[AnswerAttempt, ...]
    rejected: tuple[Rejection, ...]
    """The drafts of this hint that were turned down."""

    @property
    def exchange(self) -> Exchange:
        return self.conversation.exchanges[self.place.question]

    @property
    def drafts(self) -> int:
        """How many drafts of hints this question has had, whether or not they were asked."""
        return sum(len(each.rejected) + 1 for each in self.attempts[1:]) + len(self.rejected)


@dataclass(frozen=True)
class ReviewRequest:
    """The chance to overrule a verdict before it takes effect. The response True overrules it."""

    place: AttemptIndex


@dataclass(frozen=True)
class RewriteRequest:
    """The chance to replace a question in plain answering. The response is the one to ask."""

    place: AttemptIndex
    case: QaCase
    history: tuple[Pair, ...]


Request = AnswerRequest | HintRequest | ReviewRequest | RewriteRequest
