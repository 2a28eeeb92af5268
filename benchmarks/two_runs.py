"""Two `coherence run` commands at once, against one after the other.

Each scores MuTual's first questions in a workspace of its own, so none finds another's losses.

Run: python -m benchmarks.two_runs [--questions 100] [--model NAME]
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import ExitStack

from benchmarks.workspaces import workspace_with

DATASET = "mutual-dev"


def seconds_for_two(model: str, questions: int, *, at_once: bool) -> float:
    command = [sys.executable, "-m", "coherence", "run", "select", DATASET]
    command += ["--system", f"hf:{model}", "--limit", str(questions)]
    with ExitStack() as stack:
        folders = [stack.enter_context(workspace_with(DATASET)).folder for _ in range(2)]
        started, runs = time.perf_counter(), []
        for folder in folders:
            environment = os.environ | {"COHERENCE_WORKSPACE": str(folder)}
            runs.append(subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL))
            if not at_once:
                runs[-1].wait()
        if {run.wait() for run in runs} != {0}:
            raise SystemExit("A run failed.")
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=100, help="take only the first N")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a language model")
    asked = parser.parse_args()
    # So that neither of the timed pairs pays for a download.
    seconds_for_two(asked.model, 1, at_once=False)
    apart = seconds_for_two(asked.model, asked.questions, at_once=False)
    together = seconds_for_two(asked.model, asked.questions, at_once=True)
    print(
        f"One after the other: {apart:.1f} s. At once: {together:.1f} s, "
        f"{together / apart:.2f} times as long."
    )


if __name__ == "__main__":
    main()
