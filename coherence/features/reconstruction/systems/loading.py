"""Loads a reconstruction system: a local model, a model on a server, or a Python object."""

import operator
from pathlib import Path

from coherence.backends import hub
from coherence.backends.devices import best_device
from coherence.backends.generation import HEADS, TextGenerator
from coherence.backends.models import family_of, noted_precision, trained_with
from coherence.backends.plugins import load_object
from coherence.backends.prompts import fill
from coherence.backends.server_model import ServerChatModel, concurrently
from coherence.evaluation.task import Loaded
from coherence.features.reconstruction.records import (
    Ordering,
    Reconstructor,
    ReconstructSettings,
    ShuffledDialogue,
)
from coherence.features.reconstruction.systems.prompted import PromptedReconstructor
from coherence.features.reconstruction.text import has_complete_list, numbered_lines, read_order
from coherence.records.errors import InputError

_TOKENS_PER_TURN = 5
_SPARE_TOKENS = 32


def load_model(name: str, settings: ReconstructSettings) -> Loaded[Reconstructor]:
    """Load a Hugging Face model or a folder, in the way that its architecture calls for."""
    if (Path(name).expanduser() / "orderer.json").is_file():
        return load_orderer(Path(name).expanduser())
    family, usage = family_of(name), trained_with(name)
    precision, constrained = usage.chosen(settings, "precision"), settings.decoding == "constrained"
    if usage.labels:
        from coherence.features.reconstruction.systems.classifiers import TurnClassifier

        classifier = TurnClassifier.load(name, usage, precision, constrained=constrained)
        return Loaded(classifier, classifier.pretrained.provenance | {"labels": usage.labels}, 32)
    if family not in HEADS:
        raise InputError(
            f"'{name}' can neither write an order nor has it been trained to give one. Choose a "
            "decoder such as hf:HuggingFaceTB/SmolLM2-135M-Instruct, or train this one with "
            f"`coherence train bert-tokens --data DATASET --name NAME --set model={name}`."
        )
    generator = TextGenerator.load(name, family, precision)
    prompt = usage.chosen(settings, "prompt")
    provenance = generator.pretrained.provenance | {"precision": precision, "prompt": prompt}
    system = PromptedReconstructor(generator, prompt, usage, constrained=constrained)
    return Loaded(system, provenance, 16)


def load_orderer(folder: Path) -> Loaded[Reconstructor]:
    """Load the orderer whose weights and configuration are in `folder`."""
    from coherence.features.reconstruction.systems.orderer.system import (
        CONFIG_FILE,
        WEIGHTS_FILE,
        Orderer,
    )

    orderer = Orderer.load(folder, best_device())
    provenance = {
        "revision": hub.files_revision(folder / CONFIG_FILE, folder / WEIGHTS_FILE),
        "encoder": hub.revision(orderer.config.encoder),
        "device": orderer.device.type,
        "decoding": "constrained",
    }
    if orderer.config.reranker:
        provenance["reranker"] = hub.revision(orderer.config.reranker)
    return Loaded(orderer, provenance | noted_precision(orderer.precision), 128)


def load_python_object(target: str) -> Loaded[Reconstructor]:
    """Load an object whose `order(turns)` gives places from 1, or text that holds them."""
    system = load_object(target, "order")

    def one(case: ShuffledDialogue) -> Ordering:
        given = system.order(list(case.shown))
        if isinstance(given, str):
            return Ordering(order=read_order(given), raw=given)
        try:
            return Ordering(order=tuple(map(operator.index, given)), raw=str(given))
        except TypeError:
            raise InputError(
                f"`order` gave {given!r:.80}. It must give whole numbers from 1, such as [2, 3, 1]."
            ) from None

    return Loaded(lambda cases, _: [one(case) for case in cases], batch_size=1)


def load_server_model(model: str, settings: ReconstructSettings) -> Loaded[Reconstructor]:
    """Connect to a chat model on a server, which writes the order as a list."""
    if settings.decoding == "constrained":
        raise InputError(
            "A server's output cannot be constrained to a permutation. Set decoding=free, or load "
            "the model here as hf:MODEL_OR_FOLDER."
        )
    server = ServerChatModel(model)

    def one(case: ShuffledDialogue) -> Ordering:
        count = len(case.shown)
        prompt = fill(settings.prompt, dialogue="\n".join(numbered_lines(case.shown)), count=count)
        reply = server.chat(prompt, count * _TOKENS_PER_TURN + _SPARE_TOKENS).usable()
        if reply.cut and not has_complete_list(reply.text):
            raise InputError(f"The reply {reply.text!r:.80} was cut off before it gave an order.")
        return Ordering(order=read_order(reply.text), raw=reply.raw, prompt=prompt)

    return Loaded(lambda cases, _: concurrently(one, cases), server.provenance, server.concurrency)
