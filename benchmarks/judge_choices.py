"""Tries judges on replies that nobody rated, and fits the weights of the likelihood judge.

Each context of DailyDialog++ gives two acceptable replies, a random one, and a garbled one.
Run it from the repository's root:
python -m benchmarks.judge_choices dev.json [--contexts 80] [--judge SPEC] [--rubric NAME]
"""

import argparse
import json
import random
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from coherence.judges.judge import ReplyInContext
from coherence.judges.likelihood import LikelihoodJudge
from coherence.judges.loading import load_judge
from coherence.records.items import Turn

KINDS = ("acceptable", "acceptable", "random", "garbled")


def examples(path: Path, contexts: int) -> list[ReplyInContext]:
    """The replies of `KINDS` for each context in turn."""
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]
    rng, found = random.Random(0), []
    vocabulary = [word for row in rows for word in row["positive_responses"][0].split()]
    for row in rng.sample(rows, len(rows))[:contexts]:
        first, second, third = row["positive_responses"][:3]
        words = third.split()
        for place in rng.sample(range(len(words)), max(1, len(words) // 4)):
            words[place] = rng.choice(vocabulary)
        stray = rng.choice(rows)["positive_responses"][0]
        context = tuple(Turn(speaker="AB"[k % 2], text=t) for k, t in enumerate(row["context"]))
        texts = first, second, stray, " ".join(words)
        found += [ReplyInContext(context=context, reply=text) for text in texts]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="DailyDialog++'s dev.json")
    parser.add_argument("--contexts", type=int, default=80)
    parser.add_argument("--judge", default="likelihood:HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--rubric")
    arguments = parser.parse_args()
    replies = examples(arguments.file, arguments.contexts)
    kinds = np.array(KINDS * arguments.contexts)
    is_good = kinds == "acceptable"
    judge, started = load_judge(arguments.judge, arguments.rubric), time.process_time()
    if isinstance(judge, LikelihoodJudge):
        measures = np.array(judge.measure(replies))[:, :2]
        fitted = LogisticRegression().fit(measures, is_good)
        print(f"Weights: {np.round([*fitted.intercept_, *fitted.coef_[0]], 2).tolist()}")
        scores = fitted.predict_proba(measures)[:, 1]
    else:
        scores = np.array([one.score for one in judge.score(replies)])
    print(f"{(time.process_time() - started) / len(replies):.3f} s a reply, SD {scores.std():.2f}")
    for kind in KINDS[2:]:
        kept = is_good | (kinds == kind)
        print(f"Acceptable against {kind}: AUC {roc_auc_score(is_good[kept], scores[kept]):.3f}")


if __name__ == "__main__":
    main()
