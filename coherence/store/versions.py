"""Numbers for the versions of a set or a round. None is given out twice."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from coherence.records.actors import OWNER
from coherence.records.datasets import Dataset
from coherence.store.database import Database
from coherence.store.datasets import Datasets
from coherence.store.notes import Notes
from coherence.store.removals import Removals

_TOPIC = "version numbers"


def _numbers(datasets: Iterable[Dataset]) -> Iterator[tuple[str, int]]:
    for dataset in datasets:
        details = dataset.source.details
        # The first version of Coherence gave a round's number only in the name.
        named = re.search(r"-v(\d+)(-\d+)?$", dataset.name)
        number = details.get("version") or (int(named[1]) if named else 1)
        yield from ((f"{of} {details[of]}", number) for of in ("set", "round") if of in details)


class Versions:
    """Gives out the version numbers of sets and rounds."""

    def __init__(self, database: Database, removals: Removals) -> None:
        self._db, self._notes, self._removals = database, Notes(database), removals

    @contextmanager
    def next(self, of: Literal["set", "round"], key: int) -> Iterator[int]:
        """The next number, which is used up together with whatever the block stores."""
        name = f"{of} {key}"
        removed = [each for one in self._removals.all() for each in self._removals.datasets(one)]
        with self._db.together():
            # Older workspaces have no notes of their numbers.
            stored = _numbers([*Datasets(self._db).all(), *removed])
            used = [number for each, number in stored if each == name]
            used += [note.value["number"] for note in self._notes.all(_TOPIC, name)]
            yield (number := max(used, default=0) + 1)
            self._notes.add(_TOPIC, name, {"number": number}, by=OWNER.name)

    def retire(self, datasets: Iterable[Dataset]) -> None:
        """Remember the numbers of versions that are about to be deleted for good."""
        for name, number in _numbers(datasets):
            self._notes.add(_TOPIC, name, {"number": number}, by=OWNER.name)
