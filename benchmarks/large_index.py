"""A million real embeddings: the approximate index against exact search.

The texts are the turns of DailyDialog and DialogSum train, then joined pairs of turns, embedded
by the quick encoder. The queries are turns of DialogSum test that are not among them.

Run: python -m benchmarks.large_index
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.memory import peak_gigabytes
from benchmarks.workspaces import workspace_with
from coherence.backends.embeddings import ENGLISH_MODEL
from coherence.backends.vectors import Vectors, build_index, search_index
from coherence.records.orders import seeded

SIZE = 1_000_000
QUERIES = 1000
ALONE = 50
DEPTH = 50
"""As deep as retrieval first searches for ten candidates."""
_BLOCK = 20_000


def texts_from(dialogues: Sequence[Sequence[str]]) -> list[str]:
    found = dict.fromkeys(turn for turns in dialogues for turn in turns)
    for gap in count(1):
        if len(found) >= SIZE or gap > max(map(len, dialogues)):
            break
        pairs = (pair for turns in dialogues for pair in zip(turns, turns[gap:], strict=False))
        found |= dict.fromkeys(map(" ".join, pairs))
    return list(found)[:SIZE]


def blocks(path: Path, dimensions: int) -> Iterator[Vectors]:
    with path.open("rb") as file:
        while (block := np.fromfile(file, np.float32, _BLOCK * dimensions)).size:
            yield block.reshape(-1, dimensions)


def timed(search: Callable[[Vectors], Any], queries: Vectors) -> tuple[Any, float, float]:
    """The result, and milliseconds per query: in one batch, and one at a time."""
    search(queries[:1])
    started = time.perf_counter()
    result = search(queries)
    between = time.perf_counter()
    for index in range(ALONE):
        search(queries[index : index + 1])
    alone = (time.perf_counter() - between) * 1000 / ALONE
    return result, (between - started) * 1000 / len(queries), alone


def ours(path: Path, queries: Vectors) -> tuple[Any, ...]:
    """Runs in a process of its own, whose peak memory is then the index's."""
    index, started = path.with_name("index.faiss"), time.perf_counter()
    build_index(index, blocks(path, queries.shape[1]))
    building = time.perf_counter() - started
    measured = timed(lambda some: search_index(index, some, DEPTH), queries)
    return *measured, building, peak_gigabytes()


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    import faiss

    from coherence.backends.embeddings import TokenVectors, load_encoder

    with workspace_with("dailydialog-all", "dialogsum-train", "dialogsum-test") as workspace:
        daily, summed, held_out = (
            [[turn.text for turn in item.turns] for item in workspace.datasets.items(dataset)]
            for dataset in workspace.datasets.all()
        )
        texts = texts_from(daily + summed)
        unseen = sorted({turn for turns in held_out for turn in turns} - set(texts))
        encoder = TokenVectors(load_encoder(ENGLISH_MODEL), texts[:200_000])
        queries = encoder.embed(seeded("queries").sample(unseen, QUERIES))
        path = workspace.folder / "vectors"
        with path.open("wb") as file:
            for first in range(0, len(texts), _BLOCK):
                encoder.embed(texts[first : first + _BLOCK]).tofile(file)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            (_, rows), batched, alone, building, peak = process.submit(ours, path, queries).result()
        exact = faiss.IndexFlatIP(queries.shape[1])
        for block in blocks(path, queries.shape[1]):
            exact.add(block)
        (cosines, _), exact_batched, exact_alone = timed(lambda q: exact.search(q, DEPTH), queries)
    # Joined pairs can have the same words, and so the same vector: a tie for tenth place counts.
    found = np.einsum(
        "qkd,qd->qk",
        exact.reconstruct_batch(rows[:, :10].ravel()).reshape(QUERIES, 10, -1),
        queries,
    )
    recall = np.mean(found >= cosines[:, 9:10] - 1e-6)
    print(f"{len(texts):,} vectors: built in {building:.0f} s, peak memory {peak:.2f} GB")
    print(f"recall at 10: {recall:.3f}")
    for how, quick, slow in (("in a batch", batched, exact_batched), ("alone", alone, exact_alone)):
        print(
            f"a query {how}: {quick:.2f} ms against {slow:.2f} ms ({slow / quick:.1f} times faster)"
        )


if __name__ == "__main__":
    main()
