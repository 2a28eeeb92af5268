"""Inviting raters and viewers to a workspace, and revoking their links."""

import time

from coherence.admin import owner
from coherence.records.actors import LONGEST_NAME, OWNER, Actor, Invitation, Role
from coherence.records.errors import InputError, NotFoundError
from coherence.records.words import WORD
from coherence.store.workspace import Workspace

DEFAULT_DAYS = 30
GUEST_ROLES: dict[str, Role] = {"rater": "rater", "viewer": "viewer"}
_MOST_DAYS = 3650


def invite(
    workspace: Workspace, name: str, role: Role, days: float = DEFAULT_DAYS
) -> tuple[Invitation, str]:
    """Invite a person, and return the invitation and its link's token.

    Args:
        name: The name under which a rater's judgements are stored.
    """
    workspace.actor.require("invite people")
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME or not WORD.sub("", name).isprintable():
        raise InputError(f"Give the person a name of 1 to {LONGEST_NAME} characters.")
    if name == OWNER.name and role != "owner":
        raise InputError(f"'{name}' is the name on the owner's judgements. Choose another.")
    if not 0 < days <= _MOST_DAYS:
        raise InputError(f"An invitation lasts more than 0 days, and at most {_MOST_DAYS:,}.")
    return workspace.invitations.add(Actor(name=name, role=role), time.time() + days * 86400)


def invitations(workspace: Workspace) -> list[Invitation]:
    """Return every invitation, also those that have expired or been revoked."""
    workspace.actor.require("see who is invited")
    return workspace.invitations.all()


def revoke(workspace: Workspace, name_or_id: str | int) -> list[Invitation]:
    """End one invitation, all of a person's, or the owner's link. Their judgements stay."""
    known = invitations(workspace)
    found = [each for each in known if name_or_id in (each.id, each.name)]
    if name_or_id == OWNER.name:
        owner.revoke_token(workspace.folder)
    elif not found:
        raise NotFoundError("invited person", str(name_or_id), {each.name for each in known})
    for invitation in found:
        workspace.invitations.revoke(invitation)
    return found


def revoke_older_owner_links(workspace: Workspace) -> None:
    """End the owner's invitations, which an earlier version made at each start of the server."""
    for invitation in invitations(workspace):
        if invitation.role == "owner":
            workspace.invitations.revoke(invitation)


def holder_of(workspace: Workspace, token: str | None) -> Actor | None:
    """Return the guest whose token this is, if the invitation is still valid."""
    invitation = workspace.invitations.of_token(token) if token else None
    return invitation.guest if invitation and invitation.state == "valid" else None


def link(address: str, token: str) -> str:
    """Return the link that signs in with this token, to the app at `address`."""
    return f"{address.rstrip('/')}/join?token={token}"
