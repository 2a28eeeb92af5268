"""The published selection layout: three context turns, GOLD and three false candidates."""

import re
from collections.abc import Iterable, Iterator

from coherence.formats.fields import RowError
from coherence.formats.files.json_values import Entry
from coherence.formats.numbers import number_or_none
from coherence.formats.parsed import Collector, group_repeats
from coherence.formats.readers.plain_text import first_lines, numbered_lines
from coherence.formats.readers.selection import candidates_of, read_labelled_replies
from coherence.formats.readers.turns import alternating
from coherence.records.items import Question

CONTEXT_TURNS = 3
FALSE_CANDIDATES = 3
WIDTH = CONTEXT_TURNS + 1 + FALSE_CANDIDATES

_SENTENCE = re.compile(r"[.?!。？！]$|\S \S++ \S++ \S")
_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')


def is_selection_tsv(text: str) -> bool:
    """Tell whether the text is in the published selection layout of seven tab-separated cells."""
    return has_selection_shape([_cells(line) for line in first_lines(text, 30)])


def has_selection_shape(rows: list[list[str]]) -> bool:
    """Tell whether the rows are seven columns of text, with no header and no column of numbers."""
    fitting = [cells for cells in rows if len(cells) == WIDTH]
    if not fitting or 2 * len(fitting) < len([cells for cells in rows if len(cells) > 1]):
        return False
    has_sentences = [any(map(_SENTENCE.search, cells)) for cells in fitting]
    if not has_sentences[0] and any(has_sentences):
        return False
    columns = zip(*(fitting[1:] or fitting), strict=True)
    return not any(all(number_or_none(cell) is not None for cell in column) for column in columns)


def read_selection_tsv(text: str, out: Collector) -> None:
    """Read a selection question from each line, removing quotes that a spreadsheet added."""
    rows = [(place, _cells(line)) for place, line in numbered_lines(text)]
    marked = [cell for _, cells in rows for cell in cells if '"' in cell]
    every_cell = len(marked) == sum(len(cells) for _, cells in rows)
    if (every_cell or any('""' in cell for cell in marked)) and all(map(_QUOTED.fullmatch, marked)):
        out.warn("The quotation marks that a spreadsheet put around cells were removed", "")
        rows = [(place, list(map(_unquoted, cells))) for place, cells in rows]
    read_selection_rows(rows, out)


def is_labelled_tsv(text: str) -> bool:
    """Tell whether the text has tab-separated lines of a label, a context and a reply."""
    return has_labelled_shape([_cells(line) for line in first_lines(text, 30)])


def has_labelled_shape(rows: list[list[str]]) -> bool:
    """Tell whether rows hold 1 or 0, a context's turns and a reply, as in Ubuntu and Douban."""
    fitting = [cells for cells in rows if len(cells) > 2 and number_or_none(cells[0]) in (0, 1)]
    contexts = {tuple(cells[1:-1]) for cells in fitting}
    is_shared = len({tuple(cells[:-1]) for cells in fitting}) > len(contexts)
    # Dialogues numbered 0 and 1 with a speaker and a text have this shape too, as has a header.
    is_text = any(" " in turn or not turn.isascii() for context in contexts for turn in context)
    has_header = bool(rows) and all(cell.isidentifier() for cell in rows[0]) and len(rows[0]) > 2
    return 2 * len(fitting) > len(rows) and is_shared and is_text and not has_header


def read_labelled_tsv(text: str, out: Collector) -> None:
    """Read selection questions from tab-separated lines of a label, a context and a reply."""
    read_labelled_rows(((place, _cells(line)) for place, line in numbered_lines(text)), out)


def read_labelled_rows(rows: Iterable[Entry], out: Collector) -> None:
    """Read selection questions from rows of cells: 1 or 0, a context's turns and a reply."""
    filled = ((place, [cells[0], *filter(None, cells[1:])]) for place, cells in rows)
    entries = ((at, {"label": c[0], "context": c[1:-1], "reply": c[-1]}) for at, c in filled)
    read_labelled_replies(entries, out)


def read_selection_rows(rows: Iterable[Entry], out: Collector) -> None:
    """Read a selection question from each row of seven cells, skipping titles above them."""

    def below_the_title() -> Iterator[Entry]:
        started = False
        for place, cells in rows:
            if started := started or sum(map(bool, cells)) > CONTEXT_TURNS:
                yield place, cells
            else:
                out.skip(place, "The line stands above the questions, and is none itself.")

    out.each(below_the_title(), _question)
    group_repeats(out.items)


def _question(cells: list[str], number: str) -> Question:
    if len(cells) != WIDTH:
        raise RowError(
            f"It should have {WIDTH} cells parted by tabs (three context turns, GOLD and three "
            f"false candidates), but has {len(cells)}."
        )
    if not all(cells):
        raise RowError(f"Cell {cells.index('') + 1} is empty.")
    return Question(
        id=number,
        context=alternating(cells[:CONTEXT_TURNS]),
        gold=cells[CONTEXT_TURNS],
        candidates=candidates_of(cells[CONTEXT_TURNS + 1 :]),
    )


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.rstrip().split("\t")]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if '"' in cell else cell
