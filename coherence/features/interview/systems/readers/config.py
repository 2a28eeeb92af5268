"""Stores a reader's architecture and sizes. Nothing here loads torch."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from coherence.backends import hub
from coherence.records.base import Record
from coherence.records.errors import InputError

Architecture = Literal["bert", "graphflow", "ham", "excord"]
_FILE = "reader.json"


class ReaderConfig(Record):
    """All that is needed to rebuild a reader, apart from its weights."""

    architecture: Architecture
    history_turns: int
    query_tokens: int = 64
    window: int = 512
    abstain_margin: float = 0.0
    """By how much 'no answer' must lead. It is tuned on validation data."""
    weigh_spans: bool = False
    distances: bool = False
    # GraphFlow's own.
    joint: bool = False
    width: int = 300
    neighbours: int = 10
    hops: int = 3

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.model_dump_json(indent=2), encoding="utf-8")


def reader_config(name: str) -> ReaderConfig | None:
    """Read a model's configuration, or return None if it is not one of these readers."""
    folder = hub.local_folder(name)
    if folder is None or not (folder / _FILE).is_file():
        return None
    try:
        return ReaderConfig.model_validate_json((folder / _FILE).read_bytes())
    except ValidationError:
        raise InputError(f"{folder / _FILE} is damaged. Restore it, or train again.") from None
