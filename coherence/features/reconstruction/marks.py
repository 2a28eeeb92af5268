"""Stores the tags, notes and other coherent orders that people record about a dialogue.

These marks belong to the dialogue and not to a run, so they show beside every system's order.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from coherence import formats
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.records.items import Dialogue
from coherence.records.jobs import Json
from coherence.records.texts import checked_tags, within_limit
from coherence.store.workspace import Workspace


@dataclass
class Marks:
    """The current tags, note and coherent orders of one author for one dialogue."""

    tags: list[str] = field(default_factory=list)
    note: str = ""
    coherent: set[tuple[int, ...]] = field(default_factory=set)
    """Orders, as positions from 0 in the original, that also make sense."""

    def __bool__(self) -> bool:
        return bool(self.tags or self.note or self.coherent)


def set_tags(workspace: Workspace, dataset: Dataset, dialogue: str, tags: Iterable[str]) -> None:
    """Replace the acting person's tags on the dialogue with this id."""
    tidy = checked_tags([" ".join(tag.split()) for tag in tags])
    _add(workspace, dataset, dialogue, {"tags": list(dict.fromkeys(filter(None, tidy)))})


def set_note(workspace: Workspace, dataset: Dataset, dialogue: str, note: str) -> None:
    """Replace the acting person's note on the dialogue with this id."""
    _add(workspace, dataset, dialogue, {"note": within_limit("note", note)})


def set_coherent(
    workspace: Workspace, dataset: Dataset, dialogue: str, positions: Sequence[int], coherent: bool
) -> None:
    """Record whether another order of a dialogue also makes sense.

    Args:
        dialogue: The dialogue's id.
        positions: The order, as positions from 0 in the original.
        coherent: False takes an earlier mark back.
    """
    if sorted(positions) != list(range(len(_dialogue(workspace, dataset, dialogue).turns))):
        raise InputError("Only an order that uses each turn once can be coherent. Mark another.")
    _add(workspace, dataset, dialogue, {"positions": list(positions), "coherent": coherent})


def marks_of(workspace: Workspace, dataset: Dataset) -> dict[str, dict[str, Marks]]:
    """Return the current marks by dialogue id and then by author, leaving out empty ones."""
    entered: dict[tuple[str, str], Marks] = {}
    for note in workspace.notes.all(_topic(dataset)):
        marks = entered.setdefault((note.key, note.author), Marks())
        marks.tags = note.value.get("tags", marks.tags)
        marks.note = note.value.get("note", marks.note)
        if "positions" in note.value:
            change = marks.coherent.add if note.value["coherent"] else marks.coherent.discard
            change(tuple(note.value["positions"]))
    found: dict[str, dict[str, Marks]] = {}
    for (dialogue, author), marks in entered.items():
        if marks:
            found.setdefault(dialogue, {})[author] = marks
    return found


def export_marks(workspace: Workspace, dataset: Dataset, path: Path) -> int:
    """Write a row for each dialogue and author, and return how many there are.

    The file is JSON Lines, unless `path` ends in .csv or .xlsx.
    """
    workspace.actor.require("export notes", "viewer")
    rows = [
        {
            "id": dialogue,
            "author": author,
            "tags": marks.tags,
            "note": marks.note,
            "also_coherent": [[k + 1 for k in order] for order in sorted(marks.coherent)],
            "turns": [turn.model_dump() for turn in _dialogue(workspace, dataset, dialogue).turns],
        }
        for dialogue, by_author in marks_of(workspace, dataset).items()
        for author, marks in by_author.items()
    ]
    if path.suffix.lower() not in (".csv", ".xlsx"):
        return formats.write_jsonl(rows, path)
    header = ("id", "author", "tags", "note", "also_coherent", "turns")
    return formats.write_table(header, ([row[name] for name in header] for row in rows), path)


def _topic(dataset: Dataset) -> str:
    return f"marks:{dataset.hash}"


def _dialogue(workspace: Workspace, dataset: Dataset, key: str) -> Dialogue:
    found = workspace.datasets.item(dataset, key)
    if not isinstance(found, Dialogue):
        raise NotFoundError(f"dialogue in '{dataset.name}'", key)
    return found


def _add(workspace: Workspace, dataset: Dataset, dialogue: str, value: Json) -> None:
    workspace.actor.require("mark examples")
    _dialogue(workspace, dataset, dialogue)
    workspace.notes.add(_topic(dataset), dialogue, value, by=workspace.actor.name)
