"""What the task asks of an entailment system."""

from collections.abc import Sequence
from typing import Protocol

from coherence.features.entailment.records import EntailCase, EntailOutput


class Classifier(Protocol):
    def __call__(self, cases: Sequence[EntailCase], /) -> list[EntailOutput]:
        """An answer for each case, from its `turns` and `hypothesis`."""


def majority(cases: Sequence[EntailCase]) -> list[EntailOutput]:
    return [EntailOutput(label=case.commonest) for case in cases]


def with_spans(judge: Classifier, case: EntailCase, whole: EntailOutput) -> EntailOutput:
    """The answer for a whole dialogue, joined by those for each run of its turns."""
    labels = {(0, len(case.turns) - 1): whole.label}
    parts = [run for run in case.runs if run not in labels]
    if parts:
        cut = [case.model_copy(update={"turns": case.turns[a : b + 1]}) for a, b in parts]
        labels |= {run: found.label for run, found in zip(parts, judge(cut), strict=True)}
    return whole.model_copy(update={"spans": tuple((*run, labels[run]) for run in case.runs)})
