"""Replies that were compared side by side, and the Bradley-Terry strengths of their systems.

In a dataset of ratings a pair is two replies with the same `meta["pair"]`. Each rater gives the
better one 1 and the other 0, or both 0.5.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from coherence.analysis.intervals import estimate, student_t
from coherence.analysis.metric import Floats, ratio
from coherence.analysis.paired import difference, holm
from coherence.analysis.resampling import Clusters
from coherence.records.base import Record
from coherence.records.figures import Difference, Estimate
from coherence.records.items import RatedReply

PAIR, SIDE = "pair", "side"
"""Keys of `meta`. The side is 'A', which was on the left, or 'B'."""
WIN, TIE, LOSS = 1.0, 0.5, 0.0
_SHARE = ratio("win_rate", "Win rate", "won", "pairs")


@dataclass(frozen=True)
class RatedPair:
    """Two systems' replies to one context, in the order in which they were shown."""

    first: RatedReply
    second: RatedReply
    outcomes: tuple[float, ...]
    """Each rater's WIN, TIE or LOSS for `first`."""

    @property
    def share(self) -> float:
        """The share of the raters who prefer `first`, with a tie as half."""
        return fmean(self.outcomes)

    @property
    def cluster(self) -> str:
        """The name that it shares with the pairs of the same dialogue."""
        return self.first.group or str(self.first.meta[PAIR])

    @property
    def is_identical(self) -> bool:
        """Both systems wrote the same words. That is a tie, which nobody was asked about."""
        return self.first.reply == self.second.reply


def paired_replies(replies: Sequence[RatedReply]) -> list[tuple[RatedReply, RatedReply]]:
    """Return the two replies of each pair, rated or not, the left one first."""
    found = defaultdict(list)
    for reply in replies:
        if PAIR in reply.meta:
            found[str(reply.meta[PAIR])].append(reply)
    sides = (sorted(both, key=lambda one: str(one.meta.get(SIDE))) for both in found.values())
    return [(b[0], b[1]) for b in sides if len(b) == 2 and b[0].system != b[1].system]


def pairs_of(replies: Sequence[RatedReply], aspect: str) -> list[RatedPair]:
    """Return the pairs that were compared on `aspect`: none if the replies were rated singly."""
    pairs = []
    for first, second in paired_replies(replies):
        own, other = first.ratings.get(aspect, ()), second.ratings.get(aspect, ())
        if not {*own} <= {WIN, TIE, LOSS} or sorted(own) != sorted(WIN - each for each in other):
            return []
        if own:
            pairs.append(RatedPair(first, second, own))
    return pairs


class SystemStrength(Record):
    """How one system fared against the others."""

    name: str
    strength: Estimate
    """In log odds, with a mean of 0 over the systems. One that is stronger by 1 wins 73%."""
    win_rate: Estimate
    """The share of its pairs that it won, with a tie as half."""


class HeadToHead(Difference):
    """The share of their pairs that `first` won, minus the share that `second` won."""

    first: str
    second: str
    wins: int
    """Pairs in which more raters prefer `first` than `second`."""
    ties: int
    losses: int
    p_holm: float | None = None


def strengths(pairs: Sequence[RatedPair]) -> list[SystemStrength]:
    """Fit Bradley-Terry strengths, and return the systems, strongest first.

    Each pair counts once, however many raters saw it, and a tie is half a win for each side.
    """
    shares: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for pair in pairs:
        shares[pair.first.system].append((pair.cluster, pair.share))
        shares[pair.second.system].append((pair.cluster, WIN - pair.share))
    names = sorted(shares)
    found = []
    for name, strength in zip(names, _bradley_terry(pairs, names) if pairs else (), strict=True):
        clusters, won = zip(*shares[name], strict=True)
        rate = estimate(_SHARE, _stats(won), clusters)
        counted = strength.model_copy(update={"n": rate.n})
        found.append(SystemStrength(name=name, strength=counted, win_rate=rate))
    return sorted(found, key=lambda one: (-(one.strength.value or 0), -(one.win_rate.value or 0)))


def _stats(shares: Sequence[float]) -> list[dict[str, float]]:
    return [{"won": share, "pairs": 1.0} for share in shares]


def _bradley_terry(pairs: Sequence[RatedPair], names: Sequence[str]) -> list[Estimate]:
    import choix
    from scipy.sparse.csgraph import connected_components
    from scipy.special import expit

    size, place = len(names), {name: number for number, name in enumerate(names)}
    first = np.array([place[pair.first.system] for pair in pairs])
    second = np.array([place[pair.second.system] for pair in pairs])
    shares, wins = np.array([pair.share for pair in pairs]), np.zeros((size, size))
    np.add.at(wins, (first, second), shares)
    np.add.at(wins, (second, first), WIN - shares)
    if connected_components(wins, directed=False)[0] > 1:
        note = "Undefined: some systems have not met, directly or through others."
        return [Estimate(value=None, note=note)] * size

    # Each system is given one tie, shared among the others. Without it, one that has won every
    # pair would be infinitely strong.
    prior = (1 - np.eye(size)) * TIE / (size - 1)
    values = choix.ilsr_pairwise_dense(wins + prior, max_iter=10_000)
    clusters = Clusters([pair.cluster for pair in pairs])
    if clusters.count < 2:
        note = "No interval: it rests on one dialogue, and an interval needs at least two."
        return [Estimate(value=value, note=note) for value in values.tolist()]

    # The sandwich estimate, as pairs that share a dialogue are not independent.
    chance = expit(values[:, None] - values)
    sides = np.eye(size)[first] - np.eye(size)[second]
    errors = clusters.sums(sides * (shares - chance[first, second])[:, None])
    spread = errors.T @ errors * clusters.count / (clusters.count - 1)
    spread += _laplacian(prior * chance.T**2)
    inverse = np.linalg.pinv(_laplacian((wins + prior) * chance * chance.T), rcond=1e-10)
    reaches = student_t(clusters.count) * np.sqrt(np.diag(inverse @ spread @ inverse))
    return [
        Estimate(value=value, low=value - reach, high=value + reach)
        for value, reach in zip(values.tolist(), reaches.tolist(), strict=True)
    ]


def _laplacian(weights: Floats) -> Floats:
    """The sum over i and j of weights[i, j] times the outer square of (unit i minus unit j)."""
    both = weights + weights.T
    return np.asarray(np.diag(both.sum(axis=1)) - both)


def head_to_head(pairs: Sequence[RatedPair]) -> list[HeadToHead]:
    """Test each two systems on the pairs in which they met. The widest margin comes first."""
    met: dict[tuple[str, str], list[tuple[str, float]]] = defaultdict(list)
    for pair in pairs:
        one, other = pair.first.system, pair.second.system
        share = pair.share if one < other else WIN - pair.share
        met[min(one, other), max(one, other)].append((pair.cluster, share))
    found = []
    for (one, other), own in sorted(met.items()):
        clusters, won = zip(*own, strict=True)
        lost = tuple(WIN - share for share in won)
        if sum(won) < sum(lost):
            one, other, won, lost = other, one, lost, won
        gap = difference(_SHARE, _stats(won), _stats(lost), clusters)
        wins, losses = (sum(share > TIE for share in side) for side in (won, lost))
        counts = {"wins": wins, "ties": len(won) - wins - losses, "losses": losses}
        found.append(HeadToHead(first=one, second=other, **counts, **gap.model_dump()))
    found.sort(key=lambda each: -(each.value or 0))
    corrected = zip(found, holm([each.p for each in found]), strict=True)
    return [each.model_copy(update={"p_holm": p}) for each, p in corrected]
