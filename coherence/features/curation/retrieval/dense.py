"""Retrieval by sentence embeddings: from the full index, or quickly while that is being built."""

from collections.abc import Sequence
from pathlib import Path

from coherence.backends.embeddings import Embedder
from coherence.backends.token_vectors import TokenVectors, has_token_vectors
from coherence.backends.vectors import search_index
from coherence.features.curation.retrieval.hits import Hit, Retriever, best_rows
from coherence.features.curation.retrieval.lexical import Bm25

_SHORTLIST = 100


class Dense:
    def __init__(self, texts: Sequence[str], embedder: Embedder, index: Path) -> None:
        self._texts, self._embedder, self._index = texts, embedder, index

    def search(self, queries: Sequence[str], depth: int) -> list[list[Hit]]:
        depth = min(depth, len(self._texts))
        found = search_index(self._index, self._embedder.embed(queries), depth)
        return [
            [Hit(self._texts[r], "dense", float(c)) for c, r in zip(*pair, strict=True) if r >= 0]
            for pair in zip(*found, strict=True)
        ]


class _ByTokenVectors:
    def __init__(self, texts: Sequence[str], embedder: Embedder) -> None:
        self._texts, self._vectors = texts, TokenVectors(embedder.encoder, texts)

    def search(self, queries: Sequence[str], depth: int) -> list[list[Hit]]:
        rows = (best_rows(self._vectors.cosines(query), depth) for query in queries)
        return [[Hit(self._texts[row], "quick") for row in best] for best in rows]


class Quick:
    """A shortlist found without running the model, then ranked by the model."""

    def __init__(self, texts: Sequence[str], embedder: Embedder) -> None:
        self._embedder = embedder
        self._shortlist: Retriever = (
            _ByTokenVectors(texts, embedder) if has_token_vectors(embedder.encoder) else Bm25(texts)
        )

    def search(self, queries: Sequence[str], depth: int) -> list[list[Hit]]:
        found = []
        shortlists = self._shortlist.search(queries, max(depth, _SHORTLIST))
        for query, shortlist in zip(queries, shortlists, strict=True):
            vectors = self._embedder.embed([query, *(hit.text for hit in shortlist)])
            cosines = vectors[1:] @ vectors[0]
            rows = best_rows(cosines, depth)
            found.append([Hit(shortlist[row].text, "quick", float(cosines[row])) for row in rows])
        return found
