"""The frozen pretrained encoder, which reads each turn on its own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from coherence.backends.kernels import for_inference
from coherence.backends.models import load_fresh
from coherence.records.errors import InputError

_PLAIN_PUNCTUATION = str.maketrans("’‘“”。，？！", "''\"\".,?!")
_TOKENS_PER_PASS = 2048


@dataclass(frozen=True)
class EncodedTurn:
    ids: Tensor
    """(tokens,), with the tokenizer's opening and closing marks."""
    states: Tensor
    """(tokens, width): the chosen layers side by side, in half precision so that a corpus fits."""


class TurnEncoder:
    def __init__(self, name: str, layers: Sequence[int], device: str = "cpu") -> None:
        pretrained = load_fresh(name, "AutoModel")
        self._tokenizer = pretrained.tokenizer
        self._model = for_inference(pretrained.model.to(device))
        self._layers = tuple(layers)
        self._device = device
        config = self._model.config
        if not all(0 <= layer <= config.num_hidden_layers for layer in layers):
            raise InputError(
                f"'{name}' has {config.num_hidden_layers} layers. Choose encoder_layers among them."
            )
        self.width: int = config.hidden_size * len(self._layers)
        self.max_tokens = pretrained.max_tokens

    @property
    def word_vectors(self) -> Tensor:
        """(vocabulary, hidden): the encoder's vector for each token out of context."""
        vectors: Tensor = self._model.get_input_embeddings().weight.detach().cpu()
        return vectors

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        """Token ids, never truncated."""
        if not texts:
            return []
        plain = [text.translate(_PLAIN_PUNCTUATION) for text in texts]
        found = self._tokenizer(plain, truncation=False, verbose=False, split_special_tokens=True)
        return list(found["input_ids"])

    @torch.no_grad()
    def encode(self, texts: Iterable[str]) -> dict[str, EncodedTurn]:
        """Each distinct text's states. Texts of one length go together, so nothing is padded."""
        distinct = list(dict.fromkeys(texts))
        by_length: dict[int, list[tuple[str, list[int]]]] = {}
        for text, ids in zip(distinct, self.tokenize(distinct), strict=True):
            by_length.setdefault(len(ids), []).append((text, ids))
        encoded = {}
        for length, group in by_length.items():
            step = max(1, _TOKENS_PER_PASS // length)
            for start in range(0, len(group), step):
                part = group[start : start + step]
                tokens = torch.tensor([ids for _, ids in part])
                output = self._model(input_ids=tokens.to(self._device), output_hidden_states=True)
                chosen = [output.hidden_states[layer] for layer in self._layers]
                states = torch.cat(chosen, dim=-1).half().cpu()
                for row, (text, _) in enumerate(part):
                    encoded[text] = EncodedTurn(tokens[row], states[row])
        return encoded
