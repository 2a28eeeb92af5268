"""Backing up and restoring."""

from pathlib import Path

from coherence.store.backups import write_backup
from coherence.store.restoring import restore_backup
from coherence.store.workspace import Workspace


def back_up(workspace: Workspace, path: Path) -> Path:
    workspace.actor.require("make backups")
    # It might otherwise take the place of the last good backup.
    workspace.database.check()
    write_backup(workspace.database.engine, workspace.folder, path)
    return path


def restore(workspace: Workspace, path: Path) -> None:
    workspace.actor.require("restore backups")
    restore_backup(workspace.database.url, workspace.folder, path)
