"""Rows of delimited text.

The `csv` module either stops at a stray quotation mark or lets it swallow the rows that follow.
Here a cell counts as quoted only when it is quoted from end to end; any other mark is text.
"""

import re
from collections.abc import Callable, Iterator

from coherence.formats.files.cells import unescaped, unguarded

DELIMITERS = ("\t", ";", ",", "|")

_EMPTY_LINES = re.compile(r"\n+")

Line = tuple[str, list[str]]
"""A row's place, and its cells without outer whitespace."""


def delimited_rows(
    text: str, delimiter: str, stray_quote: Callable[[str], None] | None = None
) -> Iterator[Line]:
    """Every row that has a filled cell."""
    mark = re.escape(delimiter)
    cell = re.compile(rf'(?: *+"((?:[^"]++|"")*+)" *+|([^{mark}\n]*+))({mark}|\n|\Z)')
    position, line, width = 0, 1, 0
    while position < len(text):
        if empty := _EMPTY_LINES.match(text, position):
            position, line = empty.end(), line + len(empty[0])
        end = text.find("\n", position) % (len(text) + 1)
        start, place = position, f"line {line}"
        if text.find('"', position, end) < 0:
            cells, position = text[position:end].split(delimiter), end + 1
        else:
            cells = []
            for match in cell.finditer(text, position):
                inside, bare, ending = match.groups()
                cells.append(bare if inside is None else inside.replace('""', '"'))
                if stray_quote and inside is None and bare.startswith('"'):
                    stray_quote(place)
                if ending != delimiter:
                    position = match.end()
                    break
            if not text.startswith('"') and _are_rows(text[start:position], delimiter, width):
                cells, position = text[start:end].split(delimiter), end + 1
                if stray_quote:
                    stray_quote(place)
        width = len(cells)
        line += text.count("\n", start, position)
        cells = [unescaped(unguarded(each.strip())).strip() for each in cells]
        if any(cells):
            yield place, cells


def _are_rows(record: str, delimiter: str, width: int) -> bool:
    """Whether the lines between two quotation marks are whole rows, with ids like the first's."""
    first, *others = (line.split(delimiter) for line in record.rstrip("\n").split("\n"))
    if not others or width < 2 or any(len(cells) != width for cells in (first, *others)):
        return False
    return any(
        column[0] and '"' not in column[0] and len({re.sub(r"\d+", "0", c) for c in column}) == 1
        for column in zip(first, *others, strict=True)
    )
