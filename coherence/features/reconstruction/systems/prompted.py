"""Prompts a local decoder or encoder-decoder to write the order as a list."""

from collections.abc import Sequence
from functools import cache, partial

from coherence.backends.generation import Prompt, TextGenerator
from coherence.backends.prompts import fill
from coherence.backends.tokens import Ids, require_room
from coherence.features.reconstruction.records import Ordering, Shuffled
from coherence.features.reconstruction.systems.decoding import ConstrainedDecoding, Free
from coherence.features.reconstruction.text import format_order, numbered_lines
from coherence.records.items import Turn
from coherence.records.orders import identity

_SPARE_TOKENS = 32
"""Room for words before a free answer's list, beyond the length of the list itself."""


class PromptedReconstructor:
    """Fills the prompt with the numbered turns, and decodes an order from the model."""

    def __init__(self, generator: TextGenerator, template: str, *, constrained: bool) -> None:
        self.generator = generator
        self._template, self._constrained = template, constrained
        self._word = cache(self._word_ids)

    def prompt(self, turns: Sequence[Turn]) -> Prompt:
        dialogue = "\n".join(numbered_lines(turns))
        return self.generator.prompt(fill(self._template, dialogue=dialogue, count=len(turns)))

    def answer(self, order: Sequence[int]) -> Ids:
        """Return the token ids of an order, as the model should write it."""
        return self.generator.ids(format_order(order))

    def __call__(self, cases: Sequence[Shuffled], seed: int) -> list[Ordering]:
        prompts = [self.prompt(case.shown) for case in cases]
        rules = [
            self._decoding_rule(p, len(case.shown)) for p, case in zip(prompts, cases, strict=True)
        ]
        self.generator.write(prompts, rules)
        return [
            Ordering(order=rule.order, raw=rule.text, prompt=prompt.text)
            for prompt, rule in zip(prompts, rules, strict=True)
        ]

    def _decoding_rule(self, prompt: Prompt, count: int) -> Free | ConstrainedDecoding:
        generator, length = self.generator, len(self.answer(identity(count)))
        require_room(generator.pretrained, generator.needed(prompt, length))
        if self._constrained:
            return ConstrainedDecoding(count, self._word)
        limit = min(length + _SPARE_TOKENS, generator.room(prompt))
        return Free(
            limit, generator.ends, partial(generator.tokenizer.decode, skip_special_tokens=True)
        )

    def _word_ids(self, word: str) -> Ids:
        """Some tokenizers add a space to the start of any text, so later words get a lead."""
        if word.startswith("["):
            return self.generator.ids(word)
        return self.generator.ids(f"0,{word}")[len(self.generator.ids("0,")) :]
