"""The task `entail`."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from coherence.backends.replies import without_reasoning
from coherence.evaluation.task import Loaded, Lookup, Task
from coherence.features.entailment.metrics import METRICS, judged_stats
from coherence.features.entailment.records import Asked, Judged, Reconstructions, Settings, asked
from coherence.features.entailment.systems.interface import Judge, majority, with_spans
from coherence.features.entailment.systems.loading import load_model, load_own
from coherence.features.entailment.systems.server import load_served
from coherence.features.entailment.systems.text import read_label
from coherence.records.items import Claim
from coherence.records.jobs import Json, Stats
from coherence.records.systems import SystemSpec

_LABELS = {
    **dict.fromkeys(("true", "1", "1.0", "yes", "entailment"), True),
    **dict.fromkeys(("false", "0", "0.0", "no", "not_entailment"), False),
}


class Entail(Task[Settings, Asked, Judged, Judge]):
    name = "entail"
    title = "Entail"
    version = 2
    kinds = ("entailment",)
    metrics = METRICS
    builtins = {"majority": "Always gives the label that most of the items have."}  # noqa: RUF012
    baselines = ("majority",)
    named_in_settings = {"orders": "run"}  # noqa: RUF012
    settings_type = Settings
    case_type = Asked
    output_type = Judged

    def cases(
        self, items: Sequence[Claim], settings: Settings, seed: int, lookup: Lookup
    ) -> list[Asked]:
        run = settings.orders
        orders = Reconstructions(run, lookup.results(run, "reconstruct")) if run else None
        return asked(items, settings, seed, orders)

    def load(self, spec: SystemSpec, settings: Settings) -> Loaded[Judge]:
        if spec.kind == "builtin":
            return Loaded(majority, batch_size=500)
        if spec.kind == "py":
            return load_own(spec.target)
        if spec.kind == "openai":
            return load_served(spec.target, settings)
        return load_model(spec.model, settings)

    def solve(
        self, system: Judge, cases: Sequence[Asked], settings: Settings, seed: int
    ) -> list[Judged]:
        answers = zip(cases, system(cases), strict=True)
        return [with_spans(system, case, whole) for case, whole in answers]

    def stats(self, case: Asked, output: Judged | None) -> Stats:
        return judged_stats(case, output)

    def rows(self, case: Asked, output: Judged | None) -> list[Json]:
        row: Json = {"id": case.id}
        if output is not None:
            row |= output.model_dump(mode="json", exclude_defaults=True)
        turns = [turn.model_dump() for turn in case.turns]
        return [row | {"true_label": case.label, "hypothesis": case.hypothesis, "turns": turns}]

    def predicted(
        self, case: Asked, predictions: Mapping[str, Json], settings: Settings
    ) -> Judged | None:
        row = predictions.get(case.id, {})
        if row.get("label") is None or not without_reasoning(str(row["label"])):
            return None
        given = {name: row[name] for name in Judged.model_fields if row.get(name) not in (None, "")}
        try:
            return Judged.model_validate(given | {"label": _as_label(row["label"])})
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"'{first['loc'][0]}' cannot be {first['input']!r}") from None


def _as_label(value: Any) -> bool:
    text = without_reasoning(str(value)).strip().lower()
    if (label := _LABELS.get(text, read_label(text))) is None:
        raise ValueError(f"'label' must be true or false, not {value!r}")
    return label


TASK = Entail()
