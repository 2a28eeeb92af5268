"""Times the orderer against `orderer-large` or another system, in one run.

Run it from the repository's root, on the study's DialogSum shuffles:
python -m benchmarks.ordering dialogsum.test.processed-output-permuted.json [--peer hf:MODEL]
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

from coherence import formats
from coherence.features.reconstruction.records import (
    ReconstructSettings,
    ShuffledDialogue,
    shuffle_dialogues,
)
from coherence.features.reconstruction.task import TASK
from coherence.records.items import Dialogue
from coherence.records.systems import SystemSpec


def timed(system: str, cases: Sequence[ShuffledDialogue]) -> float:
    """Seconds to order the cases in the runner's batches, once the model is loaded and warm."""
    settings, target = ReconstructSettings(), system.removeprefix("hf:")
    spec = SystemSpec(text=system, kind="builtin" if target == system else "hf", target=target)
    loaded = TASK.load(spec, settings)
    TASK.predict(loaded.system, cases[:1], settings, 0)
    started = time.perf_counter()
    outputs = [
        output
        for first in range(0, len(cases), loaded.batch_size)
        for output in TASK.predict(
            loaded.system, cases[first : first + loaded.batch_size], settings, 0
        )
    ]
    seconds = time.perf_counter() - started
    exact = sum(o.order == case.correct_order for o, case in zip(outputs, cases, strict=True))
    print(f"{spec.target}: {len(cases)} dialogues in {seconds:.1f} s, {exact} exactly right")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="the dialogues to order")
    parser.add_argument("--limit", type=int, help="take only the first N")
    parser.add_argument("--peer", default="orderer-large", help="a built-in system, or hf:MODEL")
    arguments = parser.parse_args()
    dialogues = [item for item in formats.read(arguments.file).items if isinstance(item, Dialogue)]
    cases = shuffle_dialogues(dialogues, ReconstructSettings(), 0)
    ours, theirs = (timed(each, cases[: arguments.limit]) for each in ("orderer", arguments.peer))
    print(f"{arguments.peer} takes {theirs / ours:.1f} times as long.")


if __name__ == "__main__":
    main()
