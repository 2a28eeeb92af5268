"""From a system's name to an entailment system. A model's architecture says how to use it."""

from collections.abc import Sequence

from coherence.backends.generation import HEADS, TextGenerator
from coherence.backends.models import load_config, load_fresh, load_pretrained
from coherence.backends.plugins import load_object
from coherence.backends.usage import family_of
from coherence.evaluation.task import Loaded
from coherence.features.entailment.records import Classifier, EntailCase, EntailOutput, Settings
from coherence.features.entailment.systems.classifiers import Chooser, Nli
from coherence.features.entailment.systems.prompted import Prompted
from coherence.records.errors import InputError


def load_model(name: str, settings: Settings) -> Loaded[Classifier]:
    family = family_of(name)
    if family in HEADS:
        writer = TextGenerator.load(name, family, settings.precision)
        return Loaded(Prompted(writer, settings.prompt), writer.pretrained.provenance, 16)
    if family == "classifier":
        model = load_pretrained(name, "AutoModelForSequenceClassification", settings.precision)
        return Loaded(Nli(model, argmax=settings.rule == "argmax"), model.provenance, 32)

    import torch

    new_head = not "".join(load_config(name).architectures or ()).endswith("ForMultipleChoice")
    # An untrained head is drawn at random: always the same one, so that the run can be repeated.
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = load_fresh(
            name, "AutoModelForMultipleChoice", settings.precision, new_head=new_head
        )
    head = {"head": "untrained"} if model.untrained else {}
    return Loaded(Chooser(model), model.provenance | head, 32)


def load_own(target: str) -> Loaded[Classifier]:
    """An object whose `entails(turns, hypothesis)` gives True or False, or a probability."""
    system = load_object(target, "entails")

    def one(case: EntailCase) -> EntailOutput:
        given = system.entails(list(case.turns), case.hypothesis)
        if not hasattr(given, "__float__") or not 0 <= float(given) <= 1:
            raise InputError(
                f"`entails` gave {given!r:.80}. It must give True or False, or a probability."
            )
        chance = float(given)
        probability = None if chance in (0, 1) else chance
        return EntailOutput(label=chance > 0.5, probability=probability, raw=str(given))

    return Loaded(lambda cases: [one(case) for case in cases], batch_size=1)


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
