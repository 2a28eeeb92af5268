"""Datasets and their items."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import sqlalchemy as sa

from coherence.records.datasets import Dataset, Source
from coherence.records.errors import NotFoundError
from coherence.records.items import ITEM_TYPES, Item, Kind
from coherence.store import names
from coherence.store.damage import DamagedError
from coherence.store.database import Database
from coherence.store.schema import datasets, items

_PAGE = 5000


def _payload(item: Item) -> str:
    # Leaving defaults out keeps a dataset's hash the same when a record gains an optional field.
    return item.model_dump_json(exclude_defaults=True)


def content_hash(entries: Iterable[Item]) -> str:
    """Return the hash that a dataset of these items would have."""
    digest = hashlib.sha256()
    for item in entries:
        digest.update(_payload(item).encode() + b"\n")
    return digest.hexdigest()


class Datasets:
    """The workspace's datasets and their items."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, name: str, kind: Kind, entries: Iterable[Item], source: Source) -> Dataset:
        """Store all of a dataset, or none of it."""
        digest, size, remaining = hashlib.sha256(), 0, iter(entries)
        with self._db.write() as connection:
            names.check_free(connection, name)
            values = {"name": name, "kind": kind, "size": 0, "hash": "", "created_at": time.time()}
            new_id = connection.execute(
                datasets.insert()
                .values(**values, source=source.model_dump(mode="json"))
                .returning(datasets.c.id)
            ).scalar_one()
            while page := list(islice(remaining, _PAGE)):
                rows = []
                for item in page:
                    payload = _payload(item)
                    digest.update(payload.encode() + b"\n")
                    rows.append(
                        {"dataset_id": new_id, "position": size, "key": item.id, "payload": payload}
                    )
                    size += 1
                connection.execute(items.insert(), rows)
            connection.execute(
                datasets.update()
                .where(datasets.c.id == new_id)
                .values(size=size, hash=digest.hexdigest())
            )
        return self.get(new_id)

    def all(self, *kinds: Kind) -> list[Dataset]:
        """List the datasets of these kinds, or of every kind, oldest first."""
        query = sa.select(datasets).order_by(datasets.c.id)
        if kinds:
            query = query.where(datasets.c.kind.in_(kinds))
        with self._db.read() as connection:
            return [Dataset(**row) for row in connection.execute(query).mappings()]

    def find(self, name_or_id: str | int) -> Dataset | None:
        """Return a dataset, or None."""
        column = datasets.c.id if isinstance(name_or_id, int) else datasets.c.name
        with self._db.read() as connection:
            row = connection.execute(sa.select(datasets).where(column == name_or_id)).first()
        return Dataset(**row._mapping) if row else None

    def get(self, name_or_id: str | int) -> Dataset:
        """Return a dataset, or raise `NotFoundError`."""
        if found := self.find(name_or_id):
            return found
        fix = "Add data on the Data screen, or with `coherence import` or `coherence pull`."
        raise NotFoundError("dataset", str(name_or_id), (d.name for d in self.all()), fix)

    def payloads(self, dataset: Dataset, start: int = 0, stop: int | None = None) -> Iterator[str]:
        """Items as stored JSON, read a page at a time so that memory does not grow with size."""
        stop = dataset.size if stop is None else min(stop, dataset.size)
        for first in range(start, stop, _PAGE):
            query = (
                sa.select(items.c.payload)
                .where(items.c.dataset_id == dataset.id)
                .where(items.c.position.between(first, min(first + _PAGE, stop) - 1))
                .order_by(items.c.position)
            )
            with self._db.read() as connection:
                page = connection.scalars(query).all()
            if any("\0" in payload for payload in page):
                raise DamagedError(self._db.file, f"the dataset '{dataset.name}' has changed")
            yield from page

    def items(self, dataset: Dataset, start: int = 0, stop: int | None = None) -> Iterator[Any]:
        """Items in the order they were stored, each of the record type of the dataset's kind."""
        record = ITEM_TYPES[dataset.kind]
        return map(record.model_validate_json, self.payloads(dataset, start, stop))

    def item(self, dataset: Dataset, key: str) -> Any | None:
        """Return the item whose id is `key`, or None."""
        query = sa.select(items.c.payload).where(
            items.c.dataset_id == dataset.id, items.c.key == key
        )
        with self._db.read() as connection:
            payload = connection.scalar(query)
        return None if payload is None else ITEM_TYPES[dataset.kind].model_validate_json(payload)

    def keys(self, dataset: Dataset) -> list[str]:
        """List the items' ids, in their stored order."""
        query = (
            sa.select(items.c.key)
            .where(items.c.dataset_id == dataset.id)
            .order_by(items.c.position)
        )
        with self._db.read() as connection:
            return list(connection.scalars(query))
