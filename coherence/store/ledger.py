"""Changes to one set, inside one transaction. Judgements and replies are only ever added."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from coherence.records.curation import (
    CandidateReply,
    CuratedSet,
    Judgement,
    Judging,
    QuestionBase,
    QuestionState,
)
from coherence.store.schema import candidates, judgements, questions, sets

_PAGE = 500


def read_sheets(
    connection: sa.Connection, set_id: int, positions: Sequence[int]
) -> list[QuestionState]:
    chosen = (candidates.c.set_id == set_id, candidates.c.position.in_(positions))
    replies: dict[int, list[CandidateReply]] = defaultdict(list)
    query = sa.select(*candidates.c["position", *CandidateReply.model_fields]).where(*chosen)
    for position, *values in connection.execute(query):
        replies[position].append(
            CandidateReply(**dict(zip(CandidateReply.model_fields, values, strict=True)))
        )
    log: dict[int, list[Judgement]] = defaultdict(list)
    query = sa.select(candidates.c.position, *judgements.c[*Judgement.model_fields])
    query = query.join_from(candidates, judgements).where(*chosen).order_by(judgements.c.id)
    for position, *values in connection.execute(query):
        log[position].append(Judgement(**dict(zip(Judgement.model_fields, values, strict=True))))
    query = sa.select(questions).where(
        questions.c.set_id == set_id, questions.c.position.in_(positions)
    )
    found = {
        row.position: QuestionState(
            position=row.position,
            stem=row.payload,
            rounds=row.rounds,
            exhausted=row.exhausted,
            state=row.state,
            disputed=row.disputed,
            replies=tuple(sorted(replies[row.position], key=lambda reply: reply.id)),
            judgements=tuple(log[row.position]),
        )
        for row in connection.execute(query)
    }
    return [found[position] for position in positions if position in found]


def _pages(values: Iterable[Any]) -> list[list[Any]]:
    held = list(values)
    return [held[first : first + _PAGE] for first in range(0, len(held), _PAGE)]


class Ledger:
    def __init__(self, connection: sa.Connection, curated: CuratedSet) -> None:
        self._connection = connection
        self.set = curated

    def size(self) -> int:
        query = sa.select(sa.func.count()).where(questions.c.set_id == self.set.id)
        return self._connection.scalar(query) or 0

    def sheets(self, positions: Iterable[int]) -> Iterable[QuestionState]:
        for page in _pages(positions):
            yield from read_sheets(self._connection, self.set.id, page)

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

    def add_questions(self, stems: Sequence[QuestionBase], *, exhausted: bool = False) -> range:
        """Returns their positions."""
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

    def append(self, entries: Sequence[Judgement]) -> list[Judgement]:
        """Add the entries whose tokens are new, and return those."""
        fresh = {entry.token: entry for entry in entries}
        for page in _pages(fresh):
            query = sa.select(judgements.c.token).where(judgements.c.token.in_(page))
            for token in self._connection.scalars(query):
                del fresh[token]
        now = time.time()
        self._insert(judgements, [{"created_at": now, **e.model_dump()} for e in fresh.values()])
        return list(fresh.values())

    def update(self, before: QuestionState, after: QuestionState) -> None:
        """Write what has been worked out about a question, where that has changed."""
        fields = {"rounds", "exhausted", "state", "disputed"}
        if (values := after.model_dump(include=fields)) != before.model_dump(include=fields):
            here = (questions.c.set_id == self.set.id, questions.c.position == after.position)
            self._connection.execute(questions.update().where(*here).values(**values))
        for old, new in zip(before.replies, after.replies, strict=True):
            if (old.outcome, old.wanted) != (new.outcome, new.wanted):
                update = candidates.update().where(candidates.c.id == new.id)
                self._connection.execute(update.values(outcome=new.outcome, wanted=new.wanted))

    def _insert(self, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self._connection.execute(table.insert(), [{"set_id": self.set.id, **r} for r in rows])
