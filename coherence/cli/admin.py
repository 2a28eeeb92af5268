"""Commands that look after a workspace."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coherence.cli.output import CommandOutput
from coherence.records.errors import NotFoundError

if TYPE_CHECKING:
    from coherence.records.actors import Invitation
    from coherence.store.workspace import Workspace

EntryName = Annotated[str, typer.Argument(help="A dataset, a set, a round or a run.")]
_LANES = ("runs", "background", "downloads", "live")


def doctor() -> CommandOutput:
    """Report what is installed, cached and reachable, and what to do about it.

    It exits with 1 if it finds a problem. A missing optional part is not one.
    """
    from coherence.admin.doctor import checks
    from coherence.demo.loading import DOWNLOADS

    found = checks(list(DOWNLOADS.values()))
    problems = ", ".join(check.name for check in found if check.status == "problem")
    return {
        "checks": [check.model_dump() for check in found],
        "error": f"These need attention: {problems}. Each has a fix above." if problems else None,
    }


def backup(
    workspace: "Workspace", out: Annotated[Path, typer.Option(help="The zip file to write.")]
) -> CommandOutput:
    """Write the whole workspace to one file. The app may stay in use."""
    from coherence.admin.housekeeping import back_up

    return {"path": str(back_up(workspace, out))}


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
) -> CommandOutput:
    """Fill an empty or a damaged workspace, on either database, from a backup."""
    from coherence.store.database import database_url
    from coherence.store.folders import made_folder
    from coherence.store.restoring import restore_backup

    # A damaged database cannot be opened, so there is no `Workspace` yet.
    folder = made_folder()
    aside = restore_backup(database_url(folder), folder, file)
    return {"path": str(folder)} | ({"set_aside": str(aside)} if aside else {})


def rename(
    workspace: "Workspace",
    name: EntryName,
    new_name: Annotated[str, typer.Argument(help="Its new name.")],
) -> CommandOutput:
    """Rename something. A run keeps its number, and gets a new name in charts and tables."""
    from coherence.admin import housekeeping

    housekeeping.rename(workspace, housekeeping.entry_named(workspace, name), new_name)
    return {"name": new_name}


def remove(
    workspace: "Workspace",
    name: EntryName,
    yes: Annotated[bool, typer.Option("--yes", help="Also remove what depends on it.")] = False,
) -> CommandOutput:
    """Remove something. `undo` brings it back."""
    from coherence.admin import housekeeping

    entry = housekeeping.entry_named(workspace, name)
    if not yes:
        housekeeping.require_no_dependents(workspace, entry, "add --yes")
    removal = housekeeping.remove(workspace, entry)
    return {"removed": list(removal.contents), "undo": f"coherence undo {removal.name}"}


def undo(
    workspace: "Workspace",
    removal: Annotated[str, typer.Argument(help="See `coherence list removals`.")],
    forget: Annotated[bool, typer.Option("--forget", help="Delete it for good instead.")] = False,
) -> CommandOutput:
    """Bring back what was removed."""
    from coherence.admin import housekeeping

    found = workspace.removals.get(removal)
    (housekeeping.forget if forget else housekeeping.undo)(workspace, found)
    return {"deleted" if forget else "restored": list(found.contents)}


def describe_invitation(invitation: "Invitation") -> CommandOutput:
    """Return an invitation as a command prints it."""
    until = f"{datetime.fromtimestamp(invitation.expires_at):%Y-%m-%d %H:%M}"
    return {
        "name": invitation.name,
        "role": invitation.role,
        "state": invitation.state,
        "until": until,
    }


def invite(
    workspace: "Workspace",
    name: Annotated[str, typer.Argument(help="The name on that person's judgements.")],
    role: Annotated[str, typer.Option(help="rater or viewer.")] = "rater",
    days: Annotated[float, typer.Option(help="How long the link works.")] = 30,
    address: Annotated[
        str, typer.Option(envvar="COHERENCE_PUBLIC_URL", help="Where people find the app.")
    ] = "",
) -> CommandOutput:
    """Make a link with which one person signs in."""
    from coherence.admin import access

    if role not in access.GUEST_ROLES:
        raise NotFoundError("role", role, access.GUEST_ROLES)
    invitation, token = access.invite(workspace, name, access.GUEST_ROLES[role], days)
    return describe_invitation(invitation) | {"link": access.link(address, token)}


def revoke(
    workspace: "Workspace",
    name: Annotated[str, typer.Argument(help="`owner`, or see `coherence list invitations`.")],
) -> CommandOutput:
    """End a person's links, and any session that they have open. Their judgements stay."""
    from coherence.admin import access
    from coherence.records.actors import OWNER

    revoked = access.revoke(workspace, name)
    return {"name": name, "revoked": len(revoked) + (name == OWNER.name)}


def worker(
    workspace: "Workspace",
    lane: Annotated[
        list[str] | None,
        typer.Option(help=f"{', '.join(_LANES)}; may be repeated. By default the first two."),
    ] = None,
) -> CommandOutput:
    """Take jobs from the workspace's queue, beside the app's own workers, until Ctrl-C."""
    from coherence.jobs.worker import run_worker

    for name in lane or ():
        if name not in _LANES:
            raise NotFoundError("lane", name, _LANES)
    typer.echo(f"Waiting for jobs in {workspace.folder}", err=True)
    run_worker(workspace, lane or _LANES[:2])
    return {}
