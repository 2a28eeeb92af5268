"""The items that datasets hold: one record for each kind of dataset."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from coherence.records.base import Record


class Turn(Record):
    """One utterance of a dialogue, and who said it."""

    speaker: str
    text: str


class Item(Record):
    """One entry of a dataset."""

    id: str
    group: str | None = None
    """Shared by related items, which splits keep together and intervals resample together."""
    meta: dict[str, Any] = Field(default_factory=dict, exclude_if=lambda meta: not meta)
    """The file's other columns, under their own names."""

    def __hash__(self) -> int:
        return hash(self.id)


class Dialogue(Item):
    """Turns in their true order."""

    turns: tuple[Turn, ...] = Field(min_length=1)
    correct_order: tuple[int, ...] | None = None
    """The dataset's own shuffle, counted from 1: turns[k] is shown at place correct_order[k]."""

    @model_validator(mode="after")
    def _order_is_a_permutation(self) -> Self:
        places = list(range(1, len(self.turns) + 1))
        if self.correct_order is not None and sorted(self.correct_order) != places:
            raise ValueError(f"correct_order must hold each number from 1 to {len(places)} once")
        return self


class Claim(Dialogue):
    """A dialogue with a hypothesis that does or does not follow from it."""

    hypothesis: str
    label: bool
    evidence: tuple[int, int] | None = None
    """The inclusive span of turns, from 0, that supports a true hypothesis."""
    annotated: bool = False
    """Whether evidence was marked for this item; a false hypothesis has none even then."""


class Utterance(Item):
    """One line of a repository that has no dialogues."""

    text: str


class Candidate(Record):
    """A reply offered beside GOLD."""

    id: str
    text: str
    origin: str | None = None
    """What produced it: a retrieval method, 'written', 'edited', 'random', 'adversarial'."""
    reasons: tuple[str, ...] = ()
    """Why raters found it wrong."""


class Question(Item):
    """A response-selection question."""

    context: tuple[Turn, ...]
    speaker: str | None = None
    """Who gives the reply. Where the source does not say, speakers are taken to alternate."""
    gold: str
    candidates: tuple[Candidate, ...]
    """The false candidates; GOLD is not among them."""
    gold_position: int = Field(default=0, ge=0)
    """Where the source file lists GOLD among the options."""
    references: tuple[str, ...] = ()
    """Other acceptable replies."""

    @model_validator(mode="after")
    def _gold_is_among_the_options(self) -> Self:
        if self.gold_position > len(self.candidates):
            raise ValueError(f"gold_position must be at most {len(self.candidates)}")
        return self

    @property
    def options(self) -> tuple[str, ...]:
        """GOLD and the false candidates, in the source file's order."""
        texts = [candidate.text for candidate in self.candidates]
        texts.insert(self.gold_position, self.gold)
        return tuple(texts)


class Context(Item):
    """Turns that await a reply, with any references for it."""

    context: tuple[Turn, ...] = Field(min_length=1)
    references: tuple[str, ...] = ()


class Answer(Record):
    """An answer to a question about a passage; start and end are character offsets into it."""

    text: str
    start: int | None = None
    end: int | None = None


class Exchange(Record):
    """One question of a conversation about a passage, with its references."""

    id: str
    """QuAC's own question id, or '<dialogue id>_q#<turn_id>' for CoQA."""
    question: str
    answer: Answer
    """The answer that the next question builds on. CoQA's offsets mark its rationale."""
    references: tuple[str, ...] = Field(min_length=1)
    """Every reference that the official scorer reads, in the file's order."""
    yesno: Literal["y", "n", "x"] = "x"
    followup: Literal["y", "n", "m"] = "m"


class Conversation(Item):
    """Questions and answers about one passage."""

    style: Literal["quac", "coqa"]
    """Which official scorer applies, and which word abstains."""
    passage: str
    """Without the ' CANNOTANSWER' that QuAC appends; an abstention has no offsets."""
    exchanges: tuple[Exchange, ...] = Field(min_length=1)
    title: str = ""
    section: str = ""
    background: str = ""

    @property
    def abstention(self) -> str:
        return "CANNOTANSWER" if self.style == "quac" else "unknown"


class Rewrite(Item):
    """A self-contained form of a QuAC question; `id` is that question's id."""

    question: str
    rewrite: str


class RatedReply(Item):
    """A system's reply with people's ratings. Replies to one context share a `group`."""

    system: str
    context: tuple[Turn, ...] = ()
    reply: str = ""
    references: tuple[str, ...] = ()
    is_reference: bool = False
    """The reply is the reference itself, so no metric may score it."""
    ratings: dict[str, tuple[float, ...]]
    """For each aspect, every rater's score."""
    metrics: dict[str, float] = Field(default_factory=dict)
    """Scores that the file brought with it."""


class RatedQuestion(Item):
    """A line of the published human_scores.jsonl, with its text where the TSV lies beside it."""

    scores: tuple[tuple[int, ...], ...]
    """For GOLD and then each false candidate, every rating from 0 to 5."""
    question: Question | None = None


Kind = Literal[
    "dialogues",
    "entailment",
    "utterances",
    "selection",
    "qa",
    "rewrites",
    "ratings",
    "judgements",
    "contexts",
]

ITEM_TYPES: dict[Kind, type[Item]] = {
    "dialogues": Dialogue,
    "entailment": Claim,
    "utterances": Utterance,
    "selection": Question,
    "qa": Conversation,
    "rewrites": Rewrite,
    "ratings": RatedReply,
    "judgements": RatedQuestion,
    "contexts": Context,
}


_SPOKEN = (
    "turns", "context", "passage", "exchanges", "hypothesis", "gold", "candidates",
    "text", "question", "answer", "reply", "references",
)  # fmt: skip


def texts_of(value: object) -> list[str]:
    """List what is said in an item, without its ids, speakers and `meta`."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, tuple):
        return [text for each in value for text in texts_of(each)]
    if isinstance(value, Turn):
        return [value.text]
    fields = vars(value) if isinstance(value, Record) else {}
    return [text for name in _SPOKEN if name in fields for text in texts_of(fields[name])]
