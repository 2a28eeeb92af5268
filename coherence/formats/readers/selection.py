"""Response-selection questions with named fields: our exports, MuTual and DailyDialog++."""

import re
from collections.abc import Iterable
from itertools import compress
from typing import Any

from coherence.formats.fields import Row, RowError, as_text, as_truth
from coherence.formats.files.json_values import Entry
from coherence.formats.names import natural, quoted, squashed
from coherence.formats.parsed import Collector, group_repeats
from coherence.formats.readers.roles import CONTEXT_COLUMN
from coherence.formats.readers.turns import alternating, is_verbatim, turns_of, unmarked
from coherence.records.items import Candidate, Question, Turn

GOLD = ("gold", "gold_reply", "gold_response", "ground_truth", "ground_truth_utterance")
REPLY = ("reply", "response", "utterance", "candidate")
CANDIDATE_COLUMN = re.compile(r"(false|candidate|falsecandidate|distractor|negative|wrong)\d+")

_MUTUAL_TAG = re.compile(r"(?:^| )([mf]) : ")


def read_questions(entries: Iterable[Entry], out: Collector) -> None:
    """Read selection questions whose records list their candidates, as Coherence's exports do."""
    out.each(entries, lambda value, number: question_from(Row(value), number, out))


def read_question_columns(entries: Iterable[Entry], out: Collector) -> None:
    """Read selection questions from a table with a column for each false candidate."""

    def build(value: Any, number: str) -> Question:
        row = Row(value)
        said = _cells(row, CONTEXT_COLUMN)
        return Question(
            id=row.optional("id") or number,
            context=alternating(said) if said else turns_of(row.need("context"), out),
            speaker=row.optional("speaker") or None,
            gold=unmarked(row.text(*GOLD)),
            candidates=candidates_of(_cells(row, CANDIDATE_COLUMN)),
            meta=out.meta_of(row),
        )

    out.each(entries, build)
    group_repeats(out.items)


def read_labelled_replies(entries: Iterable[Entry], out: Collector) -> None:
    """Read selection questions from a row for each candidate, labelled 1 if it is right.

    Rows with the same context make one question.
    """
    out.grouping = "context"
    questions: dict[tuple[Turn, ...], list[tuple[str, bool, str, dict[str, Any]]]] = {}
    for place, value in entries:
        with out.at(place):
            row = Row(value)
            context = turns_of(row.need("context"), out)
            reply = (
                place,
                as_truth(row.need("label"), "label"),
                unmarked(row.text(*REPLY)),
                out.meta_of(row),
            )
            questions.setdefault(context, []).append(reply)
    for number, (context, replies) in enumerate(questions.items()):
        places, labels, texts, metas = zip(*replies, strict=True)
        if all(labels) or not any(labels):
            for place in places:
                out.skip(place, f"No reply to its context is labelled {int(not labels[0])}.")
            continue
        gold, *references = compress(texts, labels)
        with out.at(places[0]):
            question = Question(
                id=str(number),
                context=context,
                gold=gold,
                candidates=candidates_of(compress(texts, (not label for label in labels))),
                gold_position=labels.index(True),
                references=tuple(references),
                meta={name: [each.get(name) for each in metas] for m in metas for name in m},
            )
            out.add(question)


def read_mutual(entries: Iterable[Entry], out: Collector) -> None:
    """Read MuTual's records as selection questions, keeping the order of their options."""
    out.each(entries, lambda value, number: _mutual_question(Row(value), number, out))
    group_repeats(out.items)


def read_dailydialog_plus_plus(entries: Iterable[Entry], out: Collector) -> None:
    """Read DailyDialog++ as selection questions, whose right reply is the first positive one."""
    out.each(entries, lambda value, number: _plus_plus_question(Row(value), number, out))
    group_repeats(out.items)


def question_from(row: Row, number: str, out: Collector) -> Question:
    """Build a selection question from a record, with `number` as its id if it has none."""
    context, meta = row.need("context"), dict[str, Any]()
    offered = enumerate(row.values("candidates"), 1)
    candidates = tuple(_candidate(value, f"c{place}", out) for place, value in offered)
    if len({candidate.id for candidate in candidates}) < len(candidates):
        raise RowError("Two candidates have the same id.")
    return Question(
        id=row.optional("id") or number,
        group=row.optional("group") or None,
        context=turns_of(
            context, out, keep_empty=is_verbatim(context), meta=meta, column="context"
        ),
        speaker=row.optional("speaker") or None,
        gold=row.text(*GOLD),
        candidates=candidates,
        gold_position=row.integer("gold_position") if row.get("gold_position") else 0,
        references=row.texts("references"),
        meta=out.meta_of(row) | meta,
    )


def candidates_of(texts: Iterable[str]) -> tuple[Candidate, ...]:
    """Make false candidates of the texts, with the ids c1, c2 and so on."""
    return tuple(Candidate(id=f"c{place}", text=text) for place, text in enumerate(texts, 1))


def columns_like(row: Row, pattern: re.Pattern[str]) -> list[str]:
    """Return the squashed column names that match a pattern, in natural order."""
    return sorted((name for name in map(squashed, row.raw) if pattern.fullmatch(name)), key=natural)


def _cells(row: Row, pattern: re.Pattern[str]) -> list[str]:
    return [unmarked(text) for name in columns_like(row, pattern) if (text := row.optional(name))]


def _candidate(value: Any, id: str, out: Collector) -> Candidate:
    row = Row(value if isinstance(value, dict) else {"text": value})
    candidate = Candidate(
        id=row.optional("id") or id,
        text=row.text("text"),
        origin=row.optional("origin") or None,
        reasons=row.texts("reasons"),
    )
    out.left_out["further fields of candidates"] += len(row.unread())
    return candidate


def _mutual_question(row: Row, number: str, out: Collector) -> Question:
    options = [as_text(option, "options") for option in row.values("options")]
    if not (letter := row.optional("answers", "answer").upper()):
        raise RowError("It has no answer. MuTual's test split has none: use dev or train.")
    position = ord(letter[0]) - ord("A")
    if len(letter) > 1 or not 0 <= position < len(options):
        raise RowError(f"'answers' should be the letter of an option, but is {quoted(letter)}.")
    opening, *pieces = _MUTUAL_TAG.split(row.text("article"))
    pairs = list(zip(pieces[::2], pieces[1::2], strict=True))
    if opening:
        pairs.insert(0, ("f" if pieces[:1] == ["m"] else "m", opening))
    return Question(
        id=row.optional("id") or number,
        context=tuple(Turn(speaker=speaker, text=text) for speaker, text in pairs),
        gold=options[position],
        candidates=tuple(
            Candidate(id=chr(ord("A") + place), text=text)
            for place, text in enumerate(options)
            if place != position
        ),
        gold_position=position,
        meta=out.meta_of(row),
    )


def _plus_plus_question(row: Row, number: str, out: Collector) -> Question:
    if not (positives := row.texts("positive_responses")):
        raise RowError("'positive_responses' is missing or empty.")
    return Question(
        id=row.optional("id") or number,
        context=alternating(row.texts("context")),
        gold=positives[0],
        references=positives[1:],
        candidates=tuple(
            Candidate(id=f"{origin}-{place}", text=text, origin=origin)
            for origin in ("adversarial", "random")
            for place, text in enumerate(row.texts(f"{origin}_negative_responses"), 1)
        ),
        meta=out.meta_of(row),
    )
