"""A decoder or encoder-decoder that reads a prompt and writes the order as a list."""

from collections.abc import Sequence
from functools import cache, partial

from coherence.backends.generation import Prompt, TextGenerator
from coherence.backends.prompts import fill
from coherence.backends.tokens import Ids, require_room
from coherence.features.reconstruction.records import Ordering, Shuffled
from coherence.features.reconstruction.systems.decoding import Constrained, Free
from coherence.features.reconstruction.text import numbered, written
from coherence.records.items import Turn
from coherence.records.orders import identity

_SPARE_TOKENS = 32
"""Room for words before a free answer's list, beyond the length of the list itself."""


class Prompted:
    def __init__(self, writer: TextGenerator, template: str, *, constrained: bool) -> None:
        self.writer = writer
        self._template, self._constrained = template, constrained
        self._word = cache(self._word_ids)

    def prompt(self, turns: Sequence[Turn]) -> Prompt:
        dialogue = "\n".join(numbered(turns))
        return self.writer.prompt(fill(self._template, dialogue=dialogue, count=len(turns)))

    def answer(self, order: Sequence[int]) -> Ids:
        return self.writer.ids(written(order))

    def __call__(self, cases: Sequence[Shuffled], seed: int) -> list[Ordering]:
        prompts = [self.prompt(case.shown) for case in cases]
        guides = [self._guide(p, len(case.shown)) for p, case in zip(prompts, cases, strict=True)]
        self.writer.write(prompts, guides)
        return [
            Ordering(order=guide.order, raw=guide.text, prompt=prompt.text)
            for prompt, guide in zip(prompts, guides, strict=True)
        ]

    def _guide(self, prompt: Prompt, count: int) -> Free | Constrained:
        writer, length = self.writer, len(self.answer(identity(count)))
        require_room(writer.pretrained, writer.needed(prompt, length))
        if self._constrained:
            return Constrained(count, self._word)
        limit = min(length + _SPARE_TOKENS, writer.room(prompt))
        return Free(limit, writer.ends, partial(writer.tokenizer.decode, skip_special_tokens=True))

    def _word_ids(self, word: str) -> Ids:
        """Some tokenizers add a space to the start of any text, so later words get a lead."""
        if word.startswith("["):
            return self.writer.ids(word)
        return self.writer.ids(f"0,{word}")[len(self.writer.ids("0,")) :]
