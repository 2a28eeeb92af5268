"""What changes in a system's answers when the turns change order."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from coherence.analysis.intervals import estimate
from coherence.analysis.metric import ratio
from coherence.evaluation.listing import label_of
from coherence.evaluation.variants import alike, without_settings
from coherence.features.entailment.records import EntailCase, EntailOutput
from coherence.records.figures import Estimate
from coherence.records.jobs import Run

_SHARE = ratio("share", "Share", "hits", "items")


@dataclass(frozen=True, slots=True)
class Verdict:
    """A system's answer to one item in one condition."""

    key: str
    cluster: str
    truth: bool
    commonest: bool
    """The label that `majority` gives."""
    said: bool | None
    """None when the item failed."""
    label_order_flips: bool
    misjudged_runs: int
    repaired: bool
    text: str
    """The hypothesis and the dialogue, case-folded for searching."""

    @property
    def right(self) -> bool:
        return self.said == self.truth


Verdicts = Mapping[str, Verdict]
Test = Callable[[Verdict, Verdict | None], bool]
"""Given a verdict, and the verdict on the same item in the original order."""


def verdict_of(case: EntailCase, output: EntailOutput | None) -> Verdict:
    spans = output.spans if output else ()
    return Verdict(
        key=case.id,
        cluster=case.cluster,
        truth=case.label,
        commonest=case.commonest,
        said=None if output is None else output.label,
        label_order_flips=bool(output and output.flipped),
        misjudged_runs=sum(said != case.truth_of(start, end) for start, end, said in spans),
        repaired=case.repaired,
        text="\n".join([case.hypothesis, *(turn.text for turn in case.turns)]).casefold(),
    )


def flips(verdict: Verdict, original: Verdict | None) -> bool:
    """An item that failed gave no answer, so it has none to change."""
    return original is not None and {verdict.said, original.said} == {True, False}


def cell_key(truth: bool, said: bool) -> str:
    return f"{truth}-said-{said}".lower()


def _in_cell(truth: bool, said: bool) -> Test:
    return lambda verdict, _: (verdict.truth, verdict.said) == (truth, said)


KINDS: dict[str, tuple[str, Test]] = {
    "all": ("All items", lambda verdict, _: True),
    "flips": ("The answer flips", flips),
    "lost": ("Flips from right to wrong", lambda now, then: flips(now, then) and not now.right),
    "gained": ("Flips from wrong to right", lambda now, then: flips(now, then) and now.right),
    "wrong": ("Judged wrongly", lambda verdict, _: not verdict.right),
    **{
        cell_key(truth, said): (f"Is {truth}, judged {said}".capitalize(), _in_cell(truth, said))
        for truth in (True, False)
        for said in (True, False)
    },
    "minority": ("Majority is wrong", lambda verdict, _: verdict.truth != verdict.commonest),
    "label-order": ("Flips with the order of labels", lambda verdict, _: verdict.label_order_flips),
    "incoherent": ("A run of turns is misjudged", lambda verdict, _: verdict.misjudged_runs > 0),
    "repaired": ("The order had to be completed", lambda verdict, _: verdict.repaired),
    "failed": ("No answer", lambda verdict, _: verdict.said is None),
}
"""The kinds of item that one can ask to see, each with its name and its test."""


def matching(verdicts: Verdicts, original: Verdicts, kind: str) -> list[str]:
    test = KINDS[kind][1]
    return [key for key, verdict in verdicts.items() if test(verdict, original.get(key))]


def examples(conditions: Iterable[Verdicts], original: Verdicts, kind: str, text: str) -> list[str]:
    """The items that are of this kind in any of the conditions, in the dataset's order."""
    fullest_first, words = sorted(conditions, key=len, reverse=True), text.strip().casefold()
    found = {
        key
        for verdicts in fullest_first
        for key in matching(verdicts, original, kind)
        if words in verdicts[key].text or words == key.casefold()
    }
    return list(dict.fromkeys(key for each in fullest_first for key in each if key in found))


def changed(verdicts: Verdicts, original: Verdicts, kind: str) -> Estimate:
    """The share that is of this kind, among the items that were also asked in the original."""
    paired = [verdict for key, verdict in verdicts.items() if key in original]
    found = set(matching(verdicts, original, kind))
    stats = [{"hits": float(verdict.key in found), "items": 1.0} for verdict in paired]
    return estimate(_SHARE, stats, [verdict.cluster for verdict in paired])


def confusion(verdicts: Verdicts) -> dict[tuple[bool, bool], int]:
    """How many items have each (true label, answer). Items that failed are in no cell."""
    return {
        (truth, said): len(matching(verdicts, {}, cell_key(truth, said)))
        for truth in (True, False)
        for said in (True, False)
    }


CONDITIONS = ("original", "shuffled", "reconstructed")


_VARIED_IN_A_STUDY = ("condition", "orders", "spans")


@dataclass(frozen=True)
class Study:
    """One entailment system, asked the same items in up to three conditions."""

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
        spec = without_settings(self.first.spec, _VARIED_IN_A_STUDY)
        return label_of(spec) + (f", first {spec.limit:,}" if spec.limit else "")


def studies_of(runs: Sequence[Run]) -> list[Study]:
    """A study for each system and source of orders. Of two runs that fit, the earlier in `runs`
    is taken."""
    studies, left = [], list(runs)
    while left:
        family = alike(left, left[0], *_VARIED_IN_A_STUDY)
        left = [run for run in left if run not in family]
        slots: dict[tuple[str, str | None], Run] = {}
        for run in family:
            slots.setdefault((run.spec.settings["condition"], run.spec.settings["orders"]), run)
        sources: list[str | None] = [orders for _, orders in slots if orders]
        for source in sources or [None]:
            wanted = zip(CONDITIONS, (None, None, source), strict=True)
            studies.append(Study({slot[0]: slots[slot] for slot in wanted if slot in slots}))
    return studies
