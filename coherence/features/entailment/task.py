"""Defines the task `entail`."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from coherence.backends.replies import without_reasoning
from coherence.evaluation.task import Loaded, Lookup, Task
from coherence.features.entailment.metrics import METRICS, answer_stats
from coherence.features.entailment.records import (
    Classifier,
    EntailCase,
    EntailOutput,
    EntailSettings,
    ReconstructedOrders,
    build_cases,
)
from coherence.features.entailment.systems import loading
from coherence.features.entailment.systems.prompted import load_server_model
from coherence.features.entailment.systems.text import label_orders, read_label
from coherence.features.entailment.why import explain_answer
from coherence.records.errors import InputError
from coherence.records.explanations import Explanation
from coherence.records.items import Claim
from coherence.records.jobs import Json, Stats
from coherence.records.systems import SystemSpec

_LABELS = {
    **dict.fromkeys(("true", "1", "1.0", "yes", "entailment"), True),
    **dict.fromkeys(("false", "0", "0.0", "no", "not_entailment"), False),
}


class Entail(Task[EntailSettings, EntailCase, EntailOutput, Classifier]):
    """The task of judging whether a hypothesis follows from a dialogue."""

    name = "entail"
    title = "Entail"
    action = "judged whether a hypothesis follows from a dialogue"
    citation = (
        "Chan, Jain and Narayanan. Assessing Coherence via Dialogue Reconstruction Tasks. "
        "University of Michigan."
    )
    stated_settings = ("condition",)
    presentation_settings = ("condition", "orders")
    predictions_help = "Each line has an `id` and a `label`, true or false."
    explains = "The system is asked again for each turn, with that turn left out."
    version = 2
    kinds = ("entailment",)
    metrics = METRICS
    builtins = {"majority": "Always gives the label that most of the items have."}  # noqa: RUF012
    baselines = ("majority",)
    named_in_settings = {"orders": "run"}  # noqa: RUF012
    settings_type = EntailSettings
    case_type = EntailCase
    output_type = EntailOutput

    def cases(
        self, items: Sequence[Claim], settings: EntailSettings, seed: int, lookup: Lookup
    ) -> list[EntailCase]:
        run = settings.orders
        orders = ReconstructedOrders(run, lookup.results(run, "reconstruct")) if run else None
        return build_cases(items, settings, seed, orders)

    def load(self, spec: SystemSpec, settings: EntailSettings) -> Loaded[Classifier]:
        if spec.kind == "builtin":
            return Loaded(loading.majority, batch_size=500)
        if spec.kind == "py":
            return loading.load_python_object(spec.target)
        if spec.kind == "openai":
            return load_server_model(spec.target, settings)
        return loading.load_model(spec.model, settings)

    def predict(
        self, system: Classifier, cases: Sequence[EntailCase], settings: EntailSettings, seed: int
    ) -> list[EntailOutput]:
        answers = zip(cases, system(cases), strict=True)
        return [loading.add_span_labels(system, case, whole) for case, whole in answers]

    def server_requests(
        self, case: EntailCase, settings: EntailSettings, *, served: bool
    ) -> tuple[int, int]:
        texts = len({(0, len(case.turns) - 1), *case.spans})
        requests = served * texts * len(label_orders(settings.prompt))
        return requests, requests

    def explain(
        self, system: Classifier, case: EntailCase, output: EntailOutput, settings: EntailSettings
    ) -> Explanation:
        return explain_answer(system, case, output)

    def edited_case(
        self, before: EntailCase, item: Claim, settings: EntailSettings
    ) -> EntailCase | None:
        if not before.reconstructed:
            return None
        if len(item.turns) != len(before.positions):
            raise InputError(
                f"This run takes its order from {settings.orders}, which ordered "
                f"{len(before.positions)} turns. Keep that many, or try another condition."
            )
        (plain,) = build_cases([item], settings, 0)
        kept = before.model_dump(include={"positions", "repaired", "reconstructed", "commonest"})
        turns = tuple(item.turns[position] for position in before.positions)
        return plain.model_copy(update={**kept, "turns": turns})

    def stats(self, case: EntailCase, output: EntailOutput | None) -> Stats:
        return answer_stats(case, output)

    def rows(self, case: EntailCase, output: EntailOutput | None) -> list[Json]:
        row: Json = {"id": case.id}
        if output is not None:
            row |= output.model_dump(mode="json", exclude_defaults=True)
        turns = [turn.model_dump() for turn in case.turns]
        return [row | {"true_label": case.label, "hypothesis": case.hypothesis, "turns": turns}]

    def predicted(
        self, case: EntailCase, predictions: Mapping[str, Json], settings: EntailSettings
    ) -> EntailOutput | None:
        row = predictions.get(case.id, {})
        if row.get("label") is None or not without_reasoning(str(row["label"])):
            return None
        given = {
            name: row[name] for name in EntailOutput.model_fields if row.get(name) not in (None, "")
        }
        try:
            return EntailOutput.model_validate(given | {"label": _as_label(row["label"])})
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"'{first['loc'][0]}' cannot be {first['input']!r}") from None


def _as_label(value: Any) -> bool:
    text = without_reasoning(str(value)).strip().lower()
    if (label := _LABELS.get(text, read_label(text))) is None:
        raise ValueError(f"'label' must be true or false, not {value!r}")
    return label


TASK = Entail()
