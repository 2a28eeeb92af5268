"""Removing and renaming. Removed rows go to a file in `removed/`, from which they can come back.

The file is written before the rows go, and deleted after they are back. It counts as a removal only
while they are away, so the database's one commit decides, wherever a process is killed.
"""

import time
import zipfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

import sqlalchemy as sa

from coherence.records.base import Record
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.store import archive, names
from coherence.store.database import Database
from coherence.store.folders import SetAside, removals_lock
from coherence.store.schema import jobs, metadata

RemovableTable = Literal["datasets", "sets", "rounds", "jobs"]


class Removal(Record):
    """Something that was removed, and can still be brought back."""

    name: str
    contents: tuple[str, ...]
    needs: tuple[int, ...]
    created_at: float


def _with_children(
    ids: Mapping[RemovableTable, Collection[int]],
) -> dict[sa.Table, sa.ColumnElement[bool]]:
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
    """Removes, renames and brings back datasets, sets, rounds and jobs."""

    def __init__(self, database: Database, workspace: Path) -> None:
        self._db, self._workspace, self._folder = database, workspace, workspace / "removed"
        self.lock = removals_lock(workspace)

    def rename(self, table: RemovableTable, row_id: int, name: str) -> None:
        """Give a dataset, set or round a name that is free."""
        named = metadata.tables[table]
        with self._db.write() as connection:
            names.check_free(connection, name)
            connection.execute(named.update().where(named.c.id == row_id).values(name=name))

    def remove(
        self,
        ids: Mapping[RemovableTable, Collection[int]],
        contents: Sequence[str],
        needs: Collection[int],
    ) -> Removal:
        """Move rows, and all that refer to them, from the database to a file.

        Args:
            ids: The rows to remove, by table.
            contents: What is removed, in words.
            needs: The ids of the datasets without which the rows cannot come back.
        """
        chosen = _with_children(ids)
        with self.lock, self._db.together() as connection:
            self._clear_leftovers()
            # Holding the parents keeps PostgreSQL from adding a row that the file would lack.
            held: list[int] = []
            for name in ids:
                if (table := metadata.tables[name]) in chosen:
                    query = sa.select(table.c.id).where(chosen[table]).with_for_update()
                    held += connection.scalars(query)
            if not held:
                raise InputError(f"{contents[0]} has already been removed.")
            if jobs in chosen:
                active = chosen[jobs] & jobs.c.status.in_(("queued", "running"))
                cancel = jobs.update().values(status="cancelled", lease=None, message="")
                connection.execute(cancel.where(active))
            path = self._free_path()
            with archive.writing(path, own=True) as file:
                archive.write_rows(file, connection, chosen, contents=contents, needs=needs)
            for table, condition in reversed(chosen.items()):
                connection.execute(table.delete().where(condition))
        return self.get(path.stem)

    def all(self) -> list[Removal]:
        """List the removals, newest first."""
        found = filter(None, map(self._read, self._folder.glob("*.zip")))
        return sorted(found, key=lambda removal: -removal.created_at)

    def get(self, name: str) -> Removal:
        """Return a removal, or raise `NotFoundError`."""
        known = {removal.name: removal for removal in self.all()}
        if name not in known:
            raise NotFoundError("removal", name, known, "`coherence list removals` shows them.")
        return known[name]

    def undo(self, removal: Removal) -> None:
        """Bring back all that a removal holds, or nothing."""
        with self.lock:
            if self.get(removal.name) != removal:
                raise InputError(f"{removal.contents[0]} is already back.")
            path = self._path(removal)
            try:
                with archive.reading(path, checked=True) as opened, self._db.write() as connection:
                    _require_free_names(connection, *opened)
                    archive.insert_rows(*opened, connection)
            except archive.UnreadableError:
                raise InputError(
                    f"{path} is damaged, and cannot be undone. Put a backup's copy "
                    f"in its place, or delete it with `coherence undo {removal.name} --forget`."
                ) from None
            except sa.exc.IntegrityError:
                raise InputError(
                    f"{removal.contents[0]} cannot come back, because part of it is in the "
                    "workspace already. Remove that, and undo again."
                ) from None
            self.forget(removal)

    def forget(self, removal: Removal) -> None:
        """Delete a removal for good."""
        with self.lock:
            self._path(removal).unlink(missing_ok=True)

    def damaged(self) -> list[Path]:
        """List the removals' files that fail their checksums. Every file is read whole."""
        found = []
        for path in sorted(self._folder.glob("*.zip")):
            try:
                with archive.reading(path, checked=True):
                    pass
            except archive.UnreadableError:
                found.append(path)
        return found

    def datasets(self, removal: Removal) -> list[Dataset]:
        """List the datasets that a removal holds."""
        with suppress(archive.UnreadableError), archive.reading(self._path(removal)) as opened:
            return [Dataset(**row) for row in archive.rows(*opened, "datasets")]
        return []

    def last_ids(self) -> dict[str, int]:
        """The highest id of each table in any removal."""
        last: dict[str, int] = {}
        for path in self._folder.glob("*.zip"):
            with suppress(archive.UnreadableError), archive.reading(path) as opened:
                for name in (name for name, table in metadata.tables.items() if "id" in table.c):
                    for row in archive.rows(*opened, name):
                        last[name] = max(last.get(name, 0), row["id"])
        return last

    def _clear_leftovers(self) -> None:
        """A file whose rows are here would count again once they were removed. After a restore
        it may be newer than they are, so it is kept."""
        aside = SetAside(self._workspace)
        for path in list(self._folder.glob("*.zip")):
            if self._read(path) is None:
                aside.move(path)
        for draft in self._folder.glob("*.part"):
            draft.unlink()

    def _path(self, removal: Removal) -> Path:
        return self._folder / f"{removal.name}.zip"

    def _free_path(self) -> Path:
        stem, number = time.strftime("%Y%m%d"), 1
        while (path := self._folder / f"{stem}-{number}.zip").exists():
            number += 1
        return path

    def _read(self, path: Path) -> Removal | None:
        """None if its rows are in the database."""
        try:
            with archive.reading(path) as (file, manifest), self._db.read() as connection:
                for table in (metadata.tables[name] for name in get_args(RemovableTable)):
                    if row := next(archive.rows(file, manifest, table.name), None):
                        made = sa.select(table.c.created_at).where(table.c.id == row["id"])
                        if connection.scalar(made) == row["created_at"]:
                            return None
                        break
        except archive.UnreadableError:
            if not path.exists():
                return None
            contents = (f"A damaged file, {path.name}, which cannot be undone",)
            return Removal(name=path.stem, contents=contents, needs=(), created_at=0)
        kept = manifest.model_dump(include={"contents", "needs", "created_at"})
        return Removal(name=path.stem, **kept)


def _require_free_names(
    connection: sa.Connection, file: zipfile.ZipFile, manifest: archive.Manifest
) -> None:
    for table in names.NAMED.values():
        for row in archive.rows(file, manifest, table.name):
            names.reserve(connection, row["name"])
            if what := names.holder(connection, row["name"]):
                raise InputError(
                    f"{manifest.contents[0]} cannot come back, because a {what} is now named "
                    f"'{row['name']}'. Rename that, and undo again."
                )
