"""Building a repository's complete index, against sentence-transformers' default `encode`.

Both embed the same texts with the same model, which is loaded before the clock starts. They take
turns, a part at a time, so that a busy machine slows both. Only Coherence is charged for its cache
and for writing the index. The queries are GOLDs of DailyDialog test that are not among the texts.

Run: python -m benchmarks.index_speed [--dataset NAME]
"""

import argparse
import time
from collections.abc import Sequence
from itertools import islice

import numpy as np

from benchmarks.workspaces import workspace_with
from coherence.backends.embeddings import ENGLISH_MODEL, Vectors
from coherence.features.curation.questions import cut_questions
from coherence.features.curation.retrieval.repository import open_repository
from coherence.records.curation import Mining

QUERIES = 200
NEIGHBOURS = 10


class Peer:
    """Embeds as far as Coherence has, whenever that reports its progress."""

    def __init__(self, texts: Sequence[str]) -> None:
        from sentence_transformers import SentenceTransformer

        self.model, self.texts = SentenceTransformer(ENGLISH_MODEL), texts
        self.parts: list[Vectors] = []
        self.seconds = 0.0

    def encode(self, texts: Sequence[str]) -> Vectors:
        return np.asarray(self.model.encode(list(texts), show_progress_bar=False), np.float32)

    def __call__(self, message: str, done: int | None = None, total: int | None = None) -> None:
        if texts := self.texts[sum(map(len, self.parts)) : done or 0]:
            started = time.perf_counter()
            self.parts.append(self.encode(texts))
            self.seconds += time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="dailydialog-train", help="from the catalogue")
    name, mining = parser.parse_args().dataset, Mining(model=ENGLISH_MODEL)
    with workspace_with(name, "dailydialog-test") as workspace:
        repository = open_repository(workspace, [workspace.datasets.get(name).id], mining)
        texts, peer = repository.texts, Peer(repository.texts)
        repository.embedder.embed(["Loaded."])
        peer.encode(["Loaded."])
        started = time.perf_counter()
        dense = repository.retriever("dense", peer, wait=True)
        ours = time.perf_counter() - started - peer.seconds
        print(
            f"{len(texts):,} utterances: {ours:.1f} s against {peer.seconds:.1f} s "
            f"({peer.seconds / ours:.1f} times faster)",
            flush=True,
        )
        stems = cut_questions(
            workspace.datasets.items(workspace.datasets.get("dailydialog-test")), mining
        )
        rows = {text: row for row, text in enumerate(texts)}
        queries = list(islice((s.gold for s in stems if s.dialogue[3] not in rows), QUERIES))
        exact = peer.encode(queries) @ np.concatenate(peer.parts).T
        # Utterances that differ only in case have one embedding, so a tie for tenth place counts.
        tenth = np.sort(exact, axis=1)[:, -NEIGHBOURS] - 1e-5
        alone = repository.retriever("guided", wait=True)
        for label, retriever in (("the index alone", alone), ("the method dense", dense)):
            found = [
                [rows[hit.text] for hit in islice(hits, NEIGHBOURS)]
                for hits in retriever.search(queries, 5 * NEIGHBOURS)
            ]
            recall = np.mean(np.take_along_axis(exact, np.array(found), 1) >= tenth[:, None])
            print(f"{label} has {recall:.1%} of the peer's first ten, over {len(queries)} queries")


if __name__ == "__main__":
    main()
