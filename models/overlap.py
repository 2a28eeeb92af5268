"""Chooses the dialogues that a shipped model may train and validate on."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from coherence.analysis.leaks import SHORTEST_TELLING, overlapping
from coherence.records.items import Dialogue


def turn_keys(dialogue: Dialogue) -> set[str]:
    """Return the turns' texts without case, spacing or punctuation."""
    return {re.sub(r"[\W_]", "", turn.text.lower()) for turn in dialogue.turns}


def five_grams(dialogue: Dialogue) -> set[str]:
    """Return every sequence of five words in the dialogue."""
    words = re.findall(r"[a-z0-9]+", " ".join(turn.text for turn in dialogue.turns).lower())
    return {" ".join(words[start : start + 5]) for start in range(len(words) - 4)}


class NearDuplicates:
    """Contains any dialogue that has `share` of its keys in common with one that was added.

    The share is of whichever of the two has fewer keys.
    """

    def __init__(
        self, keys: Callable[[Dialogue], set[str]], share: float, held: Iterable[Dialogue] = ()
    ) -> None:
        self._keys, self._share = keys, share
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        self._sizes: list[int] = []
        for dialogue in held:
            self.add(dialogue)

    def add(self, dialogue: Dialogue) -> None:
        keys = self._keys(dialogue)
        for key in keys:
            self._holders[key].append(len(self._sizes))
        self._sizes.append(len(keys))

    def __contains__(self, dialogue: Dialogue) -> bool:
        keys = self._keys(dialogue)
        shared = Counter(holder for key in keys for holder in self._holders.get(key, ()))
        return any(n >= self._share * min(len(keys), self._sizes[h]) for h, n in shared.items())


def apart_from(dialogues: Sequence[Dialogue], held_out: Sequence[Dialogue]) -> list[Dialogue]:
    """Keep the dialogues that overlap none of `held_out`, even with edited turns."""
    by_turns, by_words = (
        NearDuplicates(turn_keys, 0.5, held_out),
        NearDuplicates(five_grams, 0.3, held_out),
    )
    leaked = overlapping(dialogues, held_out)
    kept = [d for d in dialogues if d.id not in leaked and d not in by_turns and d not in by_words]
    # A held-out dialogue may also be present in pieces, no one of which is a copy of it.
    # Stock phrases such as "Yeah." give nothing away, and stay.
    present = overlapping(held_out, kept)
    pieces = {key for dialogue in held_out if dialogue.id in present for key in turn_keys(dialogue)}
    pieces = {key for key in pieces if len(key) >= SHORTEST_TELLING}
    return [dialogue for dialogue in kept if not pieces & turn_keys(dialogue)]


def distinct(dialogues: Iterable[Dialogue]) -> list[Dialogue]:
    """Keep the first of each set of near duplicates, among dialogues of three or more turns."""
    seen, kept = NearDuplicates(five_grams, 0.5), []
    for dialogue in dialogues:
        if len(dialogue.turns) >= 3 and dialogue not in seen:
            seen.add(dialogue)
            kept.append(dialogue)
    return kept
