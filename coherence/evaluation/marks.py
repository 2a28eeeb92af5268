"""The tags and notes that people give to a dataset's items.

They belong to the item and not to a run, so they show beside every system's result, in any task.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from coherence.records.datasets import Dataset
from coherence.records.errors import NotFoundError
from coherence.records.jobs import Json
from coherence.records.texts import checked_tags, within_limit
from coherence.store.workspace import Workspace


@dataclass
class Marks:
    """One author's current tags and note on one item."""

    tags: list[str] = field(default_factory=list)
    note: str = ""


MarksByItem = dict[str, dict[str, Marks]]
"""By the item's id, and then by author."""


def marks_topic(dataset: Dataset) -> str:
    """The topic under which the store keeps all that people record about a dataset's items."""
    return f"marks:{dataset.hash}"


def add_mark(workspace: Workspace, dataset: Dataset, item: str, value: Json) -> None:
    """Record something about an item, in the acting person's name."""
    workspace.actor.require("mark examples")
    if workspace.datasets.item(dataset, item) is None:
        raise NotFoundError(f"item in '{dataset.name}'", item)
    workspace.notes.add(marks_topic(dataset), item, value, by=workspace.actor.name)


def change_marks(
    workspace: Workspace,
    dataset: Dataset,
    item: str,
    add: Iterable[str] = (),
    remove: Iterable[str] = (),
    note: str | None = None,
) -> Marks:
    """Change the acting person's marks on an item, and return them as they then are.

    Args:
        add: Tags to add. Those that the person has given meanwhile, in another tab, stay.
        remove: Tags to remove.
        note: Replaces the note.
    """
    with workspace.database.together():
        own = marks_of(workspace, dataset, item).get(item, {}).get(workspace.actor.name, Marks())
        tags = dict.fromkeys(filter(None, (" ".join(tag.split()) for tag in [*own.tags, *add])))
        gone = set(remove)
        kept = checked_tags([tag for tag in tags if tag not in gone])
        changed = Marks(kept, own.note if note is None else within_limit("note", note))
        add_mark(
            workspace, dataset, item, {k: v for k, v in vars(changed).items() if v != vars(own)[k]}
        )
    return changed


def marks_of(workspace: Workspace, dataset: Dataset, item: str | None = None) -> MarksByItem:
    """Return the current marks of every item, or of one, leaving out empty ones."""
    entered: dict[tuple[str, str], Marks] = {}
    for note in workspace.notes.all(marks_topic(dataset), item):
        marks = entered.setdefault((note.key, note.author), Marks())
        marks.tags = note.value.get("tags", marks.tags)
        marks.note = note.value.get("note", marks.note)
    found: MarksByItem = {}
    for (key, author), marks in entered.items():
        if marks.tags or marks.note:
            found.setdefault(key, {})[author] = marks
    return found
