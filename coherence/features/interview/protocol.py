"""Defines the order of questions, hints and verdicts, for plain answering and for interviews.

The protocol yields requests and is sent the responses. It calls no model and no person, so a batch
run can gather the requests of many conversations, and a live session can be rebuilt by sending its
recorded steps again.
"""

from collections.abc import Generator
from typing import Any, TypeVar

from coherence.features.interview.hints import MAX_DRAFTS, fallback_hint, find_fault
from coherence.features.interview.records import (
    AnswerAttempt,
    AnswerRequest,
    AttemptIndex,
    Hint,
    HintRequest,
    Pair,
    QaCase,
    QuestionRound,
    Rejection,
    Request,
    ReviewRequest,
    RewriteRequest,
    SystemAnswer,
    Transcript,
    span_of,
)
from coherence.features.interview.scoring import abstains, judge_answer, references
from coherence.features.interview.settings import InterviewSettings, TaskSettings
from coherence.records.items import Answer

T = TypeVar("T")
_Coroutine = Generator[Request, Any, T]

ALTERNATIVE_PREFIX = "Your answer is right"
ALTERNATIVE_QUESTION = f"{ALTERNATIVE_PREFIX}. What is another answer?"


class ProtocolState:
    """One system's progress through one conversation.

    `request` is what the protocol needs next, or None once the conversation is over.
    """

    def __init__(self, case: QaCase, settings: TaskSettings) -> None:
        self._case, self._conversation = case, case.conversation
        self._history: list[tuple[str, Answer]] = []
        self._rounds: list[QuestionRound] = []
        self._steps = self._questions(settings)
        self.request: Request | None = next(self._steps)

    @property
    def transcript(self) -> Transcript:
        """The transcript so far."""
        return Transcript(rounds=tuple(self._rounds))

    @property
    def _pairs(self) -> tuple[Pair, ...]:
        return tuple((question, answer.text) for question, answer in self._history)

    def send(self, response: SystemAnswer | Hint | bool | str) -> None:
        """Respond to `request`, and advance to the next one."""
        try:
            self.request = self._steps.send(response)
        except StopIteration:
            self.request = None

    def _questions(self, settings: TaskSettings) -> _Coroutine[None]:
        for index, exchange in enumerate(self._conversation.exchanges):
            earlier = len(self._history)
            if isinstance(settings, InterviewSettings):
                yield from self._interview(index, settings)
            else:
                yield from self._answer(index)
            if settings.history == "reference":
                # Only now: while the question is open, its reference must stay hidden.
                self._history[earlier:] = [(exchange.question, exchange.answer)]

    def _answer(self, index: int) -> _Coroutine[None]:
        place = AttemptIndex(index, 0)
        question = yield RewriteRequest(place, self._case, self._pairs)
        reply = yield from self._ask(place, question)
        by = None if question == self._conversation.exchanges[index].question else "rewrite"
        attempt = AnswerAttempt(question=question, reply=reply, by=by)
        self._rounds.append(QuestionRound(attempts=(attempt,)))

    def _interview(self, index: int, settings: InterviewSettings) -> _Coroutine[None]:
        conversation = self._conversation
        exchange = conversation.exchanges[index]
        attempts: tuple[AnswerAttempt, ...] = ()
        for number in range(settings.hints + 1):
            place, hint = AttemptIndex(index, number), None
            rejected: tuple[Rejection, ...] = ()
            if number:
                hint, rejected = yield from self._hint(place, attempts, settings)
            question = hint.text if hint else exchange.question
            reply = yield from self._ask(place, question)
            accepted = references(conversation, exchange)
            right, f1 = judge_answer(conversation, reply.text, accepted, settings)
            gave_up = gives_up(self._case, number, reply, settings)
            attempt = AnswerAttempt(
                question=question,
                reply=reply,
                by=hint.by if hint else None,
                rejected=rejected,
                right=reply.is_right(right) and not gave_up,
                f1=f1,
            )
            if (yield ReviewRequest(place)):
                attempt = attempt.model_copy(update={"overruled": True})
            attempts += (attempt,)
            self._rounds[index:] = [QuestionRound(attempts=attempts)]
            if attempt.accepted or gave_up:
                break
        self._rounds[index] = ended = finish_round(self._case, index, attempts, settings)
        if ended.revealed:
            self._history[-1] = (attempts[-1].question, exchange.answer)
        elif ended.supplied:
            self._history.append((ALTERNATIVE_QUESTION, exchange.answer))

    def _ask(self, place: AttemptIndex, question: str) -> _Coroutine[SystemAnswer]:
        conversation = self._conversation
        setting = (conversation.title, conversation.section, conversation.background)
        reply: SystemAnswer = yield AnswerRequest(
            place,
            conversation.passage,
            self._pairs,
            question,
            conversation.abstention,
            "\n".join(filter(None, setting)),
            tuple(span_of(answer) for _, answer in self._history),
        )
        self._history.append((question, reply))
        return reply

    def _hint(
        self, place: AttemptIndex, attempts: tuple[AnswerAttempt, ...], settings: InterviewSettings
    ) -> _Coroutine[tuple[Hint, tuple[Rejection, ...]]]:
        rejected: tuple[Rejection, ...] = ()
        for _ in range(MAX_DRAFTS):
            request = HintRequest(place, self._conversation, self._pairs, attempts, rejected)
            hint: Hint = yield request
            fault = find_fault(hint, request, allow_leaks=settings.preset == "published")
            if fault is None:
                return hint, rejected
            rejected += (Rejection(hint=hint, fault=fault),)
        return fallback_hint(request), rejected


def gives_up(case: QaCase, attempt: int, reply: SystemAnswer, settings: InterviewSettings) -> bool:
    """Apply the published rule by which abstaining after a hint fails the question at once."""
    published = settings.preset == "published"
    return published and attempt > 0 and abstains(case.conversation, reply.text)


def finish_round(
    case: QaCase, index: int, attempts: tuple[AnswerAttempt, ...], settings: InterviewSettings
) -> QuestionRound:
    """Make a question's round, and decide whether the system must be told the dialogue's answer."""
    if not attempts[-1].accepted:
        return QuestionRound(attempts=attempts, revealed=True)
    built_on = case.conversation.exchanges[index].answer.text
    same, _ = judge_answer(case.conversation, attempts[-1].reply.text, [built_on], settings)
    return QuestionRound(attempts=attempts, supplied=not same)
