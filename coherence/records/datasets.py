"""What the workspace knows about a dataset."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from coherence.records.base import Record
from coherence.records.errors import InputError
from coherence.records.items import Kind

KIND_LABELS: dict[Kind, str] = {
    "dialogues": "dialogues",
    "entailment": "hypotheses",
    "utterances": "utterances",
    "selection": "selection questions",
    "qa": "passages with questions",
    "rewrites": "rewritten questions",
    "ratings": "rated replies",
    "judgements": "rated questions",
    "contexts": "contexts",
}
_SINGULARS = {"entailment": "hypothesis", "qa": "passage with questions", "ratings": "rated reply"}


class Source(Record):
    """Where a dataset came from."""

    description: str = ""
    format: str | None = None
    licence: str | None = None
    citation: str | None = None
    model_written: bool = False
    details: dict[str, Any] = Field(default_factory=dict)


class DatasheetSection(Record):
    """One part of the account of how a dataset was made, in plain text."""

    title: str
    lines: tuple[str, ...]


class Dataset(Record):
    """A named, unchangeable list of items."""

    id: int
    name: str
    kind: Kind
    size: int
    hash: str
    source: Source
    created_at: float

    @property
    def noun(self) -> str:
        """What its items are called, in the singular if it has one."""
        label = KIND_LABELS[self.kind]
        return _SINGULARS.get(self.kind, label[:-1]) if self.size == 1 else label

    def require(self, kinds: Sequence[Kind], purpose: str) -> None:
        """Refuse a dataset of any other kind. `purpose` says in the message what needs it."""
        if self.kind not in kinds:
            wanted = " or ".join(KIND_LABELS[kind] for kind in kinds)
            raise InputError(
                f"'{self.name}' holds {KIND_LABELS[self.kind]}, but {purpose} needs {wanted}. "
                "Choose another dataset."
            )
