"""The settings, cases and outputs of response selection."""

from typing import Literal

from pydantic import Field

from coherence.backends.prompts import Precision
from coherence.evaluation.task import Case
from coherence.records.base import Record
from coherence.records.items import Question

LossReduction = Literal["mean", "sum"]
"""How a candidate's token losses become the one loss that is compared."""

LossKind = Literal["own", "summed", "chance"]
"""What a loss without a count of tokens is: the system's own score of the whole reply, a sum over
tokens whose mean is unknown, or a tie that stands for a guess."""


class SelectSettings(Record):
    """The settings of a run of `select`."""

    context: bool = Field(
        True,
        title="Show the context",
        description="Without it, accuracy above chance means that the candidates alone give "
        "GOLD away.",
    )
    chat_template: bool = Field(
        False,
        title="Use the model's chat template",
        description="Otherwise every model reads the same plain transcript, a line per turn.",
    )
    origin: str | None = Field(
        None,
        title="Only false candidates of this origin",
        description="For example adversarial or random in DailyDialog++. A question that has "
        "none of them is left out.",
    )
    precision: Precision = "float32"


class SelectCase(Case):
    """A question to answer."""

    question: Question
    """With only the false candidates that the run takes."""


class OptionLoss(Record):
    """The loss that a system gives to GOLD or to one false candidate."""

    total: float
    """Summed over the tokens. A system that has no tokens gives any number; lower is better."""
    length: int | None = None
    """How many tokens were scored."""
    continuation: str | None = None
    """The exact string scored after the prompt."""
    tokens: tuple[str, ...] = ()
    token_losses: tuple[float, ...] = ()

    def by(self, rule: LossReduction) -> float:
        """Return the mean or the summed loss. Without a count of tokens, both are the total."""
        return self.total / self.length if rule == "mean" and self.length else self.total


class Losses(Record):
    """A system's losses for all the options of one question."""

    options: tuple[OptionLoss, ...]
    """GOLD and the false candidates, in the source file's order."""
    prompt: str | None = None
    """Exactly what a language model read before each option."""
    truncated: bool = False
    kind: LossKind = "own"
