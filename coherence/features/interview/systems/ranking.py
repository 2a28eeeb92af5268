"""Picks spans of a passage by their probabilities: the best answer, and the likeliest others."""

from collections import Counter, defaultdict
from typing import Any

from coherence.features.interview.scoring import tokens
from coherence.records.words import letters

_SPANS_COMPARED = 400


def best_on_average(passage: str, probabilities: Any, starts: Any, ends: Any) -> int:
    """Return the index of the span with the highest expected F1. Arguments are as in `best_spans`.

    Where a model is unsure of an answer's ends, that scores more than its likeliest span does.
    """
    chances, likeliest = probabilities.topk(min(_SPANS_COMPARED, len(probabilities)))
    spans = zip(starts[likeliest].tolist(), ends[likeliest].tolist(), strict=True)
    # A word's second occurrence has a column of its own, so that a product counts repeats rightly.
    columns: dict[tuple[str, int], list[int]] = defaultdict(list)
    for row, (start, end) in enumerate(spans):
        for word, times in Counter(tokens(passage[start:end])).items():
            for occurrence in range(times):
                columns[word, occurrence].append(row)
    holds = chances.new_zeros(len(chances), len(columns))
    for column, rows in enumerate(columns.values()):
        holds[rows, column] = 1
    lengths = holds.sum(1)
    f1 = 2 * holds @ holds.T / (lengths[:, None] + lengths).clamp(min=1)
    return int(likeliest[(f1 @ chances).argmax()])


def best_spans(
    passage: str, probabilities: Any, starts: Any, ends: Any, most: int, first: int | None = None
) -> list[tuple[str, float]]:
    """Return up to `most` spans' text and probability, the likeliest first. None overlap.

    Args:
        probabilities: A flat tensor with an entry for each span.
        starts: Likewise, each span's first character.
        ends: Likewise, the character after each span.
        first: The span to begin with, in place of the likeliest.
    """
    found: list[tuple[str, float]] = []
    while len(found) < most and probabilities.max() > 0:
        best = int(probabilities.argmax()) if found or first is None else first
        start, end = int(starts[best]), int(ends[best])
        text = passage[start:end].strip()
        # The first is the model's own answer, whatever it holds.
        if letters(text) or (text and not found):
            found.append((text, float(probabilities[best])))
        probabilities = probabilities.masked_fill((starts < end) & (ends > start), 0)
        probabilities[best] = 0
    return found
