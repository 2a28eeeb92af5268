"""Defines the task's settings, inputs and outputs, and shuffles dialogues into cases."""

from collections.abc import Sequence
from typing import Annotated, Literal, Protocol

from pydantic import AfterValidator, Field

from coherence.backends.prompts import Precision, require_placeholders
from coherence.evaluation.task import Case
from coherence.records.base import Record, setting
from coherence.records.items import Dialogue, Turn
from coherence.records.orders import Order, seeded, shown_turns, shuffle_of

Tags = Literal["given", "renamed", "hidden"]

_RANDOM_TAGS = "JKLMNPRSTVWXYZ"

PROMPT = """\
The {count} numbered turns below belong to one dialogue, but they have been shuffled.

{dialogue}

Give the numbers in the order in which the turns were spoken. Use each number once, and reply \
with nothing but a comma-separated list in square brackets."""

Prompt = Annotated[
    str,
    AfterValidator(require_placeholders("dialogue")),
    Field(
        title="Prompt",
        description="For models that write their answer. {dialogue} becomes the numbered turns, "
        "and {count} how many there are.",
    ),
]


class ReconstructSettings(Record):
    """The settings of a reconstruction run."""

    shuffles: Literal["own", "new"] = setting(
        "own", "Shuffles", "Use the dataset's own shuffles where it has them, or draw new ones."
    )
    repeats: int = setting(
        1,
        "Shuffles of each dialogue",
        "Several show how much a result depends on the shuffle.",
        ge=1,
        le=100,
    )
    tags: Tags = setting(
        "given",
        "Speaker names",
        "Names give much away where one speaker always opens. Renaming them at random "
        "hides who opens, and hiding them also hides who alternates.",
    )
    decoding: Literal["free", "constrained"] = setting(
        "free",
        "Decoding",
        "Free output may be no order at all, and is scored as it is. Constrained "
        "output always uses each turn once.",
    )
    distinct: bool = setting(
        False,
        "Leave out repeated dialogues",
        "Keep only the first of dialogues that have the same turns.",
    )
    precision: Precision = "float32"
    prompt: Prompt = PROMPT


class ShuffledDialogue(Case):
    """One shuffle of a dialogue. Its id is the dialogue's, with '#2'... for later repeats."""

    dialogue_id: str
    repeat: int = 0
    shown: tuple[Turn, ...]
    """The turns as the system sees them. A hidden speaker is the empty string."""
    correct_order: Order


class Ordering(Record):
    """A system's output for one shuffle: the order, and the text that it read and wrote."""

    order: Order
    """As the system gave it: it may drop, repeat or invent places."""
    raw: str = ""
    prompt: str = ""


def shuffle_dialogues(
    dialogues: Sequence[Dialogue], settings: ReconstructSettings, seed: int
) -> list[ShuffledDialogue]:
    """Make a case of each shuffle of each dialogue. A dialogue of one turn is left out."""
    first: dict[tuple[Turn, ...], Dialogue] = {}
    cases = []
    for dialogue in dialogues:
        original = first.setdefault(dialogue.turns, dialogue)
        if len(dialogue.turns) < 2 or (settings.distinct and original is not dialogue):
            continue
        for repeat in range(settings.repeats):
            order = shuffle_of(dialogue, seed, own=settings.shuffles == "own", repeat=repeat)
            turns = _retagged(dialogue.turns, settings.tags, seed, dialogue.id, repeat)
            cases.append(
                ShuffledDialogue(
                    id=f"{dialogue.id}#{repeat + 1}" if repeat else dialogue.id,
                    cluster=dialogue.group or original.group or original.id,
                    dialogue_id=dialogue.id,
                    repeat=repeat,
                    shown=shown_turns(turns, order),
                    correct_order=order,
                )
            )
    return cases


def _retagged(turns: Sequence[Turn], tags: Tags, *draw: object) -> Sequence[Turn]:
    if tags == "given":
        return turns
    speakers = list(dict.fromkeys(turn.speaker for turn in turns))
    names = [""] * len(speakers)
    if tags == "renamed":
        rounds = range(len(speakers) // len(_RANDOM_TAGS) + 1)
        pool = [f"{letter}{number or ''}" for number in rounds for letter in _RANDOM_TAGS]
        names = seeded("tags", *draw).sample(pool, len(speakers))
    name_of = dict(zip(speakers, names, strict=True))
    return [Turn(speaker=name_of[turn.speaker], text=turn.text) for turn in turns]


class Reconstructor(Protocol):
    """The interface of a reconstruction system."""

    def __call__(self, cases: Sequence[ShuffledDialogue], seed: int, /) -> list[Ordering]:
        """Return an ordering for each case, made from its `shown` turns."""
