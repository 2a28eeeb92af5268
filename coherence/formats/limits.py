"""How much a reader accepts. Each limit is far above real use."""

from coherence.records.errors import InputError

MEGABYTE = 1024 * 1024

FILE_BYTES = 256 * MEGABYTE
UNPACKED_BYTES = 256 * MEGABYTE
FILES = 100_000
ROWS = 2_000_000
ARCHIVE_DEPTH = 3
JSON_DEPTH = 50
COLUMNS = 1000
TURNS = 2000
CANDIDATES = 1000
TURN_CHARACTERS = 100_000
PASSAGE_CHARACTERS = 1_000_000


def check_size(label: str, size: int, *, unpacked: bool = False) -> None:
    limit = UNPACKED_BYTES if unpacked else FILE_BYTES
    if size > limit:
        verb = "unpacks to" if unpacked else "is"
        raise InputError(
            f"{label} {verb} more than the limit of {limit / MEGABYTE:,.0f} MB. "
            "Split it into smaller files."
        )


def check_rows(label: str, count: int, what: str) -> None:
    """Memory goes by the number of rows more than by their size."""
    if count > ROWS:
        raise InputError(
            f"{label} has more than the limit of {ROWS:,} {what}. Split it into smaller files."
        )
