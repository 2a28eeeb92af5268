"""Finds whose dialogues a dataset holds, and hides that from raters."""

from collections import defaultdict
from collections.abc import Sequence

from coherence.formats.names import squashed
from coherence.formats.readers import roles
from coherence.records.datasets import Dataset
from coherence.records.errors import NotFoundError
from coherence.records.items import Dialogue, Turn
from coherence.store.workspace import Workspace

_PEOPLE = {"user", "human", "customer", "client", "person", "prompter"}
_SYSTEMS = {"assistant", "system", "bot", "chatbot", "agent", "model", "gpt", "ai"}
_LOOKED_AT = 200


def meta_columns(workspace: Workspace, datasets: Sequence[Dataset]) -> list[str]:
    """List the columns of their files that these datasets keep beside the dialogues."""
    first = (item for one in datasets for item in workspace.datasets.items(one, stop=_LOOKED_AT))
    return list(dict.fromkeys(name for item in first for name in item.meta))


def system_column(workspace: Workspace, datasets: Sequence[Dataset], named: str | None) -> str:
    """Return the column that names the systems: `named`, or for None one such as 'model'.

    An empty name means that there is none.
    """
    columns = meta_columns(workspace, datasets)
    if named is None:
        usual = map(squashed, (*roles.SYSTEM, *roles.BOT))
        return next((c for name in usual for c in columns if squashed(c) == name), "")
    if named and named not in columns:
        raise NotFoundError("column", named, columns)
    return named


def dialogues_by_system(
    workspace: Workspace, datasets: Sequence[Dataset], column: str | None
) -> dict[str, list[Dialogue]]:
    """Return each system's dialogues. One that names no system is its dataset's."""
    found: dict[str, dict[str, Dialogue]] = defaultdict(dict)
    for dataset in datasets:
        for dialogue in workspace.datasets.items(dataset):
            cell = dialogue.meta.get(column) if column else None
            # A table with a row for each turn may name the system on its own turns alone.
            cells = cell if isinstance(cell, list) else [cell]
            system = next((str(each) for each in cells if each not in (None, "")), dataset.name)
            if dialogue.id in found[system]:
                dialogue = dialogue.model_copy(update={"id": f"{dialogue.id} in {dataset.name}"})
            found[system][dialogue.id] = dialogue
    return {system: list(own.values()) for system, own in sorted(found.items())}


def blinded(turns: Sequence[Turn], system: str) -> tuple[Turn, ...]:
    """Rename the speakers, whose names could give the system away.

    They become User and System where their names tell who is who, and are otherwise numbered.
    """
    speakers = list(dict.fromkeys(turn.speaker for turn in turns))
    people = {name for name in speakers if squashed(name) in _PEOPLE}
    systems = {name for name in speakers if squashed(name) in {*_SYSTEMS, squashed(system)}}
    names = {name: f"Speaker {number}" for number, name in enumerate(speakers, 1)}
    if systems := systems - people or (set(speakers) - people if people else set()):
        names = {name: "System" if name in systems else "User" for name in speakers}
    return tuple(Turn(speaker=names[turn.speaker], text=turn.text) for turn in turns)
