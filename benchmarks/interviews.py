"""Interviews held together against one at a time, through a server with 200 ms of latency.

Run it from the repository's root, on any QuAC or CoQA file:
python -m benchmarks.interviews quac.json [--dialogues 64] [--questions 2]
"""

import argparse
import os
import time
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from coherence import formats
from coherence.evaluation.control import run_now, specify_run
from coherence.records.datasets import Source
from coherence.records.items import Conversation
from coherence.store.workspace import Workspace
from tests.backends.server import ModelServer

LATENCY_SECONDS = 0.2


def interviewed(
    dialogues: list[Conversation], server: ModelServer, concurrency: int | None
) -> tuple[float, list[Any]]:
    """Seconds and transcripts."""
    with TemporaryDirectory() as folder:
        os.environ["COHERENCE_WORKSPACE"] = folder
        os.environ["COHERENCE_OPENAI_CONCURRENCY"] = str(concurrency or "")
        workspace, before = Workspace(), len(server.prompts)
        dataset = workspace.datasets.add("dialogues", "qa", dialogues, Source())
        started = time.perf_counter()
        run = run_now(workspace, specify_run("interview", dataset, "openai:answerer"))
        seconds = time.perf_counter() - started
        transcripts = [result.output for result in workspace.results.all(run.id)]
        workspace.database.engine.dispose()
    print(
        f"{'One at a time' if concurrency == 1 else 'Together'}: {run.job.total} questions, "
        f"{run.job.failed} failed, {len(server.prompts) - before} requests, {seconds:.1f} s"
    )
    return seconds, transcripts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="the dialogues")
    parser.add_argument("--dialogues", type=int, default=64, help="take only the first N")
    parser.add_argument("--questions", type=int, default=2, help="and of each, the first N")
    arguments = parser.parse_args()
    dialogues = [
        item.model_copy(update={"exchanges": item.exchanges[: arguments.questions]})
        for item in formats.read(arguments.file).items[: arguments.dialogues]
        if isinstance(item, Conversation)
    ]

    def reply(prompt: str) -> str:
        """One of the dialogue's answers, chosen by the whole prompt: a mixed-up history shows."""
        own = [e.answer.text for d in dialogues if d.passage in prompt for e in d.exchanges]
        choices = [*own, "Somewhere else"]
        return choices[zlib.crc32(prompt.encode()) % len(choices)]

    with ModelServer(reply, latency=LATENCY_SECONDS) as server:
        os.environ.pop("COHERENCE_DATABASE_URL", None)
        os.environ.update(server.environment)
        # So that neither of the timed runs pays for imports.
        print("Warming up. ", end="")
        interviewed(dialogues[:1], server, None)
        slow, alone = interviewed(dialogues, server, 1)
        fast, together = interviewed(dialogues, server, None)
    if together != alone:
        raise SystemExit("The transcripts differ.")
    print(f"The transcripts are the same, and together is {slow / fast:.1f} times as fast.")


if __name__ == "__main__":
    main()
