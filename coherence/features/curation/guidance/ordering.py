"""Orders candidates: first those that look right and probably are not. Nothing here is a model."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from coherence.features.curation.text import content_words
from coherence.records.curation import Suggestion
from coherence.records.items import Turn
from coherence.records.orders import seeded
from coherence.records.words import words

Weights = tuple[float, ...]

PRIOR: Weights = (1.0, -1.0, -3.5, 0.0, 0.0, 0.0)
"""Of `_features`, in the log-odds that a person calls a candidate wrong, before any verdict."""
_PRIOR_STRENGTH = 2.0
_NEWTON_STEPS = 25

_NEAR_MISS = (2.5, 1.0, 11.0)
"""The log-odds that a wrong reply is on the topic: at the usual likeness, and their slopes in the
likeness to GOLD and to the context. These and `PRIOR` are rounded from model-labelled candidates
for DailyDialog's validation part, and from held-out DailyDialog++ contexts."""
_USUAL_LIKENESS = 0.4

# What each counts against the logs of those two probabilities.
_LENGTH_GAP = 0.3
_REPETITION = 1.0
_WRONG_SIDE = (0.7, 0.3)
"""For a candidate's length, and for the words that it shares with the context."""


class Offer(NamedTuple):
    """A candidate's text, with what the models make of it."""

    text: str
    suggestion: Suggestion


def _features(offer: Offer) -> list[float]:
    text, said = offer
    fit = min(max(said.fit, 1e-3), 1 - 1e-3)
    return [
        1.0,
        math.log(fit / (1 - fit)),
        said.like_gold - _USUAL_LIKENESS,
        said.like_context - _USUAL_LIKENESS,
        math.log(max(len(words(text)), 1) / 10),
        float("?" in text),
    ]


def learn(verdicts: Sequence[tuple[Offer, bool]]) -> Weights:
    """Fit a logistic regression to whether people called each offer wrong.

    It is drawn towards `PRIOR`, so that a few verdicts change it little.
    """
    if not verdicts:
        return PRIOR
    x = np.array([_features(offer) for offer, _ in verdicts])
    y, weights = np.array([wrong for _, wrong in verdicts], float), np.array(PRIOR)
    # The curvature never exceeds this, so that no step overshoots.
    bound = x.T @ x / 4 + _PRIOR_STRENGTH * np.eye(len(PRIOR))
    for _ in range(_NEWTON_STEPS):
        slope = x.T @ (y - _probability(x @ weights)) - _PRIOR_STRENGTH * (weights - PRIOR)
        weights += np.linalg.solve(bound, slope)
    return tuple(map(float, weights))


def _probability(log_odds: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def length_gap(text: str, gold: str) -> float:
    """How far apart two replies' lengths are, as the size of the log of their ratio."""
    return abs(math.log((len(words(text)) + 2) / (len(words(gold)) + 2)))


def appeal(text: str, gold: str, like_gold: float, like_context: float) -> float:
    """How right a candidate looks at a glance: on the topic, like GOLD, and about as long."""
    usual, by_gold, by_context = _NEAR_MISS
    odds = (
        usual
        + by_gold * (like_gold - _USUAL_LIKENESS)
        + by_context * (like_context - _USUAL_LIKENESS)
    )
    return -math.log1p(math.exp(-odds)) - _LENGTH_GAP * length_gap(text, gold)


def _shared(first: str, second: str) -> float:
    """The share of their words that two replies have in common. Content words count double."""
    ours, theirs = (
        {*words(text), *(f"+{word}" for word in content_words(text))} for text in (first, second)
    )
    return len(ours & theirs) / max(len(ours | theirs), 1)


def _above_gold(context: Sequence[Turn], gold: str, needed: int) -> list[int]:
    """Draw how many false candidates should exceed GOLD in length, and how many in shared words.

    Were GOLD always in the middle, "never the longest" would be a shortcut. This way it takes
    every place equally often.
    """
    rng = seeded("levelling", gold, *(turn.text for turn in context))
    return [rng.randint(0, needed) for _ in _WRONG_SIDE]


def length_cost(context: Sequence[Turn], gold: str, needed: int) -> Callable[[str], float]:
    """Return what a reply's length costs it, where all should be longer than GOLD, or shorter."""
    longer, size = _above_gold(context, gold, needed)[0], len(words(gold))
    side = (longer == needed) - (longer == 0)
    return lambda text: _WRONG_SIDE[0] * (side * (len(words(text)) - size) < 0)


def order(
    context: Sequence[Turn],
    gold: str,
    pool: Sequence[Offer],
    weights: Weights = PRIOR,
    needed: int = 3,
    kept: Sequence[str] = (),
) -> list[Offer]:
    """Return the pool, best first, each with its probability of being wrong under `weights`.

    Args:
        needed: How many false candidates the question needs. The first that many are levelled.
        kept: The false candidates that it has already.
    """
    if not pool:
        return []
    wrong = _probability(np.array([_features(offer) for offer in pool]) @ weights)
    left = {
        Offer(text, said.model_copy(update={"wrong": float(p)})): math.log(max(p, 1e-9))
        + appeal(text, gold, said.like_gold, said.like_context)
        for (text, said), p in zip(pool, wrong, strict=True)
    }
    texts, in_context = (
        [*kept, *(o.text for o in pool)],
        {w for t in context for w in words(t.text)},
    )
    measured = {
        text: np.array([len(own := words(text)), len(in_context.intersection(own))])
        for text in (gold, *texts)
    }
    sides = {text: np.sign(measured[text] - measured[gold]) for text in texts}
    above = np.array(_above_gold(context, gold, needed))
    chosen, ordered = list(kept), []
    repeated = {o: max((_shared(o.text, text) for text in kept), default=0.0) for o in left}

    def worth(offer: Offer) -> float:
        value = left[offer] - _REPETITION * repeated[offer]
        if len(chosen) >= needed:
            return value
        taken = np.array([sides[text] for text in (*chosen, offer.text)])
        excess = np.maximum((taken > 0).sum(0) - above, 0)
        excess += np.maximum((taken < 0).sum(0) - (needed - above), 0)
        return value - float((excess + (sides[offer.text] == 0) / 2) @ _WRONG_SIDE)

    while left:
        del left[best := max(left, key=worth)]
        ordered.append(best)
        chosen.append(best.text)
        if len(chosen) <= needed + 1:
            repeated = {o: max(repeated[o], _shared(o.text, best.text)) for o in left}
    return ordered
