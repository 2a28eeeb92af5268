"""A round of rating: what it asks, the replies or dialogues that it shows, and raters' answers."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from coherence.records.base import Record, setting
from coherence.records.errors import InputError
from coherence.records.items import Turn

RoundKind = Literal["replies", "pairs", "dialogues"]

MOST_LABELS = MOST_ASPECTS = 9
"""Each label has a digit for its key."""
PAIR_LABELS = ("Reply 1", "Reply 2", "Tie")
"""Numbered, because the speakers are often called A and B."""
UNASKED = "t"
"""Begins the code of a pair of identical replies. That is a tie, and no rater is shown it."""

_FIT = "How well does this reply fit here?"
_FIT_LABELS = ("Makes no sense", "Poor", "Passable", "Good", "Fits well")
_DEGREES = ("Not at all", "Slightly", "Moderately", "Very", "Extremely")
_LEVELS = ("Very low", "Low", "Middling", "High", "Very high")
_QUALITY = ("Very bad", "Bad", "Passable", "Good", "Very good")
_ADJECTIVES = {
    "fluency": "fluent",
    "coherence": "coherent",
    "consistency": "consistent",
    "specificity": "specific",
    "engagingness": "engaging",
    "helpfulness": "helpful",
}
READY_ASPECTS = ("appropriateness", "overall", *_ADJECTIVES)
"""Those that come with a question and labels of their own."""
GUIDELINES: dict[RoundKind, str] = {
    "replies": "Read the context, then rate the reply as the next thing that its speaker says. "
    "Ignore capital letters and the spacing of punctuation. Skip a reply only if you cannot "
    "judge it.",
    "pairs": "Read the context and both replies, then choose one. Their sides were drawn at "
    "random. Choose Tie if you find no difference, and skip a pair only if you cannot judge it.",
    "dialogues": "Read the whole dialogue, then rate the system's part in it. Ignore capital "
    "letters and the spacing of punctuation. Skip a dialogue only if you cannot judge it.",
}


def usual_aspect(kind: RoundKind) -> str:
    """Return the name of what a round asks unless it is told otherwise."""
    return "appropriateness" if kind == "replies" else "overall"


def usual_wording(name: str, kind: RoundKind) -> tuple[str, tuple[str, ...]]:
    """Return the question that an aspect has unless another is given, and its labels."""
    what = "the system in this dialogue" if kind == "dialogues" else "this reply"
    if name == "appropriateness":
        whole = "How well do the system's replies fit in this dialogue?"
        single, pair = whole if kind == "dialogues" else _FIT, "Which reply fits better here?"
        labels = _FIT_LABELS
    elif name == "overall":
        single, pair, labels = f"How good is {what}?", "Which reply is better?", _QUALITY
    elif word := _ADJECTIVES.get(name):
        single, pair, labels = f"How {word} is {what}?", f"Which reply is more {word}?", _DEGREES
    else:
        noun, labels = name.replace("_", " "), _LEVELS
        single, pair = f"How do you rate {what} for {noun}?", f"Which reply is higher in {noun}?"
    return (pair, PAIR_LABELS) if kind == "pairs" else (single, labels)


def usual_labels(name: str, question: str, kind: RoundKind) -> tuple[str, ...]:
    """Return the labels for a question. One's own question gets labels that assume no topic."""
    usual, labels = usual_wording(name, kind)
    if kind == "pairs" or question == usual:
        return labels
    return _FIT_LABELS if question == _FIT else _DEGREES


_Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]


class Aspect(Record):
    """One thing that raters are asked."""

    name: str = Field(max_length=40)
    """What its ratings are called in tables and charts."""
    question: str = Field(min_length=1, max_length=200)
    labels: tuple[_Label, ...] = Field(min_length=2, max_length=MOST_LABELS)
    """What the scores mean, from 1 up."""

    @field_validator("name")
    @classmethod
    def _is_words(cls, name: str) -> str:
        if not re.fullmatch(r"\w+( \w+)*", name):
            raise ValueError("Name an aspect with letters, digits and spaces alone")
        return name

    @field_validator("labels")
    @classmethod
    def _are_unambiguous(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        if len({label.casefold() for label in labels}) < len(labels):
            raise ValueError("No two labels may be the same")
        for score, label in enumerate(labels, 1):
            if re.fullmatch(r"[-+]?[\d.]+", label) and label != str(score):
                raise ValueError(f"Scores count from 1, so score {score} cannot be called {label}")
        return labels


class RoundSettings(Record):
    """What a round asks of its raters, and how much it samples."""

    kind: RoundKind = "replies"
    aspects: tuple[Aspect, ...] = Field(default=(), min_length=1, max_length=MOST_ASPECTS)
    contexts: int = setting(
        50, "Contexts", "A seeded sample of those that all runs answered.", ge=1
    )
    pairs_per_context: int = setting(
        6,
        "Most pairs for a context",
        "Four systems make six pairs. Where there are more, the systems take turns.",
        ge=1,
    )
    system_column: str | None = None
    """The key of `meta` that names each dialogue's system."""
    datasets: tuple[int, ...] = ()
    """The ids of those from which whole dialogues were drawn. Making the round sets them."""
    seed: int = setting(0, "Seed", "Decides the sample.", ge=0)
    guidelines: str = setting("", "Guidelines", "Raters can open them while they rate.")

    @model_validator(mode="before")
    @classmethod
    def _spelt_out(cls, values: Any) -> Any:
        return with_aspects(values) if isinstance(values, Mapping) else values

    @model_validator(mode="after")
    def _asks_each_thing_once(self) -> Self:
        if len({aspect.name.casefold() for aspect in self.aspects}) < len(self.aspects):
            raise ValueError("Two aspects have the same name. Give each its own")
        if self.kind == "pairs" and any(one.labels != PAIR_LABELS for one in self.aspects):
            raise ValueError("A pair is answered with 1, 2 or a tie. Leave the labels out")
        return self


def with_aspects(values: Mapping[str, Any]) -> dict[str, Any]:
    """Gather the settings that describe aspects into `aspects`, and fill in what they leave out.

    `aspect` or `aspects` names them. `question.NAME` and `labels.NAME` word one of them, and so
    do `question` and `labels` where there is only one.
    """
    rest = dict(values)
    kind = rest.get("kind", "replies")
    if not isinstance(kind, str) or kind not in GUIDELINES:
        return rest
    given = [each for key in ("aspect", "aspects") for each in _listed(rest.pop(key, ()), ",")]
    # A question of one's own need not be about the usual aspect.
    unnamed = usual_aspect(kind)
    if rest.get("question") not in (None, usual_wording(unnamed, kind)[0]):
        unnamed = "rating"
    aspects = [dict(e) if isinstance(e, Mapping | Aspect) else {"name": e} for e in given]
    aspects = aspects or [{"name": unnamed}]
    for key in list(rest):
        field, _, name = key.partition(".")
        if field in ("question", "labels"):
            named = [one for one in aspects if name in ("", one.get("name"))]
            if len(named) != 1:
                known = ", ".join(str(one.get("name")) for one in aspects)
                raise InputError(
                    f"The setting '{key}' must belong to one of the aspects ({known}). Write it "
                    f"as {field}.NAME, and list the names in the setting 'aspects'."
                )
            named[0][field] = rest.pop(key)
    for one in aspects:
        name = str(one.get("name"))
        question = str(one.setdefault("question", usual_wording(name, kind)[0])).strip()
        labels = _listed(one.get("labels") or (), "|,") or usual_labels(name, question, kind)
        one |= {"question": question, "labels": labels}
    return {"guidelines": GUIDELINES[kind]} | rest | {"aspects": aspects}


def _listed(value: Any, separators: str) -> list[Any]:
    """A list as it is, or a text split at the first of the separators that it holds."""
    if not isinstance(value, str):
        return list(value) if isinstance(value, list | tuple) else [value]
    separator = next((each for each in separators if each in value), separators[0])
    return [part.strip() for part in value.split(separator)]


class Round(Record):
    """A round's name, settings and systems. Its replies are stored apart."""

    id: int
    name: str
    settings: RoundSettings
    runs: dict[str, int | None]
    """Each system's name when the round was made, and any run that wrote its replies."""
    created_at: float


class RoundReply(Record):
    """One reply, pair or dialogue, to rate on one aspect. Systems with the same words share it."""

    code: str
    """Drawn at random, so that it tells nothing and names no reply in another workspace. Later
    aspects of the same reply add a hyphen and their number."""
    position: int
    """Its context's place in the round."""
    item: str
    cluster: str
    context: tuple[Turn, ...]
    """The turns before the reply, or the whole dialogue."""
    speaker: str | None = None
    references: tuple[str, ...]
    text: str
    systems: tuple[str, ...]
    aspect: int = 0
    """Its place among the round's aspects."""
    text_b: str | None = None
    """In a pair, the reply on the right."""
    systems_b: tuple[str, ...] = ()
    """In a pair, the system that each of `systems` is compared with."""


class Rating(Record):
    """One entry in a round's log. A change or an undo is a later entry."""

    token: str = Field(min_length=1, max_length=80)
    """Chosen by the sender, so that an entry sent twice is stored once."""
    code: str = Field(max_length=80)
    """The reply that was on screen."""
    rater: str = Field(min_length=1, max_length=80)
    kind: Literal["rating", "skip", "undo"] = "rating"
    score: int | None = Field(None, ge=1, le=MOST_LABELS)
    """The number of a label, from 1."""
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
