"""Scoring MuTual: our scorer against lm-eval, given the same strings.

Each side runs in a process of its own, whose peak memory is then its own. Neither is charged for
loading the model, and neither uses a cache.

Run: python -m benchmarks.scoring [--questions 100] [MODEL ...]
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from benchmarks.memory import peak_gigabytes
from benchmarks.workspaces import workspace_with
from coherence.backends.likelihood import LikelihoodScorer
from coherence.backends.reply_prompts import load_language_model, reply_prompt
from coherence.evaluation.cases import first_items

MODELS = ("distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct")
BATCH_SIZES = (1, 4, 16)
PRECISIONS = ("float32", "int8", "bfloat16")
Requests = Sequence[tuple[str, list[str]]]


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    sums: Any
    lengths: Any = None


def ours(model: str, asked: Requests, precision: str) -> Measured:
    scorer = LikelihoodScorer(load_language_model(model, precision, chat=False))
    started = time.perf_counter()
    losses = [[reply.losses for reply in scorer.score(*each).replies] for each in asked]
    seconds = time.perf_counter() - started
    sums, lengths = (np.array([list(map(f, row)) for row in losses]) for f in (sum, len))
    return Measured(seconds, peak_gigabytes(), -sums, lengths)


def peer(model: str, asked: Requests, batch_size: int) -> Measured:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    harness = HFLM(pretrained=model, device="cpu", dtype="float32", batch_size=batch_size)
    pairs = [(prompt, reply) for prompt, replies in asked for reply in replies]
    requests = [Instance("loglikelihood", {}, pair, k) for k, pair in enumerate(pairs)]
    harness.loglikelihood(requests[:1], disable_tqdm=True)
    started = time.perf_counter()
    found = harness.loglikelihood(requests, disable_tqdm=True)
    seconds = time.perf_counter() - started
    sums = np.array([value for value, _ in found]).reshape(len(asked), -1)
    return Measured(seconds, peak_gigabytes(), sums)


def apart(side: Callable[..., Measured], *arguments: Any) -> Measured:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(side, *arguments).result()


def compare(model: str, asked: Requests) -> None:
    print(f"{model}, {len(asked)} questions", flush=True)
    theirs = {size: apart(peer, model, asked, size) for size in BATCH_SIZES}
    for size, one in theirs.items():
        print(f"  lm-eval, batch {size}: {one.seconds:.1f} s, {one.gigabytes:.2f} GB")
    best = min(theirs.values(), key=lambda one: one.seconds)
    found = {name: apart(ours, model, asked, name) for name in PRECISIONS}
    for name, one in found.items():
        choices = [(each.sums / each.lengths).argmax(axis=1) for each in (one, found["float32"])]
        print(
            f"  ours, {name}: {one.seconds:.1f} s ({best.seconds / one.seconds:.1f} times as "
            f"fast), {one.gigabytes:.2f} GB; log-likelihoods within "
            f"{np.abs(one.sums - best.sums).max():.5f}; "
            f"{np.mean(choices[0] == choices[1]):.1%} of choices as in float32",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--questions", type=int, default=100)
    arguments = parser.parse_args()
    with workspace_with("mutual-dev") as workspace:
        questions = first_items(
            workspace, workspace.datasets.get("mutual-dev"), arguments.questions
        )
    for model in arguments.models:
        compare(model, [reply_prompt(each.context, each.options) for each in questions])


if __name__ == "__main__":
    main()
