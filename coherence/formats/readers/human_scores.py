"""Sato et al.'s human_scores.jsonl, and the files that belong with it line by line."""

from collections.abc import Iterable
from typing import Any

from coherence.formats.fields import RowError, as_integer, as_list
from coherence.formats.files.documents import open_document
from coherence.formats.files.json_values import Entry
from coherence.formats.files.members import Member
from coherence.formats.limits import GOLD_REPEATED, gold_is_repeated
from coherence.formats.parsed import Collector
from coherence.formats.readers.plain_text import numbered_lines
from coherence.formats.readers.selection_tsv import is_selection_tsv, read_selection_tsv
from coherence.records.errors import InputError
from coherence.records.items import Item, Question, RatedQuestion

COMPANION_SUFFIXES = (".tsv", ".txt")


def is_scores(value: Any) -> bool:
    """Tell whether a value is a list of lists of numbers: the ratings of each candidate."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, list) and bool(first) and isinstance(first[0], int | float)


def read_human_scores(entries: Iterable[Entry], out: Collector) -> None:
    """Read each question's ratings, from 0 to 5, of its right reply and its false candidates."""

    def build(value: Any, number: str) -> RatedQuestion:
        scores = tuple(
            tuple(as_integer(score, "rating") for score in as_list(candidate, "ratings"))
            for candidate in as_list(value, "ratings")
        )
        if len(scores) < 2 or not all(scores):
            raise RowError("It should hold ratings for GOLD and for each false candidate.")
        if not all(0 <= score <= 5 for candidate in scores for score in candidate):
            raise RowError("Ratings should run from 0 to 5.")
        return RatedQuestion(id=number, scores=scores)

    out.each(entries, build)


def attach_companions(neighbours: Iterable[Member], lines: int, out: Collector) -> None:
    """Add the text from the published TSV, or else groups from the DailyDialog index."""
    tables: dict[str, dict[str, Item]] = {}
    index: list[str] = []
    for member in neighbours:
        beside = Collector(member.label)
        try:
            text = open_document(member, beside, as_text=True).text
            rows = [line.strip() for _, line in numbered_lines(text)]
            if member.path.stem == "dailydialog" and len(rows) == lines and "\t" not in text:
                index = rows
            elif is_selection_tsv(text) and len(rows) == lines:
                read_selection_tsv(text, beside)
                tables[member.name] = {question.id: question for question in beside.items}
            elif is_selection_tsv(text):
                out.warn(
                    f"{member.name} has {len(rows):,} lines, not {lines:,}, and was not used", ""
                )
        except InputError:
            continue
    if len(tables) > 1:
        out.warn(f"No text was attached, as {' and '.join(tables)} could each be it", "")
    questions = next(iter(tables.values())) if len(tables) == 1 else {}
    if questions:
        out.warn(f"The questions' text was taken from {next(iter(tables))}", "")
    scored, out.items = out.items, []
    for item in scored:
        update: dict[str, Any] = {"group": index[int(item.id)]} if index else {}
        question = questions.get(item.id)
        if (
            isinstance(item, RatedQuestion)
            and isinstance(question, Question)
            and len(item.scores) == len(question.options)
        ):
            update |= {"question": question, "group": question.group}
        elif questions:
            out.warn("A line's text does not fit its ratings", f"question {item.id}")
        out.items.append(item.model_copy(update=update))
        if gold_is_repeated(out.items[-1]):
            out.warn(GOLD_REPEATED, f"question {item.id}")
