"""The rows of a Parquet file, in which the Hugging Face hub keeps its datasets."""

import importlib
import io
import json

from coherence.formats import limits
from coherence.formats.files.entries import Entry
from coherence.records.errors import InputError


def is_parquet(data: bytes) -> bool:
    return data.startswith(b"PAR1") and data.endswith(b"PAR1")


def parquet_entries(data: bytes, label: str) -> list[Entry]:
    parquet = importlib.import_module("pyarrow.parquet")
    rows: list[object] = []
    size = 0
    try:
        file = parquet.ParquetFile(io.BytesIO(data))
        limits.check_rows(label, file.metadata.num_rows, "rows")
        for batch in file.iter_batches(batch_size=256, use_threads=False):
            limits.check_size(label, size := size + batch.nbytes, unpacked=True)
            # As JSON has them: a time is text, and a number that is not finite is null.
            rows += json.loads(
                json.dumps(batch.to_pylist(), default=str), parse_constant=lambda _: None
            )
    except (OSError, ValueError, NotImplementedError, OverflowError):
        raise InputError(f"{label} is a damaged Parquet file. Get it again.") from None
    return [(f"row {number}", row) for number, row in enumerate(rows, 1)]
