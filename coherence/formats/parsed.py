"""The result of reading, and the notes gathered on the way to it."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import Field, ValidationError

from coherence.formats.fields import META, Row, RowError, unpacked
from coherence.formats.files.json_values import Damaged, Entry
from coherence.formats.limits import GOLD_REPEATED, check_lengths, gold_is_repeated
from coherence.formats.names import loosely, quoted, squashed
from coherence.records.base import Record
from coherence.records.errors import InputError
from coherence.records.items import Conversation, Dialogue, Item, Kind, Question

CREDIT = {"dataset_licence": "licence", "dataset_citation": "citation"}
"""The columns in which an export names its dataset's licence and citation."""

KEEPABLE = (
    *("system messages", "tool messages", "service notices", "messages on other branches"),
    *("rejected work", "unrated replies", "file order"),
)
"""What `keep` may name."""

_PLACES_SHOWN = 5


class Skipped(Record):
    """Says where a row that could not be read is, and why it was skipped."""

    place: str
    reason: str


class ReadAs(Record):
    """How a file was read. `formats.read` has an argument that overrules each choice."""

    format: str = ""
    encoding: str | None = None
    """None for workbooks and Parquet files."""
    columns: dict[str, str] = Field(default_factory=dict)
    """The role of each column, by the file's name for it; 'meta' where it has none."""
    grouping: str | None = None
    """How rows or lines became dialogues. None where each was an item."""
    left_out: dict[str, int] = Field(default_factory=dict)
    """How many there were of each thing that is in no item."""


@dataclass(frozen=True)
class Choices:
    """Holds the user's choices about how to read a file."""

    encoding: str | None = None
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each role, its columns."""
    grouping: str | None = None
    keep: tuple[str, ...] = ()


@dataclass
class Parsed:
    """Holds the items read from a file, with its skipped rows, warnings and how it was read."""

    kind: Kind
    format: str
    items: list[Item]
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    read_as: ReadAs = field(default_factory=ReadAs)
    credit: dict[str, str] = field(default_factory=dict)
    """The 'licence' and 'citation' that the file names."""
    outputs: dict[str, dict[str, str]] = field(default_factory=dict)
    """For a table of outputs: each system's replies, by item id."""


class Collector:
    """Gathers one file's items, skipped rows and warnings."""

    def __init__(self, label: str, choices: Choices | None = None) -> None:
        self.label = label
        self.choices = choices or Choices()
        self.encoding: str | None = None
        self.grouping: str | None = None
        self.credit: dict[str, str] = {}
        self.roles: dict[str, str] = {}
        self.left_out: Counter[str] = Counter()
        self.place = ""
        """Where the reader is now; warnings and errors name it."""
        self.items: list[Item] = []
        self.skipped: list[Skipped] = []
        self.outputs: dict[str, dict[str, str]] = {}
        self._warnings: dict[str, list[str]] = {}
        self._copies: dict[str, int] = {}
        self._open: list[str] = []

    def warn(self, message: str, place: str | None = None) -> None:
        """Note `message` once, with the places it applies to. An empty place is the whole file."""
        places = self._warnings.setdefault(message, [])
        place = self.place if place is None else place
        if place and places[-1:] != [place]:
            places.append(place)

    def skip(self, place: str, reason: str) -> None:
        """Record that the row at `place` was not read, and why."""
        self.skipped.append(Skipped(place=place, reason=reason))

    def leaves_out(self, what: str, count: int = 1) -> bool:
        """Count something as left out and return True, unless the user asked to keep it."""
        if what in self.choices.keep:
            return False
        self.left_out[what] += count
        return True

    def meta_of(self, row: Row) -> dict[str, Any]:
        """Return a row's filled fields that were not read, to keep as the item's `meta`.

        Call it after reading the other fields, as it also records each field's role.
        """
        own = unpacked(row.peek("meta"))
        meta = {k: v for k, v in own.items() if v is not None} if isinstance(own, dict) else {}
        for name, cell in row.raw.items():
            if role := row.used.get(squashed(name)):
                self.roles[name] = role
            elif name in CREDIT:
                self.roles[name] = CREDIT[name]
                self.credit |= {CREDIT[name]: str(cell)} if cell else {}
            elif cell is not None and cell != "":
                self.roles.setdefault(name, "meta")
                if not (isinstance(own, dict) and squashed(name) == "meta"):
                    meta[name.removeprefix(META)] = cell
        return meta

    def at(self, place: str) -> Self:
        """Read one row in a `with` block: a fault in it skips that row, and is reported."""
        self.place = place
        return self

    def __enter__(self) -> None:
        self._open.append(self.place)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        place = self._open.pop()
        if error is None:
            return False
        if isinstance(error, RowError):
            self.skip(place, str(error))
        elif isinstance(error, ValidationError):
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))[:80]
            fault = first["msg"].removeprefix("Value error, ")
            self.skip(place, f"'{where}' is not valid: {fault}." if where else f"{fault}.")
        return isinstance(error, RowError | ValidationError)

    def each(self, entries: Iterable[Entry], build: Callable[[Any, str], Item]) -> None:
        """Add one item for each entry. `build` is also given the id for an item that has none."""
        for number, (place, value) in enumerate(entries):
            if isinstance(value, Damaged):
                self.skip(place, value.reason)
                continue
            with self.at(place):
                self.add(build(value, str(number)))

    def add(self, item: Item) -> None:
        """Check an item against the limits and add it, with a suffix if its id is taken."""
        check_lengths(item, self.label, self.place)
        if gold_is_repeated(item):
            self.warn(GOLD_REPEATED)
        if item.id in self._copies:
            item = _renamed(item, self._unused(item.id))
            self.warn("A repeated id was given a suffix such as ~2")
        self._copies[item.id] = 1
        self.items.append(item)

    def _unused(self, repeated: str) -> str:
        while (fresh := f"{repeated}~{self._copies[repeated] + 1}") in self._copies:
            self._copies[repeated] += 1
        return fresh

    def refuse_skipped(self) -> None:
        """Raise InputError if a row was skipped, for files in which every row must be read."""
        if self.skipped:
            first = self.skipped[0]
            raise InputError(f"{self.label}, {first.place}: {first.reason} Correct it and retry.")

    def finish(self, kind: Kind, format: str) -> Parsed:
        """Return everything that was gathered, or raise InputError if there is no item."""
        if not self.items:
            self.refuse_skipped()
            raise InputError(f"{self.label} holds no items. Choose a file with at least one.")
        warnings = [_with_places(message, places) for message, places in self._warnings.items()]
        read_as = self._read_as(format)
        return Parsed(
            kind, format, self.items, self.skipped, warnings, read_as, self.credit, self.outputs
        )

    def _read_as(self, format: str) -> ReadAs:
        chosen = {name: role for role, names in self.choices.columns.items() for name in names}
        found = {
            name.removeprefix(META).removeprefix(f"{role}."): role
            for name, role in self.roles.items()
            if name not in self.choices.columns
        }
        return ReadAs(
            format=format,
            encoding=self.encoding,
            columns=found | chosen,
            grouping=self.grouping,
            left_out=dict(self.left_out + Counter({"unreadable rows": len(self.skipped)})),
        )


def _renamed(item: Item, id: str) -> Item:
    """Copy an item under a new id.

    A conversation's questions take the suffix too, as predictions name them by id alone.
    """
    update: dict[str, Any] = {"id": id}
    if isinstance(item, Conversation):
        suffix = id.removeprefix(item.id)
        update["exchanges"] = tuple(
            each.model_copy(update={"id": each.id + suffix}) for each in item.exchanges
        )
    return item.model_copy(update=update)


def _with_places(message: str, places: list[str]) -> str:
    if not places:
        return f"{message}."
    more = f" and {len(places) - _PLACES_SHOWN:,} more" if len(places) > _PLACES_SHOWN else ""
    return f"{message} ({'; '.join(places[:_PLACES_SHOWN])}{more})."


class Spellings:
    """Warns when one file spells a name in nearly the same ways, such as 'Bot' and 'bot'."""

    def __init__(self, out: Collector) -> None:
        self._out = out
        self._first: dict[str, str] = {}

    def of(self, name: str) -> str:
        """Return the name in Unicode's composed form, and warn if it nearly repeats another."""
        name = unicodedata.normalize("NFC", name)
        if (first := self._first.setdefault(loosely(name), name)) != name:
            self._out.warn(
                f"Names that are nearly the same were kept apart: {quoted(first)}, {quoted(name)}"
            )
        return name


def group_repeats(items: list[Item]) -> None:
    """Give items with the same turns, or the same context, the first one's id as their group."""
    places: defaultdict[Hashable, list[int]] = defaultdict(list)
    for place, item in enumerate(items):
        if item.group is None and isinstance(item, Dialogue | Question):
            turns = item.turns if isinstance(item, Dialogue) else item.context
            places[tuple(turn.text for turn in turns)].append(place)
    for same in places.values():
        if len(same) > 1:
            for place in same:
                items[place] = items[place].model_copy(update={"group": items[same[0]].id})
