"""Tokenizes a prompt with its replies, and marks which tokens belong to each reply."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile
from typing import Any

from coherence.backends.models import Pretrained
from coherence.records.errors import InputError

Ids = tuple[int, ...]


@dataclass(frozen=True)
class Span:
    """What a decoder reads for one reply. Tokens from `start` on are scored."""

    ids: Ids
    start: int


@dataclass(frozen=True)
class EncodedReplies:
    """A prompt and its replies, tokenized for scoring."""

    prompt: str
    """Cut from the left, if it had to be."""
    source: Ids
    """What an encoder reads; empty for a causal model."""
    spans: tuple[Span, ...]
    tokens: tuple[tuple[str, ...], ...]
    """The text of each span's scored tokens."""


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """Return the length of two sequences' common prefix."""
    return sum(takewhile(bool, (a == b for a, b in zip(first, second, strict=False))))


def cut_left(prompt: str, fits: Callable[[str], bool]) -> str:
    """Return the longest ending of `prompt` that fits, or nothing if none does."""
    if fits(prompt):
        return prompt
    return prompt[bisect_left(range(len(prompt)), True, key=lambda cut: fits(prompt[cut:])) :]


class ReplyTokenizer:
    """Tokenizes prompts and replies as one model reads them."""

    def __init__(self, pretrained: Pretrained) -> None:
        self._tokenizer = pretrained.tokenizer
        self._model = pretrained.model
        self.limit = pretrained.max_tokens

    def encode(self, prompt: str, continuations: Sequence[str]) -> EncodedReplies:
        """Tokenize the replies after one prompt, which is cut to fit beside the longest of them."""
        if self._model.config.is_encoder_decoder:
            prompt = cut_left(prompt, lambda kept: len(self.prompt_ids(kept)) <= self.limit)
            source, before = self.prompt_ids(prompt), ""
        else:
            prompt = cut_left(prompt, lambda kept: self._fit(kept, continuations))
            source, before = (), prompt
        spans, tokens = zip(*(self._span(before, text) for text in continuations), strict=True)
        if any(len(span.ids) > self.limit for span in spans):
            raise InputError(
                f"A reply alone is longer than the {self.limit:,} tokens that the model can read, "
                "and a reply is never cut. Shorten it, or use a model with a longer window."
            )
        if not all(tokens):
            raise InputError("A reply holds nothing that the model's tokenizer keeps. Rewrite it.")
        return EncodedReplies(prompt, source, spans, tokens)

    def prompt_ids(self, prompt: str) -> Ids:
        """Tokenize a prompt alone, with the special tokens that the model expects."""
        if self._model.config.is_encoder_decoder:
            return tuple(self._tokenizer(prompt)["input_ids"])
        ids = self._ids(prompt)
        return self._opening(ids, needed=not ids) + ids

    def _fit(self, prompt: str, continuations: Sequence[str]) -> bool:
        return all(len(self._span(prompt, text)[0].ids) <= self.limit for text in continuations)

    def _ids(self, text: str) -> Ids:
        return tuple(self._tokenizer(text, add_special_tokens=False)["input_ids"])

    def _span(self, prompt: str, text: str) -> tuple[Span, tuple[str, ...]]:
        """The two are tokenized as one, so a token that joins across them counts as the reply's."""
        whole = prompt + text
        if self._tokenizer.is_fast:
            found = self._tokenizer(whole, add_special_tokens=False, return_offsets_mapping=True)
            ids = tuple(found["input_ids"])
            ends = [end for _, end in found["offset_mapping"] if end > len(prompt)]
            start = len(ids) - len(ends)
            tokens = tuple(whole[left:right] for left, right in pairwise([len(prompt), *ends]))
        else:
            ids = self._ids(whole)
            start = shared_length(self._ids(prompt), ids)
            tokens = tuple(self._tokenizer.decode([token]) for token in ids[start:])
        opening = self._opening(ids, needed=start == 0)
        return Span(opening + ids, len(opening) + start), tokens

    def _opening(self, ids: Ids, *, needed: bool) -> Ids:
        """The special tokens that go first. `needed` when nothing else precedes a scored one."""
        if self._model.config.is_encoder_decoder:
            return (self._decoder_start, *self._leading)
        if self._leading:
            # A chat template writes them itself.
            written = not needed and ids[: len(self._leading)] == self._leading
            return () if written else self._leading
        marks = (self._tokenizer.bos_token_id, self._tokenizer.eos_token_id)
        return tuple(mark for mark in marks if mark is not None)[:1] if needed else ()

    @cached_property
    def _leading(self) -> Ids:
        """What the tokenizer puts before any text that a decoder reads."""
        side = "text_target" if self._model.config.is_encoder_decoder else "text"
        marked: list[int] = self._tokenizer(**{side: "a"})["input_ids"]
        first = self._ids("a")[0]
        return tuple(takewhile(lambda token: token != first, marked))

    @cached_property
    def _decoder_start(self) -> int:
        places: tuple[Any, ...] = (self._model.generation_config, self._model.config)
        names = ("decoder_start_token_id", "bos_token_id", "pad_token_id")
        found = (getattr(place, name, None) for name in names for place in places)
        return int(next(token for token in found if token is not None))
