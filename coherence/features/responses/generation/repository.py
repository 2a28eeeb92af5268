"""The turn of a repository that shares most words with a context."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from coherence.records.items import Turn


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


class Repository:
    def __init__(self, turns: Iterable[tuple[str, str]]) -> None:
        """Each turn is its text and the cluster that it comes from."""
        # Of turns that share equally many words, the first, and so the shortest, is taken.
        self._turns = sorted(set(turns), key=lambda turn: (len(turn[0]), turn))
        by_word: dict[str, list[int]] = defaultdict(list)
        self._by_text: dict[str, list[int]] = defaultdict(list)
        self._by_cluster: dict[str, list[int]] = defaultdict(list)
        for number, (text, cluster) in enumerate(self._turns):
            self._by_text[text].append(number)
            self._by_cluster[cluster].append(number)
            for word in _words(text):
                by_word[word].append(number)
        self._by_word = {word: np.array(numbers) for word, numbers in by_word.items()}

    def nearest(self, context: Sequence[Turn], cluster: str) -> str:
        """Never a turn of `cluster`, which holds the reference, nor one of the context itself."""
        shared = np.zeros(len(self._turns), dtype=np.int32)
        for word in _words(" ".join(turn.text for turn in context)) & self._by_word.keys():
            shared[self._by_word[word]] += 1
        shared[self._by_cluster.get(cluster, [])] = -1
        for turn in context:
            shared[self._by_text.get(turn.text, [])] = -1
        return self._turns[int(shared.argmax())][0] if shared.max(initial=-1) >= 0 else ""
