"""FAISS indexes in files: exact while that is quick, approximate for large repositories."""

import multiprocessing
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from coherence.store.atomic import atomic_write

T = TypeVar("T")
Vectors = NDArray[np.float32]

LARGEST_EXACT = 200_000
_BLOCK = 20_000
_TRAINING_POINTS_PER_LIST = 40
_LISTS_PER_PROBE = 10
_RESCORED_PER_RESULT = 8
_RESIDUE = 0x2144DF1C
"""The CRC-32 of any bytes that are followed by their own."""

# On macOS, faiss and torch each bring an OpenMP runtime, and the two crash in one process.
SEPARATE_PROCESS = sys.platform == "darwin"


def build_index(path: Path, chunks: Iterable[Vectors], largest_exact: int = LARGEST_EXACT) -> None:
    """Index unit vectors. They pass through a file, so memory holds only the index itself."""
    raw, size, dimensions = path.with_suffix(f".{os.getpid()}.raw"), 0, 0
    try:
        with raw.open("wb") as file:
            for chunk in chunks:
                chunk.astype(np.float32, copy=False).tofile(file)
                size, dimensions = size + len(chunk), chunk.shape[1]
        _in_faiss(_build, raw, path, size, dimensions, size <= largest_exact)
    finally:
        raw.unlink(missing_ok=True)


def is_intact(path: Path) -> bool:
    """Whether there is an index, as it was written. A file is read again only if it changes."""
    try:
        return _matches_checksum(path, _stamp(path))
    except OSError:
        return False


def _stamp(path: Path) -> tuple[int, ...]:
    found = path.stat()
    return found.st_ino, found.st_size, found.st_mtime_ns


@lru_cache(maxsize=8)
def _matches_checksum(path: Path, _stamp: object) -> bool:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            crc = zlib.crc32(block, crc)
    return crc == _RESIDUE


def search_index(path: Path, queries: Vectors, k: int) -> tuple[Vectors, NDArray[np.int64]]:
    """Return each query's `k` best cosines and row numbers. Row -1 marks an empty place."""
    return _in_faiss(_search, path, queries, k)


def stored_vectors(path: Path, rows: Sequence[int]) -> Vectors:
    """Return the vectors in these rows of an index."""
    return _in_faiss(_reconstruct, path, np.array(rows, np.int64))


@cache
def _faiss_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn"))


def _in_faiss(function: Callable[..., T], *arguments: Any) -> T:
    if SEPARATE_PROCESS:
        return _faiss_process().submit(function, *arguments).result()
    return function(*arguments)


def _build(raw: Path, out: Path, size: int, dimensions: int, exact: bool) -> None:
    import faiss

    def blocks() -> Iterable[Vectors]:
        with raw.open("rb") as file:
            while (block := np.fromfile(file, np.float32, _BLOCK * dimensions)).size:
                yield block.reshape(-1, dimensions)

    if exact:
        index = faiss.IndexFlatIP(dimensions)
    else:
        # Four-bit codes find a shortlist in the nearest lists; half-precision vectors rank it.
        lists = min(3 * int(size**0.5), size // _TRAINING_POINTS_PER_LIST + 1)
        parts = dimensions // 2 if dimensions % 2 == 0 else dimensions
        recipe = f"IVF{lists},PQ{parts}x4fs,Refine(SQfp16)"
        index = faiss.index_factory(dimensions, recipe, faiss.METRIC_INNER_PRODUCT)
        stride = max(size // (lists * _TRAINING_POINTS_PER_LIST), 1)
        index.train(np.concatenate([block[::stride].copy() for block in blocks()]))
        index.k_factor = _RESCORED_PER_RESULT
        faiss.extract_index_ivf(index).nprobe = max(lists // _LISTS_PER_PROBE, min(lists, 32))
    for block in blocks():
        index.add(block)
    with atomic_write(out, own=True) as file:
        crc = 0

        def write(block: bytes) -> int:
            nonlocal crc
            crc = zlib.crc32(block, crc)
            return file.write(block)

        faiss.write_index(index, faiss.PyCallbackIOWriter(write))
        # FAISS reads no further than the index, so its checksum can follow it.
        file.write(crc.to_bytes(4, "little"))


@lru_cache(maxsize=1)
def _opened(path: Path, _stamp: object) -> Any:
    import faiss

    return faiss.read_index(str(path))


def _reconstruct(path: Path, rows: NDArray[np.int64]) -> Vectors:
    vectors: Vectors = _opened(path, _stamp(path)).reconstruct_batch(rows)
    return vectors


def _search(path: Path, queries: Vectors, k: int) -> tuple[Vectors, NDArray[np.int64]]:
    cosines, rows = _opened(path, _stamp(path)).search(np.ascontiguousarray(queries, np.float32), k)
    return cosines, rows
