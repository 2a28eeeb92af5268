"""Finds the layout of an opened file, and reads it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from coherence.formats.columns import ColumnMap, columns_needed
from coherence.formats.fields import Row
from coherence.formats.files.documents import Document
from coherence.formats.files.json_values import Damaged, Entry, split_lists, unwrapped
from coherence.formats.files.members import choose
from coherence.formats.files.tables import DELIMITERS, Grid, as_typed
from coherence.formats.names import quoted, squashed
from coherence.formats.parsed import Collector
from coherence.formats.predictions import is_prediction
from coherence.formats.readers import roles
from coherence.formats.readers.messages import is_message
from coherence.formats.readers.plain_text import has_speaker_shape, is_transcript, read_speaker_rows
from coherence.formats.readers.selection_tsv import (
    has_labelled_shape,
    has_selection_shape,
    read_labelled_rows,
    read_selection_rows,
)
from coherence.formats.registry import LAYOUTS, TEXT_LAYOUTS, TRANSCRIPT, UTTERANCE_LINES, Layout
from coherence.records.errors import InputError
from coherence.records.items import Kind

_SAMPLE = 25
_LONGEST_NAME = 60
_ROLE_NAMES = {
    squashed(name)
    for name in (
        *(*roles.ID, *roles.SPEAKER, *roles.TEXT, *roles.WHOLE_DIALOGUE, *roles.HYPOTHESIS),
        *(*roles.LABEL, *roles.SYSTEM, *roles.SCORE, *roles.CONTEXT, *roles.REFERENCE),
    )
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_HEADLESS: tuple[tuple[Kind, str, Callable[[list[list[str]]], bool], Callable[..., None]], ...] = (
    ("selection", "selection-tsv", has_selection_shape, read_selection_rows),
    ("selection", "labelled-replies", has_labelled_shape, read_labelled_rows),
    ("dialogues", "speaker-tab-text", has_speaker_shape, read_speaker_rows),
)


@dataclass(frozen=True)
class Detector:
    """Works out an opened file's format, within the user's choices, and runs its reader."""

    out: Collector
    format: str | None
    part: str | None
    columns: ColumnMap | None

    def read(self, document: Document, suffix: str) -> tuple[Kind, str]:
        """Put the document's items in the collector, and return their kind and format."""
        if splits := split_lists(document.values):
            return self._values(choose(splits, self.part, self.out.label))
        if self.part is not None and (document.values or document.text):
            raise InputError(
                f"{self.out.label} is one dataset, with no part {quoted(self.part)}. "
                "Leave the part out."
            )
        if document.values:
            return self._values(document.values)
        if document.text:
            return self._text(document, suffix)
        return self._sheets(document.grids)

    def _layout(self, values: Sequence[Any]) -> Layout | None:
        """The layout that most of the values have, so that one odd row does not decide."""
        layouts = [layout for layout in LAYOUTS if self.format in (None, layout.format)]
        if columns := self.columns:
            objects = [value for value in values if isinstance(value, dict)]
            values = [columns.renamed(value) for value in objects if not columns.missing(value)]
        if self.out.choices.grouping or "text" in self.out.choices.columns:
            # The person has said how rows make dialogues, so no column needs to.
            values = [{"dialogue_id": ""} | v if is_message(v) else v for v in values]
        votes = Counter(next((each for each in layouts if each.fits(v)), None) for v in values)
        return next((layout for layout, _ in votes.most_common() if layout), None)

    def _apply(self, layout: Layout, entries: Iterable[Entry]) -> tuple[Kind, str]:
        layout.read(self.columns.applied(entries) if self.columns else entries, self.out)
        return layout.kind, layout.format

    def _values(self, entries: list[Entry]) -> tuple[Kind, str]:
        inner = unwrapped(entries)
        whole = self._layout([value for _, value in entries[:_SAMPLE]])
        within = self._layout([value for _, value in inner[:_SAMPLE]])
        if not whole:
            self._refuse_predictions(entries[0][1])
        if within and (not whole or _is_wrapper(entries[0][1], whole, inner)):
            self._count_wrapping(entries[0][1], inner)
            return self._apply(within, inner)
        if whole:
            return self._apply(whole, _drained(entries))
        entries = inner or entries
        place, first = next((e for e in entries if not isinstance(e[1], Damaged)), entries[0])
        self._refuse_predictions(first)
        self._refuse_other_format()
        if isinstance(first, dict) and first:
            objects = [value for _, value in entries[:_SAMPLE] if isinstance(value, dict)]
            rows = [[str(each.get(key, ""))[:500] for key in first] for each in objects]
            raise columns_needed(f"{self.out.label}, {place}", list(first), rows, self.columns)
        raise InputError(
            f"{self.out.label}, {place}: this is no layout that can be read. A dialogue looks like "
            '{"id": "d1", "turns": [{"speaker": "A", "text": "Hello."}]}.'
        )

    def _count_wrapping(self, wrapper: dict[str, Any], inner: list[Entry]) -> None:
        if inner[0][0] == "item 1":
            self.out.left_out["fields outside the list of records"] += len(wrapper) - 1

    def _text(self, document: Document, suffix: str) -> tuple[Kind, str]:
        is_table = suffix in _TABLE_SUFFIXES or self.columns is not None
        fitting = next((each for each in TEXT_LAYOUTS if each.fits(document.text)), None)
        asked = next((e for e in (*TEXT_LAYOUTS, UTTERANCE_LINES) if e.format == self.format), None)
        # The fields of ParlAI's first line would pass for a header.
        is_keyed = fitting is not None and fitting.format == "parlai" and not self.columns
        if (asked is None and not is_keyed) or (asked is UTTERANCE_LINES and is_table):
            ways = [(grid, False) for grid in document.grids]
            # A table of one column is best split at the delimiter that it does not contain.
            ways += [(document.grids[-1], True)] if is_table and document.grids[0].width < 3 else []
            for grid, lone in ways:
                if found := self._header(grid, lone=lone):
                    return self._table(grid, *found)
        grid = document.grids[0]
        if asked is None and (self.format or self.columns):
            raise self._unrecognised(grid)
        text = document.text
        if suffix == ".csv" and (asked or fitting or TRANSCRIPT) is TRANSCRIPT:
            text = as_typed(text, grid.name)
            fitting = TRANSCRIPT if is_transcript(text) else None
        # A cell of several lines is a table's, however much those lines look like a transcript.
        if is_table and grid.width > 1 and any("\n" in c for _, row in grid.top for c in row):
            fitting = None if fitting is TRANSCRIPT else fitting
        if asked is None and fitting is None and (is_table or _is_regular(grid)):
            return self._headless(grid)
        layout = asked or fitting or UTTERANCE_LINES
        colons = sum(":" in "".join(cells) for _, cells in grid.top)
        if not (asked or fitting) and 3 * colons >= len(grid.top) > 1:
            self.out.warn("Many lines have a colon, but no speakers were found in them", "")
        layout.read(text or document.text, self.out)
        return layout.kind, layout.format

    def _sheets(self, grids: list[Grid]) -> tuple[Kind, str]:
        if self.part is not None:
            grids = [choose({grid.name: grid for grid in grids}, self.part, self.out.label)]
        tables = {
            grid.name: (grid, *found)
            for grid in grids
            if (found := self._header(grid, lone=False) or self._header(grid, lone=True))
        }
        if not tables:
            return self._headless(max(grids, key=lambda grid: grid.width))
        for grid in grids:
            if grid.name not in tables:
                self.out.warn("A sheet whose columns were not recognised was left out", grid.name)
                self.out.left_out["sheets"] += 1
        return self._table(*choose(tables, None, self.out.label))

    def _header(self, grid: Grid, *, lone: bool) -> tuple[int, Layout] | None:
        """The header's row and its layout. `lone` asks for a table of one column."""
        found: list[tuple[int, Layout]] = []
        for index in grid.possible_headers():
            cells = grid.top[index][1]
            below = zip_longest(*(row for _, row in grid.top[index + 1 :]), fillvalue="")
            firsts = [next(filter(None, column), "") for column in below]
            pairs = zip_longest(cells, firsts[: len(cells)], fillvalue="")
            sample = {name: cell for name, cell in pairs if squashed(name)}
            # One known word among the data, such as a topic called 'chat', makes no header.
            is_sure = self.columns or len(_ROLE_NAMES & set(map(squashed, sample))) > 1
            if (len(sample) == 1) != lone or not (is_sure or grid.could_open_at(index)):
                continue
            # Only a table shows a column's role by its cells alone, and prose is no header.
            if not is_sure and any(len(name) > _LONGEST_NAME for name in sample):
                continue
            if lone and any(mark in name for name in sample for mark in DELIMITERS):
                continue
            if layout := self._layout([sample]):
                if len(sample) >= grid.width:
                    return index, layout
                found.append((index, layout))
        return found[0] if found else None

    def _table(self, grid: Grid, header_at: int, layout: Layout) -> tuple[Kind, str]:
        for place, _ in grid.top[:header_at]:
            self.out.warn("Text above the header was read as a title", place)
            self.out.left_out["rows above the header"] += 1
        return self._apply(layout, grid.entries(header_at, self.out))

    def _headless(self, grid: Grid) -> tuple[Kind, str]:
        top = [cells for _, cells in grid.top]
        for kind, format, fits, read in _HEADLESS:
            if not self.columns and self.format in (None, format) and fits(top):
                if read is read_speaker_rows:
                    self.out.warn("With no header, the first column was read as the speaker", "")
                read(grid.rows(), self.out)
                return kind, format
        raise self._unrecognised(grid)

    def _unrecognised(self, grid: Grid) -> InputError:
        if not grid.top:
            return InputError(f"{self.out.label} has only empty cells. Choose a file with data.")
        (place, header), *rows = grid.top[grid.likely_header :]
        self._refuse_predictions(dict.fromkeys(header, ""))
        self._refuse_other_format()
        where = f"{self.out.label}, {place}"
        return columns_needed(where, header, [cells for _, cells in rows], self.columns)

    def _refuse_predictions(self, value: Any) -> None:
        if is_prediction(value) and not self.columns:
            raise InputError(
                f"{self.out.label} holds a system's predictions, not a dataset. Import the dataset "
                f"first, and then run: coherence score TASK DATASET --predictions FILE"
            )

    def _refuse_other_format(self) -> None:
        if self.format not in (None, "table", "ratings-table"):
            raise InputError(
                f"{self.out.label} is not in the format '{self.format}'. Leave the format out to "
                "have it detected."
            )


def _drained(entries: list[Entry]) -> Iterator[Entry]:
    """Yield the entries while emptying the list, so that their memory is freed on the way."""
    entries.reverse()
    while entries:
        yield entries.pop()


def _is_wrapper(value: Any, whole: Layout, inner: list[Entry]) -> bool:
    """Tell whether an object such as {"data": [...]} wraps a dataset and is no single dialogue."""
    rows = [Row(each) for _, each in inner if isinstance(each, dict)]
    if len({str(row.get(*roles.DIALOGUE_ID)) for row in rows}) > 1:
        return whole.format == "chat"
    lists_turns = any(is_message(row.raw) for row in rows[:_SAMPLE])
    if all(type(each) is list and len(each) == 2 for _, each in inner):
        lists_turns = Row(value).has("dialog", "dialogue", "conversation", "chat", "turns")
    return (
        whole.format == "chat"
        and not lists_turns
        and value.keys().isdisjoint(("messages", "chosen"))
    )


def _is_regular(grid: Grid) -> bool:
    """Whether a text file is a table. Prose has commas too, but not as many on every line."""
    widths = {len(cells) for _, cells in grid.top}
    if grid.name == "\t" and len(grid.top) > 1:
        return grid.width > 1
    if len(widths) != 1 or len(grid.top) < 2:
        return False
    is_sentence = grid.top[0][1][-1].endswith((".", "?", "!"))
    return min(widths) > 2 and len(grid.top) > 4 and not is_sentence
