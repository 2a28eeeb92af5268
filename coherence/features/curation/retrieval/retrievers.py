"""What every retriever returns."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

_FUSION_OFFSET = 60


class Hit(NamedTuple):
    text: str
    origin: str
    similarity: float | None = None


class Retriever(Protocol):
    def search(self, queries: Sequence[str], depth: int) -> list[list[Hit]]:
        """For each query, at most `depth` utterances, the most similar first."""


def best_rows(scores: NDArray[np.floating], depth: int) -> list[int]:
    """The rows with the highest positive scores; equal scores come in the repository's order."""
    if depth < len(scores):
        rows = np.flatnonzero(scores >= max(np.partition(scores, -depth)[-depth], 1e-9))
    else:
        rows = np.flatnonzero(scores > 0)
    return [int(row) for row in rows[np.argsort(-scores[rows], kind="stable")][:depth]]


class Fused:
    """Several retrievers, merged by reciprocal rank."""

    def __init__(self, *retrievers: Retriever) -> None:
        self._retrievers = retrievers

    def search(self, queries: Sequence[str], depth: int) -> list[list[Hit]]:
        rankings = [retriever.search(queries, depth) for retriever in self._retrievers]
        return [_fuse(lists)[:depth] for lists in zip(*rankings, strict=True)]


def _fuse(lists: Sequence[Sequence[Hit]]) -> list[Hit]:
    scores: dict[str, float] = {}
    origins: dict[str, list[str]] = {}
    for hits in lists:
        for rank, hit in enumerate(hits, 1):
            scores[hit.text] = scores.get(hit.text, 0) + 1 / (_FUSION_OFFSET + rank)
            origins.setdefault(hit.text, []).append(hit.origin)
    ranked = sorted(scores, key=lambda text: -scores[text])
    return [Hit(text, " + ".join(origins[text]), scores[text]) for text in ranked]
