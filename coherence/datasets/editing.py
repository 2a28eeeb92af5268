"""Editing one item of any kind, so that its other fields stay true to the text."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from coherence.records import items
from coherence.records.errors import InputError, NotFoundError
from coherence.records.texts import within_limit

Row = dict[str, str]
MOST_ROWS = 200
EDITED = "edit-"
"""The id of a candidate that an edit made begins so."""

ROWS = {
    "turns": ("speaker", "text"),
    "context": ("speaker", "text"),
    "candidates": ("text",),
    "references": ("text",),
    "questions": ("question", "answer"),
}
"""The fields that are lists, with the parts of an entry. Any other is a text, or true or false."""

_FEWEST = {"turns": 1, "candidates": 1, "questions": 1, "context": 1}


def editable(item: items.Item) -> dict[str, Any]:
    """Return the fields of an item that can be edited, with their values."""
    match item:
        case items.Claim():
            return {"turns": _rows(item.turns), "hypothesis": item.hypothesis, "label": item.label}
        case items.Dialogue():
            return {"turns": _rows(item.turns)}
        case items.Question():
            candidates = [{"text": candidate.text} for candidate in item.candidates]
            return {"context": _rows(item.context), "gold": item.gold, "candidates": candidates}
        case items.Context():
            references = [{"text": text} for text in item.references]
            return {"context": _rows(item.context), "references": references}
        case items.Conversation():
            asked = [{"question": e.question, "answer": e.answer.text} for e in item.exchanges]
            return {"passage": item.passage, "questions": asked}
    return {}


def _rows(turns: Sequence[items.Turn]) -> list[Row]:
    return [turn.model_dump() for turn in turns]


def edited(item: Any, changes: Mapping[str, Any]) -> Any:
    """Return an item with some of its `editable` fields changed. It keeps its id.

    An entry of a list is a mapping of its parts, a tuple of them, a `Turn`, or its only text.
    """
    before = editable(item)
    if not before:
        raise InputError("Items of this kind cannot be edited. Change their file, and import it.")
    now = dict(before)
    for name, value in changes.items():
        if name not in before:
            raise NotFoundError("field to edit", name, before)
        now[name] = value if value == before[name] else _checked(name, value, before[name])
    if now == before:
        raise InputError(f"Nothing was changed. Edit the {' or the '.join(before)}.")
    as_given = ("turns", "context", "hypothesis", "label", "gold")
    update: dict[str, Any] = {name: now[name] for name in as_given if name in now}
    if isinstance(item, items.Dialogue) and len(now["turns"]) != len(item.turns):
        update["correct_order"] = None
    match item:
        case items.Claim():
            update |= _evidence(item, _sources(before["turns"], now["turns"]), now["label"])
        case items.Question():
            update |= _candidates(item, now["candidates"], before["candidates"])
        case items.Context():
            update["references"] = [row["text"] for row in now["references"]]
        case items.Conversation():
            update |= _exchanges(item, now["passage"], now["questions"], before["questions"])
    return type(item).model_validate(dict(item) | update)


def _checked(name: str, value: Any, old: Any) -> Any:
    if isinstance(old, bool):
        if not isinstance(value, bool):
            raise InputError(f"The {name} must be true or false, not {value!r:.40}.")
        return value
    if name not in ROWS:
        return _text(name, value, "passage" if name == "passage" else "reply")
    parts = ROWS[name]
    try:
        rows = [_row(each, parts) for each in TypeAdapter(list[Any]).validate_python(value)]
    except (ValidationError, ValueError):
        raise InputError(
            f"Give the {name} as a list, each with its {' and '.join(parts)}."
        ) from None
    fewest, most = min(_FEWEST.get(name, 0), len(old)), max(MOST_ROWS, len(old))
    if not fewest <= len(rows) <= most:
        raise InputError(f"There are {len(rows):,} entries in the {name}. Give {fewest} to {most}.")
    return [
        row if row in old else _checked_row(row, f"entry {k} in the {name}")
        for k, row in enumerate(rows, 1)
    ]


def _checked_row(row: Row, where: str) -> Row:
    return {
        part: within_limit("tag", text) if part == "speaker" else _text(f"{part} of {where}", text)
        for part, text in row.items()
    }


def _row(given: Any, parts: Sequence[str]) -> Row:
    if isinstance(given, BaseModel | Mapping):
        given = [dict(given).get(part) for part in parts]
    values = TypeAdapter(list[str]).validate_python([given] if isinstance(given, str) else given)
    return dict(zip(parts, values, strict=True))


def _text(what: str, value: Any, limit: str = "reply") -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"The {what} is empty. Write a text there.")
    return within_limit(limit, value)


def _sources(before: Sequence[Row], now: Sequence[Row]) -> list[int | None]:
    """For each entry, the old one that it is: one that reads the same, or else one that is gone."""
    left = dict(enumerate(before))
    found: list[int | None] = [k if left.get(k) == row else None for k, row in enumerate(now)]
    left = {k: row for k, row in left.items() if k not in found}
    for place, row in enumerate(now):
        same = next((k for k, old in left.items() if old == row), None)
        if found[place] is None and same is not None:
            found[place] = same
            del left[same]
    new = [place for place, source in enumerate(found) if source is None]
    if len(new) == len(left):
        for place, source in zip(new, left, strict=True):
            found[place] = source
    return found


def _evidence(claim: items.Claim, sources: Sequence[int | None], label: bool) -> dict[str, Any]:
    """Evidence follows its turns while they stay together, and while the label is the same."""
    if claim.evidence is None and label == claim.label:
        return {}
    first, last = claim.evidence or (0, -1)
    places = [
        k for k, source in enumerate(sources) if source is not None and first <= source <= last
    ]
    if label == claim.label and places and len(places) == last - first + 1 > places[-1] - places[0]:
        return {"evidence": (places[0], places[-1])}
    return {"evidence": None, "annotated": False}


def _candidates(
    question: items.Question, now: Sequence[Row], before: Sequence[Row]
) -> dict[str, Any]:
    """A changed candidate loses the reasons that raters gave for its old text."""
    taken = {candidate.id for candidate in question.candidates}
    free = (
        key for k in range(1, len(now) + len(taken) + 1) if (key := f"{EDITED}{k}") not in taken
    )
    candidates = [
        question.candidates[source]
        if source is not None and before[source] == row
        else items.Candidate(
            id=next(free), text=row["text"], origin="written" if source is None else "edited"
        )
        for row, source in zip(now, _sources(before, now), strict=True)
    ]
    return {"candidates": candidates, "gold_position": min(question.gold_position, len(now))}


def _exchanges(
    conversation: items.Conversation, passage: str, now: Sequence[Row], before: Sequence[Row]
) -> dict[str, Any]:
    """A question keeps its references unless its answer is changed. Offsets follow the text."""

    def located(text: str, near: int = 0) -> dict[str, int | None]:
        found = (passage.find(text, near), passage.rfind(text, 0, near + len(text)))
        start = min((k for k in found if k >= 0), key=lambda k: abs(k - near), default=None)
        return {"start": start, "end": None if start is None else start + len(text)}

    taken = {exchange.id for exchange in conversation.exchanges}
    numbers = range(1, len(now) + len(taken) + 1)
    free = (key for k in numbers if (key := f"{conversation.id}_q#{k}") not in taken)
    exchanges = []
    for row, source in zip(now, _sources(before, now), strict=True):
        old = None if source is None else conversation.exchanges[source]
        if old and old.answer.text == row["answer"]:
            answer = old.answer
            if answer.start is not None and answer.end is not None:
                marked = conversation.passage[answer.start : answer.end]
                answer = answer.model_copy(update=located(marked, answer.start))
            exchanges.append(old.model_copy(update={"question": row["question"], "answer": answer}))
        else:
            text = row["answer"]
            offsets = {} if text == conversation.abstention else located(text)
            exchanges.append(
                items.Exchange(
                    id=old.id if old else next(free),
                    question=row["question"],
                    answer=items.Answer(text=text, **offsets),
                    references=(text,),
                )
            )
    return {"passage": passage, "exchanges": exchanges}


def renamed(item: Any, key: str) -> Any:
    """Return an edited item under a new id, grouped with the item that it was made from."""
    update = {
        "id": key,
        "group": item.group or item.id,
        "meta": item.meta | {"edited_from": item.id},
    }
    if isinstance(item, items.Conversation):
        numbered = enumerate(item.exchanges, int(item.style == "coqa"))
        update["exchanges"] = tuple(
            e.model_copy(update={"id": f"{key}_q#{k}"}) for k, e in numbered
        )
    return item.model_copy(update=update)
