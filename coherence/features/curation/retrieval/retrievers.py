"""Retrieves similar utterances by shared words, by sentence embeddings, or by both."""

from bisect import insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from coherence.backends.embeddings import Embedder, TokenVectors, has_token_vectors
from coherence.backends.vectors import search_index
from coherence.features.curation.text import content_words
from coherence.records.curation import Suggestion
from coherence.records.words import words

_FUSION_OFFSET = 60


class Hit(NamedTuple):
    """A retrieved utterance, with the name of the method that found it and its score."""

    text: str
    origin: str
    similarity: float | None = None
    suggestion: Suggestion | None = None


class Hits(Protocol):
    """What a search found, the most similar first."""

    def __iter__(self) -> Iterator[Hit]: ...

    def __len__(self) -> int: ...


class Retriever(Protocol):
    """Anything that finds the utterances most similar to a query."""

    def search(self, queries: Sequence[str], depth: int) -> Sequence[Hits]:
        """For each query, at most `depth` utterances, the most similar first."""


def best_rows(scores: NDArray[np.floating], depth: int) -> list[int]:
    """Return the `depth` rows with the highest positive scores. Ties keep their order."""
    if depth < len(scores):
        rows = np.flatnonzero(scores >= max(np.partition(scores, -depth)[-depth], 1e-9))
    else:
        rows = np.flatnonzero(scores > 0)
    return [int(row) for row in rows[np.argsort(-scores[rows], kind="stable")][:depth]]


class FusedRetriever:
    """Merges several retrievers' rankings by reciprocal rank fusion."""

    def __init__(self, *retrievers: Retriever) -> None:
        self._retrievers = retrievers

    def search(self, queries: Sequence[str], depth: int) -> list[list[Hit]]:
        rankings = [retriever.search(queries, depth) for retriever in self._retrievers]
        return [_fuse(lists)[:depth] for lists in zip(*rankings, strict=True)]


def _fuse(lists: Sequence[Hits]) -> list[Hit]:
    scores: dict[str, float] = {}
    origins: dict[str, list[str]] = {}
    for hits in lists:
        for rank, hit in enumerate(hits, 1):
            scores[hit.text] = scores.get(hit.text, 0) + 1 / (_FUSION_OFFSET + rank)
            origins.setdefault(hit.text, []).append(hit.origin)
    ranked = sorted(scores, key=lambda text: -scores[text])
    return [Hit(text, " + ".join(origins[text]), scores[text]) for text in ranked]


class Bm25Retriever:
    """Ranks utterances by BM25."""

    def __init__(self, texts: Sequence[str]) -> None:
        import bm25s

        self._texts = texts
        self._index = bm25s.BM25()
        self._index.index([words(text) for text in texts], show_progress=False)

    def search(self, queries: Sequence[str], depth: int) -> list[list[Hit]]:
        return [self._search(query, depth) for query in queries]

    def _search(self, query: str, depth: int) -> list[Hit]:
        known = [word for word in words(query) if word in self._index.vocab_dict]
        if not known:
            return []
        scores = self._index.get_scores(known)
        return [Hit(self._texts[r], "bm25", float(scores[r])) for r in best_rows(scores, depth)]


def _terms(text: str) -> list[str]:
    # A reply such as 'So do I' has no content words, and would otherwise resemble nothing.
    return content_words(text) or words(text)


class TfidfRetriever:
    """Ranks utterances by the cosine between TF-IDF vectors of their content words."""

    def __init__(self, texts: Sequence[str]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._texts = texts
        self._vectoriser = TfidfVectorizer(analyzer=_terms, sublinear_tf=True)
        self._by_word = self._vectoriser.fit_transform(texts).T.tocsr()

    def search(self, queries: Sequence[str], depth: int) -> list[list[Hit]]:
        found = []
        for vector in self._vectoriser.transform(queries):
            scores = (vector @ self._by_word).toarray()[0]
            rows = best_rows(scores, depth)
            found.append([Hit(self._texts[r], "content-words", float(scores[r])) for r in rows])
        return found


_SHORTLIST = 100


class DenseRetriever:
    """Ranks utterances by the cosine between sentence embeddings, in a FAISS index."""

    def __init__(self, texts: Sequence[str], embedder: Embedder, index: Path) -> None:
        self._texts, self._embedder, self._index = texts, embedder, index

    def search(self, queries: Sequence[str], depth: int) -> list[list[Hit]]:
        depth = min(depth, len(self._texts))
        found = search_index(self._index, self._embedder.embed(queries), depth)
        return [
            [Hit(self._texts[r], "dense", float(c)) for c, r in zip(*pair, strict=True) if r >= 0]
            for pair in zip(*found, strict=True)
        ]


_RESCORED_AT_A_TIME = 6
_ROUNDING = 0.03
"""Rounding to eight bits almost never lowers a cosine by more."""


@dataclass(frozen=True)
class _Rescored:
    """Hits in the order of their exact cosines, which are computed only as far as they are read."""

    embedder: Embedder
    query: NDArray[np.float32]
    hits: Sequence[Hit]
    depth: int

    def __len__(self) -> int:
        return min(len(self.hits), self.depth)

    def __iter__(self) -> Iterator[Hit]:
        exact: list[tuple[float, int]] = []
        done = 0
        for _ in range(len(self)):
            while done < len(self.hits) and (
                not exact or -exact[0][0] < (self.hits[done].similarity or 0) + _ROUNDING
            ):
                texts = [hit.text for hit in self.hits[done : done + _RESCORED_AT_A_TIME]]
                for cosine in (self.embedder.embed(texts) * self.query).sum(axis=1):
                    insort(exact, (-float(cosine), done))
                    done += 1
            negated, place = exact.pop(0)
            yield self.hits[place]._replace(similarity=-negated)


class RescoringRetriever:
    """Finds in an index of rounded embeddings what an index of exact ones would give."""

    def __init__(self, index: DenseRetriever, embedder: Embedder) -> None:
        self._index, self._embedder = index, embedder

    def search(self, queries: Sequence[str], depth: int) -> list[Hits]:
        found = zip(
            self._embedder.embed(queries), self._index.search(queries, 2 * depth), strict=True
        )
        return [_Rescored(self._embedder, query, hits, depth) for query, hits in found]


def rough_retriever(texts: Sequence[str], embedder: Embedder) -> Retriever:
    """Return a retriever that needs no index, and comes near the embedder's own ranking."""
    if has_token_vectors(embedder.encoder):
        return _TokenVectorRetriever(texts, embedder)
    return Bm25Retriever(texts)


class _TokenVectorRetriever:
    def __init__(self, texts: Sequence[str], embedder: Embedder) -> None:
        self._texts, self._vectors = texts, TokenVectors(embedder.encoder, texts)

    def search(self, queries: Sequence[str], depth: int) -> list[list[Hit]]:
        rows = (best_rows(self._vectors.cosines(query), depth) for query in queries)
        return [[Hit(self._texts[row], "quick") for row in best] for best in rows]


class ShortlistRetriever:
    """Embeds and ranks a cheap shortlist. It serves while the index is being built."""

    def __init__(self, shortlist: Retriever, embedder: Embedder) -> None:
        self._shortlist, self._embedder = shortlist, embedder

    def search(self, queries: Sequence[str], depth: int) -> list[list[Hit]]:
        found = []
        shortlists = map(list, self._shortlist.search(queries, max(depth, _SHORTLIST)))
        for query, shortlist in zip(queries, shortlists, strict=True):
            vectors = self._embedder.embed([query, *(hit.text for hit in shortlist)])
            cosines = vectors[1:] @ vectors[0]
            rows = best_rows(cosines, depth)
            found.append([Hit(shortlist[row].text, "quick", float(cosines[row])) for row in rows])
        return found
