"""Rounds of rating. A round's replies never change, and its ratings are only ever added."""

import time
from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from coherence.records.errors import NotFoundError
from coherence.records.rounds import UNASKED, Rating, Round, RoundReply, RoundSettings
from coherence.store import names
from coherence.store.database import Store, columns
from coherence.store.schema import ratings, round_replies, rounds

_PAGE = 500


class Rounds(Store):
    """Stores a workspace's rounds, with their replies and ratings."""

    def add(
        self,
        name: str,
        settings: RoundSettings,
        runs: Mapping[str, int | None],
        replies: Sequence[RoundReply],
    ) -> Round:
        values = {"name": name, "settings": settings.model_dump(mode="json"), "runs": dict(runs)}
        with self._db.together() as connection:
            names.check_free(connection, name)
            new = self._insert(Round, rounds, **values, created_at=time.time())
            rows = [
                {"round_id": new.id, "payload": reply.model_dump(mode="json")}
                | reply.model_dump(include={"code", "position"})
                for reply in replies
            ]
            connection.execute(round_replies.insert(), rows)
        return new

    def all(self) -> list[Round]:
        """Return every round, oldest first."""
        return self._records(Round, sa.select(rounds).order_by(rounds.c.id))

    def get(self, name_or_id: str | int) -> Round:
        known = self.all()
        for one in known:
            if name_or_id in (one.name, one.id):
                return one
        fix = "Make one on the Rate screen, or with `coherence round`."
        raise NotFoundError("round", str(name_or_id), (one.name for one in known), fix)

    def positions(self, round_id: int) -> dict[str, int]:
        """The code of each reply that raters are shown, and the place of its context."""
        query = sa.select(*round_replies.c["code", "position"])
        query = query.where(~round_replies.c.code.startswith(UNASKED))
        found = self._rows(query.where(round_replies.c.round_id == round_id))
        return {row.code: row.position for row in found}

    def replies(self, round_id: int, codes: Collection[str] | None = None) -> list[RoundReply]:
        query = sa.select(round_replies.c.payload).where(round_replies.c.round_id == round_id)
        if codes is not None:
            query = query.where(round_replies.c.code.in_(codes))
        query = query.order_by(round_replies.c.position, round_replies.c.code)
        return [RoundReply(**payload) for payload in self._values(query)]

    def append(self, round_id: int, entries: Sequence[Rating]) -> int:
        """Add the entries whose tokens are new, all or none, and say how many those were."""
        fresh = {entry.token: entry for entry in entries}
        tokens = list(fresh)
        with self._db.write() as connection:
            # On PostgreSQL this makes two tabs that send the same outbox take turns.
            connection.execute(sa.select(rounds).where(rounds.c.id == round_id).with_for_update())
            for first in range(0, len(tokens), _PAGE):
                page = ratings.c.token.in_(tokens[first : first + _PAGE])
                for token in connection.scalars(sa.select(ratings.c.token).where(page)):
                    del fresh[token]
            if fresh:
                shared = {"round_id": round_id, "created_at": time.time()}
                rows = [shared | entry.model_dump() for entry in fresh.values()]
                connection.execute(ratings.insert(), rows)
        return len(fresh)

    def log(self, round_id: int, rater: str | None = None) -> list[Rating]:
        """Return a round's entries, or one rater's, oldest first."""
        query = columns(Rating, ratings).where(ratings.c.round_id == round_id)
        if rater is not None:
            query = query.where(ratings.c.rater == rater)
        return self._records(Rating, query.order_by(ratings.c.id))
