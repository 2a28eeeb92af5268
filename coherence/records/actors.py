"""The people who use a workspace, their roles and their invitations."""

import time
from typing import Literal

from coherence.records.base import Record
from coherence.records.errors import NotAllowedError

Role = Literal["owner", "rater", "viewer"]
LONGEST_NAME = 80
"""Of a person, in characters."""


class Actor(Record):
    """The person on whose behalf something is done."""

    name: str
    role: Role

    @property
    def is_owner(self) -> bool:
        """Whether this person may do everything."""
        return self.role == "owner"

    def require(self, action: str, *others: Role) -> None:
        """Refuse `action` unless this is the owner or has one of the other roles."""
        if self.role != "owner" and self.role not in others:
            raise NotAllowedError(f"A {self.role} cannot {action}. Ask the workspace's owner.")


OWNER = Actor(name="owner", role="owner")


class Invitation(Record):
    """A guest's right to enter the workspace, until it expires or is revoked."""

    id: int
    name: str
    role: Role
    expires_at: float
    revoked: bool

    @property
    def guest(self) -> Actor:
        """The person who is invited."""
        return Actor(name=self.name, role=self.role)

    @property
    def state(self) -> Literal["valid", "expired", "revoked"]:
        """Whether the invitation can still be used."""
        if self.revoked:
            return "revoked"
        return "valid" if time.time() < self.expires_at else "expired"
