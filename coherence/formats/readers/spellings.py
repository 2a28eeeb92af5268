"""Names that gather rows, where two spellings would silently make two dialogues or systems."""

import unicodedata

from coherence.formats.names import loosely, quoted
from coherence.formats.parsed import Collector


class Spellings:
    def __init__(self, out: Collector) -> None:
        self._out = out
        self._first: dict[str, str] = {}

    def of(self, name: str) -> str:
        """The name with its accents composed. One that nearly repeats another is warned of."""
        name = unicodedata.normalize("NFC", name)
        if (first := self._first.setdefault(loosely(name), name)) != name:
            self._out.warn(
                f"Names that are nearly the same were kept apart: {quoted(first)}, {quoted(name)}"
            )
        return name
