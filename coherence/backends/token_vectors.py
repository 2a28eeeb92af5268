"""A quick stand-in for a sentence encoder: the mean of its token vectors, weighted by rarity."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from coherence.backends.embeddings import Vectors

_BLOCK = 20_000


def has_token_vectors(encoder: Any) -> bool:
    """Tell whether an encoder has a table of token vectors and a fast tokenizer."""
    tokenizer = getattr(encoder, "tokenizer", None)
    return hasattr(encoder[0], "auto_model") and hasattr(tokenizer, "backend_tokenizer")


class TokenVectors:
    """Approximates a sentence encoder by the mean of its token vectors, weighted by rarity.

    It keeps `texts` as token counts, which take a tenth of the memory that vectors would.
    """

    def __init__(self, encoder: Any, texts: Sequence[str]) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_str(encoder.tokenizer.backend_tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        table = encoder[0].auto_model.get_input_embeddings().weight.detach().float().cpu().numpy()
        self._vocabulary = len(table)
        self._blocks = [
            self._counts(texts[first : first + _BLOCK]) for first in range(0, len(texts), _BLOCK)
        ]
        holding = sum(np.bincount(block.indices, minlength=len(table)) for block in self._blocks)
        rarity = np.log((len(texts) + 1) / (holding + 1)) + 1e-3
        self._table: Vectors = (table * rarity[:, None]).astype(np.float32)
        self._norms = np.concatenate([_norms(block @ self._table) for block in self._blocks])

    def _counts(self, texts: Sequence[str]) -> Any:
        from scipy.sparse import csr_array

        encoded = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        tokens = [encoding.ids for encoding in encoded]
        starts = np.cumsum([0, *map(len, tokens)])
        columns = np.fromiter(chain.from_iterable(tokens), np.int32)
        shape = (len(texts), self._vocabulary)
        counts = csr_array((np.ones(len(columns), np.float32), columns, starts), shape=shape)
        counts.sum_duplicates()
        return counts

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each text."""
        sums = self._counts(texts) @ self._table
        vectors: Vectors = sums / _norms(sums)[:, None]
        return vectors

    def cosines(self, query: str) -> Vectors:
        """Return the cosine of a query with each of the stored texts."""
        by_token = self._table @ self.embed([query])[0]
        cosines: Vectors = np.concatenate([b @ by_token for b in self._blocks]) / self._norms
        return cosines


def _norms(vectors: Vectors) -> Vectors:
    norms: Vectors = np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-9)
    return norms
