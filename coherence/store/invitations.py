"""Invitations. Only a token's hash is stored, so a copy of the database admits nobody."""

import hashlib
import secrets

import sqlalchemy as sa

from coherence.records.actors import Actor, Invitation
from coherence.store.database import Database
from coherence.store.schema import invitations

_COLUMNS = [invitations.c[name] for name in Invitation.model_fields]


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Invitations:
    """The invitations that the owner has made."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, guest: Actor, expires_at: float) -> tuple[Invitation, str]:
        """Invite a guest, and return the invitation with its token, which cannot be had again."""
        token = secrets.token_urlsafe(24)
        insert = invitations.insert().values(
            **guest.model_dump(), digest=_digest(token), expires_at=expires_at, revoked=False
        )
        with self._db.write() as connection:
            row = connection.execute(insert.returning(*_COLUMNS)).one()
        return Invitation(**row._mapping), token

    def all(self) -> list[Invitation]:
        """List the invitations, newest first."""
        return self._select(sa.true())

    def of_token(self, token: str) -> Invitation | None:
        """Return the invitation that a token belongs to, or None."""
        return next(iter(self._select(invitations.c.digest == _digest(token))), None)

    def revoke(self, invitation: Invitation) -> None:
        """End an invitation at once."""
        update = invitations.update().where(invitations.c.id == invitation.id)
        with self._db.write() as connection:
            connection.execute(update.values(revoked=True))

    def _select(self, condition: sa.ColumnElement[bool]) -> list[Invitation]:
        query = sa.select(*_COLUMNS).where(condition).order_by(invitations.c.id.desc())
        with self._db.read() as connection:
            return [Invitation(**row) for row in connection.execute(query).mappings()]
