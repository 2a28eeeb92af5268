"""How often `reply-fit` picks GOLD against three false candidates, with and without the context.

The file holds DailyDialog++ contexts: the test.jsonl of `models/prepare.py reply-fit`. Each of a
context's five acceptable replies is GOLD in turn, against every three of its five false replies
of one origin. Intervals resample contexts.

Run: python -m benchmarks.reply_fit FILE [FOLDER]
"""

import argparse
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.stats import bootstrap

from coherence import formats
from coherence.judges.judge import ReplyInContext
from coherence.judges.reply_fit import NAME, ReplyFit
from coherence.records.items import Question
from coherence.records.resources import MODELS


def share_won(question: Question, scores: Mapping[str, float], origin: str) -> float:
    false = [scores[each.text] for each in question.candidates if each.origin == origin]
    true = [scores[text] for text in (question.gold, *question.references)]
    return fmean(gold > max(three) for gold in true for three in combinations(false, 3))


def scored(judge: ReplyFit, question: Question, *, context: bool) -> dict[str, float]:
    texts, turns = (*question.options, *question.references), question.context if context else ()
    found = judge.score([ReplyInContext(context=turns, reply=text) for text in texts])
    return {text: each.score for text, each in zip(texts, found, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="contexts that the model has not seen")
    parser.add_argument("folder", nargs="?", default=MODELS / NAME, help="a model that you trained")
    arguments = parser.parse_args()
    judge = ReplyFit.load(arguments.folder)
    questions = [item for item in formats.read(arguments.file).items if isinstance(item, Question)]
    for context in (True, False):
        scores = [scored(judge, question, context=context) for question in questions]
        for origin in ("random", "adversarial"):
            won = [100 * share_won(*pair, origin) for pair in zip(questions, scores, strict=True)]
            low, high = bootstrap([won], np.mean, rng=0).confidence_interval
            print(
                f"{origin}, context {'shown' if context else 'withheld'}: {fmean(won):.1f}% "
                f"[{low:.1f}, {high:.1f}] of {len(won)} contexts",
                flush=True,
            )


if __name__ == "__main__":
    main()
