"""From a file to a dataset, all or nothing."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name

from pydantic import Field

from coherence import formats, registry
from coherence.datasets.catalogue import source_of
from coherence.records.base import Record, gc_paused
from coherence.records.datasets import Source
from coherence.records.items import Kind
from coherence.store.workspace import Workspace


class Imported(Record):
    """What an import stored, how it read the file, and what it skipped."""

    name: str
    kind: Kind
    items: int
    skipped: tuple[dict[str, str], ...] = ()
    warnings: tuple[str, ...] = ()
    read_as: formats.ReadAs | None = None
    runs: dict[str, str] = Field(default_factory=dict, exclude_if=lambda runs: not runs)
    """For a table of outputs, each system's run."""


@gc_paused()
def import_file(
    workspace: Workspace,
    path: Path,
    name: str,
    format: str | None = None,
    part: str | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    *,
    encoding: str | None = None,
    grouping: str | None = None,
    keep: Sequence[str] = (),
) -> Imported:
    """Read a file and store it under `name`. The other arguments are those of `formats.read`."""
    workspace.actor.require("import files")
    workspace.check_name(name)
    parsed = formats.read(
        path,
        format=format,
        part=part,
        columns=columns,
        encoding=encoding,
        grouping=grouping,
        keep=keep,
    )
    return save_parsed(workspace, parsed, name, source_of(path))


def save_parsed(
    workspace: Workspace, parsed: formats.Parsed, name: str, source: Source
) -> Imported:
    """Store what was read. It becomes a dataset, unless a feature takes that kind of item."""
    workspace.actor.require("import files")
    imported = Imported(
        name=name,
        kind=parsed.kind,
        items=len(parsed.items),
        skipped=tuple(row.model_dump() for row in parsed.skipped),
        warnings=tuple(parsed.warnings),
        read_as=parsed.read_as,
    )
    details = source.details | imported.model_dump(
        mode="json", include={"skipped", "warnings", "read_as"}
    )
    source = source.model_copy(update=parsed.credit | {"format": parsed.format, "details": details})
    importer = registry.merged("importers").get(parsed.kind)
    if importer and parsed.outputs:
        runs = resolve_name(importer)(workspace, name, parsed.items, source, parsed.outputs)
        return imported.model_copy(update={"runs": runs})
    if importer:
        resolve_name(importer)(workspace, name, parsed.items, source)
    else:
        workspace.datasets.add(name, parsed.kind, parsed.items, source)
    return imported
