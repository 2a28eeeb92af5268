"""Picks the likeliest spans of a passage that do not overlap."""

from typing import Any

from coherence.records.words import letters


def best_spans(
    passage: str, probabilities: Any, starts: Any, ends: Any, most: int
) -> list[tuple[str, float]]:
    """Return up to `most` spans' text and probability, the likeliest first.

    Args:
        probabilities: A flat tensor with an entry for each span.
        starts: Likewise, each span's first character.
        ends: Likewise, the character after each span.
    """
    found: list[tuple[str, float]] = []
    while len(found) < most and probabilities.max() > 0:
        best = int(probabilities.argmax())
        start, end = int(starts[best]), int(ends[best])
        text = passage[start:end].strip()
        # The first is the model's own answer, whatever it holds.
        if letters(text) or (text and not found):
            found.append((text, float(probabilities[best])))
        probabilities = probabilities.masked_fill((starts < end) & (ends > start), 0)
        probabilities[best] = 0
    return found
