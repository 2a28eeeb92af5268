"""Losses that a model has already given, kept by model and input."""

from collections.abc import Callable, Sequence

from coherence.features.responses.selection.records import Losses
from coherence.records.fingerprints import fingerprint
from coherence.store.cache import cached
from coherence.store.folders import cache_folder


class LossCache:
    def __init__(self, *model: object) -> None:
        """`model` is all that can change a loss, apart from the input."""
        self._path = cache_folder("losses") / f"{fingerprint(*model)}.db"

    def get(
        self, prompt: str, replies: Sequence[str], score: Callable[[Sequence[str]], Losses]
    ) -> Losses:
        """The replies are kept together, because rounding depends on which share a pass."""
        distinct = sorted(set(replies))
        key = fingerprint(prompt, distinct).encode()
        found = cached(
            self._path, {key: distinct}, lambda _: [score(distinct).model_dump_json().encode()]
        )
        losses = Losses.model_validate_json(found[key])
        by_text = dict(zip(distinct, losses.options, strict=True))
        return losses.model_copy(update={"options": tuple(by_text[text] for text in replies)})
