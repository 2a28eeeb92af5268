"""Sets under curation: making them and reading them. `Ledger` changes them."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from coherence.records.curation import CuratedSet, Judging, Mining, QuestionState, SetSource, State
from coherence.records.errors import NotFoundError
from coherence.store import names
from coherence.store.database import Database
from coherence.store.ledger import Ledger, read_sheets
from coherence.store.schema import candidates, judgements, questions, sets

_PAGE = 500


class Sets:
    def __init__(self, database: Database) -> None:
        self._db = database

    @contextmanager
    def creating(
        self, name: str, mining: Mining, judging: Judging, sources: Sequence[SetSource]
    ) -> Iterator[Ledger]:
        """A new set, which exists only if the block ends well."""
        insert = sets.insert().values(
            name=name,
            mining=mining.model_dump(mode="json"),
            judging=judging.model_dump(mode="json"),
            sources=[source.model_dump(mode="json") for source in sources],
            created_at=time.time(),
        )
        with self._db.write() as connection:
            names.check_free(connection, name)
            row = connection.execute(insert.returning(sets)).one()
            yield Ledger(connection, CuratedSet(**row._mapping))

    @contextmanager
    def editing(self, set_id: int) -> Iterator[Ledger]:
        """One transaction, during which nobody else changes the set."""
        with self._db.write() as connection:
            query = sa.select(sets).where(sets.c.id == set_id).with_for_update()
            yield Ledger(connection, CuratedSet(**connection.execute(query).one()._mapping))

    def all(self) -> list[CuratedSet]:
        with self._db.read() as connection:
            rows = connection.execute(sa.select(sets).order_by(sets.c.id)).mappings()
            return [CuratedSet(**row) for row in rows]

    def find(self, name_or_id: str | int) -> CuratedSet | None:
        column = sets.c.id if isinstance(name_or_id, int) else sets.c.name
        with self._db.read() as connection:
            row = connection.execute(sa.select(sets).where(column == name_or_id)).first()
        return CuratedSet(**row._mapping) if row else None

    def get(self, name_or_id: str | int) -> CuratedSet:
        if found := self.find(name_or_id):
            return found
        fix = "Make one on the Curate screen, or with `coherence mine`."
        raise NotFoundError("set", str(name_or_id), (s.name for s in self.all()), fix)

    def sheets(
        self, set_id: int, positions: Sequence[int] | None = None
    ) -> Iterator[QuestionState]:
        """The questions at `positions`, or all of them, read a page at a time."""
        positions = self.positions(set_id) if positions is None else positions
        for first in range(0, len(positions), _PAGE):
            with self._db.read() as connection:
                page = read_sheets(connection, set_id, positions[first : first + _PAGE])
            yield from page

    def positions(
        self,
        set_id: int,
        *states: State,
        disputed: bool = False,
        start: int = 0,
        backwards: bool = False,
        most: int | None = None,
    ) -> list[int]:
        """From `start` on, or with `backwards` from `start` down."""
        position = questions.c.position
        query = sa.select(position).where(questions.c.set_id == set_id).limit(most)
        if states:
            query = query.where(questions.c.state.in_(states))
        if disputed:
            query = query.where(questions.c.disputed)
        if backwards:
            query = query.where(position <= start).order_by(position.desc())
        else:
            query = query.where(position >= start).order_by(position)
        with self._db.read() as connection:
            return list(connection.scalars(query))

    def position_of(self, set_id: int, key: str) -> int | None:
        query = sa.select(questions.c.position).where(
            questions.c.set_id == set_id, questions.c.key == key
        )
        with self._db.read() as connection:
            found: int | None = connection.scalar(query)
            return found

    def states(self, set_id: int, start: int = 0) -> dict[State, int]:
        """How many questions, from `start` on, are in each state."""
        query = (
            sa.select(questions.c.state, sa.func.count())
            .where(questions.c.set_id == set_id, questions.c.position >= start)
            .group_by(questions.c.state)
        )
        with self._db.read() as connection:
            return {row[0]: row[1] for row in connection.execute(query)}

    def judgement_count(self, set_id: int) -> int:
        with self._db.read() as connection:
            query = sa.select(sa.func.count()).where(judgements.c.set_id == set_id)
            return connection.scalar(query) or 0

    def to_ask(
        self, set_id: int, rater: str, start: int, most: int, *, skipped: bool = False
    ) -> list[int]:
        """The first questions from `start` on with a reply that `rater` still has to rate."""
        undo = judgements.alias("undo")
        answered = sa.exists().where(
            judgements.c.candidate_id == candidates.c.id,
            judgements.c.rater == rater,
            judgements.c.kind.in_(("rating",) if skipped else ("rating", "skip")),
            ~sa.exists().where(undo.c.undoes == judgements.c.token),
        )
        query = (
            sa.select(candidates.c.position)
            .where(candidates.c.set_id == set_id, candidates.c.wanted == sa.true(), ~answered)
            .where(candidates.c.position >= start)
            .order_by(candidates.c.position)
            .distinct()
            .limit(most)
        )
        with self._db.read() as connection:
            return list(connection.scalars(query))

    def latest(self, set_id: int, rater: str, most: int) -> list[tuple[int, str, float | None]]:
        """A rater's last entries, newest first: the question's position, the token, the seconds."""
        query = (
            sa.select(candidates.c.position, judgements.c.token, judgements.c.seconds)
            .join_from(judgements, candidates)
            .where(judgements.c.set_id == set_id, judgements.c.rater == rater)
            .order_by(judgements.c.id.desc())
            .limit(most)
        )
        with self._db.read() as connection:
            return [(row[0], row[1], row[2]) for row in connection.execute(query)]
