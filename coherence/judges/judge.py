"""The interface that every judge implements."""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

from pydantic import Field

from coherence.records.base import Record
from coherence.records.items import Turn


class ReplyInContext(Record):
    """What a judge reads: a reply, the turns before it, and any references for it."""

    context: tuple[Turn, ...]
    reply: str
    references: tuple[str, ...] = ()


class ReplyPair(ReplyInContext):
    """Two replies to one context. `reply` is shown first."""

    second: str


class WholeDialogue(ReplyInContext):
    """A dialogue, in which all the turns of one speaker are judged together."""

    speaker: str
    reply: str = ""


class JudgeScore(Record):
    """A judge's score for one reply. It is a model's, and never counts as a person's rating."""

    score: float
    reason: str = ""
    probabilities: dict[str, float] = Field(default_factory=dict, exclude_if=lambda p: not p)
    """Of each answer that a chat model could give, if `score` is their weighted mean."""
    truncated: bool = Field(default=False, exclude_if=lambda truncated: not truncated)
    """The judge read only the end of the context."""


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


@runtime_checkable
class PairJudge(Protocol):
    """A judge that can also read two replies side by side, and score a `WholeDialogue` at once."""

    def prefer(self, pairs: Sequence[ReplyPair]) -> list[JudgeScore]:
        """Score each pair: 1 if the first reply is better, 0 if the second, and 0.5 for a tie."""


def share(judge: Judge, score: float) -> float:
    """Put a judge's score on a scale from 0 to 1."""
    lowest, highest = judge.scale
    return (score - lowest) / (highest - lowest)
