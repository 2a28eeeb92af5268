"""Groups a system's runs in the three conditions, and finds the answers that change."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from coherence.analysis.intervals import estimate
from coherence.analysis.metric import ratio
from coherence.evaluation.control import runs_differing_only_in, without_settings
from coherence.evaluation.listing import label_of
from coherence.features.entailment.records import Condition, EntailCase, EntailOutput
from coherence.records.figures import Estimate
from coherence.records.jobs import Run

CONDITIONS: tuple[str, ...] = get_args(Condition)


_CONDITION_SETTINGS = ("condition", "orders", "spans")

_SHARE = ratio("share", "Share", "hits", "items")


@dataclass(frozen=True)
class ConditionRuns:
    """One system's runs on the same items, in up to three conditions."""

    runs: Mapping[str, Run]
    """By condition, in the order of CONDITIONS."""

    @property
    def key(self) -> str:
        return ",".join(str(run.id) for run in self.runs.values())

    @property
    def first(self) -> Run:
        return next(iter(self.runs.values()))

    @property
    def label(self) -> str:
        spec = without_settings(self.first.spec, _CONDITION_SETTINGS)
        return label_of(spec) + (f", first {spec.limit:,}" if spec.limit else "")


def group_by_system(runs: Sequence[Run]) -> list[ConditionRuns]:
    """Group runs by system and by source of orders. Of two that fit, the earlier is taken."""
    groups, left = [], list(runs)
    while left:
        family = runs_differing_only_in(left, left[0], *_CONDITION_SETTINGS)
        left = [run for run in left if run not in family]
        slots: dict[tuple[str, str | None], Run] = {}
        for run in family:
            slots.setdefault((run.spec.settings["condition"], run.spec.settings["orders"]), run)
        sources: list[str | None] = [orders for _, orders in slots if orders]
        for source in sources or [None]:
            wanted = zip(CONDITIONS, (None, None, source), strict=True)
            groups.append(ConditionRuns({slot[0]: slots[slot] for slot in wanted if slot in slots}))
    return groups


@dataclass(frozen=True, slots=True)
class ScoredAnswer:
    """A system's answer to one item in one condition, beside the true label."""

    key: str
    cluster: str
    truth: bool
    commonest: bool
    """The label that `majority` gives."""
    said: bool | None
    """None when the item failed."""
    label_order_flips: bool
    misjudged_spans: int
    repaired: bool

    @property
    def right(self) -> bool:
        return self.said == self.truth


AnswersByItem = Mapping[str, ScoredAnswer]
AnswerTest = Callable[[ScoredAnswer, ScoredAnswer | None], bool]
"""Given an answer, and the answer to the same item in the original order."""


def score_answer(case: EntailCase, output: EntailOutput | None) -> ScoredAnswer:
    """Compare a system's output with the label. `output` is None if the item failed."""
    spans = output.spans if output else ()
    return ScoredAnswer(
        key=case.id,
        cluster=case.cluster,
        truth=case.label,
        commonest=case.commonest,
        said=None if output is None else output.label,
        label_order_flips=bool(output and output.flipped),
        misjudged_spans=sum(said != case.truth_of(start, end) for start, end, said in spans),
        repaired=case.repaired,
    )


def flips(answer: ScoredAnswer, original: ScoredAnswer | None) -> bool:
    """Tell whether the answer differs from the original's. A failed item has none to change."""
    return original is not None and {answer.said, original.said} == {True, False}


def cell_key(truth: bool, said: bool) -> str:
    """Return the key in ITEM_FILTERS of one cell of the confusion matrix."""
    return f"{truth}-said-{said}".lower()


def _in_cell(truth: bool, said: bool) -> AnswerTest:
    return lambda answer, _: (answer.truth, answer.said) == (truth, said)


ITEM_FILTERS: dict[str, tuple[str, AnswerTest]] = {
    "flips": ("The answer flips", flips),
    "lost": ("Flips from right to wrong", lambda now, then: flips(now, then) and not now.right),
    "gained": ("Flips from wrong to right", lambda now, then: flips(now, then) and now.right),
    **{
        cell_key(truth, said): (f"Is {truth}, judged {said}".capitalize(), _in_cell(truth, said))
        for truth in (True, False)
        for said in (True, False)
    },
    "minority": ("Majority is wrong", lambda answer, _: answer.truth != answer.commonest),
    "label-order": ("Flips with the order of labels", lambda answer, _: answer.label_order_flips),
    "incoherent": ("A span of turns is misjudged", lambda answer, _: answer.misjudged_spans > 0),
    "repaired": ("The order had to be completed", lambda answer, _: answer.repaired),
    "failed": ("No answer", lambda answer, _: answer.said is None),
}
"""The kinds of item that one can ask to see, each with its name and its test."""


def matching(answers: AnswersByItem, original: AnswersByItem, kind: str) -> list[str]:
    """Return the keys of the items that pass a filter.

    Args:
        answers: The answers in one condition.
        original: The answers in the original order, against which flips are found.
        kind: A key of ITEM_FILTERS.
    """
    test = ITEM_FILTERS[kind][1]
    return [key for key, answer in answers.items() if test(answer, original.get(key))]


def share_matching(answers: AnswersByItem, original: AnswersByItem, kind: str) -> Estimate:
    """Estimate the share that passes filter `kind`, of the items also in `original`."""
    paired = [answer for key, answer in answers.items() if key in original]
    found = set(matching(answers, original, kind))
    stats = [{"hits": float(answer.key in found), "items": 1.0} for answer in paired]
    return estimate(_SHARE, stats, [answer.cluster for answer in paired])


def confusion(answers: AnswersByItem) -> dict[tuple[bool, bool], int]:
    """Count the items with each (true label, answer). Items that failed are in no cell."""
    return {
        (truth, said): len(matching(answers, {}, cell_key(truth, said)))
        for truth in (True, False)
        for said in (True, False)
    }
