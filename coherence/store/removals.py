"""Removing and renaming. Removed rows go to a file in `removed/`, from which they can come back."""

import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal

import sqlalchemy as sa

from coherence.records.base import Record
from coherence.records.errors import InputError, NotFoundError
from coherence.store import archive, names
from coherence.store.database import Database
from coherence.store.schema import jobs, metadata

Table = Literal["datasets", "sets", "rounds", "jobs"]


class Removal(Record):
    name: str
    contents: tuple[str, ...]
    needs: tuple[int, ...]
    created_at: float


def _with_children(ids: Mapping[Table, Collection[int]]) -> dict[sa.Table, sa.ColumnElement[bool]]:
    """The rows that have these ids, and all that refer to them; parents first."""
    own: dict[str, Collection[int]] = {name: found for name, found in ids.items() if found}
    chosen: dict[sa.Table, sa.ColumnElement[bool]] = {}
    for table in metadata.sorted_tables:
        conditions = [
            key.parent.in_(sa.select(key.column).where(chosen[key.column.table]))
            for key in table.foreign_keys
            if key.column.table in chosen
        ]
        if table.name in own:
            conditions.append(table.c.id.in_(own[table.name]))
        if conditions:
            chosen[table] = sa.or_(*conditions)
    return chosen


class Removals:
    def __init__(self, database: Database, folder: Path) -> None:
        self._db, self._folder = database, folder

    def rename(self, table: Table, row_id: int, name: str) -> None:
        names.check_form(name)
        named = metadata.tables[table]
        with self._db.write() as connection:
            if table != "rounds":
                names.check_free(connection, name)
            elif connection.scalar(sa.select(named.c.id).where(named.c.name == name)):
                raise InputError(f"A round named '{name}' already exists. Choose another name.")
            connection.execute(named.update().where(named.c.id == row_id).values(name=name))

    def remove(
        self, ids: Mapping[Table, Collection[int]], contents: Sequence[str], needs: Collection[int]
    ) -> Removal:
        """The file is on the disk before the rows go, so a crash loses nothing."""
        chosen = _with_children(ids)
        with self._db.write() as connection:
            # Holding the parents keeps PostgreSQL from adding a row that the file would lack.
            for name in ids:
                if (table := metadata.tables[name]) in chosen:
                    connection.execute(sa.select(table.c.id).where(chosen[table]).with_for_update())
            if jobs in chosen:
                active = chosen[jobs] & jobs.c.status.in_(("queued", "running"))
                connection.execute(
                    jobs.update().where(active).values(status="cancelled", lease=None, message="")
                )
            path = self._free_path()
            with archive.writing(path, own=True) as file:
                archive.write_rows(file, connection, chosen, contents=contents, needs=needs)
            for table, condition in reversed(chosen.items()):
                connection.execute(table.delete().where(condition))
        return self._read(path)

    def all(self) -> list[Removal]:
        """Newest first."""
        found = map(self._read, self._folder.glob("*.zip"))
        return sorted(found, key=lambda removal: -removal.created_at)

    def get(self, name: str) -> Removal:
        known = {removal.name: removal for removal in self.all()}
        if name not in known:
            raise NotFoundError("removal", name, known, "`coherence list removals` shows them.")
        return known[name]

    def undo(self, removal: Removal) -> None:
        try:
            with self._db.write() as connection, archive.reading(self._path(removal)) as opened:
                archive.insert_rows(*opened, connection)
        except sa.exc.IntegrityError:
            raise InputError(
                f"{removal.contents[0]} cannot come back, because something else now has one of "
                "the names in it. Rename that, and undo again."
            ) from None
        self.forget(removal)

    def forget(self, removal: Removal) -> None:
        self._path(removal).unlink()

    def _path(self, removal: Removal) -> Path:
        return self._folder / f"{removal.name}.zip"

    def _free_path(self) -> Path:
        stem, number = time.strftime("%Y%m%d"), 1
        while (path := self._folder / f"{stem}-{number}.zip").exists():
            number += 1
        return path

    def _read(self, path: Path) -> Removal:
        with archive.reading(path) as (_, manifest):
            kept = manifest.model_dump(include={"contents", "needs", "created_at"})
            return Removal(name=path.stem, **kept)
