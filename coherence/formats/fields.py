"""Typed access to the fields of a JSON object or a table row."""

from functools import lru_cache
from typing import Any

from coherence.formats.files.json_values import Damaged, parse_value
from coherence.formats.names import quoted, squashed
from coherence.formats.numbers import number_or_none

META = "meta."
"""In front of a column's name, this says that the column has no role."""

LABELLED_ROLES = ("score", "metric", "output", "context", "reference")
"""Roles that several columns may have. Each can stand in front of a name, as META does."""

_TRUE = {"true", "t", "yes", "y", "entailment", "entailed", "entails", "wahr", "vrai", "verdadero"}
_FALSE = {"false", "f", "no", "n", "contradiction", "neutral", "falsch", "faux", "falso"}
_FALSE |= {"notentailment", "nonentailment", "notentailed"}


class RowError(Exception):
    """One row cannot be used. The message is a sentence that says why."""


class _Header(dict[tuple[str, ...], tuple[tuple[str, str, str], ...]]):
    """For a list of names, those that are fields: each as asked, squashed and as spelt."""

    def __init__(self, fields: tuple[str, ...]) -> None:
        self.spelt = {squashed(name): name for name in fields}

    def __missing__(self, names: tuple[str, ...]) -> tuple[tuple[str, str, str], ...]:
        keys = zip(names, map(squashed, names), strict=True)
        self[names] = tuple((name, key, self.spelt[key]) for name, key in keys if key in self.spelt)
        return self[names]


# The rows of a file share a few headers, so each name is looked for once.
_header = lru_cache(maxsize=256)(_Header)


class Row:
    """Finds a record's fields by any of several names, whatever their case and spacing.

    It remembers which fields were read, so that the others can be kept as an item's `meta`.
    """

    __slots__ = ("_header", "raw", "used")

    def __init__(self, value: object) -> None:
        if isinstance(value, Damaged):
            raise RowError(value.reason)
        if not isinstance(value, dict):
            raise RowError(f"Expected an object with named fields, but found {quoted(value)}.")
        self.raw: dict[str, Any] = value
        self._header = _header(tuple(value))
        self.used: dict[str, str] = {}
        """The role of each field that was read, by its squashed name."""

    def has(self, *names: str) -> bool:
        """Tell whether any of the names is a field, filled or not."""
        return bool(self._header[names])

    def first_of(self, names: tuple[str, ...]) -> str | None:
        """Return the first of the names that is a field, or None."""
        return found[0][0] if (found := self._header[names]) else None

    def all_of(self, names: tuple[str, ...]) -> list[str]:
        """Return the fields that have these names, as the file spells them."""
        return [name for _, _, name in self._header[names]]

    def get(self, *names: str) -> Any:
        """Return the first filled field's value, or None, and note the first name as its role."""
        for _, key, name in self._header[names]:
            value = self.raw[name]
            if value is not None and value != "":
                self.used.setdefault(key, names[0])
                return value
        return None

    def peek(self, *names: str) -> Any:
        """Return the first filled field's value, or else an empty one, without noting a role."""
        value = None
        for _, _, name in self._header[names]:
            if (value := self.raw[name]) is not None and value != "":
                break
        return value

    def use(self, name: str, role: str) -> Any:
        """Return a field's value, and note that the field has this role."""
        self.used[squashed(name)] = role
        return self.peek(name)

    def unread(self) -> dict[str, Any]:
        """Return the filled fields that have not been read."""
        return {
            name: cell
            for name, cell in self.raw.items()
            if cell is not None and cell != "" and squashed(name) not in self.used
        }

    def need(self, *names: str) -> Any:
        """Return the first filled field's value, or raise RowError if none is filled."""
        if (value := self.get(*names)) is None:
            raise self._missing(names)
        return value

    def text(self, *names: str) -> str:
        """Return a required field as text, or raise RowError if it is missing or blank."""
        if not (text := self.optional(*names)):
            raise self._missing(names)
        return text

    def optional(self, *names: str) -> str:
        """Return a field as text, which is empty if the field is missing."""
        return as_text(self.get(*names), names[0])

    def values(self, *names: str) -> list[Any]:
        """Return a required field as a list."""
        return as_list(self.need(*names), names[0])

    def texts(self, *names: str) -> tuple[str, ...]:
        """Return the filled texts of a field that holds none, one or a list of them."""
        value = unpacked(self.get(*names))
        values = value if isinstance(value, list) else [value]
        return tuple(text for each in values if (text := as_text(each, names[0])))

    def integer(self, *names: str) -> int:
        """Return a required field as a whole number."""
        return as_integer(self.need(*names), names[0])

    def integers(self, *names: str) -> tuple[int, ...]:
        """Return the whole numbers in a list or a text such as '3, 1, 2', or none if missing."""
        value = self.get(*names)
        if isinstance(value, str):
            value = value.strip("[]()").replace(",", " ").split()
        return tuple(as_integer(each, names[0]) for each in as_list(value or [], names[0]))

    def _missing(self, names: tuple[str, ...]) -> RowError:
        return RowError(f"'{self.first_of(names) or names[0]}' is missing or empty.")


def labelled(row: Row, role: str) -> dict[str, str]:
    """Map each column that states this role, such as 'metric.BLEU', to its bare name."""
    label = f"{role}."
    return {name: name.removeprefix(label) for name in row.raw if name.startswith(label)}


def unpacked(value: Any) -> Any:
    """Parse a cell that spells out a list or an object, and return any other value as it is."""
    if isinstance(value, str) and value[:1] + value[-1:] in ("[]", "{}"):
        try:
            return parse_value(value)
        except ValueError:
            return value
    return value


def as_text(value: object, name: str) -> str:
    """Convert a value to stripped text, or raise RowError if it is a list or an object."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list | dict):
        raise RowError(f"'{name}' should be text, but is {quoted(value)}.")
    if isinstance(value, float) and value.is_integer():
        # Table libraries turn the id 7 into 7.0 when another row has none.
        return str(int(value))
    return "" if value is None else str(value)


def as_list(value: object, name: str) -> list[Any]:
    """Return the list that a value is or spells out, or raise RowError naming the field."""
    if not isinstance(value := unpacked(value), list):
        raise RowError(f"'{name}' should be a list, but is {quoted(value)}.")
    return value


def as_number(value: object, name: str) -> float:
    """Convert a value to a finite number, or raise RowError naming the field."""
    if (number := number_or_none(value)) is None:
        raise RowError(f"'{name}' should be a number, but is {quoted(value)}.")
    return number


def as_integer(value: object, name: str) -> int:
    """Convert a value to a whole number, or raise RowError naming the field."""
    if type(value) is int:
        return value
    if (number := number_or_none(value)) is None or not number.is_integer():
        raise RowError(f"'{name}' should be a whole number, but is {quoted(value)}.")
    return int(number)


def as_truth(value: object, name: str) -> bool:
    """Convert a label such as 1, 'no' or 'entailment' to a boolean, or raise RowError."""
    if (number := number_or_none(value)) in (0, 1):
        return number == 1
    word = squashed(str(value)[:40])
    if word not in _TRUE | _FALSE:
        raise RowError(f"'{name}' should be true or false (or 1 or 0), but is {quoted(value)}.")
    return word in _TRUE
