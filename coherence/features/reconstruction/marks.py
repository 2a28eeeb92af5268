"""Stores the other orders of a dialogue that people find coherent, and exports all its marks."""

from collections.abc import Sequence
from pathlib import Path

from coherence import formats
from coherence.evaluation.marks import Marks, add_mark, marks_of, marks_topic
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.records.items import Dialogue
from coherence.store.workspace import Workspace

CoherentOrders = dict[str, dict[str, set[tuple[int, ...]]]]
"""By dialogue and then by author: orders, as positions from 0 in the original."""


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
    add_mark(workspace, dataset, dialogue, {"positions": list(positions), "coherent": coherent})


def coherent_orders(
    workspace: Workspace, dataset: Dataset, dialogue: str | None = None
) -> CoherentOrders:
    """Return the orders that are now marked as coherent, of every dialogue or of one."""
    marked = {
        (note.key, note.author, tuple(note.value["positions"])): note.value["coherent"]
        for note in workspace.notes.all(marks_topic(dataset), dialogue)
        if "positions" in note.value
    }
    found: CoherentOrders = {}
    for key, author, order in filter(marked.get, marked):
        found.setdefault(key, {}).setdefault(author, set()).add(order)
    return found


def export_marks(workspace: Workspace, dataset: Dataset, path: Path) -> int:
    """Write a row for each dialogue and author, and return how many there are.

    The file is JSON Lines, unless `path` ends in .csv or .xlsx.
    """
    workspace.actor.require("export notes", "viewer")
    marks, orders = marks_of(workspace, dataset), coherent_orders(workspace, dataset)
    pairs = ((key, author) for each in (marks, orders) for key in each for author in each[key])
    rows = []
    for key, author in dict.fromkeys(pairs):
        own, coherent = marks.get(key, {}).get(author, Marks()), orders.get(key, {}).get(author, ())
        rows.append(
            {"id": key, "author": author, "tags": own.tags, "note": own.note}
            | {"also_coherent": [[k + 1 for k in order] for order in sorted(coherent)]}
            | {"turns": [turn.model_dump() for turn in _dialogue(workspace, dataset, key).turns]}
        )
    if path.suffix.lower() not in (".csv", ".xlsx"):
        return formats.write_jsonl(rows, path)
    header = ("id", "author", "tags", "note", "also_coherent", "turns")
    return formats.write_table(header, ([row[name] for name in header] for row in rows), path)


def _dialogue(workspace: Workspace, dataset: Dataset, key: str) -> Dialogue:
    found = workspace.datasets.item(dataset, key)
    if not isinstance(found, Dialogue):
        raise NotFoundError(f"dialogue in '{dataset.name}'", key)
    return found
