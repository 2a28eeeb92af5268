"""Encodes a passage of any length with a Hugging Face encoder, in overlapping windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

import torch
from cachetools import LRUCache
from torch import Tensor

from coherence.backends.models import Pretrained
from coherence.backends.tokens import Encoded, Ids, length_batches, padded, plain_ids
from coherence.features.interview.records import Span
from coherence.records.errors import InputError

_KEPT_BYTES = 5 * 2**30


@dataclass(frozen=True)
class TokenizedPassage:
    """A passage's token ids, and where its words are."""

    ids: Ids
    first_tokens: list[int]
    """The index of each word's first token."""
    word_spans: list[Span]
    """The span of each word in the passage."""

    def words_in(self, span: Span | None) -> list[int]:
        """Return the indices of the words that overlap a span."""
        if span is None:
            return []
        return [
            k for k, (start, end) in enumerate(self.word_spans) if start < span[1] and span[0] < end
        ]

    def tokens_of(self, words: Sequence[int]) -> slice:
        """Return which tokens belong to a run of words."""
        starts = [*self.first_tokens, len(self.ids)]
        return slice(starts[words[0]], starts[words[-1] + 1])


@dataclass(frozen=True)
class EncoderInput:
    """What the encoder is to read: a query, and tokens that may need several windows."""

    query: Ids
    ids: Ids
    added: Tensor | None = None
    """Added to the embeddings of `ids`."""


@dataclass(frozen=True)
class EncoderOutput:
    """The hidden state of each token of an input, and one that sums it up."""

    tokens: Tensor
    summary: Tensor
    """The state of the first token, averaged over the windows."""


@dataclass(frozen=True)
class _Window:
    text: int
    inputs: Encoded
    first: int
    """Where the text's tokens begin in the window."""
    part: slice
    """Which of the text's tokens it holds."""
    kept: slice
    """Those of its own tokens that have more context here than in a neighbouring window."""


class WindowedEncoder:
    """Runs an encoder over overlapping windows, and joins their hidden states.

    Args:
        pretrained: The encoder and its tokenizer.
        window: The most tokens in a window.
        query_tokens: The most tokens of a window that the query may take.
    """

    def __init__(self, pretrained: Pretrained, window: int, query_tokens: int) -> None:
        self.pretrained, tokenizer = pretrained, pretrained.tokenizer
        if not tokenizer.is_fast:
            raise InputError(
                f"The tokenizer of '{pretrained.name}' gives no character offsets, so spans cannot "
                "be placed in the passage. Choose a model that comes with a tokenizer.json."
            )
        self._length = min(window, pretrained.max_tokens)
        self.query_tokens = min(query_tokens, self._length // 2)
        self.separator: Ids = [] if tokenizer.sep_token_id is None else [tokenizer.sep_token_id]
        self._example = tokenizer("a", "a")
        self.passage = lru_cache(maxsize=256)(self._passage)
        self._kept: LRUCache[object, Tensor] | None = None

    def freeze(self) -> None:
        """Train the encoder no further, and so keep what it has read for the next epochs."""
        self.pretrained.model.requires_grad_(False)
        self._kept = LRUCache(_KEPT_BYTES, lambda states: states.nbytes)

    def ids(self, text: str) -> Ids:
        """Tokenize text without special tokens."""
        return plain_ids(self.pretrained.tokenizer, f" {text}") if text else []

    def _passage(self, text: str) -> TokenizedPassage:
        found = self.pretrained.tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True
        )
        offsets, word_of = found["offset_mapping"], found.word_ids()
        words = [list(tokens) for _, tokens in groupby(range(len(offsets)), word_of.__getitem__)]
        first_tokens, word_spans = [], []
        for tokens in words:
            start, end = offsets[tokens[0]][0], offsets[tokens[-1]][1]
            # Some tokenizers count the space before a word as part of it, or as a word.
            if word := text[start:end].strip():
                first_tokens.append(tokens[0])
                word_spans.append((start := text.index(word, start), start + len(word)))
        return TokenizedPassage(found["input_ids"], first_tokens, word_spans)

    def read(self, texts: Sequence[EncoderInput]) -> list[EncoderOutput]:
        """Encode each input. A token's state comes from the window that gives it most context."""
        windows = [window for k, text in enumerate(texts) for window in self._windows(k, text)]
        # One window already keeps a processor busy, so there a batch would only add padding.
        groups = [[k] for k in range(len(windows))]
        if self.pretrained.model.device.type != "cpu":
            groups = list(length_batches([len(window.inputs["input_ids"]) for window in windows]))
        states: dict[int, Tensor] = {}
        for group in groups:
            states.update(zip(group, self._run([windows[k] for k in group], texts), strict=True))
        found = []
        for _, numbers in groupby(range(len(windows)), lambda k: windows[k].text):
            own = [(states[k], windows[k].kept) for k in numbers]
            summary = torch.stack([state[0] for state, _ in own]).mean(0)
            found.append(EncoderOutput(torch.cat([state[kept] for state, kept in own]), summary))
        return found

    def _run(self, windows: Sequence[_Window], texts: Sequence[EncoderInput]) -> Tensor:
        model = self.pretrained.model
        inputs = padded(self.pretrained, [window.inputs for window in windows])
        if any(texts[window.text].added is not None for window in windows):
            embedded = model.get_input_embeddings()(inputs.pop("input_ids")).clone()
            for row, window in enumerate(windows):
                if (added := texts[window.text].added) is not None:
                    own = added[window.part]
                    embedded[row, window.first : window.first + len(own)] += own.to(embedded.dtype)
            inputs["inputs_embeds"] = embedded
        if self._kept is None:
            states: Tensor = model(**inputs).last_hidden_state
            return states.float()
        key = tuple(tuple(window.inputs["input_ids"]) for window in windows)
        if key not in self._kept:
            self._kept[key] = model.eval()(**inputs).last_hidden_state.to("cpu", torch.float16)
        kept: Tensor = self._kept[key]
        return kept.to(model.device, torch.float32)

    def _windows(self, number: int, text: EncoderInput) -> list[_Window]:
        size, frame = len(text.ids), self._example.sequence_ids().count(None)
        room = self._length - frame - len(text.query)
        margin = room // 8
        starts = range(0, max(size - 2 * margin, 1), room - 2 * margin)
        windows = []
        for start in starts:
            part = slice(start, min(start + room, size))
            inputs, first = self._with_special_tokens(text.query, text.ids[part])
            left = margin if start else 0
            right = part.stop - start - (0 if start == starts[-1] else margin)
            windows.append(_Window(number, inputs, first, part, slice(first + left, first + right)))
        return windows

    def _with_special_tokens(self, query: Ids, ids: Ids) -> tuple[Encoded, int]:
        """The two within the special tokens that the tokenizer puts around any pair."""
        example, sides = self._example, self._example.sequence_ids()
        types = example.get("token_type_ids")
        framed: Encoded = {"input_ids": [], **({"token_type_ids": []} if types else {})}
        first = 0
        for side, group in groupby(range(len(sides)), sides.__getitem__):
            for k in list(group)[: None if side is None else 1]:
                piece = [example["input_ids"][k]] if side is None else (query, ids)[side]
                first = len(framed["input_ids"]) if side == 1 else first
                framed["input_ids"] += piece
                if types:
                    framed["token_type_ids"] += [types[k]] * len(piece)
        return framed, first
