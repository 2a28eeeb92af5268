"""The catalogue of public datasets."""

import tomllib
from pathlib import Path

from pydantic import Field, ValidationError

from coherence.records.base import Record
from coherence.records.errors import InputError
from coherence.records.items import Kind


class CatalogueEntry(Record):
    """Describes one public dataset: where to get it, its checksum, licence and citation."""

    name: str
    title: str
    kind: Kind
    description: str
    url: str | None = None
    """None where there is no single file to download."""
    homepage: str
    file: str
    """The file's name, as a mirror folder has it."""
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    size: int | None = None
    """In bytes."""
    part: str | None = None
    licence: str
    citation: str


def read_catalogue(path: Path) -> list[CatalogueEntry]:
    """Read the catalogue's entries in order. Each is a TOML table under the dataset's name."""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"The catalogue {path} cannot be read: {error}. Restore it.") from None
    entries = []
    for name, table in tables.items():
        try:
            fields = {**table, "name": name} if isinstance(table, dict) else table
            entries.append(CatalogueEntry.model_validate(fields))
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, (name, *first["loc"])))
            raise InputError(f"{path}, {where}: {first['msg']}. Correct that entry.") from None
    return entries
