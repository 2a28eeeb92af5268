"""Systems that need no model. Each gives places, counted from 1."""

import re
from collections.abc import Sequence

from coherence import Turn


def _words(*turns: Turn) -> set[str]:
    return {word for turn in turns for word in re.findall(r"\w+", turn.text.lower())}


def _share(turn: Turn, *others: Turn) -> float:
    """The share of a turn's words that the others have too."""
    return len(_words(turn) & _words(*others)) / max(len(_words(turn)), 1)


class Middle:
    def find(self, turns: Sequence[Turn]) -> int:
        return len(turns) // 2 + 1


class OddOneOut:
    def find(self, turns: Sequence[Turn]) -> int:
        shares = [_share(turn, *turns[:k], *turns[k + 1 :]) for k, turn in enumerate(turns)]
        return shares.index(min(shares)) + 1


class WordChain:
    def order(self, turns: Sequence[Turn]) -> list[int]:
        order, left = [0], list(range(1, len(turns)))
        while left:
            order.append(max(left, key=lambda k: _share(turns[k], turns[order[-1]])))
            left.remove(order[-1])
        return [k + 1 for k in order]
