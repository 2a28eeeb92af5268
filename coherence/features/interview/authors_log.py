"""Reads and writes the log of the interview authors' program, which has a line for each dialogue.

A line is a Python literal of `(turn, question, (answer, start, end))` tuples, then `###`, then a
boolean for each question. Where a question was never answered, the reference stands in place of the
last answer.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from coherence.features.interview.metrics import rounds_of
from coherence.features.interview.protocol import ALTERNATIVE_PREFIX, ALTERNATIVE_QUESTION
from coherence.features.interview.records import Transcript
from coherence.formats.files.json_values import parse_value
from coherence.records.errors import InputError
from coherence.records.items import Answer, Conversation
from coherence.records.jobs import Json
from coherence.records.words import letters

_VERDICTS = re.compile(r"###\s*\[(?:\s*(?:True|False)\s*,?)*\s*\]\s*$")


@dataclass(frozen=True)
class _LoggedQuestion:
    """One question of a line."""

    attempts: list[tuple[str, Answer]]
    right: bool


def log_line(conversation: Conversation, transcript: Transcript | None) -> str:
    """Write one dialogue's interview as a line of the log."""
    entries, verdicts = [], []
    # CoQA's own ids count turns from 1; those in QuAC's layout, from 0.
    first = int(conversation.style == "coqa")
    for turn, (exchange, round_) in enumerate(rounds_of(conversation, transcript), first):
        answered_at = round_.answered_at(overruling=True)
        attempts = round_.attempts[:answered_at]
        said: list[tuple[str, Answer]] = [(each.question, each.reply) for each in attempts]
        verdicts.append(answered_at is not None)
        if not verdicts[-1]:
            said[-1:] = [(said[-1][0] if said else exchange.question, exchange.answer)]
        elif round_.supplied:
            said.append((ALTERNATIVE_QUESTION, exchange.answer))
        entries += [(turn, asked, (given.text, given.start, given.end)) for asked, given in said]
    return f"{entries!r}###{verdicts!r}"


def is_log(text: str) -> bool:
    """Tell whether a file's text looks like the authors' log."""
    return text.lstrip().startswith("[(") and "]###" in text


def read_log(text: str, name: str, conversations: Sequence[Conversation]) -> dict[int, list[Json]]:
    """Read a log into export rows, by each dialogue's position in `conversations`.

    The log has no ids, so a line goes to the first unclaimed dialogue that has its questions.

    Args:
        text: The log.
        name: The file's name, for error messages.
        conversations: The dataset that the log was made from.
    """
    unclaimed = {
        place: [letters(exchange.question) for exchange in conversation.exchanges]
        for place, conversation in enumerate(conversations)
    }
    found = {}
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            logged = _parsed(line)
        except ValueError as error:
            raise InputError(
                f"{name}, line {number}: {error}. A line should read "
                "[(turn, question, (answer, start, end)), ...]###[True, False, ...]."
            ) from None
        asked = [letters(question.attempts[0][0]) for question in logged]
        place = next((k for k, own in unclaimed.items() if _same_questions(own, asked)), None)
        if place is None:
            raise InputError(
                f"{name}, line {number}: no dialogue that is left in the dataset has its "
                "questions. Check that the two belong together, and that no dialogue is logged "
                "twice."
            )
        del unclaimed[place]
        conversation = conversations[place]
        found[place] = [
            _row(exchange.id, question)
            for exchange, question in zip(conversation.exchanges, logged, strict=True)
        ]
    return found


def _parsed(line: str) -> list[_LoggedQuestion]:
    ending = _VERDICTS.search(line)
    if ending is None:
        raise ValueError("it does not end in ### and a list of booleans")
    verdicts = [word == "True" for word in re.findall("True|False", ending[0])]
    try:
        entries = parse_value(line[: ending.start()].strip())
    except ValueError:
        raise ValueError("what comes before ### is not a Python literal") from None
    turns = [_entry(entry) for entry in (entries if isinstance(entries, list) else [entries])]
    counted = (turn for turn in turns if not turn[1].startswith(ALTERNATIVE_PREFIX))
    questions = [
        [(asked, given) for _, asked, given in group]
        for _, group in groupby(counted, key=lambda turn: turn[0])
    ]
    if len(questions) != len(verdicts):
        raise ValueError(f"it has {len(questions)} questions, but {len(verdicts)} booleans")
    return [_LoggedQuestion(*pair) for pair in zip(questions, verdicts, strict=True)]


def _entry(entry: Any) -> tuple[int, str, Answer]:
    match entry:
        # Their BERT may log its whole input: the history, and then the question.
        case [int(turn), str(asked) | [*_, str(asked)], [str(text), start, end]]:
            start, end = (offset if isinstance(offset, int) else None for offset in (start, end))
            return turn, asked, Answer(text=text, start=start, end=end)
    raise ValueError(f"{entry!r:.60} is not a turn")


def _same_questions(own: Sequence[str], asked: Sequence[str]) -> bool:
    """Some of their models log a question tokenised, or joined to its history."""
    return len(own) == len(asked) and all(a in b for a, b in zip(own, asked, strict=True))


def _row(key: str, logged: _LoggedQuestion) -> Json:
    attempts: list[Json] = []
    for asked, said in logged.attempts:
        answer = {"answer": said.text, "start": said.start, "end": said.end}
        attempts.append({"question": asked, **answer, "right": False})
    if logged.right:
        attempts[-1]["right"] = True
    else:
        attempts[-1] = {"question": attempts[-1]["question"], "answer": "", "right": False}
    return {"id": key, "answer": attempts[0]["answer"], "attempts": attempts}
