"""Invitations. Only a token's hash is stored, so a copy of the database admits nobody."""

import hashlib
import secrets

from coherence.records.actors import Actor, Invitation
from coherence.store.database import Store, columns
from coherence.store.schema import invitations

_ALL = columns(Invitation, invitations)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Invitations(Store):
    """The invitations that the owner has made."""

    def add(self, guest: Actor, expires_at: float) -> tuple[Invitation, str]:
        """Invite a guest, and return the invitation with its token, which cannot be had again."""
        token = secrets.token_urlsafe(24)
        terms = {"digest": _digest(token), "expires_at": expires_at, "revoked": False}
        return self._insert(Invitation, invitations, **guest.model_dump(), **terms), token

    def all(self) -> list[Invitation]:
        """List the invitations, newest first."""
        return self._records(Invitation, _ALL.order_by(invitations.c.id.desc()))

    def of_token(self, token: str) -> Invitation | None:
        """Return the invitation that a token belongs to, or None."""
        return self._first(Invitation, _ALL.where(invitations.c.digest == _digest(token)))

    def revoke(self, invitation: Invitation) -> None:
        """End an invitation at once."""
        update = invitations.update().where(invitations.c.id == invitation.id)
        self._change(update.values(revoked=True))
