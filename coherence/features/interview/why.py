"""Explains a reader's answers by the spans that it scored next best."""

from collections.abc import Iterator
from typing import Protocol, runtime_checkable

from coherence.features.interview import records, scoring
from coherence.features.interview.protocol import ProtocolState
from coherence.features.interview.settings import InterviewSettings, TaskSettings
from coherence.records.explanations import Explanation

_MOST = 4


@runtime_checkable
class AnswerRanking(Protocol):
    """An answerer that can say why."""

    def ranked(self, request: records.AnswerRequest, most: int) -> list[tuple[str, float]]:
        """The likeliest answers, with their probabilities. No two of the spans overlap."""


def requests_behind(
    case: records.QaCase, transcript: records.Transcript, settings: TaskSettings
) -> Iterator[records.AnswerRequest]:
    """Replay a transcript through the protocol, and yield all that its answerer was shown."""
    attempts, protocol = transcript.attempts(), ProtocolState(case, settings)
    while (request := protocol.request) and (attempt := attempts.get(request.place)):
        if isinstance(request, records.AnswerRequest):
            yield request
            protocol.send(attempt.reply)
        elif isinstance(request, records.HintRequest):
            used = records.Hint(text=attempt.question, by=attempt.by or "")
            protocol.send([*(each.hint for each in attempt.rejected), used][len(request.rejected)])
        elif isinstance(request, records.RewriteRequest):
            protocol.send(attempt.question)
        else:
            protocol.send(attempt.overruled)


def explain_answers(
    answerer: AnswerRanking,
    case: records.QaCase,
    transcript: records.Transcript,
    settings: TaskSettings,
) -> Explanation:
    """List the likeliest answers to each question and hint, and say which would have been right."""
    conversation, attempts = case.conversation, transcript.attempts()
    rule = settings if isinstance(settings, InterviewSettings) else InterviewSettings()
    rows, wrong, near = [], 0, 0
    for request in requests_behind(case, transcript, settings):
        question, hint = request.place
        accepted = scoring.references(conversation, conversation.exchanges[question])
        given = attempts[request.place].reply.text
        heading = f"Question {question + 1}{f', hint {hint}' if hint else ''}: {request.question}"
        ranked = answerer.ranked(request, _MOST)
        verdicts = [scoring.judge_answer(conversation, text, accepted, rule) for text, _ in ranked]
        own = next((rank for rank, (text, _) in enumerate(ranked) if text == given), None)
        judged = zip(ranked, verdicts, strict=True)
        rows += [
            {
                "Question": heading,
                "Right": right,
                "Answer": "(cannot answer)" if text == request.abstention else text,
                "Probability": probability,
                "F1": f1,
                "Given": rank == own,
            }
            for rank, ((text, probability), (right, f1)) in enumerate(judged)
        ]
        if not scoring.judge_answer(conversation, given, accepted, rule)[0]:
            wrong, near = wrong + 1, near + any(right for right, _ in verdicts)
    summary = (
        f"It answered {wrong} of {len(attempts)} wrongly. For {near} of those, a right answer is "
        f"among its {_MOST} likeliest."
    )
    return Explanation(
        summary=summary if wrong else "Every answer is right.",
        rows=tuple(rows),
        formats={
            "Question": "group",
            "Right": "mark",
            "Probability": "share",
            "F1": "number",
            "Given": "star",
        },
        values={"wrong": wrong, "right_among_likeliest": near},
        note="A span that overlaps a likelier one is left out, so the probabilities need not add "
        "up to 100%. An answer counts as right by the rule of an interview.",
    )
