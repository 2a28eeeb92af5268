"""Numbers as spreadsheets write them."""

import math
import re

from coherence.formats.names import quoted
from coherence.records.errors import InputError

_ASCII = str.maketrans("０１２３４５６７８９．，－−＋％", "0123456789.,--+%")
_PLAIN = re.compile(r"[+-]?(?:[0-9]++(?:[.,][0-9]*+)?|[.,][0-9]++)(?:[eE][+-]?[0-9]++)?")
_GROUPED = re.compile(
    r"[+-]?[0-9]{1,3}(?P<mark>[.,'’ \u00a0\u202f])[0-9]{3}(?:(?P=mark)[0-9]{3})*"
    r"(?:(?!(?P=mark))[.,][0-9]+)?"
)


def parse_number(text: str | float) -> float:
    """Parse a finite number as a spreadsheet writes it, or raise InputError.

    A lone comma or point is the decimal mark: '4,144' is a little over 4.
    """
    digits = str(text).strip().translate(_ASCII)
    scale = 100 if digits.endswith("%") else 1
    digits = digits.removesuffix("%").rstrip()
    if not _PLAIN.fullmatch(digits) and (grouped := _GROUPED.fullmatch(digits)):
        digits = digits.replace(grouped["mark"], "")
    if _PLAIN.fullmatch(digits) and math.isfinite(number := float(digits.replace(",", "."))):
        return number / scale
    raise InputError(f"{quoted(text)} is not a number. Write it like 3, 3.5 or 3,5.")


def number_or_none(value: object) -> float | None:
    """Parse a value as `parse_number` does, but return None if it is not a number."""
    if type(value) is str and value.isdigit() and value.isascii() and len(value) < 20:
        return float(value)
    if not isinstance(value, str | int | float):
        return None
    try:
        return parse_number(value)
    except InputError:
        return None


class DecimalMarks:
    """Finds 1,200 in a table that also has 3.5, where the comma may group thousands."""

    def __init__(self) -> None:
        self._certain: dict[str, str] = {}
        self._doubtful: dict[str, tuple[str, str]] = {}

    def note(self, cell: object, place: str) -> None:
        """Record a cell's comma or point, and whether it could also separate thousands."""
        if not isinstance(cell, str) or not _PLAIN.fullmatch(cell):
            return
        for mark in {".", ","} & set(cell):
            if _GROUPED.fullmatch(cell) and not cell.lstrip("+-").startswith("0"):
                self._doubtful.setdefault(mark, (place, cell))
            else:
                self._certain.setdefault(mark, cell)

    def check(self, label: str) -> None:
        """Raise InputError if a noted cell could be either a decimal or a count of thousands."""
        for mark, (place, cell) in self._doubtful.items():
            if self._certain and mark not in self._certain:
                (other,) = self._certain.values()
                raise InputError(
                    f"{label}, {place}: '{cell}' could be a decimal or a count of thousands, as "
                    f"the table also has {quoted(other)}. Save it without thousands separators."
                )
