"""Measures a judge's bias for length and position, and finds where it is furthest from people."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import fmean

import numpy as np

from coherence.analysis import ranks
from coherence.analysis.by_reply import ReplyValues, rho, rho_gap
from coherence.analysis.correlation import counted_replies
from coherence.analysis.intervals import estimate
from coherence.analysis.metric import Floats, ratio
from coherence.analysis.preferences import TIE, RatedPair
from coherence.analysis.resampling import Clusters
from coherence.records.base import Record
from coherence.records.figures import Difference, Estimate
from coherence.records.items import RatedReply
from coherence.records.words import words

_SHARE = ratio("share", "Share", "share", "pairs", undefined="no pair shows it")


class LengthBias(Record):
    """Spearman's rho with the number of words, of a judge's scores and of people's ratings."""

    judge: Estimate
    people: Estimate
    bias: Difference
    """The judge's minus people's. Above 0, it favours long replies more than people do."""


class PairAgreement(Record):
    """How a judge chooses between two replies. People's ties are left out."""

    with_people: Estimate
    """The share of people's choices that it makes too. Its own tie counts as half."""
    among_people: Estimate
    """The share of cases in which two people make the same choice."""
    first_shown: Estimate
    """How much of its preference goes to the reply that it reads first. Without a bias, half."""
    reversed: Estimate
    """The share of pairs in which its choice changes when the two replies change places."""


class Disagreement(Record):
    """A reply's mean rating and its score, each also as the share of the replies below it."""

    id: str
    people: float
    judge: float
    people_rank: float
    judge_rank: float

    @property
    def gap(self) -> float:
        """How much higher the judge ranks it than people do, from -1 to 1."""
        return self.judge_rank - self.people_rank


class Trust(Record):
    """What shows how far to trust a judge, beside its correlations with people."""

    length: LengthBias
    pairs: PairAgreement | None
    """None unless people compared the replies side by side."""
    replies: tuple[Disagreement, ...]
    """Furthest from people first."""


def trust_in(
    replies: Sequence[RatedReply], aspect: str, name: str, read_first: Mapping[str, float]
) -> Trust:
    """Check the scores that the replies hold under `name` against people's ratings of `aspect`.

    Args:
        read_first: For a judge that read pairs in both orders: by a reply's id, the judge's
            preference for it when it came first.
    """
    rated, names = counted_replies(replies, aspect)
    contexts, compared = Clusters(names), ReplyValues(rated, aspect)
    scores = np.array([reply.metrics.get(name, math.nan) for reply in rated])
    means = np.array([fmean(reply.ratings[aspect]) for reply in rated])
    judge = compared(scores)
    people = np.where(np.isfinite(judge), compared(means), np.nan)
    lengths = compared(_lengths(rated))
    own, theirs = (
        rho(lengths, side, contexts).model_dump(exclude={"p"}) for side in (judge, people)
    )
    bias = rho_gap(lengths, judge, people, contexts)

    known = np.isfinite(judge)
    by_people, by_judge = ((ranks.ranks(side) - 0.5) / known.sum() for side in (people, judge))
    found = (
        Disagreement(
            id=rated[k].id,
            people=means[k],
            judge=scores[k],
            people_rank=by_people[k],
            judge_rank=by_judge[k],
        )
        for k in np.flatnonzero(known).tolist()
    )
    return Trust(
        length=LengthBias(judge=Estimate(**own), people=Estimate(**theirs), bias=bias),
        pairs=_pair_agreement(compared.pairs, name, read_first) if compared.pairs else None,
        replies=tuple(sorted(found, key=lambda each: -abs(each.gap))),
    )


def _lengths(rated: Sequence[RatedReply]) -> Floats:
    """In words. Whole dialogues have no reply of their own."""
    texts = [one.reply for one in rated]
    texts = texts if any(texts) else [" ".join(t.text for t in one.context) for one in rated]
    return np.array([len(words(text)) for text in texts], dtype=float)


def _choice(lead: float) -> float:
    return TIE + float(np.sign(round(lead, 9))) / 2


def _mean_share(shares: Sequence[tuple[RatedPair, Sequence[float]]]) -> Estimate:
    """Each pair counts once, however many raters saw it."""
    given = [(pair.cluster, fmean(own)) for pair, own in shares if own]
    stats = [{"share": share, "pairs": 1.0} for _, share in given]
    return estimate(_SHARE, stats, [cluster for cluster, _ in given])


def _pair_agreement(
    pairs: Sequence[RatedPair], name: str, read_first: Mapping[str, float]
) -> PairAgreement:
    with_people, among_people, first_shown, flips = [], [], [], []
    for pair in pairs:
        one, other = pair.first, pair.second
        if pair.is_identical or not (name in one.metrics and name in other.metrics):
            continue
        choice = _choice(one.metrics[name] - other.metrics[name])
        chosen = [outcome for outcome in pair.outcomes if outcome != TIE]
        with_people.append((pair, [1 - abs(choice - outcome) for outcome in chosen]))
        among_people.append((pair, [float(a == b) for a, b in combinations(chosen, 2)]))
        if one.id in read_first and other.id in read_first:
            ours, theirs = read_first[one.id], read_first[other.id]
            first_shown.append((pair, [ours, theirs]))
            flips.append((pair, [float(_choice(ours - TIE) != _choice(TIE - theirs))]))
    alone = Estimate(value=None, note="Undefined: it scores each reply alone, so none comes first.")
    unshared = Estimate(value=None, note="Undefined: no two raters chose a reply in the same pair.")
    return PairAgreement(
        with_people=_mean_share(with_people),
        among_people=_mean_share(among_people) if any(s for _, s in among_people) else unshared,
        first_shown=_mean_share(first_shown) if first_shown else alone,
        reversed=_mean_share(flips) if flips else alone,
    )
