"""Ratings in a table: a row for each rating, or a score for each system."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from coherence.formats.fields import META, Row, RowError, as_truth, labelled, unpacked
from coherence.formats.files.json_values import Entry
from coherence.formats.names import quoted, snake, squashed
from coherence.formats.numbers import DecimalMarks
from coherence.formats.parsed import Collector, Spellings
from coherence.formats.readers import roles
from coherence.formats.readers import score_columns as scores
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
from coherence.formats.readers.ratings import names_the_reference
from coherence.records.errors import ColumnsNeededError
from coherence.records.items import RatedReply, Turn

_SYSTEM = (*roles.SYSTEM, *roles.BOT)
_TOTALS = {"total", "totals", "grandtotal", "sum", "mean", "average"}
_MANY_UNRATED = 10
_STATUS = ("assignment_status", "submission_status", "status")
_REJECTED = {"rejected", "returned", "timedout"}
_DESCRIBING = {
    squashed(name)
    for name in (*_SYSTEM, *roles.ASPECT, *roles.RATER, *roles.REPLY, *ITEM, *roles.ROW_INDEX)
}


@dataclass
class _Draft:
    place: str
    system: str
    item: object
    """What the replies to one context share."""
    context: tuple[Turn, ...]
    reply: str
    references: dict[str, None] = field(default_factory=dict)
    ratings: dict[str, dict[object, list[float]]] = field(default_factory=dict)
    """By aspect and then by rater."""
    metrics: dict[str, list[float]] = field(default_factory=dict)
    metas: list[dict[str, Any]] = field(default_factory=list)


def is_rating(row: Row) -> bool:
    """Tell whether a row has a column that holds people's ratings."""
    is_a_turn = row.has(*roles.SPEAKER) and row.has(*roles.TEXT)
    if is_a_turn or labelled(row, "output"):
        return False
    cells = [row.peek(name) for name in scores.rating_columns(row)]
    # A column of words that is named 'human' or 'quality' is no rating.
    is_scored = any(scores.is_missing(cell) or scores.numbers_in(cell)[0] for cell in cells)
    return is_scored or bool(labelled(row, "score"))


def read_rating_rows(entries: Iterable[Entry], out: Collector) -> None:
    """Read a table of ratings, merging rows that rate the same reply into one item."""
    if not (entries := [(place, _spread(value)) for place, value in entries]):
        return
    people, metrics = _choose_columns([v for _, v in entries if isinstance(v, dict)], out)
    aspects = {name: scores.aspect_of(name, alone=len(people) == 1) for name in people}
    for name in people:
        # Beside '1,2,2', the comma of '3,4' is no decimal mark.
        rows = [v for _, v in entries if isinstance(v, dict) and isinstance(v.get(name), str)]
        if any(re.fullmatch(r"\d(,\d){2,}", row[name]) for row in rows):
            for each in rows:
                each[name] = re.sub(r"(?<=\d),(?=\d)", ", ", each[name])
    drafts: dict[tuple[object, ...], _Draft] = {}
    spellings, marks = Spellings(out), DecimalMarks()
    for place, value in entries:
        with out.at(place):
            row = Row(value)
            if _is_rejected(row) and out.leaves_out("rejected work"):
                continue
            system = spellings.of(row.text(*_SYSTEM))
            if squashed(system) in _TOTALS:
                raise RowError(f"{quoted(system)} is a summary of the rows, not a system.")
            for name in (*people, *metrics):
                marks.note(row.peek(name), place)
            draft = _draft_of(row, system, drafts, out)
            _add_ratings(row, aspects, draft, out)
            draft.references |= dict.fromkeys(references_of(row, out))
            for name, number in scores.metrics_of(row, metrics, out).items():
                draft.metrics.setdefault(name, []).append(number)
            draft.metas.append(_meta_of(row, out))
    marks.check(out.label)
    out.grouping = "rows with the same system, context and reply rate one reply"
    groups: dict[object, str] = {}
    # Many scores without ratings are no oversight: people rated a part, and a model scored all.
    scored = sum(bool(draft.metrics) and not draft.ratings for draft in drafts.values())
    keeps_unrated = scored >= _MANY_UNRATED or "unrated replies" in out.choices.keep
    for draft in drafts.values():
        with out.at(draft.place):
            if not (draft.ratings or keeps_unrated):
                raise RowError("The row has no rating.")
            if not draft.ratings:
                out.warn("Some replies have no rating. They count only where a judge scores them")
            id = str(len(out.items))
            out.add(_reply(draft, id, groups.setdefault(draft.item, id) if draft.item else None))


def _spread(record: Any) -> Any:
    """A field such as {"fluency": 3, "bleu": 0.1} gives a column for each of its entries."""
    if not isinstance(record, dict):
        return record
    spread = dict(record)
    for name, cell in record.items():
        held = unpacked(cell)
        if isinstance(held, list) and held and all(isinstance(each, dict) for each in held):
            keys = dict.fromkeys(key for each in held for key in each)
            by_aspect = {key: [each.get(key) for each in held] for key in keys}
            held = by_aspect if all(map(scores.names_an_aspect, keys)) else None
        if not isinstance(held, dict):
            continue
        if name.startswith("score.") or scores.names_people(name):
            # Its keys may also be raters, or a labelling tool's own.
            label = "score." if any(map(scores.names_an_aspect, held)) else None
        elif squashed(name) in ("score", "scores"):
            label = "" if record.keys().isdisjoint(held) and not Row(held).has("value") else None
        else:
            label = "metric." if scores.names_a_metric(name) else None
        if label is not None:
            del spread[name]
            for key, each in held.items():
                spread[f"{label}{name} {key}" if label + key in spread else label + key] = each
    return spread


def _choose_columns(
    records: Sequence[dict[str, Any]], out: Collector
) -> tuple[list[str], list[str]]:
    """People's columns and the metrics'. Any other numeric column is meta, with a warning."""
    header = Row(dict.fromkeys(name for record in records for name in record))
    texts = {*map(squashed, (*context_columns(header), *reference_columns(header))), *_DESCRIBING}
    numeric = {
        name: {number for cell in cells for number in scores.numbers_in(cell)[0]}
        for name in header.raw
        if squashed(name) not in texts and not name.startswith(META)
        if scores.is_numeric(cells := [record.get(name) for record in records])
        or (scores.names_people(name) and any(scores.numbers_in(cell)[0] for cell in cells))
    }
    metrics = [*labelled(header, "metric")]
    if not (people := [*labelled(header, "score")]):
        named = [n for n in scores.rating_columns(header) if n in numeric and n not in metrics]
        people, unclear = _peoples(named, numeric)
        metrics += [name for name in named if name not in people]
        if unclear or not people:
            others = [name for name in numeric if scores.names_a_metric(name)]
            known = dict.fromkeys(others + metrics, "metric") | dict.fromkeys(people, "score")
            clear = {n.removeprefix("metric."): r for n, r in known.items() if n not in unclear}
            raise _asking(unclear, clear, records, out)
        for name in people:
            is_named = scores.names_people(name) or scores.names_an_aspect(name)
            if not is_named and not all(number.is_integer() for number in numeric[name]):
                out.warn(
                    f"{quoted(name)} holds fractions, and was read as people's ratings. If a "
                    "metric gave them, give it the role metric",
                    "",
                )
    for name in numeric:
        if name in people or name in metrics:
            continue
        if scores.names_a_metric(name) and not scores.names_people(name):
            metrics.append(name)
        elif not scores.is_bookkeeping(name):
            out.warn(
                f"{quoted(name)} holds numbers, and was kept as meta. To use it, give it the "
                "role metric or score",
                "",
            )
    return people, metrics


def _peoples(named: list[str], numeric: dict[str, set[float]]) -> tuple[list[str], list[str]]:
    """Of columns named like ratings, those that are people's, and those that could be either."""
    sure = [name for name in named if scores.names_people(name)]
    whole = [name for name in named if all(number.is_integer() for number in numeric[name])]
    shares = [n for n in named if n not in whole and all(abs(v) <= 1 for v in numeric[n])]
    others = [name for name in named if name not in sure]
    if any("human" in snake(name) or "people" in snake(name) for name in sure):
        # Beside a column that says it is people's, the others are not, unless they look alike.
        return sure, [name for name in others if name in whole and scores.names_an_aspect(name)]
    likely = [name for name in others if name not in shares]
    if sure:
        likely = [name for name in likely if scores.names_an_aspect(name)]
    people = [name for name in named if name in sure or name in likely]
    if not people:
        return others, [name for name in others if scores.names_an_aspect(name)]
    averaged = [name for name in likely if name not in whole and scores.names_an_aspect(name)]
    return people, averaged if set(whole) & set(people) else []


def _asking(
    unclear: list[str], clear: dict[str, str], records: Sequence[dict[str, Any]], out: Collector
) -> ColumnsNeededError:
    header = list(dict.fromkeys(name for record in records[:25] for name in record))
    problem = "no column holds people's ratings as numbers"
    if unclear:
        problem = (
            f"{', '.join(map(quoted, unclear))} could be people's ratings or a metric's scores"
        )
    return ColumnsNeededError(
        f"{out.label}: {problem}. Name each column of ratings with --column score=HEADER, and "
        "each metric with --column metric=HEADER.",
        header,
        [[str(record.get(name, ""))[:500] for name in header] for record in records[:5]],
        problem,
        clear,
    )


def _is_rejected(row: Row) -> bool:
    if (cancelled := row.peek("was_cancelled")) not in (None, ""):
        return as_truth(cancelled, "was_cancelled")
    return any(squashed(str(row.peek(name))[:40]) in _REJECTED for name in _STATUS)


def _peeked(row: Row, names: Sequence[str]) -> str:
    """A field that stays in the item's meta, as the item has no other place for it."""
    return "" if (cell := row.peek(*names)) is None else str(cell)


def _meta_of(row: Row, out: Collector) -> dict[str, Any]:
    """The rater and the item have roles, and stay in meta too, under the file's names for them."""
    meta = out.meta_of(row)
    for names, role in ((roles.RATER, "rater"), (ITEM, "dialogue_id")):
        if role in meta and len(chosen := out.choices.columns.get(role, ())) == 1:
            meta[chosen[0]] = meta.pop(role)
        else:
            out.roles |= dict.fromkeys(row.all_of(names)[:1], role)
    return meta


def _draft_of(
    row: Row, system: str, drafts: dict[tuple[object, ...], _Draft], out: Collector
) -> _Draft:
    context = context_of(row, out)
    reply = reply_text(row.get(*roles.REPLY), "reply", out)
    named = _peeked(row, ITEM) or ("" if context else _peeked(row, ("question", "dialogue")))
    item = named or compared(context) or ("" if row.has(*roles.REPLY) else _peeked(row, ["id"]))
    is_named = item or reply or row.has(*roles.ASPECT)
    key: tuple[object, ...] = (system, item, compared(reply)) if is_named else (out.place,)
    if key in drafts and context and compared(drafts[key].context) not in ((), compared(context)):
        key = (*key, compared(context))
    draft = drafts.setdefault(key, _Draft(out.place, system, item, context, reply))
    draft.context = draft.context or context
    return draft


def _add_ratings(row: Row, aspects: dict[str, str | None], draft: _Draft, out: Collector) -> None:
    stated = snake(row.optional(*roles.ASPECT)) or scores.OVERALL
    rater = _peeked(row, roles.RATER) if draft.item or draft.reply else ""
    for name, aspect in aspects.items():
        given = scores.ratings_in(row.use(name, "score"), name.removeprefix("score."), out)
        for index, number in enumerate(given):
            by_rater = draft.ratings.setdefault(aspect or stated, defaultdict(list))
            own = by_rater[(rater, name, index) if rater else len(by_rater)]
            own.append(number)
            if len(own) > 1:
                out.left_out["repeated ratings by one rater"] += 1
                out.warn("A rater rated one reply more than once, and counts once, by their mean")


def _reply(draft: _Draft, id: str, group: str | None) -> RatedReply:
    return RatedReply(
        id=id,
        group=group,
        system=draft.system,
        context=draft.context,
        reply=draft.reply,
        references=tuple(draft.references),
        is_reference=names_the_reference(draft.system),
        ratings={name: tuple(map(_mean, by.values())) for name, by in draft.ratings.items()},
        metrics={name: _mean(values) for name, values in draft.metrics.items()},
        meta=merged_meta(draft.metas),
    )


def _mean(values: list[float]) -> float:
    return values[0] if len(set(values)) == 1 else fmean(values)
