"""Finds items that repeat each other: in one dataset, in two, or in a system's training data."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from coherence.records.items import (
    Context,
    Conversation,
    Dialogue,
    Item,
    Question,
    RatedQuestion,
    RatedReply,
    Utterance,
)
from coherence.records.words import letters

Turns = tuple[str, ...]

# A turn is a stock phrase when more than MOST_HOLDERS unrelated items have it, or more than
# MOST_UNLIKE_HOLDERS that each have a quarter of their turns to themselves.
MOST_HOLDERS = 25
MOST_UNLIKE_HOLDERS = 5
# Lengths are bytes of words, so that dense scripts count fairly.
SHORTEST_TELLING = 16
SHORTEST_MATCH = 24
_SLIGHT_EDIT = 10

FINGERPRINTS_FILE = "fingerprints.npz"


@dataclass(frozen=True)
class Fingerprints:
    """40-bit hashes by which a dataset's items can be recognised. They hold no text."""

    held: frozenset[int] = frozenset()
    """Of its turns, its whole items and their sources."""
    stock: frozenset[int] = frozenset()
    bare: frozenset[int] = frozenset()
    """Those that the first release made, of text without its combining marks and emoji."""

    def __or__(self, other: Self) -> "Fingerprints":
        return Fingerprints(**{name: own | vars(other)[name] for name, own in vars(self).items()})

    def save(self, path: Path) -> None:
        """Write the hashes to a compressed file."""
        # The gaps between sorted hashes compress, and the hashes themselves do not.
        held, stock, bare = (np.diff([0, *sorted(hashes)]) for hashes in vars(self).values())
        np.savez_compressed(path, held=held, stock=stock, bare=bare)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the hashes that `save` wrote."""
        with np.load(path) as file:
            sets = {name: frozenset(file[name].cumsum().tolist()) for name in file}
        held, stock = sets["held"], sets["stock"]
        return cls(held, stock, sets.get("bare", held | stock))

    def key(self, turns: Turns, mark: str = "") -> int:
        """The hash under which these turns would be held."""
        if self.bare:
            bare = ("".join(filter(str.isalnum, turn)) for turn in turns)
            if (key := _hash(mark + " ".join(filter(None, bare)))) in self.bare:
                return key
        return _hash(mark + " ".join(turns))


@dataclass(frozen=True)
class _Text:
    turns: Turns
    context: Turns
    """The turns without a question's GOLD, which its authors may have reworded."""
    source: str
    """The conversation or article that it comes from, if that name holds across datasets."""


class Corpus:
    """The items of one dataset, of any kind. Turns are compared without case, spacing or
    punctuation, and stock phrases relate nothing."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._items, self._leaders = items, list(range(len(items)))
        self._texts = [
            _Text(*_turns_of(item), source)
            for item, source in zip(items, _sources(items), strict=True)
        ]
        self._join_by_name()
        self._join_beginnings()
        self._families = [self._leader(place) for place in range(len(items))]
        self._holders: defaultdict[str, set[int]] = defaultdict(set)
        for family, text in zip(self._families, self._texts, strict=True):
            for turn in text.turns:
                self._holders[turn].add(family)
        self._stock = self._stock_phrases()

    @cached_property
    def groups(self) -> dict[str, str]:
        """For each id, a name that related items share: their least `group`, or else least id."""
        first: dict[Turns, int] = {}
        for place, text in enumerate(self._texts):
            own = [turn for turn in text.turns if turn not in self._stock]
            stock = tuple(turn for turn in text.turns if turn in self._stock)
            if _length(own) < _SLIGHT_EDIT and _length(stock) >= 3 * SHORTEST_MATCH:
                self._join(place, first.setdefault(stock, place))
            shared = {turn for turn in own if len(self._holders[turn]) > 1}
            if any(_matches(turns, shared, self._stock) for turns in (text.turns, text.context)):
                amounts: Counter[int] = Counter()
                for turn in shared:
                    amounts.update(dict.fromkeys(self._holders[turn], _length([turn])))
                for family, amount in amounts.items():
                    if amount >= SHORTEST_TELLING:
                        self._join(place, family)
        members: defaultdict[int, list[Item]] = defaultdict(list)
        for place, item in enumerate(self._items):
            members[self._leader(place)].append(item)
        names = {
            leader: min([one.group for one in group if one.group] or [one.id for one in group])
            for leader, group in members.items()
        }
        return {item.id: names[self._leader(place)] for place, item in enumerate(self._items)}

    @cached_property
    def fingerprints(self) -> Fingerprints:
        """The hashes by which these items can be recognised in other data."""
        held = {_hash(turn) for turn in self._holders if turn not in self._stock}
        held.update(*(_whole_hashes(text, Fingerprints()) for text in self._texts))
        return Fingerprints(frozenset(held), frozenset(map(_hash, self._stock)))

    def found_in(self, other: Fingerprints) -> set[str]:
        """The ids of the items of which `other` has a copy, half the turns, or the source."""
        hashes = {turn: other.key((turn,)) for turn in self._holders}
        held = {turn for turn, key in hashes.items() if key in other.held}
        stock = self._stock | {turn for turn, key in hashes.items() if key in other.stock}
        if other.bare:
            stock |= {turn for turn in hashes if not any(map(str.isalnum, turn))}
        return {
            item.id
            for item, text in zip(self._items, self._texts, strict=True)
            if not other.held.isdisjoint(_whole_hashes(text, other))
            or any(_matches(turns, held, stock) for turns in (text.turns, text.context))
        }

    def overlap_with(self, other: Self) -> set[str]:
        """The ids of the items that repeat one of `other` or give one away, and related ones."""
        exposed, stock = other.found_in(self.fingerprints), self._stock | other._stock
        telling = {
            turn
            for item, text in zip(other._items, other._texts, strict=True)
            if item.id in exposed
            for turn in text.turns
            if turn not in stock
        }
        found = self.found_in(other.fingerprints) | {
            item.id
            for item, text in zip(self._items, self._texts, strict=True)
            if _length(telling.intersection(text.turns)) >= SHORTEST_TELLING
        }
        if not found:
            return found
        taken = {self.groups[key] for key in found}
        return {key for key, group in self.groups.items() if group in taken}

    def _leader(self, place: int) -> int:
        leaders = self._leaders
        while leaders[place] != place:
            leaders[place] = leaders[leaders[place]]
            place = leaders[place]
        return place

    def _join(self, one: int, other: int) -> None:
        self._leaders[self._leader(one)] = self._leader(other)

    def _join_by_name(self) -> None:
        first: dict[Hashable, int] = {}
        for place, (item, text) in enumerate(zip(self._items, self._texts, strict=True)):
            # An item without a group heads the group named after it, if there is one.
            self._join(place, first.setdefault(item.group or item.id, place))
            if text.source:
                self._join(place, first.setdefault((text.source,), place))

    def _join_beginnings(self) -> None:
        """Join copies, and each item to one that continues it. A group that has other items is
        passed over: the greetings that open many conversations would chain them all."""
        contexts: defaultdict[int, set[Turns]] = defaultdict(set)
        for place, text in enumerate(self._texts):
            contexts[self._leader(place)].add(text.context)
        in_order = sorted(
            (text.context, len(contexts[self._leader(place)]) > 1, self._items[place].id, place)
            for place, text in enumerate(self._texts)
            if text.context
        )
        for (turns, has_others, _, place), (longer, _, _, other) in pairwise(in_order):
            if not has_others and longer[: len(turns)] == turns:
                self._join(place, other)

    def _stock_phrases(self) -> set[str]:
        turns, own = Counter[int](), Counter[int]()
        for holders in self._holders.values():
            turns.update(holders)
            if len(holders) == 1:
                own.update(holders)
        unlike = {family for family in own if 4 * own[family] >= turns[family]}
        return {
            turn
            for turn, holders in self._holders.items()
            if len(holders) > MOST_HOLDERS or len(holders & unlike) > MOST_UNLIKE_HOLDERS
        }


def overlapping(dialogues: Sequence[Dialogue], others: Iterable[Dialogue]) -> set[str]:
    """The ids of those `dialogues` that have at least half their turns, of any sort, in `others`.

    The turns may come from several of `others`: datasets cut the same dialogue in different places.
    """
    wanted = [(dialogue.id, _turns_of(dialogue)[0]) for dialogue in dialogues]
    sought = {turn for _, turns in wanted for turn in turns}
    held = {turn for other in others for turn in _turns_of(other)[0] if turn in sought}
    return {
        name for name, turns in wanted if turns and 2 * sum(t in held for t in turns) >= len(turns)
    }


def _matches(turns: Turns, held: Collection[str], stock: Collection[str]) -> bool:
    own = [turn for turn in turns if turn not in stock]
    shared = [turn for turn in own if turn in held]
    return 2 * len(shared) >= len(own) and _length(set(shared)) >= SHORTEST_MATCH


def _turns_of(item: Item | None) -> tuple[Turns, Turns]:
    """An item's turns, and its context. A rewrite has neither, and is known by its group."""
    if isinstance(item, RatedQuestion):
        return _turns_of(item.question)
    texts: list[str] = []
    if isinstance(item, Question):
        context = _plain(turn.text for turn in item.context)
        turns = context + _plain([item.gold])
        return turns, context or turns
    if isinstance(item, Dialogue):
        texts = [turn.text for turn in item.turns]
    elif isinstance(item, Context):
        texts = [turn.text for turn in item.context]
    elif isinstance(item, RatedReply):
        texts = [turn.text for turn in item.context] or [item.reply]
    elif isinstance(item, Conversation):
        texts = [item.passage]
    elif isinstance(item, Utterance):
        texts = [item.text]
    turns = _plain(texts)
    return turns, turns


def _sources(items: Sequence[Item]) -> list[str]:
    """Numbers and ids mean nothing across datasets, nor do groups named after one. Files without
    titles fill in a letter, or one title for all."""
    ids = {item.id for item in items}
    titles = {item.title for item in items if isinstance(item, Conversation)}

    def source(item: Item) -> str:
        if isinstance(item, Conversation) and len(item.title) > 1 and len(titles) > 1:
            return item.title
        group = item.group or ""
        return "" if group in ids or group.isdigit() else group

    return list(map(source, items))


def _plain(texts: Iterable[str]) -> Turns:
    """Without case, spacing or punctuation. A text that had nothing else is dropped."""
    return tuple(filter(None, map(letters, texts)))


def _length(turns: Iterable[str]) -> int:
    return len("".join(turns).encode())


def _whole_hashes(text: _Text, within: Fingerprints) -> set[int]:
    """The marks in front keep these apart from the hashes of turns, which have no punctuation."""
    found = {within.key(text.turns, "=")} if text.turns else set()
    return found | ({_hash(f"@{text.source}")} if text.source else set())


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=5).digest())
