"""What people record beside the data. Notes are only added; a change is a later note."""

import time

import sqlalchemy as sa

from coherence.records.jobs import Json, Note
from coherence.store.database import Database
from coherence.store.schema import notes

_COLUMNS = [notes.c[name] for name in Note.model_fields]


class Notes:
    """The notes that people have recorded, by topic and key."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, topic: str, key: str, value: Json, *, by: str) -> Note:
        """Record a note.

        Args:
            topic: The kind of note, and what it is on.
            key: Names the item within the topic.
            value: The note's content.
            by: The author's name.
        """
        insert = notes.insert().values(
            topic=topic, key=key, value=value, author=by, created_at=time.time()
        )
        with self._db.write() as connection:
            return Note(**connection.execute(insert.returning(*_COLUMNS)).one()._mapping)

    def all(self, topic: str, key: str | None = None) -> list[Note]:
        """List a topic's notes, or those of one key in it, oldest first."""
        query = sa.select(*_COLUMNS).where(notes.c.topic == topic).order_by(notes.c.id)
        if key is not None:
            query = query.where(notes.c.key == key)
        with self._db.read() as connection:
            return [Note(**row) for row in connection.execute(query).mappings()]
