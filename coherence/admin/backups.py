"""Backing up a workspace."""

from pathlib import Path

from coherence.store.backups import write_backup
from coherence.store.workspace import Workspace


def back_up(workspace: Workspace, path: Path) -> Path:
    """Check the database, write the whole workspace to a zip file, and return its path."""
    workspace.actor.require("make backups")
    # It might otherwise take the place of the last good backup.
    workspace.database.check()
    write_backup(workspace.database.engine, workspace.folder, path)
    return path
