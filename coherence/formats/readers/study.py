"""The reconstruction study's files, whose turns are strings such as '3) A: text'."""

import re
from collections.abc import Iterable
from typing import Any

from coherence.formats.fields import Row, RowError, as_text
from coherence.formats.files.entries import Entry
from coherence.formats.names import quoted
from coherence.formats.parsed import Collector
from coherence.formats.readers import roles
from coherence.formats.readers.dialogues import Build, claim_from, dialogue_from
from coherence.formats.readers.groups import group_repeats
from coherence.records.items import Item, Turn
from coherence.records.orders import arranged, is_permutation

_NUMBER = re.compile(r"[0-9]+\) ?")


def read_shuffles(entries: Iterable[Entry], out: Collector) -> None:
    _read_study(entries, out, dialogue_from)


def read_study_claims(entries: Iterable[Entry], out: Collector) -> None:
    _read_study(entries, out, claim_from)


def _read_study(entries: Iterable[Entry], out: Collector, build: Build) -> None:
    def item(value: Any, number: str) -> Item:
        built = build(row := Row(value), row.optional(*roles.ID) or number, _study_turns(row))
        row.use("items", "turn_count")
        return built.model_copy(update={"meta": out.meta_of(row)})

    out.each(entries, item)
    group_repeats(out.items)


def _study_turns(row: Row) -> tuple[Turn, ...]:
    if not row.has("permuted_sentences"):
        return tuple(
            _study_turn(as_text(line, "conversation")) for line in row.values("conversation")
        )
    lines = [as_text(line, "permuted_sentences") for line in row.values("permuted_sentences")]
    order = row.integers("correct_order")
    if not is_permutation(order, len(lines)):
        raise RowError(f"'correct_order' must hold each number from 1 to {len(lines)} once.")
    shown = [
        _study_turn(line[tag.end() :] if (tag := _NUMBER.match(line)) else line) for line in lines
    ]
    turns = arranged(shown, order)
    if row.get("original") and tuple(map(_study_turn, row.texts("original"))) != turns:
        raise RowError("'correct_order' does not put the shuffled turns in the 'original' order.")
    return turns


def _study_turn(line: str) -> Turn:
    speaker, colon, text = line.partition(":")
    if not colon:
        raise RowError(f"The turn {quoted(line)} does not begin with a speaker such as 'A:'.")
    return Turn(speaker=speaker.strip(), text=text.strip())
