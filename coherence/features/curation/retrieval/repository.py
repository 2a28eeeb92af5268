"""Holds the utterances that candidates come from, and builds retrievers over them."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from coherence.backends.embeddings import AUTO, Embedder, Vectors, embedding_model_for
from coherence.backends.hub import ModelUnavailableError
from coherence.backends.vectors import build_index, is_intact, stored_vectors
from coherence.features.curation.retrieval import retrievers
from coherence.jobs.progress import Progress, ignore_progress
from coherence.records.curation import Mining
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.items import Kind
from coherence.records.words import TOKENIZER, WORD
from coherence.store.workspace import Workspace

REPOSITORY_KINDS: tuple[Kind, ...] = ("dialogues", "utterances", "entailment")
_STRETCHES, _STRETCH = 50, 20
INDEXED_AT_ONCE = 1000
"""A repository this small is indexed sooner than a person could tire of waiting."""
ROUNDED_FROM = 5000
"""A repository this large is indexed with eight-bit arithmetic, where that is quicker."""


def texts_of(
    workspace: Workspace, dataset: Dataset, start: int = 0, stop: int | None = None
) -> Iterator[str]:
    """Yield the text of every turn or utterance in a dataset's items from `start` to `stop`."""
    # Plain JSON, because making records of every turn would be most of the wait.
    for item in map(json.loads, workspace.datasets.payloads(dataset, start, stop)):
        yield from (turn["text"] for turn in item.get("turns", (item,)))


def model_for(workspace: Workspace, datasets: Sequence[Dataset], asked: str) -> str:
    """Return the embedding model. 'auto' is decided from all parts of each dataset."""
    if asked != AUTO:
        return asked

    def sample(dataset: Dataset) -> list[str]:
        starts = range(0, dataset.size, max(dataset.size // _STRETCHES, _STRETCH))
        return [text for k in starts for text in texts_of(workspace, dataset, k, k + _STRETCH)]

    return embedding_model_for(*map(sample, datasets))


class Repository:
    """The distinct utterances of some datasets, with their retrievers."""

    def __init__(self, workspace: Workspace, datasets: Sequence[Dataset], model: str) -> None:
        self._workspace, self._model = workspace, model
        # An index's rows are the texts that have words.
        sources = " ".join([TOKENIZER, *(dataset.hash for dataset in datasets)])
        self._hash = hashlib.sha256(sources.encode()).hexdigest()[:32]
        distinct = dict.fromkeys(text for d in datasets for text in texts_of(workspace, d))
        self.texts = [text for text in distinct if WORD.search(text)]
        if not self.texts:
            raise InputError("The repository holds no words. Choose another dataset for it.")

    @cached_property
    def embedder(self) -> Embedder:
        try:
            return Embedder(self._model, self._workspace.cache("embeddings"))
        except ModelUnavailableError as error:
            raise ModelUnavailableError(
                f"{error} To retrieve without a model, choose bm25 (`--set method=bm25`)."
            ) from None

    @property
    def index(self) -> Path:
        return self._workspace.cache("indexes") / f"{self.embedder.identity}-{self._hash}.faiss"

    def is_indexed(self) -> bool:
        """Say whether an intact index exists. It is checked while the model loads."""
        with ThreadPoolExecutor(1) as pool:
            pool.map(is_intact, self._workspace.cache("indexes").glob(f"*-{self._hash}.faiss"))
            index = self.index
        return is_intact(index)

    @cached_property
    def bm25(self) -> retrievers.Bm25Retriever:
        return retrievers.Bm25Retriever(self.texts)

    @cached_property
    def _content_words(self) -> retrievers.TfidfRetriever:
        return retrievers.TfidfRetriever(self.texts)

    @cached_property
    def _rough(self) -> retrievers.Retriever:
        return retrievers.rough_retriever(self.texts, self.embedder)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {text: row for row, text in enumerate(self.texts)}

    def vectors(self, texts: Sequence[str]) -> Vectors:
        """Return the embeddings of some of its texts, from the index if there is one."""
        if is_intact(self.index):
            return stored_vectors(self.index, [self._rows[text] for text in texts])
        return self.embedder.embed(texts)

    def build_index(self, embedder: Embedder, progress: Progress = ignore_progress) -> None:
        """Embed every text and store the index, unless there is one."""

        def report(done: int) -> None:
            progress("Embedding the repository", done, len(self.texts))

        if not self.is_indexed():
            build_index(self.index, embedder.chunks(self.texts, report))

    def retriever(
        self, method: str, progress: Progress = ignore_progress, *, wait: bool
    ) -> retrievers.Retriever:
        """Return the retriever for `method`. With `wait`, a missing index is built first."""
        if method == "bm25":
            return self.bm25
        if method == "content-words":
            return self._content_words
        progress("Loading the embedding model")
        is_large = len(self.texts) >= ROUNDED_FROM
        if not self.is_indexed() and (wait or len(self.texts) <= INDEXED_AT_ONCE):
            self.build_index(
                self.embedder.rounded(self.texts) if is_large else self.embedder, progress
            )
        index = retrievers.DenseRetriever(self.texts, self.embedder, self.index)
        dense: retrievers.Retriever
        if method == "guided":
            # It puts the hits in an order of its own.
            return index if self.is_indexed() else self._rough
        if not self.is_indexed():
            dense = retrievers.ShortlistRetriever(self._rough, self.embedder)
        elif is_large:
            dense = retrievers.RescoringRetriever(index, self.embedder)
        else:
            dense = index
        return retrievers.FusedRetriever(dense, self.bm25) if method == "hybrid" else dense


_kept: dict[object, Repository] = {}


def open_repository(workspace: Workspace, dataset_ids: Sequence[int], mining: Mining) -> Repository:
    """Open these datasets as a repository. The last one opened stays in memory."""
    datasets = [workspace.datasets.get(dataset_id) for dataset_id in dataset_ids]
    key = (workspace.folder, mining.model, *(dataset.hash for dataset in datasets))
    if key not in _kept:
        _kept.clear()
        _kept[key] = Repository(workspace, datasets, mining.model)
    return _kept[key]
