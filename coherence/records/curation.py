"""A response-selection set while it is being curated."""

from typing import Literal, Self

from pydantic import Field, model_validator

from coherence.records.base import Record, setting
from coherence.records.items import Turn

Method = Literal["auto", "guided", "dense", "context", "bm25", "hybrid", "content-words"]
Verdict = Literal["acceptable", "wrong", "ungrammatical"]
Outcome = Literal["pending", "acceptable", "wrong", "ungrammatical", "replaced", "withdrawn"]
State = Literal["waiting", "open", "refill", "ready", "short", "dropped", "withdrawn"]
"""A question is `waiting` for its first candidates, and needs a `refill` when too few survived.
It is `short` when no more can be found, and `dropped` when its GOLD was found wanting. One that a
curator added and then took back is `withdrawn`, and is neither listed nor counted."""

EntryKind = Literal[
    "rating",  # A rater's blind verdict or score, which votes.
    "skip",  # A rater leaves the reply to others.
    "ruling",  # A curator's verdict, which is final.
    "unsure",  # A curator leaves the reply to a rater.
    "note",  # A curator's note and reasons, which decide nothing.
    "added",  # A curator wrote, looked up or edited the reply.
    "reused",  # A curator made the reply the GOLD of a second question.
    "recheck",  # A second opinion is wanted. Its verdict is the first opinion.
    "flag",  # The question is sent back to curation, for the reason in the note.
    "resolved",  # A curator has dealt with the question's flags.
    "undo",
]
BLIND_KINDS: tuple[EntryKind, ...] = ("rating", "skip")
DECISION_KINDS: tuple[EntryKind, ...] = ("ruling", "unsure")

VERDICT_LABELS: dict[Verdict, str] = {
    "acceptable": "Acceptable reply",
    "wrong": "Wrong reply",
    "ungrammatical": "Ungrammatical",
}
REASONS = (
    "contradicts the context",
    "wrong subject",
    "wrong tense",
    "too little information",
    "off topic",
)
DROP_REASONS = ("generic", "does not follow", "broken text")
"""What a curator can find wrong with a GOLD."""
GUIDELINES = (
    "Read the context, then ask whether the next speaker could sensibly say this reply.\n"
    "A reply is acceptable if it fits, even when it is dull or not what you would have said.\n"
    "It is wrong if it is a proper sentence that makes no sense at this point.\n"
    "Call it ungrammatical only when it would be broken in any context."
)


class Mining(Record):
    """How questions are made and candidates found. It is fixed when the set is made."""

    method: Method = setting(
        "auto",
        "Retrieval",
        "guided searches by GOLD and by the context, and a model puts the best candidates first. "
        "dense is Sato et al.'s search by GOLD alone, and context searches by the context alone. "
        "bm25 and content-words compare words and need no model; hybrid merges dense and bm25. "
        "auto is guided for English, and else dense.",
    )
    judge: str = setting(
        "reply-fit",
        "Judge",
        "The model of guided retrieval: reply-fit, one that you have trained, or any other judge.",
    )
    rubric: str | None = setting(None, "Rubric", "For a judge that is a chat model.")
    screen: bool = setting(
        True,
        "Set poor questions aside",
        "For guided retrieval: leave out a question whose GOLD is generic, or does not follow "
        "from its context. You can look at these, and put them back.",
    )
    model: str = setting(
        "auto",
        "Embedding model",
        "Any sentence-transformers model, by name or folder. auto is "
        "all-MiniLM-L6-v2 for English, and otherwise a multilingual one.",
    )
    k: int = Field(10, ge=1, le=100, title="Candidates to retrieve")
    context_turns: int = Field(3, ge=1, le=50, title="Turns of context")
    gold: Literal["first", "last", "random", "every"] = setting(
        "first",
        "Which turn is GOLD",
        "Among a dialogue's turns that have a full context and fit the length limits.",
    )
    speaker: str | None = setting(
        None, "Only this speaker's turns", "Such as the agent in a support chat."
    )
    min_words: int = Field(1, ge=1, title="Fewest words in a reply")
    max_words: int = Field(60, ge=1, title="Most words in a reply")
    case: Literal["auto", "keep", "sentence", "lower"] = setting(
        "auto",
        "Case",
        "auto is lower if any source is written all in one case, and otherwise keep.",
    )
    spacing: Literal["auto", "keep", "mend"] = setting(
        "auto",
        "Spacing",
        'mend turns tokenised text, such as "i do n\'t .", into ordinary text. '
        "auto is mend if any source is tokenised, and otherwise keep.",
    )
    limit: int | None = Field(None, ge=1, title="Number of questions")
    sample: bool = setting(False, "Sample at random", "Otherwise the first questions are taken.")
    seed: int = Field(0, ge=0)

    @property
    def needs_model(self) -> bool:
        return self.method not in ("bm25", "content-words")

    @property
    def screens(self) -> bool:
        return self.method == "guided" and self.screen


class Judging(Record):
    """How candidates are judged. It can change at any time: outcomes are worked out again."""

    scale: Literal["verdicts", "scores"] = Field(
        "verdicts",
        description="Three verdicts, or Sato et al.'s scores from 1 to 5 with 0 for ungrammatical.",
    )
    ratings: int = Field(1, ge=1, le=25, title="Ratings per candidate")
    votes: int | None = setting(
        None,
        "Votes that remove a candidate",
        "Also the votes that drop a question for its GOLD. If not set, half of them.",
        ge=1,
    )
    false_needed: int = Field(3, ge=1, le=50, title="False candidates per question")
    full_share: float = setting(
        0.2,
        "Share rated in full",
        "These questions get every rating even when the outcome is settled. "
        "Agreement is computed on them.",
        ge=0,
        le=1,
    )
    guidelines: str = Field(GUIDELINES, description="Shown to everyone who judges.")
    excluded: tuple[str, ...] = ()
    """Raters whose judgements are kept but not counted."""

    @model_validator(mode="after")
    def _votes_can_be_reached(self) -> Self:
        if self.votes is not None and self.votes > self.ratings:
            raise ValueError(f"votes cannot exceed ratings, which is {self.ratings}")
        return self


class SetSource(Record):
    """A dataset, file or model that a set was made with, and its licence and citation."""

    role: Literal["questions", "repository", "ratings", "model"]
    name: str
    dataset_id: int | None = None
    hash: str = ""
    licence: str | None = None
    citation: str | None = None
    model_written: bool = False


class CuratedSet(Record):
    """A set's name, settings and sources. Its questions are stored apart."""

    id: int
    name: str
    mining: Mining
    judging: Judging
    sources: tuple[SetSource, ...]
    created_at: float

    @property
    def repositories(self) -> tuple[int, ...]:
        found = (source.dataset_id for source in self.sources if source.role == "repository")
        return tuple(dataset_id for dataset_id in found if dataset_id is not None)

    @property
    def helper(self) -> SetSource | None:
        """The model that screens its questions and orders its candidates, if one does."""
        return next((source for source in self.sources if source.role == "model"), None)

    @property
    def subject(self) -> str:
        return f"set:{self.id}"


class QuestionBase(Record):
    """A question before it has candidates."""

    id: str
    group: str
    context: tuple[Turn, ...]
    speaker: str = ""
    gold: str
    dialogue: tuple[str, ...] = ()
    """The turns of its dialogue, up to 100 either side of GOLD. None may become a candidate."""


class SetAsideQuestion(Record):
    """A question that a model kept out of a set, before anyone judged it."""

    stem: QuestionBase
    reason: Literal["generic", "does not follow"]
    fit: float
    """The model's probability that GOLD suits its own context."""
    fit_elsewhere: float | None
    """The mean of that probability in unrelated contexts, if the model was asked."""
    overruled_by: str | None = None
    """Who put it into the set after all."""


class Suggestion(Record):
    """What a model makes of a candidate. It is never a judgement, and decides no outcome."""

    wrong: float
    """The probability that a person will call it a wrong reply."""
    fit: float
    """The model's probability that it suits the context, before learning from any verdict."""
    like_gold: float
    like_context: float

    @property
    def verdict(self) -> Verdict:
        return "wrong" if self.wrong >= 0.5 else "acceptable"


class CandidateReply(Record):
    """GOLD or a candidate. Its text never changes: an edit is a new reply that replaces it."""

    id: int = 0
    key: str
    rank: int
    text: str
    origin: str
    similarity: float | None = None
    suggestion: Suggestion | None = None
    replaces: str | None = None
    author: str | None = None
    outcome: Outcome = "pending"
    wanted: bool = True
    """Whether raters are still asked about it."""
    referred: bool = False
    """Whether it awaits a second rater, because a curator is unsure or wants a second opinion."""

    @property
    def is_gold(self) -> bool:
        return self.key.startswith("gold")


class Judgement(Record):
    """One entry in a set's log of all that people said and did."""

    token: str = Field(min_length=1, max_length=80)
    """Chosen by the sender, so that an entry sent twice is stored once."""
    candidate_id: int
    rater: str = Field(min_length=1, max_length=80)
    kind: EntryKind = "rating"
    verdict: Verdict | None = None
    score: int | None = Field(None, ge=0, le=5)
    reasons: tuple[str, ...] = ()
    note: str = ""
    undoes: str | None = None
    seconds: float | None = Field(None, ge=0, allow_inf_nan=False)
    action: str | None = Field(None, max_length=80)
    """Shared by the entries that one key or click of a curator made. They are undone together."""
    suggested: Verdict | None = None
    """The model's suggestion that was on screen, or None if none was shown."""

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        values = (self.verdict is not None) + (self.score is not None)
        if values != (self.kind in ("rating", "ruling", "recheck")):
            raise ValueError("a judgement needs either a verdict or a score")
        if self.suggested and self.kind not in DECISION_KINDS:
            raise ValueError("only a curator is shown a model's suggestion")
        if (self.kind == "undo") != (self.undoes is not None):
            raise ValueError("an undo, and only an undo, names the entry that it takes back")
        return self


class QuestionState(Record):
    """A question with all its replies and all that has been said about them, oldest first."""

    position: int
    stem: QuestionBase
    rounds: int = 0
    """How many times candidates have been retrieved for it."""
    exhausted: bool = False
    state: State = "waiting"
    disputed: bool = False
    flagged: bool = False
    """Whether it has been sent back to curation, and not yet dealt with."""
    replies: tuple[CandidateReply, ...] = ()
    judgements: tuple[Judgement, ...] = ()

    @property
    def standing(self) -> list[Judgement]:
        """The entries that have not been undone."""
        undone = {entry.undoes for entry in self.judgements}
        return [entry for entry in self.judgements if entry.token not in undone]

    @property
    def withdrawn(self) -> set[int]:
        """The ids of the replies whose adding was undone, unless somebody has edited them since."""
        ids = {entry.candidate_id for entry in self.judgements if entry.kind == "added"}
        if ids:
            ids -= {entry.candidate_id for entry in self.standing if entry.kind == "added"}
            id_of = {reply.key: reply.id for reply in self.replies}
            for reply in reversed(self.replies):
                if reply.replaces and reply.id not in ids:
                    ids.discard(id_of[reply.replaces])
        return ids

    @property
    def current(self) -> list[CandidateReply]:
        """GOLD, then what a curator added, then the rest by rank."""
        withdrawn = self.withdrawn
        replaced = {reply.replaces for reply in self.replies if reply.id not in withdrawn}
        kept = [r for r in self.replies if r.key not in replaced and r.id not in withdrawn]
        return sorted(kept, key=lambda reply: (not reply.is_gold, not reply.author, reply.rank))

    @property
    def gold(self) -> str:
        return next((reply.text for reply in self.current if reply.is_gold), self.stem.gold)


class Card(Record):
    """All that a rater is told about a reply."""

    code: str
    position: int
    context: tuple[Turn, ...]
    speaker: str
    text: str
