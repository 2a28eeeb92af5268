"""Reading and writing files. `docs/formats.md` describes each format and the limits."""

from coherence.formats.numbers import parse_number
from coherence.formats.parsed import KEEPABLE, Parsed, ReadAs, Skipped
from coherence.formats.predictions import read_predictions
from coherence.formats.readers.roles import COLUMN_ROLES
from coherence.formats.readers.turn_rows import GROUPINGS
from coherence.formats.reading import read, read_text
from coherence.formats.registry import FORMATS
from coherence.formats.rows import read_rows
from coherence.formats.writers.items import EXPORT_FORMATS, write_items
from coherence.formats.writers.rows import write_jsonl, write_table

__all__ = [
    "COLUMN_ROLES",
    "EXPORT_FORMATS",
    "FORMATS",
    "GROUPINGS",
    "KEEPABLE",
    "Parsed",
    "ReadAs",
    "Skipped",
    "parse_number",
    "read",
    "read_predictions",
    "read_rows",
    "read_text",
    "write_items",
    "write_jsonl",
    "write_table",
]
