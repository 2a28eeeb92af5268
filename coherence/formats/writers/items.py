"""Datasets, in each format that they can be exported as."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from coherence.formats.fields import META
from coherence.formats.names import squashed
from coherence.formats.parsed import CREDIT
from coherence.formats.readers.selection_tsv import CONTEXT_TURNS, FALSE_CANDIDATES
from coherence.formats.writers.rows import item_rows, json_line, write_jsonl, write_table
from coherence.records.errors import InputError, NotFoundError
from coherence.records.items import Claim, Dialogue, Item, Question, RatedReply
from coherence.records.orders import shown_turns, shuffle_of
from coherence.store.atomic import atomic_write


def write_ratings(
    replies: Sequence[RatedReply], path: Path, format: str, credit: Mapping[str, str]
) -> None:
    """Write rated replies as a table, with a column for each rating and each metric.

    Meta that is not plain text shares one column, as JSON.
    """
    keys = list(dict.fromkeys(key for reply in replies for key in reply.meta))
    alike = Counter(map(squashed, keys))
    plain = {
        key
        for key in keys
        if squashed(key) and alike[squashed(key)] == 1 and _is_plain(key)
        if all(_is_plain(reply.meta[key]) for reply in replies if key in reply.meta)
    }
    rows = [_row(reply, plain) | dict(credit) for reply in replies]
    order = ("rating ", "metric.", "meta")
    header = sorted(
        dict.fromkeys(name for row in rows for name in row),
        key=lambda name: [name.startswith(start) for start in reversed(order)],
    )
    write_table(header, ([row.get(name) for name in header] for row in rows), path, format)


def _row(reply: RatedReply, plain: set[str]) -> dict[str, Any]:
    row: dict[str, Any] = {
        "reply_id": reply.id,
        "group": reply.group,
        "system": reply.system,
        "context": [turn.model_dump() for turn in reply.context] or None,
        "reply": reply.reply,
        "references": reply.references or None,
        "is_reference": reply.is_reference,
    }
    for aspect, ratings in reply.ratings.items():
        row |= {f"rating {k}.{aspect}": _exact(value) for k, value in enumerate(ratings, 1)}
    row |= {f"metric.{name}": _exact(value) for name, value in reply.metrics.items()}
    row |= {META + key: value for key, value in reply.meta.items() if key in plain}
    others = {key: value for key, value in reply.meta.items() if key not in plain}
    return row | ({"meta": others} if others else {})


def _is_plain(value: Any) -> bool:
    return isinstance(value, str) and bool(value) and value == value.strip()


def _exact(number: float) -> float | str:
    """Return a number as text if it needs more than the 15 digits that a workbook keeps."""
    return number if float(f"{number:.15g}") == number else repr(number)


T = TypeVar("T", bound=Item)

EXPORT_FORMATS = {
    "jsonl": "JSON Lines: any kind of dataset, with nothing lost",
    "tsv": "Sato et al.'s selection layout: three context turns, GOLD, three false candidates",
    "study": "Chan, Jain and Narayanan's JSON: dialogues or hypotheses",
    "csv": "A row for each turn of dialogues or hypotheses, or for each rated reply",
    "xlsx": "The same rows as csv, in an Excel workbook",
}


def write_items(
    items: Iterable[Item],
    path: Path,
    format: str = "jsonl",
    credit: Mapping[str, str | None] | None = None,
) -> int:
    """Write a dataset's items to a file, which is replaced whole or not at all.

    Args:
        items: The items, all of one kind.
        path: The file to write.
        format: One of `EXPORT_FORMATS`. Only 'jsonl' holds every kind of item.
        credit: The dataset's 'licence' and 'citation', which go on every row except in 'tsv'.

    Returns:
        The number of items written.

    Raises:
        InputError: The format is unknown, or cannot hold these items.
    """
    if format not in EXPORT_FORMATS:
        raise NotFoundError("export format", format, EXPORT_FORMATS)
    held = list(items)
    named = {column: text for column, key in CREDIT.items() if (text := (credit or {}).get(key))}
    if format == "jsonl":
        write_jsonl((row | named for row in item_rows(held)), path)
    elif format == "tsv":
        questions = _all_of(Question, held, "The tsv format holds only selection questions")
        with atomic_write(path, "tsv") as file:
            file.writelines(_tsv_line(question).encode() for question in questions)
    elif format != "study" and held and isinstance(held[0], RatedReply):
        write_ratings(
            _all_of(RatedReply, held, "A table holds one kind of item"), path, format, named
        )
    else:
        dialogues = _all_of(Dialogue, held, f"The {format} format holds only dialogues")
        if format == "study":
            with atomic_write(path, "json", format) as file:
                rows = (_study_item(d) | ({"meta": d.meta} if d.meta else {}) for d in dialogues)
                lines = ",\n".join(json_line(row | named) for row in rows)
                file.write(f"[\n{lines}\n]\n".encode())
        else:
            _write_turn_rows(dialogues, path, format, named)
    return len(held)


def _all_of(record: type[T], items: Sequence[Item], problem: str) -> list[T]:
    fitting = [item for item in items if isinstance(item, record)]
    if len(fitting) < len(items):
        raise InputError(f"{problem}. Export this dataset as jsonl.")
    return fitting


def _tsv_line(question: Question) -> str:
    cells = [turn.text for turn in question.context]
    cells += [question.gold, *(candidate.text for candidate in question.candidates)]
    if (len(question.context), len(question.candidates)) != (CONTEXT_TURNS, FALSE_CANDIDATES):
        problem = (
            f"has {len(question.context)} context turns and {len(question.candidates)} false "
            f"candidates, but the tsv format holds exactly {CONTEXT_TURNS} and {FALSE_CANDIDATES}"
        )
    elif any(not cell.strip() or set(cell) & set("\t\r\n") for cell in cells):
        problem = "has an empty text, a tab or a line break, which the tsv format cannot hold"
    else:
        return "\t".join(cells) + "\n"
    raise InputError(f"Question '{question.id}' {problem}. Export as jsonl.")


def _study_item(dialogue: Dialogue) -> dict[str, Any]:
    original = [f"{turn.speaker}: {turn.text}" for turn in dialogue.turns]
    if any(":" in turn.speaker for turn in dialogue.turns):
        raise InputError(
            f"Dialogue '{dialogue.id}' has a colon in a speaker's name, which the format study "
            "cannot hold. Export as jsonl."
        )
    if isinstance(dialogue, Claim) and dialogue.correct_order is None:
        return {
            "Items": len(original),
            "Hypothesis": dialogue.hypothesis,
            "Conversation": original,
            "Entailment": dialogue.label,
        }
    item: dict[str, Any] = {"items": len(original)}
    if isinstance(dialogue, Claim):
        item |= {
            "hypothesis": dialogue.hypothesis,
            "original": original,
            "entailment": dialogue.label,
        }
    order = shuffle_of(dialogue, seed=0)
    shown = enumerate(shown_turns(dialogue.turns, order), 1)
    return item | {
        "permuted_sentences": [f"{place}) {turn.speaker}: {turn.text}" for place, turn in shown],
        "correct_order": order,
    }


def _write_turn_rows(
    dialogues: Sequence[Dialogue], path: Path, format: str, credit: Mapping[str, str]
) -> None:
    extras = [
        name
        for name in ("group", "correct_order", "hypothesis", "label", "evidence", "annotated")
        if any(getattr(dialogue, name, None) not in _unset(name) for dialogue in dialogues)
    ]
    # Meta that a cell would not give back as it is shares one column, as JSON.
    keys = list(dict.fromkeys(key for dialogue in dialogues for key in dialogue.meta))
    alike = Counter(map(squashed, keys))
    odd = {key for each in dialogues for key in each.meta if not _fits_cells(each, key)}
    odd |= {
        key for key in keys if alike[squashed(key)] > 1 or not squashed(key) or key != key.strip()
    }
    plain = [key for key in keys if key not in odd]

    def rows() -> Iterator[list[Any]]:
        for dialogue in dialogues:
            shared = [getattr(dialogue, name, None) for name in extras]
            values = [dialogue.meta.get(key) for key in plain]
            others = {key: value for key, value in dialogue.meta.items() if key in odd}
            for index, turn in enumerate(dialogue.turns):
                meta = [value[index] if isinstance(value, list) else value for value in values]
                meta += [others or None] if odd else []
                said = [dialogue.id, index + 1, turn.speaker, turn.text]
                yield [*said, *shared, *meta, *credit.values()]

    header = ["dialogue_id", "turn", "speaker", "text", *extras, *(META + key for key in plain)]
    write_table([*header, *(["meta"] if odd else []), *credit], rows(), path, format)


def _fits_cells(dialogue: Dialogue, key: str) -> bool:
    """Whether the value is a text, or a text for each turn."""
    value = dialogue.meta[key]
    by_turn = isinstance(value, list) and len(value) == len(dialogue.turns)
    cells = value if by_turn and any(each != value[0] for each in value) else [value]
    return all(c is None or (isinstance(c, str) and c and c == c.strip()) for c in cells)


def _unset(name: str) -> tuple[object, ...]:
    return (None, False) if name == "annotated" else (None,)
