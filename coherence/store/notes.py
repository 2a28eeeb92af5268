"""What people record beside the data. Notes are only added; a change is a later note."""

import time

from coherence.records.jobs import Json, Note
from coherence.store.database import Store, columns
from coherence.store.schema import notes


class Notes(Store):
    """The notes that people have recorded, by topic and key."""

    def add(self, topic: str, key: str, value: Json, *, by: str) -> Note:
        """Record a note.

        Args:
            topic: The kind of note, and what it is on.
            key: Names the item within the topic.
            value: The note's content.
            by: The author's name.
        """
        values = {"topic": topic, "key": key, "value": value, "author": by}
        return self._insert(Note, notes, **values, created_at=time.time())

    def all(self, topic: str, key: str | None = None) -> list[Note]:
        """List a topic's notes, or those of one key in it, oldest first."""
        query = columns(Note, notes).where(notes.c.topic == topic).order_by(notes.c.id)
        if key is not None:
            query = query.where(notes.c.key == key)
        return self._records(Note, query)
