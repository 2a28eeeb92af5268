"""From a system's name to a reconstruction system. A model's architecture says how to use it."""

import hashlib
import operator
from collections.abc import Sequence
from pathlib import Path

from coherence.backends import hub
from coherence.backends.devices import best_device
from coherence.backends.generation import HEADS, TextGenerator
from coherence.backends.plugins import load_object
from coherence.backends.prompts import fill
from coherence.backends.server_model import ServedChat, concurrently
from coherence.backends.usage import family_of, usage_of
from coherence.evaluation.task import Loaded
from coherence.features.reconstruction.records import Ordering, Reconstructor, Settings, Shuffled
from coherence.features.reconstruction.systems.prompted import Prompted
from coherence.features.reconstruction.text import has_list, numbered, read_order
from coherence.records.errors import InputError


def load_model(name: str, settings: Settings) -> Loaded[Reconstructor]:
    if (Path(name).expanduser() / "orderer.json").is_file():
        return load_orderer(Path(name).expanduser())
    family, usage = family_of(name), usage_of(name)
    precision, constrained = usage.chosen(settings, "precision"), settings.decoding == "constrained"
    if usage.labels:
        from coherence.features.reconstruction.systems.classifiers import Placer

        placer = Placer.load(name, usage.labels, precision, constrained=constrained)
        return Loaded(placer, placer.pretrained.provenance | {"labels": usage.labels}, 32)
    if family not in HEADS:
        raise InputError(
            f"'{name}' can neither write an order nor has it been trained to give one. Choose a "
            "decoder such as hf:HuggingFaceTB/SmolLM2-135M-Instruct, or train this one with "
            f"`coherence train bert-tokens --data DATASET --name NAME --set model={name}`."
        )
    writer, prompt = TextGenerator.load(name, family, precision), usage.chosen(settings, "prompt")
    provenance = writer.pretrained.provenance | {"precision": precision, "prompt": prompt}
    return Loaded(Prompted(writer, prompt, constrained=constrained), provenance, 16)


def load_orderer(folder: Path) -> Loaded[Reconstructor]:
    from coherence.features.reconstruction.systems.orderer.system import (
        CONFIG_FILE,
        WEIGHTS_FILE,
        Orderer,
    )

    orderer = Orderer.load(folder, best_device())

    def reconstruct(cases: Sequence[Shuffled], seed: int) -> list[Ordering]:
        return [Ordering(order=o) for o in orderer.order_batch([case.shown for case in cases])]

    digest = hashlib.sha256()
    for file in (CONFIG_FILE, WEIGHTS_FILE):
        digest.update((folder / file).read_bytes())
    provenance = {
        "revision": digest.hexdigest()[:12],
        "encoder": hub.revision(orderer.config.encoder),
        "device": orderer.device.type,
        "decoding": "constrained",
    }
    return Loaded(reconstruct, provenance, 128)


def load_own(target: str) -> Loaded[Reconstructor]:
    """An object whose `order(turns)` gives places from 1, or text that holds them."""
    system = load_object(target, "order")

    def one(case: Shuffled) -> Ordering:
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


_TOKENS_PER_TURN = 5
_SPARE_TOKENS = 32


def load_served(model: str, settings: Settings) -> Loaded[Reconstructor]:
    if settings.decoding == "constrained":
        raise InputError(
            "A server's output cannot be constrained to a permutation. Set decoding=free, or load "
            "the model here as hf:MODEL_OR_FOLDER."
        )
    served = ServedChat(model)

    def one(case: Shuffled) -> Ordering:
        count = len(case.shown)
        prompt = fill(settings.prompt, dialogue="\n".join(numbered(case.shown)), count=count)
        reply = served.chat(prompt, count * _TOKENS_PER_TURN + _SPARE_TOKENS).usable()
        if reply.cut and not has_list(reply.text):
            raise InputError(f"The reply {reply.text!r:.80} was cut off before it gave an order.")
        return Ordering(order=read_order(reply.text), raw=reply.raw, prompt=prompt)

    def reconstruct(cases: Sequence[Shuffled], seed: int) -> list[Ordering]:
        return concurrently(one, cases)

    return Loaded(reconstruct, served.provenance, served.concurrency)
