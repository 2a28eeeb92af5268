"""A chat model behind a server, which writes the order as a list."""

from collections.abc import Sequence

from coherence.backends.prompts import fill
from coherence.backends.server_model import ServedChat, concurrently
from coherence.evaluation.task import Loaded
from coherence.features.reconstruction.records import Ordering, Settings, Shuffled
from coherence.features.reconstruction.systems.interface import Reconstructor
from coherence.features.reconstruction.text import has_list, numbered, read_order
from coherence.records.errors import InputError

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
