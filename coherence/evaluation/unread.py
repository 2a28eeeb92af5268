"""No output replaces a file of judgements that the workspace does not have."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from coherence.features.curation import batches
from coherence.features.curation.filled import FilledRow, Rows, answered
from coherence.features.rating import files
from coherence.formats.limits import MEGABYTE
from coherence.formats.rows import readable_rows
from coherence.records.errors import InputError
from coherence.store.workspace import Workspace

_LARGEST_SHEET = 64 * MEGABYTE
"""Nobody fills more by hand, and reading a larger file would slow every export."""

_Reader = Callable[[Workspace, Any, Path, Rows], Sequence[FilledRow[Any]]]


def keep_unread(workspace: Workspace, path: Path) -> None:
    """Refuse `path` as an output if it is a filled sheet that has not been read in."""
    if not path.is_file() or path.stat().st_size > _LARGEST_SHEET:
        return
    kinds: list[tuple[Sequence[str], Sequence[object], _Reader, str]] = [
        (batches.COLUMNS, workspace.sets.all(), batches.filled_rows, "judge SET"),
        (files.COLUMNS, workspace.rounds.all(), files.filled_rows, "rate ROUND"),
    ]
    for columns, owners, read, command in kinds:
        unread = bool(rows := answered(readable_rows(path, columns), "verdict", "score"))
        for owner in owners:
            with suppress(InputError):
                unread = unread and not all(r.was_read for r in read(workspace, owner, path, rows))
        if unread:
            raise InputError(
                f"{path} holds judgements that have not been read in, and is left as it is. Add "
                f"them with `coherence {command} --file {path.name}`, or write to another file."
            )
