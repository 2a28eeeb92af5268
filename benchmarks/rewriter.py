"""How close a rewriter comes to CANARD's rewrites, against leaving each question alone.

Run: python -m benchmarks.rewriter FILE [--rewriter NAME]
FILE holds rewrites with their histories, as `models/prepare.py rewriter` writes them.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from coherence.analysis.intervals import estimate
from coherence.analysis.metric import ratio
from coherence.evaluation.figures import paired_difference
from coherence.features.interview import rewrites
from coherence.features.interview.question_generator import extract_question, load_generator
from coherence.features.interview.scoring import content_words, tokens, word_f1
from coherence.features.interview.settings import (
    BUILT_IN_REWRITER,
    SHORT_REWRITE_PROMPT,
    AnswerSettings,
)
from coherence.formats import read
from coherence.records.items import Rewrite
from coherence.records.jobs import Score, Stats
from coherence.views.numbers import figure

METRICS = (
    ratio("f1", "Word F1 with CANARD's rewrite", "f1", "questions"),
    ratio("recall", "CANARD's added words that it adds", "both", "wanted"),
    ratio("precision", "Its added words that CANARD adds", "both", "added"),
    ratio("mentions", "Mentions that it resolves as CANARD does", "alike", "resolved"),
)


def prompt_of(item: Rewrite, template: str = SHORT_REWRITE_PROMPT) -> str:
    """CANARD's history is the article's title, the section's, and then questions and answers."""
    title, section, *said = item.meta["History"]
    history = list(zip(said[::2], said[1::2], strict=True))
    return rewrites.rewrite_prompt(template, (title, section), history, item.question)


def stats_of(item: Rewrite, written: str) -> Stats:
    asked = item.question
    wanted, added = (content_words(text) - content_words(asked) for text in (item.rewrite, written))
    resolved = bool(rewrites.resolutions(asked, item.rewrite))
    return {
        "questions": 1,
        "f1": word_f1(tokens(written), tokens(item.rewrite)),
        "wanted": len(wanted),
        "added": len(added),
        "both": len(wanted & added),
        "resolved": resolved,
        "alike": resolved and not rewrites.is_invalid(asked, item.rewrite, written),
    }


def scores_of(items: Sequence[Rewrite], written: Sequence[str]) -> list[Score]:
    return [
        Score(position=k, key=item.id, cluster=item.group or "", stats=stats_of(item, text))
        for k, (item, text) in enumerate(zip(items, written, strict=True))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rewriter", default=BUILT_IN_REWRITER)
    arguments = parser.parse_args()
    items = [item for item in read(arguments.file).items if isinstance(item, Rewrite)]
    settings = AnswerSettings(rewriter=arguments.rewriter)
    generate = load_generator(settings)
    assert generate is not None
    written = generate([prompt_of(item, settings.rewriter_prompt) for item in items])
    model = scores_of(items, list(map(extract_question, written)))
    alone = scores_of(items, [item.question for item in items])
    print(f"{len(items):,} questions: left alone, rewritten, and the gain")
    for metric in METRICS:
        stats = ([score.stats for score in scores] for scores in (alone, model))
        cells = [estimate(metric, each, [score.cluster for score in model]) for each in stats]
        gain = paired_difference(metric, model, alone)
        print("|", " | ".join([metric.label, *map(figure, cells), figure(gain)]), "|")


if __name__ == "__main__":
    main()
