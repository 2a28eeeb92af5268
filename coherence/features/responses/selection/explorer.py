"""Questions in the explorer: GOLD's rank for each system, and what fooled it."""

from functools import cached_property

from coherence.analysis.metric import Metric
from coherence.evaluation.example_table import Outcome
from coherence.features.responses.selection.diagnosis import QuestionResult, tags_of
from coherence.features.responses.selection.metrics import ACCURACY, choice_shares
from coherence.features.responses.selection.records import Losses, LossReduction, SelectCase
from coherence.records.items import Question
from coherence.records.jobs import Json, Stats
from coherence.views.explorer.examples import Address
from coherence.views.explorer.runs import RunExamples


class Choices(RunExamples):
    """The examples of `select`. `choice` may name the `loss` that is compared."""

    noun = "question"
    columns = {  # noqa: RUF012
        **RunExamples.columns,
        "origin": "Origin of a false candidate",
        "reason": "Reason for a false candidate",
    }
    error_types = {  # noqa: RUF012
        "fooled": "Fooled by one candidate",
        "several": "Fooled by several",
        "last": "GOLD comes last",
        "tie": "GOLD ties for first",
    }
    flags = {"truncated": "The context was cut"}  # noqa: RUF012

    @cached_property
    def metrics(self) -> list[Metric]:
        usual = super().metrics
        asked = ACCURACY["sum"] if self.choice.get("loss") == "sum" else usual[0]
        return sorted(usual, key=lambda metric: metric != asked)

    @property
    def rule(self) -> LossReduction:
        return "sum" if self.metrics[0] == ACCURACY["sum"] else "mean"

    def title(self, case: SelectCase, item: Question) -> str:
        asked = (turn.text[:60] + "…" * (len(turn.text) > 60) for turn in item.context[-1:])
        return " → ".join([*asked, item.gold])

    def values(self, case: SelectCase, item: Question) -> Json:
        tags = {
            "origin": sorted({tag for each in item.candidates for tag in tags_of(each, "origin")}),
            "reason": sorted({tag for each in item.candidates for tag in tags_of(each, "reason")}),
        }
        return super().values(case, item) | {kind: own for kind, own in tags.items() if own}

    def outcome(
        self, case: SelectCase, output: Losses | None, item: Question, stats: Stats
    ) -> Outcome:
        if output is None:
            return Outcome(right=False, glance="No losses", answer="none", score=0.0)
        question, result = case.question, QuestionResult(case, output)
        above = sum(margin < 0 for _, margin in result.margins(self.rule))
        credit, options = result.credit(self.rule), len(question.options)
        error = "fooled" if above == 1 else "last" if above == options - 1 else "several"
        shares = zip(question.options, choice_shares(question, output, self.rule), strict=True)
        chosen = [text for text, share in shares if share]
        return Outcome(
            right=credit == 1,
            glance=f"GOLD ranks {above + 1} of {options}",
            errors=() if credit == 1 else ("tie",) if credit else (error,),
            flags=("truncated",) * output.truncated,
            answer=frozenset(chosen),
            output="\n".join(chosen),
            score=credit - above / options,
        )

    def options(self, key: str, address: Address) -> Json:
        return {"rule": self.rule}

    def edit_options(self, original: Question, item: Question) -> Json:
        return {"rule": self.rule}

    def written(self, case: SelectCase, output: Losses | None) -> dict[str, str | None]:
        name = "prompt,_cut_from_the_left_to_fit" if output and output.truncated else "prompt"
        return {name: output.prompt if output else None}
