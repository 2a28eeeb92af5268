"""Which three of a context's 14 other replies come first: by likeness to GOLD, or guided.

FILE holds DailyDialog++ contexts that reply-fit has not been trained on, as JSON Lines of
questions. Each has four other good replies, five adversarial ones and five random ones.

Run: python -m benchmarks.candidate_order FILE
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.workspaces import workspace_with
from coherence.analysis.intervals import estimate
from coherence.analysis.metric import ratio
from coherence.features.curation.guidance.guide import order_pool
from coherence.records.items import Question
from coherence.records.orders import seeded
from coherence.views.numbers import figure

FIRST = 3
MEASURES = (
    ratio("all_wrong", "all three are wrong", "all_wrong", "contexts"),
    ratio("adversarial", "adversarial", "adversarial", "replies"),
    ratio("random", "random", "random", "replies"),
    ratio("good", "good replies", "good", "replies"),
)


def stats(origins: Sequence[str]) -> dict[str, float]:
    first = origins[:FIRST]
    counts = {origin: float(first.count(origin)) for origin in ("adversarial", "random", "good")}
    return counts | {"all_wrong": float("good" not in first), "contexts": 1, "replies": FIRST}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    lines = parser.parse_args().file.read_bytes().splitlines()
    questions = list(map(Question.model_validate_json, lines))
    found: dict[str, list[dict[str, float]]] = {"dense": [], "guided": []}
    with workspace_with() as workspace:
        for question in questions:
            origins = dict.fromkeys(question.references, "good")
            origins |= {each.text: str(each.origin) for each in question.candidates}
            pool = seeded("pool", question.id).sample(sorted(origins), len(origins))
            guided = order_pool(workspace, question.context, question.gold, pool)
            dense = sorted(guided, key=lambda offer: -offer.suggestion.like_gold)
            for method, offers in (("dense", dense), ("guided", guided)):
                found[method].append(stats([origins[offer.text] for offer in offers]))
    ids = [question.id for question in questions]
    for method, rows in found.items():
        said = (f"{each.label} {figure(estimate(each, rows, ids))}" for each in MEASURES)
        print(f"{method}, {len(rows)} contexts: {'; '.join(said)}")
    old, new = (np.mean([row["all_wrong"] for row in rows]) for rows in found.values())
    print(f"all three are wrong {new / old:.1f} times as often")


if __name__ == "__main__":
    main()
