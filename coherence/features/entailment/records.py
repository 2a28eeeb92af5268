"""Defines the task's settings, inputs and outputs, and builds the cases of each condition."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, Protocol, Self

from pydantic import AfterValidator, Field, model_validator

from coherence.backends.prompts import Precision, require_placeholders
from coherence.evaluation.task import Case
from coherence.records.base import Record, setting
from coherence.records.errors import InputError
from coherence.records.items import Claim, Turn
from coherence.records.jobs import Result
from coherence.records.orders import arranged, completed, inverse, is_permutation, shuffle_of

Condition = Literal["original", "shuffled", "reconstructed"]
Positions = tuple[int, ...]

PROMPT = """\
Read this dialogue.

{dialogue}

Hypothesis: {hypothesis}

Does the hypothesis follow from the dialogue? Reply with one word: {labels}."""

Prompt = Annotated[
    str,
    AfterValidator(require_placeholders("dialogue", "hypothesis")),
    Field(
        title="Prompt",
        description="For models that write their answer. {dialogue} and {hypothesis} are filled "
        "in; {labels} becomes 'True or False', and then 'False or True'.",
    ),
]


class EntailSettings(Record):
    """The settings of an entailment run."""

    condition: Condition = setting(
        "original",
        "Order of turns",
        "As spoken, shuffled, or as a reconstruction run ordered them.",
    )
    orders: str | None = setting(
        None,
        "Reconstruction run",
        "The run, such as run-12, whose orders the reconstructed condition uses.",
    )
    spans: bool = setting(
        False,
        "Measure coherence",
        "Also judge every span of consecutive turns, where evidence is marked.",
    )
    rule: Literal["contradiction", "argmax"] = setting(
        "contradiction",
        "Rule for NLI models",
        "Say true when entailment outscores contradiction, or with argmax only when it "
        "also outscores neutral.",
    )
    precision: Precision = "float32"
    prompt: Prompt = PROMPT

    @model_validator(mode="after")
    def _orders_go_with_their_condition(self) -> Self:
        if self.condition == "reconstructed" and not self.orders:
            raise ValueError(
                "The reconstructed condition needs a reconstruction run. Name one, as in "
                "--set orders=run-12"
            )
        if self.orders and self.condition != "reconstructed":
            raise ValueError(
                "Only the reconstructed condition uses a run's orders. Add "
                "--set condition=reconstructed, or leave the run out"
            )
        return self


class EntailCase(Case):
    """A hypothesis with its dialogue, whose turns are in the order of one condition."""

    turns: tuple[Turn, ...]
    """As presented to the system."""
    positions: Positions
    """For each presented turn, its index from 0 in the original dialogue."""
    hypothesis: str
    label: bool
    evidence: tuple[int, int] | None = None
    """The inclusive span of original turns that supports a true hypothesis."""
    annotated: bool = False
    repaired: bool = False
    """The reconstruction dropped or repeated turns, and was completed with those missing."""
    reconstructed: bool = False
    with_spans: bool = False
    """Every span of consecutive turns is to be judged as well."""
    commonest: bool = True
    """The label that most of the run's items have, which is all that `majority` knows."""

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The inclusive spans of presented turns to judge, the whole dialogue among them."""
        count = len(self.turns) if self.with_spans else 0
        return [(start, end) for start in range(count) for end in range(start, count)]

    def truth_of(self, start: int, end: int) -> bool:
        """Return the label of an inclusive span of turns: true only if it holds the evidence."""
        if not self.label or self.evidence is None:
            return False
        needed = range(self.evidence[0], self.evidence[1] + 1)
        return set(needed) <= set(self.positions[start : end + 1])


class EntailOutput(Record):
    """A system's answer to one case, and the text that it read and wrote."""

    label: bool
    probability: float | None = None
    """That the hypothesis follows."""
    flipped: bool | None = None
    """Whether the other order of labels in the prompt changes the answer."""
    raw: str = ""
    prompt: str = ""
    spans: tuple[tuple[int, int, bool], ...] = ()
    """The start, inclusive end and label of each span of presented turns."""


def build_cases(
    claims: Sequence[Claim],
    settings: EntailSettings,
    seed: int,
    orders: "ReconstructedOrders | None" = None,
) -> list[EntailCase]:
    """Make a case of each claim, with its turns in the order of the settings' condition.

    Args:
        seed: Draws the shuffle of a claim that has none of its own.
        orders: The orders to use in the reconstructed condition.
    """
    commonest = 2 * sum(claim.label for claim in claims) >= len(claims)
    first: dict[tuple[Turn, ...], Claim] = {}
    cases = []
    for claim in claims:
        positions, repaired = tuple(range(len(claim.turns))), False
        if orders:
            positions, repaired = orders.of(claim)
        elif settings.condition == "shuffled":
            positions = _shown_positions(shuffle_of(claim, seed))
        original = first.setdefault(claim.turns, claim)
        marked = claim.annotated and (claim.evidence is not None or not claim.label)
        cases.append(
            EntailCase(
                id=claim.id,
                cluster=claim.group or original.group or original.id,
                turns=tuple(claim.turns[position] for position in positions),
                positions=positions,
                hypothesis=claim.hypothesis,
                label=claim.label,
                evidence=claim.evidence,
                annotated=claim.annotated,
                repaired=repaired,
                reconstructed=orders is not None,
                with_spans=settings.spans and marked,
                commonest=commonest,
            )
        )
    return cases


def _shown_positions(correct_order: Sequence[int]) -> Positions:
    return tuple(k - 1 for k in inverse(correct_order))


class ReconstructedOrders:
    """A reconstruction run's orders, looked up by the dialogue's text and not by its id."""

    def __init__(self, run: str, results: Iterable[Result]) -> None:
        self._run = run
        self._by_text: dict[tuple[str, ...], dict[str, tuple[Positions, bool]]] = {}
        for result in results:
            correct, order = result.case["correct_order"], (result.output or {}).get("order", ())
            texts = arranged([turn["text"] for turn in result.case["shown"]], correct)
            positions = arranged(_shown_positions(correct), completed(order, len(correct)))
            repaired = not is_permutation(order, len(correct))
            self._by_text.setdefault(texts, {})[result.key] = positions, repaired

    def of(self, claim: Claim) -> tuple[Positions, bool]:
        """Return the claim's turn positions, and whether its order had to be completed."""
        if len(claim.turns) == 1:
            return (0,), False
        found = self._by_text.get(tuple(turn.text for turn in claim.turns))
        if found is None:
            raise InputError(
                f"{self._run} did not reconstruct the dialogue of item '{claim.id}'. Run "
                "`reconstruct` on this dataset, with at least this limit, and name that run."
            )
        return found.get(claim.id) or next(iter(found.values()))


class Classifier(Protocol):
    """The interface of an entailment system."""

    def __call__(self, cases: Sequence[EntailCase], /) -> list[EntailOutput]:
        """Return an answer for each case, made from its `turns` and `hypothesis`."""
