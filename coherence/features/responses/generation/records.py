"""The settings, cases and outputs of reply generation."""

from typing import Literal

from pydantic import Field

from coherence.backends.prompts import Precision
from coherence.evaluation.task import Case
from coherence.records.base import Record
from coherence.records.items import Turn


class GenerateSettings(Record):
    """The settings of a run of `generate`."""

    decoding: Literal["greedy", "beam", "sampling"] = Field(
        "greedy", title="Decoding", description="Sampling is seeded for each item."
    )
    max_new_tokens: int = Field(
        40, ge=1, le=1024, title="Most tokens in a reply", description="A reply stops there."
    )
    beams: int = Field(4, ge=2, le=64, title="Beams", description="For beam decoding.")
    temperature: float = Field(
        1.0, ge=0.01, le=10, title="Temperature", description="For sampling; lower is safer."
    )
    top_p: float = Field(
        1.0,
        ge=0.01,
        le=1,
        title="Top p",
        description="For sampling: draw only from the likeliest tokens that hold this much "
        "probability.",
    )
    context_turns: int | None = Field(
        None,
        ge=1,
        title="Reply after this many turns",
        description="For dialogues: the next turn is the reference, and dialogues without one "
        "are left out. If it is not set, the last turn is the reference.",
    )
    repository: str | None = Field(
        None,
        title="Repository for overlap",
        description="The dialogue dataset from which overlap takes its replies. If it is not "
        "set, they come from the run's other items.",
    )
    embedding_model: str | None = Field(
        None,
        title="Model for embedding similarity",
        description="Any sentence-transformers model, or auto for one that reads the references' "
        "language. If it is not set, similarity is not measured.",
    )
    judge: str | None = Field(
        None,
        title="Judge",
        description="A model that scores each reply in its context, and needs no references: "
        "reply-fit, hf:MODEL, openai:MODEL, likelihood:MODEL or py:module:attribute.",
    )
    rubric: str | None = Field(
        None,
        title="The judge's rubric",
        description="For a chat model: a built-in rubric's name, or your own words.",
    )
    chat_template: bool = Field(
        False,
        title="Use the model's chat template",
        description="Otherwise every model continues the same plain transcript.",
    )
    precision: Precision = "float32"


class GenerateCase(Case):
    """A context to reply to, with its reference replies."""

    context: tuple[Turn, ...]
    speaker: str | None = None
    """Who gives the reply, if not the one whose turn it would be."""
    references: tuple[str, ...]
    nearest: str = ""
    """The repository's turn that shares most words with the context."""
    embedded: bool = False
    """Whether the reply's similarity to the references is measured."""


class Judgement(Record):
    """What a judge made of a reply. It is a model's, and never counts as a person's rating."""

    by: str
    scale: tuple[float, float]
    score: float | None = None
    """None if the judge could not score the reply, and `reason` then says why."""
    reason: str = ""
    probabilities: dict[str, float] = Field(default_factory=dict, exclude_if=lambda p: not p)
    truncated: bool = Field(default=False, exclude_if=lambda truncated: not truncated)


class GeneratedReply(Record):
    """A system's reply to one context."""

    text: str
    reasoning: str = Field(default="", exclude_if=lambda reasoning: not reasoning)
    """What the model wrote before its reply, which no metric and no rater sees."""
    prompt: str | None = None
    """Exactly what a language model read."""
    truncated: bool = False
    """It read only the end of the context."""
    similarity: float | None = None
    judge: Judgement | None = Field(default=None, exclude_if=lambda judge: judge is None)
