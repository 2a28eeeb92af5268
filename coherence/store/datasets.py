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
from coherence.store.database import Store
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


def _select(column: sa.Column[Any], dataset: Dataset) -> sa.Select[Any]:
    return sa.select(column).where(items.c.dataset_id == dataset.id)


class Datasets(Store):
    """The workspace's datasets and their items."""

    def add(self, name: str, kind: Kind, entries: Iterable[Item], source: Source) -> Dataset:
        """Store all of a dataset, or none of it."""
        digest, size, remaining = hashlib.sha256(), 0, iter(entries)
        values = {"name": name, "kind": kind, "size": 0, "hash": "", "created_at": time.time()}
        with self._db.together() as connection:
            names.check_free(connection, name)
            new = self._insert(Dataset, datasets, **values, source=source.model_dump(mode="json"))
            insert = items.insert().values(dataset_id=new.id)
            while page := list(islice(remaining, _PAGE)):
                rows = []
                for item in page:
                    payload = _payload(item)
                    digest.update(payload.encode() + b"\n")
                    rows.append({"position": size, "key": item.id, "payload": payload})
                    size += 1
                connection.execute(insert, rows)
            update = datasets.update().where(datasets.c.id == new.id)
            connection.execute(update.values(size=size, hash=digest.hexdigest()))
        return self.get(new.id)

    def all(self, *kinds: Kind) -> list[Dataset]:
        """List the datasets of these kinds, or of every kind, oldest first."""
        query = sa.select(datasets).order_by(datasets.c.id)
        if kinds:
            query = query.where(datasets.c.kind.in_(kinds))
        return self._records(Dataset, query)

    def find(self, name_or_id: str | int) -> Dataset | None:
        """Return a dataset, or None."""
        column = datasets.c.id if isinstance(name_or_id, int) else datasets.c.name
        return self._first(Dataset, sa.select(datasets).where(column == name_or_id))

    def get(self, name_or_id: str | int) -> Dataset:
        """Return a dataset, or raise `NotFoundError`."""
        if found := self.find(name_or_id):
            return found
        fix = "Add data on the Data screen, or with `coherence import` or `coherence pull`."
        raise NotFoundError("dataset", str(name_or_id), (d.name for d in self.all()), fix)

    def payloads(self, dataset: Dataset, start: int = 0, stop: int | None = None) -> Iterator[str]:
        """Items as stored JSON, read a page at a time so that memory does not grow with size."""
        stop = dataset.size if stop is None else min(stop, dataset.size)
        query = _select(items.c.payload, dataset).order_by(items.c.position)
        for first in range(start, stop, _PAGE):
            on_page = items.c.position.between(first, min(first + _PAGE, stop) - 1)
            page = self._values(query.where(on_page))
            if any("\0" in payload for payload in page):
                raise DamagedError(self._db.file, f"the dataset '{dataset.name}' has changed")
            yield from page

    def items(self, dataset: Dataset, start: int = 0, stop: int | None = None) -> Iterator[Any]:
        """Items in the order they were stored, each of the record type of the dataset's kind."""
        record = ITEM_TYPES[dataset.kind]
        return map(record.model_validate_json, self.payloads(dataset, start, stop))

    def item(self, dataset: Dataset, key: str) -> Any | None:
        """Return the item whose id is `key`, or None."""
        found = self._values(_select(items.c.payload, dataset).where(items.c.key == key))
        return ITEM_TYPES[dataset.kind].model_validate_json(found[0]) if found else None

    def keys(self, dataset: Dataset) -> list[str]:
        """List the items' ids, in their stored order."""
        return self._values(_select(items.c.key, dataset).order_by(items.c.position))
