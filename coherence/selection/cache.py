"""Losses that a model has already given, kept by model and input."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing

from coherence.backends.models import Pretrained
from coherence.records.fingerprints import fingerprint
from coherence.records.version import __version__
from coherence.selection.records import Losses
from coherence.store.folders import cache_folder


class LossCache:
    def __init__(self, pretrained: Pretrained, precision: str) -> None:
        model = fingerprint(pretrained.name, pretrained.provenance, precision, __version__)
        self._path = cache_folder("losses") / f"{model}.db"

    def get(
        self, prompt: str, replies: Sequence[str], score: Callable[[Sequence[str]], Losses]
    ) -> Losses:
        """The replies are kept together, because rounding depends on which share a pass."""
        distinct = sorted(set(replies))
        key = fingerprint(prompt, distinct)
        with closing(sqlite3.connect(self._path, timeout=120)) as kept:
            kept.execute("PRAGMA synchronous = NORMAL")
            kept.execute("CREATE TABLE IF NOT EXISTS losses (key TEXT PRIMARY KEY, losses TEXT)")
            if row := kept.execute("SELECT losses FROM losses WHERE key = ?", (key,)).fetchone():
                losses = Losses.model_validate_json(row[0])
            else:
                losses = score(distinct)
                with kept:
                    values = key, losses.model_dump_json()
                    kept.execute("INSERT OR IGNORE INTO losses VALUES (?, ?)", values)
        by_text = dict(zip(distinct, losses.options, strict=True))
        return losses.model_copy(update={"options": tuple(by_text[text] for text in replies)})
