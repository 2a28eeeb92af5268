"""The interface that every judge implements."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from coherence.records.base import Record
from coherence.records.items import Turn


class ReplyInContext(Record):
    """What a judge reads: a reply, the turns before it, and any references for it."""

    context: tuple[Turn, ...]
    reply: str
    references: tuple[str, ...] = ()


class JudgeScore(Record):
    """A judge's score for one reply. It is a model's, and never counts as a person's rating."""

    score: float
    reason: str = ""


class Judge(Protocol):
    """Scores replies in their contexts. A higher score means a better reply."""

    @property
    def scale(self) -> tuple[float, float]:
        """The lowest and the highest score."""

    @property
    def needs_references(self) -> bool:
        """Whether it can score only a reply that has references."""

    @property
    def provenance(self) -> Mapping[str, str]:
        """All that decides its scores, such as a model's revision and a rubric."""

    def score(self, replies: Sequence[ReplyInContext]) -> list[JudgeScore]:
        """Return one score for each reply, in the order given."""
