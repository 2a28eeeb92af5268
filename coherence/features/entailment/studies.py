"""One system's runs in the three conditions, taken together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coherence.evaluation.listing import label_of
from coherence.evaluation.variants import alike, without_settings
from coherence.records.jobs import Run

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
