"""Stores the sets under curation. Replies and judgements are only ever added."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from coherence.records.curation import (
    BLIND_KINDS,
    DECISION_KINDS,
    CandidateReply,
    CuratedSet,
    EntryKind,
    Judgement,
    Judging,
    Mining,
    QuestionBase,
    QuestionState,
    SetAsideQuestion,
    SetSource,
    State,
)
from coherence.records.errors import NotFoundError
from coherence.store import names
from coherence.store.database import Store, columns
from coherence.store.schema import candidates, judgements, questions, set_aside, sets

_PAGE = 500
_LISTED = questions.c.state != "withdrawn"
_undos = judgements.alias("undo")
_STANDS = ~sa.exists().where(_undos.c.undoes == judgements.c.token)


def _read_questions(
    connection: sa.Connection, set_id: int, positions: Sequence[int]
) -> list[QuestionState]:
    chosen = (candidates.c.set_id == set_id, candidates.c.position.in_(positions))
    replies: dict[int, list[CandidateReply]] = defaultdict(list)
    query = columns(CandidateReply, candidates).add_columns(candidates.c.position).where(*chosen)
    for row in connection.execute(query):
        replies[row.position].append(CandidateReply.model_validate(row, from_attributes=True))
    log: dict[int, list[Judgement]] = defaultdict(list)
    query = columns(Judgement, judgements).add_columns(candidates.c.position)
    query = query.join_from(candidates, judgements).where(*chosen).order_by(judgements.c.id)
    for row in connection.execute(query):
        log[row.position].append(Judgement.model_validate(row, from_attributes=True))
    query = sa.select(questions).where(questions.c.set_id == set_id)
    found = {
        row.position: QuestionState(
            position=row.position,
            stem=row.payload,
            rounds=row.rounds,
            exhausted=row.exhausted,
            state=row.state,
            disputed=row.disputed,
            flagged=row.flagged,
            replies=tuple(sorted(replies[row.position], key=lambda reply: reply.id)),
            judgements=tuple(log[row.position]),
        )
        for row in connection.execute(query.where(questions.c.position.in_(positions)))
    }
    return [found[position] for position in positions if position in found]


def _pages(values: Iterable[Any]) -> list[list[Any]]:
    held = list(values)
    return [held[first : first + _PAGE] for first in range(0, len(held), _PAGE)]


class SetEditor:
    """Reads and changes one set, inside one transaction."""

    def __init__(self, connection: sa.Connection, curated: CuratedSet) -> None:
        self._connection = connection
        self.set = curated

    def size(self) -> int:
        query = sa.select(sa.func.count()).where(questions.c.set_id == self.set.id)
        return self._connection.scalar(query) or 0

    def questions(self, positions: Iterable[int]) -> Iterable[QuestionState]:
        for page in _pages(positions):
            yield from _read_questions(self._connection, self.set.id, page)

    def replies(self, ids: Collection[int]) -> dict[int, tuple[int, str]]:
        """For those of `ids` that are this set's replies: the question's position and the text."""
        query = sa.select(*candidates.c["id", "position", "text", "set_id"])
        return {
            row.id: (row.position, row.text)
            for page in _pages(ids)
            for row in self._connection.execute(query.where(candidates.c.id.in_(page)))
            if row.set_id == self.set.id
        }

    def set_judging(self, judging: Judging) -> None:
        update = sets.update().where(sets.c.id == self.set.id)
        self._connection.execute(update.values(judging=judging.model_dump(mode="json")))
        self.set = self.set.model_copy(update={"judging": judging})

    def add_source(self, source: SetSource) -> None:
        sources = (*self.set.sources, source)
        update = sets.update().where(sets.c.id == self.set.id)
        self._connection.execute(
            update.values(sources=[s.model_dump(mode="json") for s in sources])
        )
        self.set = self.set.model_copy(update={"sources": sources})

    def known(self, keys: Collection[str]) -> set[str]:
        """Those of these questions' ids that the set has, or has set aside."""
        queries = (
            sa.select(table.c.key).where(table.c.set_id == self.set.id, table.c.key.in_(keys))
            for table in (questions, set_aside)
        )
        return set(self._connection.scalars(sa.union(*queries)))

    def add_questions(self, stems: Sequence[QuestionBase], *, exhausted: bool = False) -> range:
        """Append questions, and return their positions. `exhausted` ones get no retrieval."""
        first = self.size()
        positions = range(first, first + len(stems))
        fresh = {"rounds": 0, "exhausted": exhausted, "state": "waiting", "disputed": False}
        rows = [
            {"position": position, "key": stem.id, "payload": stem.model_dump(mode="json"), **fresh}
            for position, stem in zip(positions, stems, strict=True)
        ]
        self._insert(questions, rows)
        return positions

    def add_replies(self, replies: Mapping[int, Sequence[CandidateReply]]) -> None:
        """`replies` maps a question's position to its new replies."""
        rows = [
            {"position": position, **reply.model_dump(exclude={"id"})}
            for position, added in replies.items()
            for reply in added
        ]
        self._insert(candidates, rows)

    def set_aside(self, screened: Sequence[SetAsideQuestion]) -> None:
        rows = [{"key": each.stem.id, **each.model_dump(mode="json")} for each in screened]
        self._insert(set_aside, rows)

    def overrule(self, key: str, by: str) -> bool:
        """Note who takes back a question that was set aside. Says whether it still was."""
        chosen = (set_aside.c.set_id == self.set.id, set_aside.c.key == key)
        update = set_aside.update().where(*chosen, set_aside.c.overruled_by.is_(None))
        return bool(self._connection.execute(update.values(overruled_by=by)).rowcount)

    def reorder(self, replies: Iterable[CandidateReply]) -> None:
        """Write these candidates' ranks and suggestions."""
        if rows := [{"at": r.id, **r.model_dump(include={"rank", "suggestion"})} for r in replies]:
            update = candidates.update().where(candidates.c.id == sa.bindparam("at"))
            self._connection.execute(update, rows)

    def append(self, entries: Sequence[Judgement]) -> list[Judgement]:
        """Add the entries whose tokens are new, and return those."""
        fresh = {entry.token: entry for entry in entries}
        for page in _pages(fresh):
            query = sa.select(judgements.c.token).where(judgements.c.token.in_(page))
            for token in self._connection.scalars(query):
                del fresh[token]
        now = time.time()
        self._insert(judgements, [{"created_at": now, **vars(e)} for e in fresh.values()])
        return list(fresh.values())

    def update(self, changes: Iterable[tuple[QuestionState, QuestionState]]) -> None:
        """Write what differs between each question as it was and as it has been worked out."""
        fields = {"rounds", "exhausted", "state", "disputed", "flagged"}
        states, outcomes = [], []
        for before, after in changes:
            if (values := after.model_dump(include=fields)) != before.model_dump(include=fields):
                states.append({"at": after.position, **values})
            outcomes += [
                {"at": new.id, **new.model_dump(include={"outcome", "wanted", "referred"})}
                for old, new in zip(before.replies, after.replies, strict=True)
                if (old.outcome, old.wanted, old.referred)
                != (new.outcome, new.wanted, new.referred)
            ]
        if states:
            here = (questions.c.set_id == self.set.id, questions.c.position == sa.bindparam("at"))
            self._connection.execute(questions.update().where(*here), states)
        if outcomes:
            update = candidates.update().where(candidates.c.id == sa.bindparam("at"))
            self._connection.execute(update, outcomes)

    def _insert(self, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self._connection.execute(table.insert(), [{"set_id": self.set.id, **r} for r in rows])


class Sets(Store):
    """Makes and reads a workspace's sets. Changes go through a `SetEditor`."""

    @contextmanager
    def creating(
        self, name: str, mining: Mining, judging: Judging, sources: Sequence[SetSource]
    ) -> Iterator[SetEditor]:
        """Make a set and yield its editor. The set is stored only if the block succeeds."""
        settings = {
            "mining": mining.model_dump(mode="json"),
            "judging": judging.model_dump(mode="json"),
            "sources": [source.model_dump(mode="json") for source in sources],
        }
        with self._db.write() as connection:
            names.check_free(connection, name)
            insert = sets.insert().values(name=name, created_at=time.time(), **settings)
            row = connection.execute(insert.returning(sets)).one()
            yield SetEditor(connection, CuratedSet(**row._mapping))

    @contextmanager
    def editing(self, set_id: int) -> Iterator[SetEditor]:
        """Yield a set's editor, in a transaction during which nobody else changes the set."""
        with self._db.write() as connection:
            query = sa.select(sets).where(sets.c.id == set_id).with_for_update()
            yield SetEditor(connection, CuratedSet(**connection.execute(query).one()._mapping))

    def all(self) -> list[CuratedSet]:
        return self._records(CuratedSet, sa.select(sets).order_by(sets.c.id))

    def find(self, name_or_id: str | int) -> CuratedSet | None:
        column = sets.c.id if isinstance(name_or_id, int) else sets.c.name
        return self._first(CuratedSet, sa.select(sets).where(column == name_or_id))

    def get(self, name_or_id: str | int) -> CuratedSet:
        if found := self.find(name_or_id):
            return found
        fix = "Make one on the Curate screen, or with `coherence mine`."
        raise NotFoundError("set", str(name_or_id), (s.name for s in self.all()), fix)

    def questions(
        self, set_id: int, positions: Sequence[int] | None = None
    ) -> Iterator[QuestionState]:
        """The questions at `positions`, or all of them, read a page at a time."""
        for page in _pages(self.positions(set_id) if positions is None else positions):
            with self._db.read() as connection:
                found = _read_questions(connection, set_id, page)
            yield from found

    def positions(
        self,
        set_id: int,
        *states: State,
        disputed: bool = False,
        flagged: bool = False,
        start: int = 0,
        backwards: bool = False,
        most: int | None = None,
    ) -> list[int]:
        """Return the positions of questions in `states`, from `start` on or, `backwards`, down."""
        position = questions.c.position
        query = sa.select(position).where(questions.c.set_id == set_id).limit(most)
        query = query.where(questions.c.state.in_(states) if states else _LISTED)
        if flagged:
            query = query.where(questions.c.flagged)
        if disputed:
            query = query.where(questions.c.disputed)
        if backwards:
            query = query.where(position <= start).order_by(position.desc())
        else:
            query = query.where(position >= start).order_by(position)
        return self._values(query)

    def position_of(self, set_id: int, key: str) -> int | None:
        query = sa.select(questions.c.position).where(questions.c.set_id == set_id)
        return next(iter(self._values(query.where(questions.c.key == key))), None)

    def keys(self, set_id: int) -> dict[str, int]:
        """Each question's position, by its key."""
        query = sa.select(*questions.c["key", "position"]).where(questions.c.set_id == set_id)
        with self._db.read() as connection:
            return {row[0]: row[1] for row in connection.execute(query)}

    def stems(self, set_id: int) -> list[QuestionBase]:
        """Every question, without its candidates."""
        query = sa.select(questions.c.payload).where(questions.c.set_id == set_id)
        return list(map(QuestionBase.model_validate, self._values(query)))

    def set_aside(self, set_id: int) -> list[SetAsideQuestion]:
        """The questions that screening left out, and those of them that were put back."""
        query = columns(SetAsideQuestion, set_aside).where(set_aside.c.set_id == set_id)
        return self._records(SetAsideQuestion, query.order_by(set_aside.c.id))

    def set_aside_counts(self, set_id: int) -> dict[str, int]:
        """How many questions are still set aside, by reason."""
        chosen = (set_aside.c.set_id == set_id, set_aside.c.overruled_by.is_(None))
        query = sa.select(set_aside.c.reason, sa.func.count()).where(*chosen)
        return {row[0]: row[1] for row in self._rows(query.group_by(set_aside.c.reason))}

    def reply_texts(self, set_id: int) -> Iterator[tuple[int, str, int]]:
        """Each reply's id and text, and its question's position."""
        query = sa.select(*candidates.c["id", "text", "position"])
        with self._db.read() as connection:
            for row in connection.execute(query.where(candidates.c.set_id == set_id)):
                yield row[0], row[1], row[2]

    def states(self, set_id: int, start: int = 0) -> dict[State, int]:
        """How many questions, from `start` on, are in each state."""
        chosen = (questions.c.set_id == set_id, questions.c.position >= start, _LISTED)
        query = sa.select(questions.c.state, sa.func.count()).where(*chosen)
        return {row[0]: row[1] for row in self._rows(query.group_by(questions.c.state))}

    def judgement_count(self, set_id: int) -> int:
        return int(self._values(sa.select(sa.func.count()).where(judgements.c.set_id == set_id))[0])

    def referred(self, set_id: int) -> int:
        """How many replies await a second rater."""
        chosen = (candidates.c.set_id == set_id, candidates.c.referred == sa.true())
        return int(self._values(sa.select(sa.func.count()).where(*chosen))[0])

    def to_ask(
        self,
        set_id: int,
        rater: str,
        start: int,
        most: int,
        *,
        skipped: bool = False,
        referred: bool = False,
    ) -> list[int]:
        """The first questions from `start` on with a reply that `rater` still has to rate.

        Args:
            skipped: Count the replies that they have skipped.
            referred: Count only the replies that await a second rater.
        """
        answered = sa.exists().where(
            judgements.c.candidate_id == candidates.c.id,
            judgements.c.rater == rater,
            judgements.c.kind.in_(("rating",) if skipped else BLIND_KINDS),
            _STANDS,
        )
        sibling = candidates.alias("sibling")
        knows_gold = sa.exists().where(
            sibling.c.set_id == set_id,
            sibling.c.position == candidates.c.position,
            judgements.c.candidate_id == sibling.c.id,
            judgements.c.rater == rater,
            judgements.c.kind.in_(DECISION_KINDS),
        )
        asked = candidates.c.referred if referred else candidates.c.wanted
        query = (
            sa.select(candidates.c.position)
            .where(candidates.c.set_id == set_id, asked == sa.true(), ~answered)
            .where(candidates.c.position >= start, ~candidates.c.referred | ~knows_gold)
            .order_by(candidates.c.position)
            .distinct()
            .limit(most)
        )
        return self._values(query)

    def latest(
        self, set_id: int, rater: str, most: int, kinds: Collection[EntryKind]
    ) -> list[tuple[int, Judgement]]:
        """A person's last entries that stand, newest first, each after its question's position."""
        query = (
            columns(Judgement, judgements)
            .add_columns(candidates.c.position)
            .join_from(judgements, candidates)
            .where(judgements.c.set_id == set_id, judgements.c.rater == rater)
            .where(judgements.c.kind.in_(kinds), _STANDS)
            .order_by(judgements.c.id.desc())
            .limit(most)
        )
        rows = self._rows(query)
        return [(row.position, Judgement.model_validate(row, from_attributes=True)) for row in rows]
