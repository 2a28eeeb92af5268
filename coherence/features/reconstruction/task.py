"""Defines the task `reconstruct`."""

from collections.abc import Mapping, Sequence
from typing import Any

from coherence.evaluation.task import Loaded, Lookup, Task
from coherence.features.reconstruction.metrics import METRICS, order_stats
from coherence.features.reconstruction.records import (
    Ordering,
    Reconstructor,
    ReconstructSettings,
    ShuffledDialogue,
    shuffle_dialogues,
)
from coherence.features.reconstruction.systems import loading
from coherence.features.reconstruction.systems.baselines import BASELINES
from coherence.features.reconstruction.text import read_order
from coherence.features.reconstruction.why import OrderScoring, explain_order
from coherence.records.explanations import Explanation
from coherence.records.items import Dialogue
from coherence.records.jobs import Json, Stats
from coherence.records.orders import Order
from coherence.records.resources import MODELS
from coherence.records.systems import SystemSpec

_STUDY_MODELS = {
    "bert-tokens": ("an encoder that gives each turn a place", 90),
    "bart-head": ("BART with a head that gives each turn a place", 560),
    "bart-generation": ("BART, which writes the order as a list", 560),
    "decoder-lora": ("a language model that writes the order as a list", 270),
}


class Reconstruct(Task[ReconstructSettings, ShuffledDialogue, Ordering, Reconstructor]):
    """The task of putting a dialogue's shuffled turns back in order."""

    name = "reconstruct"
    title = "Reconstruct"
    action = "put shuffled turns back in order"
    citation = (
        "Chan, Jain and Narayanan. Assessing Coherence via Dialogue Reconstruction Tasks. "
        "University of Michigan."
    )
    stated_settings = ("shuffles", "tags", "decoding")
    model_settings = ("decoding",)
    presentation_settings = ("shuffles", "repeats", "tags", "distinct")
    predictions_help = (
        "Each line has an `id` and an `order`: the numbers of the turns as shown, from 1, in the "
        "order in which they were spoken."
    )
    explains = "A model gives its confidence at each step, and its score for the true order."
    version = 2
    kinds = ("dialogues", "entailment")
    metrics = METRICS
    validation_metrics = ("exact", "element")
    builtins = {  # noqa: RUF012
        "orderer": "A small model that comes with Coherence, and scores pairs of turns.",
        "orderer-large": "The most accurate: a larger orderer, whose likeliest orders a language "
        "model re-ranks. It takes up to ten times as long.",
        **{
            name: f"After Chan et al.: {what}. Its base is a download of {megabytes} MB."
            for name, (what, megabytes) in _STUDY_MODELS.items()
        },
        "turn-taking": "Reads only the speaker names, and alternates them at random.",
        "random": "Any order, at random.",
        "as-shown": "Leaves the turns as they were shuffled.",
    }
    builtin_settings = {name: {"decoding": "constrained"} for name in _STUDY_MODELS}  # noqa: RUF012
    baselines = tuple(BASELINES)
    settings_type = ReconstructSettings
    case_type = ShuffledDialogue
    output_type = Ordering

    def cases(
        self, items: Sequence[Dialogue], settings: ReconstructSettings, seed: int, lookup: Lookup
    ) -> list[ShuffledDialogue]:
        return shuffle_dialogues(items, settings, seed)

    def load(self, spec: SystemSpec, settings: ReconstructSettings) -> Loaded[Reconstructor]:
        if spec.kind == "builtin" and spec.target in BASELINES:
            return Loaded(BASELINES[spec.target], batch_size=500)
        if spec.kind == "builtin":
            return loading.load_model(str(MODELS / spec.target), settings)
        if spec.kind == "py":
            return loading.load_python_object(spec.target)
        if spec.kind == "openai":
            return loading.load_server_model(spec.target, settings)
        return loading.load_model(str(spec.folder or spec.target), settings)

    def predict(
        self,
        system: Reconstructor,
        cases: Sequence[ShuffledDialogue],
        settings: ReconstructSettings,
        seed: int,
    ) -> list[Ordering]:
        return system(cases, seed)

    def explain(
        self,
        system: Reconstructor,
        case: ShuffledDialogue,
        output: Ordering,
        settings: ReconstructSettings,
    ) -> Explanation | None:
        return explain_order(system, case, output) if isinstance(system, OrderScoring) else None

    def item_id(self, case: ShuffledDialogue) -> str:
        return case.dialogue_id

    def stats(self, case: ShuffledDialogue, output: Ordering | None) -> Stats:
        return order_stats(case.shown, case.correct_order, output.order if output else ())

    def rows(self, case: ShuffledDialogue, output: Ordering | None) -> list[Json]:
        row: Json = {"id": case.id}
        if output is not None:
            row |= output.model_dump(mode="json", exclude_defaults=True)
        shown = [turn.model_dump() for turn in case.shown]
        return [row | {"true_order": list(case.correct_order), "shown": shown}]

    def predicted(
        self, case: ShuffledDialogue, predictions: Mapping[str, Json], settings: ReconstructSettings
    ) -> Ordering | None:
        row = predictions.get(case.id, {})
        given = row.get("order", row.get("correct_order"))
        if given is None:
            return None
        if row.get("true_order") not in (None, list(case.correct_order)):
            raise ValueError(
                "it was shuffled differently. Give the seed and settings of the run that made it"
            )
        raw = given if isinstance(given, str) else row.get("raw") or ""
        return Ordering(order=_as_order(given), raw=str(raw), prompt=str(row.get("prompt") or ""))


def _as_order(value: Any) -> Order:
    if isinstance(value, str):
        return read_order(value)
    if isinstance(value, list | tuple) and all(type(place) is int for place in value):
        return tuple(value)
    raise ValueError("'order' must be a list of whole numbers from 1, such as [2, 3, 1]")


TASK = Reconstruct()
