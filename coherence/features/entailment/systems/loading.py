"""Loads an entailment system, and asks it about the spans of a dialogue."""

from collections.abc import Sequence

from coherence.backends.generation import HEADS, TextGenerator
from coherence.backends.models import family_of, load_config, load_pretrained, load_unshared
from coherence.backends.plugins import load_object
from coherence.evaluation.task import Loaded
from coherence.features.entailment import records
from coherence.features.entailment.systems.classifiers import (
    MultipleChoiceClassifier,
    NliClassifier,
)
from coherence.features.entailment.systems.prompted import PromptedClassifier
from coherence.records.errors import InputError


def load_model(name: str, settings: records.EntailSettings) -> Loaded[records.Classifier]:
    """Load a Hugging Face model or a folder, in the way that its architecture calls for."""
    family = family_of(name)
    if family in HEADS:
        generator = TextGenerator.load(name, family, settings.precision)
        prompted = PromptedClassifier(generator, settings.prompt)
        return Loaded(prompted, generator.pretrained.provenance, 16)
    if family == "classifier":
        model = load_pretrained(name, "AutoModelForSequenceClassification", settings.precision)
        return Loaded(NliClassifier(model, argmax=settings.rule == "argmax"), model.provenance, 32)

    import torch

    new_head = not "".join(load_config(name).architectures or ()).endswith("ForMultipleChoice")
    # An untrained head is drawn at random: always the same one, so that the run can be repeated.
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = load_unshared(
            name, "AutoModelForMultipleChoice", settings.precision, new_head=new_head
        )
    head = {"head": "untrained"} if model.untrained else {}
    return Loaded(MultipleChoiceClassifier(model), model.provenance | head, 32)


def load_python_object(target: str) -> Loaded[records.Classifier]:
    """Load an object whose `entails(turns, hypothesis)` gives a label or a probability."""
    system = load_object(target, "entails")

    def one(case: records.EntailCase) -> records.EntailOutput:
        given = system.entails(list(case.turns), case.hypothesis)
        if not hasattr(given, "__float__") or not 0 <= float(given) <= 1:
            raise InputError(
                f"`entails` gave {given!r:.80}. It must give True or False, or a probability."
            )
        probability = float(given)
        stated = None if probability in (0, 1) else probability
        return records.EntailOutput(label=probability > 0.5, probability=stated, raw=str(given))

    return Loaded(lambda cases: [one(case) for case in cases], batch_size=1)


def majority(cases: Sequence[records.EntailCase]) -> list[records.EntailOutput]:
    """Answer every case with the commonest label. This is the baseline."""
    return [records.EntailOutput(label=case.commonest) for case in cases]


def add_span_labels(
    classifier: records.Classifier, case: records.EntailCase, whole: records.EntailOutput
) -> records.EntailOutput:
    """Add the classifier's label for each span of turns to its answer for the `whole`."""
    labels = {(0, len(case.turns) - 1): whole.label}
    parts = [run for run in case.spans if run not in labels]
    if parts:
        cut = [case.model_copy(update={"turns": case.turns[a : b + 1]}) for a, b in parts]
        labels |= {run: found.label for run, found in zip(parts, classifier(cut), strict=True)}
    return whole.model_copy(update={"spans": tuple((*run, labels[run]) for run in case.spans)})
