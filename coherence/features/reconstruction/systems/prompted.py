"""Prompts a local decoder or encoder-decoder to write the order as a list."""

from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from itertools import chain

from coherence.backends.generation import Prompt, TextGenerator
from coherence.backends.likelihood import LikelihoodScorer
from coherence.backends.models import TrainedWith
from coherence.backends.prompts import fill
from coherence.backends.spans import Span
from coherence.backends.tokens import Ids, require_room
from coherence.features.reconstruction.records import Ordering, ShuffledDialogue
from coherence.features.reconstruction.text import (
    format_order,
    has_complete_list,
    numbered_lines,
    read_order,
)
from coherence.records.items import Turn
from coherence.records.orders import Order, identity


class FreeDecoding:
    """Lets the model write anything, until it ends, closes a list or reaches the limit."""

    def __init__(self, limit: int, ends: Collection[int], decode: Callable[[Ids], str]) -> None:
        self.limit = limit
        self.finished = False
        self.text = ""
        self._ends, self._decode = ends, decode
        self._tokens: Ids = []

    @property
    def order(self) -> Order:
        return read_order(self.text)

    def allowed(self) -> None:
        return None

    def advance(self, token: int) -> None:
        if token not in self._ends:
            self._tokens.append(token)
            self.text = self._decode(self._tokens)
        self.finished = (
            token in self._ends or len(self._tokens) >= self.limit or has_complete_list(self.text)
        )


class ConstrainedDecoding:
    """Allows only tokens that continue a list in which each place stands once.

    The list is made of words such as '[3,', ' 1,' and ' 12]'. Each carries its closing mark, so
    the model itself chooses between 1 and 12 where a tokenizer splits digits.
    """

    def __init__(self, count: int, encode: Callable[[str], Ids]) -> None:
        self.order: Order = ()
        self.text = ""
        self._count, self._encode = count, encode
        self._open = self._choices()
        self.limit = sum(
            max(len(encode(_list_word(place, step, count))) for place in identity(count))
            for step in range(count)
        )

    @property
    def finished(self) -> bool:
        return len(self.order) == self._count

    def allowed(self) -> Sequence[int]:
        return sorted({rest[0] for rest in self._open.values()})

    def advance(self, token: int) -> None:
        self._open = {place: rest[1:] for place, rest in self._open.items() if rest[0] == token}
        if complete := [place for place, rest in self._open.items() if not rest]:
            self.text += _list_word(complete[0], len(self.order), self._count)
            self.order += (complete[0],)
            self._open = self._choices()

    def _choices(self) -> dict[int, Ids]:
        unused = (place for place in identity(self._count) if place not in self.order)
        step = len(self.order)
        return {place: self._encode(_list_word(place, step, self._count)) for place in unused}


def _list_word(place: int, step: int, count: int) -> str:
    return f"{' ' if step else '['}{place}{']' if step == count - 1 else ','}"


_SPARE_TOKENS = 32
"""Room for words before a free answer's list, beyond the length of the list itself."""


class PromptedReconstructor:
    """Fills the prompt with the numbered turns, and decodes an order from the model."""

    def __init__(
        self,
        generator: TextGenerator,
        template: str,
        usage: TrainedWith | None = None,
        *,
        constrained: bool,
    ) -> None:
        self.generator = generator
        self._template, self._usage, self._constrained = template, usage, constrained
        self._word = cache(self._word_ids)

    def prompt(self, turns: Sequence[Turn]) -> Prompt:
        dialogue = "\n".join(numbered_lines(turns, self._usage))
        return self.generator.prompt(fill(self._template, dialogue=dialogue, count=len(turns)))

    def answer(self, order: Sequence[int]) -> Ids:
        """Return the token ids of an order, as the model should write it."""
        return self.generator.ids(format_order(order))

    def __call__(self, cases: Sequence[ShuffledDialogue], seed: int) -> list[Ordering]:
        prompts = [self.prompt(case.shown) for case in cases]
        rules = [
            self._decoding_rule(p, len(case.shown)) for p, case in zip(prompts, cases, strict=True)
        ]
        self.generator.write(prompts, rules)
        return [
            Ordering(order=rule.order, raw=rule.text, prompt=prompt.text)
            for prompt, rule in zip(prompts, rules, strict=True)
        ]

    def step_scores(self, turns: Sequence[Turn], order: Order) -> list[dict[int, float]]:
        """For each step of `order`, the log-probability of writing each place that is free."""
        steps = [
            (
                self._listed(order[:k], len(order)),
                [self._entry(p, k, len(order)) for p in order[k:]],
            )
            for k in range(len(order))
        ]
        found = self._likelihoods(turns, steps)
        return [dict(zip(order[k:], scores, strict=True)) for k, scores in enumerate(found)]

    def order_scores(self, turns: Sequence[Turn], orders: Sequence[Order]) -> list[float]:
        """The log-probability of writing each order as a list."""
        lists = [self._listed(order, len(order)) for order in orders]
        return self._likelihoods(turns, [([], lists)])[0]

    def _likelihoods(
        self, turns: Sequence[Turn], steps: Sequence[tuple[Ids, Sequence[Ids]]]
    ) -> list[list[float]]:
        """The log-probability of each option, for each begun answer and its options."""
        source, head = self.generator.inputs(self.prompt(turns))
        spans = [
            [Span((*head, *begun, *option), len(head) + len(begun)) for option in options]
            for begun, options in steps
        ]
        # A decoder shares one pass among them all. With an encoder each span is a row of a batch.
        passes = spans if source else [list(chain(*spans))]
        scorer = LikelihoodScorer(self.generator.pretrained)
        losses = chain(*(scorer.span_losses(tuple(source), each) for each in passes))
        return [[-sum(next(losses)) for _ in step] for step in spans]

    def _entry(self, place: int, step: int, count: int) -> Ids:
        return self._word(_list_word(place, step, count))

    def _listed(self, places: Order, count: int) -> Ids:
        return [token for k, place in enumerate(places) for token in self._entry(place, k, count)]

    def _decoding_rule(self, prompt: Prompt, count: int) -> FreeDecoding | ConstrainedDecoding:
        generator, length = self.generator, len(self.answer(identity(count)))
        require_room(generator.pretrained, generator.needed(prompt, length))
        if self._constrained:
            return ConstrainedDecoding(count, self._word)
        limit = min(length + _SPARE_TOKENS, generator.room(prompt))
        decode = partial(generator.tokenizer.decode, skip_special_tokens=True)
        return FreeDecoding(limit, generator.ends, decode)

    def _word_ids(self, word: str) -> Ids:
        """Some tokenizers add a space to the start of any text, so later words get a lead."""
        if word.startswith("["):
            return self.generator.ids(word)
        return self.generator.ids(f"0,{word}")[len(self.generator.ids("0,")) :]
