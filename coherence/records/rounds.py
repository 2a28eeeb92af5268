"""A round of rating: several systems' replies to the same contexts, and what raters gave them."""

from typing import Literal, Self

from pydantic import Field, model_validator

from coherence.records.base import Record, setting
from coherence.records.items import Turn

SCALE = ("Makes no sense", "Poor", "Passable", "Good", "Fits well")
"""What the scores from 1 mean."""


class RoundSettings(Record):
    """What a round asks of its raters, and how many contexts it samples."""

    contexts: int = setting(
        50, "Contexts", "A seeded sample of those that all runs answered.", ge=1
    )
    aspect: str = setting(
        "appropriateness",
        "What is rated",
        "The name that these ratings have in tables and charts.",
        pattern=r"^\w+( \w+)*$",
        max_length=40,
    )
    question: str = setting(
        "How well does this reply fit here?",
        "Question",
        "Shown above every reply.",
        min_length=1,
        max_length=200,
    )
    seed: int = setting(0, "Seed", "Decides the sample.", ge=0)
    guidelines: str = setting(
        "Read the context, then rate the reply as the next thing that its speaker says. Ignore "
        "capital letters and the spacing of punctuation. Skip a reply only if you cannot judge it.",
        "Guidelines",
        "Raters can open them under the deck.",
    )


class Round(Record):
    """A round's name, settings and systems. Its replies are stored apart."""

    id: int
    name: str
    settings: RoundSettings
    runs: dict[str, int]
    """Each system's name, and the run that wrote its replies."""
    created_at: float


class RoundReply(Record):
    """One reply to rate. Systems that wrote the same words share it."""

    code: str
    """Drawn at random, so that it tells nothing and names no reply in another workspace."""
    position: int
    """Its context's place in the round."""
    item: str
    cluster: str
    context: tuple[Turn, ...]
    speaker: str | None = None
    references: tuple[str, ...]
    text: str
    systems: tuple[str, ...]


class Rating(Record):
    """One entry in a round's log. A change or an undo is a later entry."""

    token: str = Field(min_length=1, max_length=80)
    """Chosen by the sender, so that an entry sent twice is stored once."""
    code: str = Field(max_length=80)
    """The reply that was on screen."""
    rater: str = Field(min_length=1, max_length=80)
    kind: Literal["rating", "skip", "undo"] = "rating"
    score: int | None = Field(None, ge=1, le=len(SCALE))
    note: str = ""
    undoes: str | None = None
    seconds: float | None = Field(None, ge=0, allow_inf_nan=False)

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if (self.kind == "rating") != (self.score is not None):
            raise ValueError("a rating, and only a rating, has a score")
        if (self.kind == "undo") != (self.undoes is not None):
            raise ValueError("an undo, and only an undo, names the entry that it takes back")
        return self
