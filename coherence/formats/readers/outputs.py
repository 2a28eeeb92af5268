"""Contexts with systems' outputs: a row for each output (long), or a column for each (wide)."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from coherence.formats.fields import META, Row, RowError, as_text, labelled, unpacked
from coherence.formats.files.json_values import Entry
from coherence.formats.names import quoted, snake, squashed
from coherence.formats.numbers import number_or_none
from coherence.formats.parsed import Collector, Spellings
from coherence.formats.readers import roles
from coherence.formats.readers.contexts import (
    ITEM,
    compared,
    context_columns,
    context_of,
    merged_meta,
    reference_columns,
    references_of,
    reply_text,
)
from coherence.formats.readers.rating_rows import is_rating
from coherence.formats.readers.ratings import names_the_reference, usr_aspects
from coherence.formats.readers.score_columns import is_bookkeeping, rating_columns, words_of
from coherence.formats.readers.selection import CANDIDATE_COLUMN, columns_like
from coherence.records.items import Context, Turn

_ID = ("id", *ITEM)
_REPLY = (*roles.REPLY, "answer", "text")
_NESTED = ("outputs", "responses", "replies", "generations", "completions", "predictions")
_OTHER_KINDS = (
    *("annotations", "ratings", "candidates", "options", "choices", "chosen", "rejected"),
    *("answers", *roles.HYPOTHESIS),
)
_OUTPUT_WORD = r"(?:reply|response|output|answer|completion|generation|prediction)"
_NAMED_OUTPUT = re.compile(
    rf"{_OUTPUT_WORD}[\W_]+(.+)|(.+?)[\W_]+{_OUTPUT_WORD}|({_OUTPUT_WORD}\d+)", re.IGNORECASE
)
_MODEL = re.compile(
    r"(model|system|bot)(\w|\d+)|baseline|ours|\w*(gpt|llama|claude|gemini|gemma|mistral|mixtral"
    r"|qwen|deepseek|blenderbot|vicuna|falcon|seq2seq|finetuned)\w*"
)
_DESCRIPTIVE = re.compile(
    r"ids?|domain|topic|category|type|source|language|lang|split|notes?|comments?|date|time|url"
    r"|timestamp|personas?|knowledge|facts?|passages?|documents?|contexts"
    r"|evidence|title|summary|description|label|tags?"
    r"|emotion|intent|situation|scenario|task|dataset|subset|author|speaker|name|group|difficulty"
    r"|explanation|rationale|reason|reasoning|feedback|prompt|instructions?|meta|winner|at|status"
)


@dataclass
class _Row:
    place: str
    id: str
    id_column: str
    context: tuple[Turn, ...]
    references: tuple[str, ...]
    replies: dict[str, str]
    meta: dict[str, Any]


@dataclass
class _Draft:
    rows: list[_Row] = field(default_factory=list)
    systems: set[str] = field(default_factory=set)


def is_outputs(row: Row) -> bool:
    """Tell whether a record has a context, and systems' replies to it that nobody has rated."""
    if labelled(row, "output") or not context_columns(row):
        return bool(context_columns(row))
    is_a_turn = row.has(*roles.TEXT) and row.has(*roles.SPEAKER, *roles.TURN_NUMBER)
    if is_a_turn or row.has(*_OTHER_KINDS) or columns_like(row, CANDIDATE_COLUMN):
        return False
    if _system_column(row) and row.has(*_REPLY):
        return not is_rating(row)
    if _nested(row) or isinstance(unpacked(row.peek("responses")), list):
        return bool(_nested(row))
    columns = _output_columns([row.raw])
    if (first := context_columns(row)[0]) in roles.WHOLE_DIALOGUE and not _awaits_a_reply(
        row, first
    ):
        # Sentences beside a whole dialogue are more often about it than replies to it.
        return sum(map(_names_an_output, columns)) > 1
    # This is one row, in which a system may have said nothing.
    silent = [name for name, cell in row.raw.items() if cell in (None, "") and not _describes(name)]
    return len(columns) > 1 or bool(columns and silent) or bool(reference_columns(row))


def is_one_output(row: Row) -> bool:
    """Tell whether a record that is of no other kind has a context and one unjudged reply."""
    is_judged = row.has(*_OTHER_KINDS, *roles.LABEL) or rating_columns(row)
    is_turn = row.has(*roles.SPEAKER, *roles.TURN_NUMBER)
    has_reply = row.has(*roles.REPLY, "answer")
    return has_reply and bool(context_columns(row)) and not (is_judged or is_turn)


def _awaits_a_reply(row: Row, name: str) -> bool:
    turns = unpacked(row.peek(name))
    last = turns[-1] if isinstance(turns, list) and turns else None
    return isinstance(last, dict) and Row(last).get(*roles.SPEAKER) in ("user", "human")


def read_outputs(entries: Iterable[Entry], out: Collector) -> None:
    """Read a long or wide table of outputs as contexts, and each system's replies to them."""
    entries = list(entries)
    records = [value for _, value in entries if isinstance(value, dict)]
    header = Row({name: cell for record in reversed(records) for name, cell in record.items()})
    is_long = header.has(*_REPLY) and not labelled(header, "output")
    system_column = (_system_column(header) or _varied(records, header, out)) if is_long else None
    columns = {} if system_column else _output_columns(records)
    # In an arena, 'model_a' says whose reply 'response_a' is.
    naming = {
        name: found
        for name, side in columns.items()
        for found in header.all_of((f"model {side}", f"system {side}"))
        if found != name and not _are_sentences([str(each.get(found)) for each in records])
    }
    if columns and not labelled(header, "output"):
        _warn_of_other_text(records, {*columns, *naming.values()}, header, out)
    columns = {name: system for name, system in columns.items() if name not in naming.values()}
    spellings = Spellings(out)
    rows: list[_Row] = []
    for place, value in entries:
        with out.at(place):
            row = Row(value)
            if system_column:
                system = spellings.of(row.text(system_column))
                row.use(system_column, "system")
                cells = {system: row.use(row.first_of(_REPLY) or "reply", "reply")}
            else:
                cells = {}
                for name, side in columns.items():
                    system = row.text(naming[name]) if name in naming else side
                    cells[f"{system} ({side})" if system in cells else system] = row.use(
                        name, "output"
                    )
            rows.append(_read_row(row, cells | _nested(row), out))
    for draft in _grouped(rows, out) if system_column else [_Draft([row]) for row in rows]:
        with out.at(draft.rows[0].place):
            _add(draft.rows, out)


def _warn_of_other_text(
    records: Sequence[dict[str, Any]], columns: set[str], header: Row, out: Collector
) -> None:
    """Warn of text columns kept as meta, as a system's one-word replies look like labels."""
    for name in _text_columns(records, header):
        if name not in columns:
            advice = "If it holds a system's replies, give each system's column the role output"
            out.warn(f"{quoted(name)} was kept as meta. {advice}", "")


def _system_column(row: Row) -> str | None:
    """Find the column that names the system, passing over one that holds a system prompt."""
    for name in sorted(roles.SYSTEM, key=lambda name: name == "system"):
        if row.has(name) and not (name == "system" and len(str(row.peek(name)).split()) > 4):
            return name
    return None


def _varied(records: Sequence[dict[str, Any]], header: Row, out: Collector) -> str | None:
    """Where contexts come again, the only column of labels that tells their rows apart."""
    names = context_columns(header)
    contexts = [str([record.get(name) for name in names]) for record in records]
    if 2 * len(set(contexts)) > len(contexts) or len(_output_columns(records)) != 1:
        return None
    found = [
        name
        for name in header.raw
        if not is_bookkeeping(name) and name not in header.all_of((*_REPLY, *_ID))
        if 2 * len(set(cells := [str(each.get(name)) for each in records])) <= len(records)
        and len(set(zip(contexts, cells, strict=True))) == len(records)
    ]
    if len(found) != 1:
        out.warn("Contexts come again. If a column names the system, give it the role system", "")
        return None
    out.warn(f"{quoted(found[0])} was read as the system, as it differs within each context", "")
    return found[0]


def _nested(row: Row) -> dict[str, Any]:
    """Replies in one field, by system: a map from names, or a list of records that name theirs."""
    for name in _NESTED:
        held = unpacked(row.peek(name))
        if isinstance(held, list) and held and all(isinstance(each, dict) for each in held):
            records = [Row(each) for each in held]
            if all(each.has(*roles.SYSTEM) and not usr_aspects(each) for each in records):
                found = {e.text(*roles.SYSTEM): e.get(*_REPLY, *roles.TEXT) for e in records}
                # Where the records hold more than that, the field stays in meta too.
                if len(found) == len(held) and all(len(each) == 2 for each in held):
                    row.use(name, "output")
                return found
        elif isinstance(held, dict) and held:
            if all(not isinstance(each, dict) for each in held.values()):
                row.use(name, "output")
            return held
    return {}


def _output_columns(records: Sequence[dict[str, Any]]) -> dict[str, str]:
    """For each column of a wide table that holds replies, its system's name."""
    header = Row(dict.fromkeys(name for record in records for name in record))
    if chosen := labelled(header, "output"):
        return chosen
    found: dict[str, str] = {}
    for name, texts in _text_columns(records, header).items():
        named = _NAMED_OUTPUT.fullmatch(name)
        if _names_an_output(name) or _are_sentences(texts):
            system = next(filter(None, named.groups())) if named else name
            found[name] = name if system in found.values() else system
    return found


def _text_columns(records: Sequence[dict[str, Any]], header: Row) -> dict[str, list[str]]:
    """The columns of text that have no other role, and are not named like a description."""
    taken = (*context_columns(header), *reference_columns(header), *roles.SYSTEM, *_ID, *_NESTED)
    found = {}
    for name in header.raw:
        if name in header.all_of(taken) or name.startswith(META) or _describes(name):
            continue
        cells = [cell for record in records if (cell := record.get(name)) not in (None, "")]
        texts = [cell for cell in cells if isinstance(cell, str) and number_or_none(cell) is None]
        if texts and 2 * len(texts) >= len(cells):
            found[name] = texts
    return found


def _describes(name: str) -> bool:
    """'source', 'user persona' and 'summary 2' say something about the context."""
    words = [word for word in words_of(name) if not word.isdecimal()]
    return bool(words and _DESCRIPTIVE.fullmatch(words[-1]))


def _names_an_output(name: str) -> bool:
    named = _NAMED_OUTPUT.fullmatch(name) or _MODEL.fullmatch(squashed(name))
    return bool(named) or snake(name) in _REPLY


def _are_sentences(texts: Sequence[str]) -> bool:
    """Tell replies from labels: they end as sentences do, or are several words and vary."""
    ended = sum(bool(re.search(r"[.!?…。！？।؟][\"'”’)]*$", text)) for text in texts)
    several = sum(" " in text or (len(text) > 7 and not text.isascii()) for text in texts)
    return 2 * ended > len(texts) or (
        0 < len(texts) <= 2 * several and len(texts) < 2 * len(set(texts))
    )


def _read_row(row: Row, cells: dict[str, Any], out: Collector) -> _Row:
    id_column = next(iter(row.all_of(_ID)), "id")
    id = as_text(row.use(id_column, "dialogue_id"), "id")
    context, references, replies = context_of(row, out), references_of(row, out), {}
    for system, cell in cells.items():
        try:
            text = reply_text(cell, system, out)
        except RowError:
            out.left_out["outputs that are no text"] += 1
            out.warn(f"An output of {quoted(system)} is not one text, and counts as missing")
            continue
        if names_the_reference(system):
            references += (text,) if text else ()
        elif cell is not None:
            replies[system] = text
            if not text:
                out.warn(f"An output of {quoted(system)} is empty")
    return _Row(out.place, id, id_column, context, references, replies, out.meta_of(row))


def _grouped(rows: list[_Row], out: Collector) -> list[_Draft]:
    """The rows of each context. A system's second reply to one starts another item."""
    ids = [row.id for row in rows if row.id]
    contexts = [compared(row.context) for row in rows if row.context]
    # Ids that number the rows, and not the contexts, cannot pair the systems.
    by_id = len(set(ids)) < len(ids) or len(set(contexts)) == len(contexts)
    out.grouping = f"rows with the same {'id and ' if by_id and ids else ''}context are one item"
    stated = {row.id: row.context for row in reversed(rows) if row.id and row.context}
    drafts: dict[object, list[_Draft]] = {}
    ordered: list[_Draft] = []
    for row in rows:
        row.context = row.context or stated.get(row.id, ())
        if not by_id and row.id:
            row.meta[row.id_column], row.id = row.id, ""
            out.roles[row.id_column] = "meta"
        copies = drafts.setdefault((row.id, compared(row.context)), [])
        draft = next((each for each in copies if each.systems.isdisjoint(row.replies)), None)
        if draft is None:
            if copies:
                out.warn("A system's further reply to one context became another item", row.place)
            copies.append(draft := _Draft())
            ordered.append(draft)
        draft.rows.append(row)
        draft.systems |= row.replies.keys()
    for copies in (copies for copies in drafts.values() if len(copies) > 1):
        references = tuple(text for each in copies for row in each.rows for text in row.references)
        for each in copies:
            each.rows[0].references = references
    return ordered


def _add(rows: list[_Row], out: Collector) -> None:
    first = rows[0]
    if not first.context:
        raise RowError("The context is missing or empty.")
    meta = merged_meta(row.meta for row in rows)
    for name in list(meta):
        given = [row for row in rows if name in row.meta]
        if meta[name] != given[0].meta[name]:
            del meta[name]
            meta |= {f"{name} ({', '.join(r.replies) or r.place})": r.meta[name] for r in given}
    references = dict.fromkeys(text for row in rows for text in row.references)
    id = first.id or str(len(out.items))
    out.add(Context(id=id, context=first.context, references=tuple(references), meta=meta))
    for row in rows:
        for system, text in row.replies.items():
            out.outputs.setdefault(system, {})[out.items[-1].id] = text
