"""Datasets, in each format that they can be exported as."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from coherence.formats.readers.selection_tsv import CONTEXT_TURNS, FALSE_CANDIDATES
from coherence.formats.writers.jsonl import item_rows, json_line, write_jsonl
from coherence.formats.writers.tables import write_table
from coherence.records.errors import InputError, NotFoundError
from coherence.records.items import Claim, Dialogue, Item, Question
from coherence.records.orders import shown_turns, shuffle_of
from coherence.store.atomic import atomic_write

T = TypeVar("T", bound=Item)

EXPORT_FORMATS = {
    "jsonl": "JSON Lines: any kind of dataset, with nothing lost",
    "tsv": "The published selection layout: three context turns, GOLD, three false candidates",
    "study": "The reconstruction study's JSON: dialogues or hypotheses",
    "csv": "A row for each turn of dialogues or hypotheses",
    "xlsx": "A row for each turn of dialogues or hypotheses, as an Excel workbook",
}


def write_items(items: Iterable[Item], path: Path, format: str = "jsonl") -> int:
    """Write the items, and return how many there were."""
    if format not in EXPORT_FORMATS:
        raise NotFoundError("export format", format, EXPORT_FORMATS)
    held = list(items)
    if format == "jsonl":
        write_jsonl(item_rows(held), path)
    elif format == "tsv":
        questions = _all_of(Question, held, "The tsv format holds only selection questions")
        with atomic_write(path, "tsv") as file:
            file.writelines(_tsv_line(question).encode() for question in questions)
    else:
        dialogues = _all_of(Dialogue, held, f"The {format} format holds only dialogues")
        if format == "study":
            with atomic_write(path, "json", format) as file:
                lines = ",\n".join(json_line(_study_item(dialogue)) for dialogue in dialogues)
                file.write(f"[\n{lines}\n]\n".encode())
        else:
            _write_turn_rows(dialogues, path, format)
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
            f"Dialogue '{dialogue.id}' has a colon in a speaker's name, which the study format "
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


def _write_turn_rows(dialogues: Sequence[Dialogue], path: Path, format: str) -> None:
    extras = [
        name
        for name in ("group", "correct_order", "hypothesis", "label", "evidence", "annotated")
        if any(getattr(dialogue, name, None) not in _unset(name) for dialogue in dialogues)
    ]

    def rows() -> Iterator[list[Any]]:
        for dialogue in dialogues:
            shared = [getattr(dialogue, name, None) for name in extras]
            for number, turn in enumerate(dialogue.turns, 1):
                yield [dialogue.id, number, turn.speaker, turn.text, *shared]

    write_table(["dialogue_id", "turn", "speaker", "text", *extras], rows(), path, format)


def _unset(name: str) -> tuple[object, ...]:
    return (None, False) if name == "annotated" else (None,)
