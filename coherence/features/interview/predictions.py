"""Converts a transcript to the rows of a predictions file, one for each question, and back."""

from collections.abc import Mapping
from typing import Any

from coherence.backends.replies import without_reasoning
from coherence.features.interview.metrics import rounds_of
from coherence.features.interview.protocol import finish_round, gives_up
from coherence.features.interview.records import (
    AnswerAttempt,
    QaCase,
    QuestionRound,
    SystemAnswer,
    Transcript,
)
from coherence.features.interview.scoring import judge_answer, locate_answer, references
from coherence.features.interview.settings import InterviewSettings, TaskSettings
from coherence.formats.fields import unpacked
from coherence.records.items import Exchange
from coherence.records.jobs import Json

_REPLY_FIELDS = ("start", "end", "raw", "truncated", "unusable", "yesno", "followup", "judge")


def rows_of(case: QaCase, transcript: Transcript | None, *, attempts: bool) -> list[Json]:
    """Make a row for each question. With `attempts`, a row lists all of its attempts.

    `answer` is always the first attempt's, which is the one that the official scores read.
    """
    rows = []
    for exchange, round_ in rounds_of(case.conversation, transcript):
        row: Json = {"id": exchange.id, "question": exchange.question, "answer": None}
        if round_.attempts and attempts:
            row["answer"] = round_.attempts[0].reply.text
            row["answered_at"] = round_.answered_at(overruling=True)
            row["attempts"] = [attempt_row(attempt) for attempt in round_.attempts]
        elif round_.attempts:
            row |= attempt_row(round_.attempts[0])
        rows.append(row)
    return rows


def attempt_row(attempt: AnswerAttempt) -> Json:
    """Flatten an attempt and its answer into one row."""
    fields = attempt.model_dump(mode="json", exclude_defaults=True)
    reply = fields.pop("reply")
    return {"question": fields.pop("question"), "answer": reply.pop("text"), **reply, **fields}


def transcript_of(
    case: QaCase, rows: Mapping[str, Json], settings: TaskSettings
) -> Transcript | None:
    """Build a transcript from rows, given by question id, or None if they answer nothing.

    An attempt that comes with a verdict keeps it, as a person left it. Any other is judged here.
    """
    rounds = []
    for index, exchange in enumerate(case.conversation.exchanges):
        row = rows.get(exchange.id, {})
        if row.get("answer") is None:
            rounds.append(QuestionRound())
        elif isinstance(settings, InterviewSettings):
            given = unpacked(row.get("attempts")) or [row]
            if not isinstance(given, list):
                raise ValueError(f"the attempts of '{exchange.id}' are not a list")
            judged = (_judged(case, exchange, k, each, settings) for k, each in enumerate(given))
            rounds.append(finish_round(case, index, tuple(judged), settings))
        else:
            rounds.append(QuestionRound(attempts=(_attempt(case, exchange, row),)))
    return Transcript(rounds=tuple(rounds)) if any(each.attempts for each in rounds) else None


def _attempt(case: QaCase, exchange: Exchange, row: Any) -> AnswerAttempt:
    text = row.get("answer") if isinstance(row, dict) else None
    if isinstance(text, bool) or not isinstance(text, str | int | float):
        raise ValueError(f"an answer to '{exchange.id}' is not text")
    passage = case.conversation.passage
    given = {name: row[name] for name in _REPLY_FIELDS if row.get(name) not in (None, "")}
    if (answer := without_reasoning(str(text))) != str(text):
        given |= {"raw": text, "unusable": not answer}
    reply = SystemAnswer(text=answer, **given)
    start = -1 if reply.start is None else reply.start
    end = start + len(reply.text)
    if start < 0 or reply.end != end or passage[start:end] != reply.text:
        # Offsets that are missing, or that count tokens, give way to the text's own place.
        reply = reply.model_copy(update=locate_answer(passage, reply.text).model_dump())
    return AnswerAttempt(
        question=row.get("question") or exchange.question,
        reply=reply,
        by=row.get("by") or None,
        rejected=row.get("rejected") or (),
    )


def _judged(
    case: QaCase, exchange: Exchange, number: int, row: Any, settings: InterviewSettings
) -> AnswerAttempt:
    attempt, conversation = _attempt(case, exchange, row), case.conversation
    accepted = references(conversation, exchange)
    right, f1 = judge_answer(conversation, attempt.reply.text, accepted, settings)
    right = attempt.reply.is_right(right) and not gives_up(case, number, attempt.reply, settings)
    if isinstance(row.get("right"), bool):
        right = row["right"] != (row.get("overruled") is True)
    by = attempt.by or ("file" if number else None)
    return attempt.model_copy(update={"right": right, "f1": f1, "by": by})
