"""Hypotheses in the explorer: each run's answer, and the answers that flip with the order."""

from collections.abc import Sequence
from functools import cached_property

from coherence.evaluation.example_table import Outcome, Row
from coherence.features.entailment.conditions import ITEM_FILTERS, cell_key, score_answer
from coherence.features.entailment.records import EntailCase, EntailOutput
from coherence.features.entailment.views import label_word
from coherence.records.items import Claim
from coherence.records.jobs import Json, Stats
from coherence.views.explorer.runs import RunExamples

_ERRORS = (cell_key(True, False), cell_key(False, True), "label-order", "incoherent", "failed")


class Judgements(RunExamples):
    """The examples of `entail`."""

    columns = {"label": "Label", **RunExamples.columns}  # noqa: RUF012
    error_types = {key: ITEM_FILTERS[key][0] for key in (*_ERRORS, "lost")}  # noqa: RUF012
    flags = {k: name for k, (name, _) in ITEM_FILTERS.items() if k not in (*_ERRORS, "lost")}  # noqa: RUF012

    @cached_property
    def labels(self) -> dict[int, str]:
        """One system's runs are named by their conditions."""
        named = {r.id: r.marked(r.spec.settings["condition"].capitalize()) for r in self.runs}
        is_one_system = len({run.spec.system for run in self.runs}) == 1
        return (
            named
            if is_one_system and 1 < len(set(named.values())) == len(named)
            else super().labels
        )

    def title(self, case: EntailCase, item: Claim) -> str:
        return case.hypothesis

    def values(self, case: EntailCase, item: Claim) -> Json:
        return {"label": label_word(case.label), **super().values(case, item)}

    def outcome(
        self, case: EntailCase, output: EntailOutput | None, item: Claim, stats: Stats
    ) -> Outcome:
        answer, glance = score_answer(case, output), "No answer"
        kinds = [key for key, (_, test) in ITEM_FILTERS.items() if test(answer, None)]
        score = float(answer.right)
        if output:
            glance = f"Judged {label_word(output.label)}"
            if (chance := output.probability) is not None:
                glance += f" · {chance:.0%} true"
                score = chance if case.label else 1 - chance
        errors = tuple(key for key in kinds if key in self.error_types)
        flags = tuple(key for key in kinds if key in self.flags)
        return Outcome(answer.right, glance, "", errors, flags, str(answer.said), score)

    def relate(self, rows: Sequence[Row]) -> None:
        """Flips are counted against the same system's answer in the original order."""
        kinds = [(run.spec.system, run.spec.settings["condition"]) for run in self.runs]
        for place, (system, condition) in enumerate(kinds):
            if condition == "original" or (system, "original") not in kinds:
                continue
            original = kinds.index((system, "original"))
            for now, then in ((row.outcomes[place], row.outcomes[original]) for row in rows):
                if now and then and then.counted and {now.answer, then.answer} == {"True", "False"}:
                    now.flags += ("flips", "gained") if now.right else ("flips",)
                    now.errors += () if now.right else ("lost",)
