"""From all of DailyDialog, never indexed, to the first question on screen.

The peer is sentence_transformers.util.mine_hard_negatives with the same model. Neither side is
charged for importing its libraries; ours is charged for reading the repository and drawing the
page. Then the index is finished, and its neighbours are compared with the peer's exact ones.

Run: python -m benchmarks.first_question [FOLDER] [--no-peer]
"""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.workspaces import workspace_with
from coherence.backends.embeddings import ENGLISH_MODEL
from coherence.features.curation.retrieval.repository import open_repository
from coherence.store.workspace import Workspace
from tests.browser.app import Server, chromium, new_page, visit

NEIGHBOURS = 10
_READING_THE_FORM_SECONDS = 15


def first_question(workspace: Workspace) -> float:
    with Server(workspace.folder) as server, chromium() as browser:
        page = new_page(browser)
        visit(page, server, "curate")
        time.sleep(_READING_THE_FORM_SECONDS)
        started = time.perf_counter()
        page.get_by_role("button", name="Find candidates").click()
        page.locator(".candidate").first.wait_for()
        return time.perf_counter() - started


def peer(queries: list[str], corpus: list[str]) -> tuple[float, dict[str, list[str]]]:
    from datasets import Dataset
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.util import mine_hard_negatives

    pairs = Dataset.from_dict({"anchor": queries, "positive": queries})
    started = time.perf_counter()
    mined = mine_hard_negatives(
        pairs,
        SentenceTransformer(ENGLISH_MODEL),
        corpus=corpus,
        num_negatives=NEIGHBOURS,
        output_format="n-tuple",
        verbose=False,
    )
    seconds = time.perf_counter() - started
    return seconds, {
        row["anchor"]: [row[f"negative_{k + 1}"] for k in range(NEIGHBOURS)] for row in mined
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="a new folder for the workspace")
    parser.add_argument("--no-peer", action="store_true", help="stop at the first question")
    asked = parser.parse_args()
    with workspace_with("dailydialog-all", folder=asked.folder) as workspace:
        ours = first_question(workspace)
        print(f"Coherence: first question after {ours:.1f} s", flush=True)
        if asked.no_peer:
            return
        (curated,) = workspace.sets.all()
        repository = open_repository(workspace, curated.repositories, curated.mining)
        queries = list(
            dict.fromkeys(s.stem.dialogue[3] for s in workspace.sets.questions(curated.id))
        )
        theirs, exact = peer(queries, repository.texts)
        print(
            f"mine_hard_negatives, {len(repository.texts):,} utterances: {theirs:.1f} s "
            f"({theirs / ours:.0f} times as long)",
            flush=True,
        )
        found = repository.retriever("dense", wait=True).search(list(exact), NEIGHBOURS + 1)
        same = 0
        for (query, expected), hits in zip(exact.items(), found, strict=True):
            # Utterances that differ only in case have one embedding, so cosines are compared.
            cosines = [hit.similarity for hit in hits if hit.text != query][:NEIGHBOURS]
            vectors = repository.embedder.embed([query, *expected])
            same += np.allclose(np.array(cosines), vectors[1:] @ vectors[0], atol=1e-4)
        print(f"the finished index has the exact neighbours for {same} of {len(exact)} questions")


if __name__ == "__main__":
    main()
