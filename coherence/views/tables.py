"""A table of figures, which a screen shows and which exports as CSV and LaTeX."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coherence.formats import write_table
from coherence.records.errors import InputError
from coherence.records.texts import without_system_folders
from coherence.store.atomic import atomic_write
from coherence.views.latex import latex_table
from coherence.views.markup import Html, table_html, tag


@dataclass(frozen=True)
class TableRow:
    """One row of a table, both as it is shown and as it is exported."""

    cells: Sequence[str]
    """As people read them."""
    values: Mapping[str, Any]
    """Unrounded, for CSV."""
    link: str = ""
    """Where the first cell leads."""


@dataclass(frozen=True)
class Table:
    """A captioned table that can be shown as HTML, and saved as CSV, Excel or LaTeX."""

    caption: str
    header: Sequence[str]
    rows: Sequence[TableRow]
    methods: Sequence[str] = ()
    """How its figures were made, in sentences for a report."""

    @property
    def title(self) -> str:
        """The opening of its caption, which says what it shows."""
        return re.split(r", with 95%|\. |\.$", self.caption)[0]

    def html(self) -> Html:
        """Draw the table, without its caption."""

        def cells(row: TableRow) -> list[object]:
            first, *others = row.cells
            return [tag("a", "", first, href=row.link) if row.link else first, *others]

        return table_html(self.header, map(cells, self.rows))

    def latex(self) -> str:
        """Return the table as LaTeX source."""
        rows = [list(map(_shared, row.cells)) for row in self.rows]
        return latex_table(_shared(self.caption), list(map(_shared, self.header)), rows)

    def write(self, path: Path) -> None:
        """Save the table, in the format that the path's suffix names."""
        if path.suffix.lower() == ".tex":
            with atomic_write(path) as file:
                file.write(self.latex().encode())
        elif path.suffix.lower() in (".csv", ".xlsx"):
            columns = list(dict.fromkeys(name for row in self.rows for name in row.values))
            values = ([_shared(row.values.get(c)) for c in columns] for row in self.rows)
            write_table(columns, values, path)
        else:
            raise InputError(
                f"A table cannot be saved as {path.name}. End it in .csv, .xlsx or .tex."
            )


def _shared(value: Any) -> Any:
    return without_system_folders(value) if isinstance(value, str) else value
