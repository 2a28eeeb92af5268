"""A rated reply in each record: Zhao's and Gupta's layout, USR's, and our own exports."""

import re
from collections.abc import Iterable
from typing import Any

from coherence.formats.fields import META, Row, RowError, as_truth, labelled, unpacked
from coherence.formats.files.json_values import Entry
from coherence.formats.names import snake, squashed
from coherence.formats.numbers import number_or_none
from coherence.formats.parsed import Collector
from coherence.formats.readers import roles
from coherence.formats.readers import score_columns as scores
from coherence.formats.readers.contexts import context_of, references_of, reply_text
from coherence.formats.readers.turns import alternating, is_verbatim
from coherence.records.items import RatedReply, Turn

SHEET_RATING = re.compile(r"rating \d+\.(.+)", re.DOTALL)
"""The header of a column in our own spreadsheet, such as 'rating 2.fluency'."""

_REFERENCE_SYSTEMS = {"groundtruth", "originalgroundtruth", "reference", "gold"}
_SPOKEN_BY = re.compile(r"(user|system|human|bot|assistant|speaker ?\w|[ab]):\s", re.IGNORECASE)


def names_the_reference(system: str) -> bool:
    """Tell whether a system's name, such as 'ground-truth', marks its replies as references."""
    return squashed(system) in _REFERENCE_SYSTEMS


def read_annotated_replies(entries: Iterable[Entry], out: Collector) -> None:
    """Read records that each hold a reply and its 'annotations', as in Zhao's and Gupta's files."""
    groups: dict[tuple[Turn, ...], str] = {}

    def build(value: Any, number: str) -> RatedReply:
        row = Row(value)
        id, system = row.optional(*roles.ID) or number, row.text(*roles.SYSTEM)
        context, reply = _context(row, out), reply_text(row.get(*roles.REPLY), "reply", out)
        if context and context[0].speaker != "A" and (tag := _SPOKEN_BY.match(reply)):
            reply = reply[tag.end() :]
        ratings = _ratings(_annotations(row, out), out)
        return RatedReply(
            id=id,
            group=groups.setdefault(context, id) if context else None,
            system=system,
            context=context,
            reply=reply,
            references=references_of(row, out),
            is_reference=names_the_reference(system),
            ratings=_with_chosen({snake(k): v for k, v in ratings.items()}, row, out),
            metrics=_metrics(row, out),
            meta=out.meta_of(row),
        )

    out.each(entries, build)


def read_usr(entries: Iterable[Entry], out: Collector) -> None:
    """Read USR's layout, in which each context lists several systems' rated replies."""
    groups: dict[tuple[Turn, ...], str] = {}
    for number, (place, value) in enumerate(entries):
        with out.at(place):
            row = Row(value)
            context = _context(row, out)
            replies = [Row(reply) for reply in row.values("responses")]
            truths = [each for each in replies if names_the_reference(each.optional(*roles.SYSTEM))]
            references = references_of(row, out) + tuple(
                truth.text(*roles.REPLY) for truth in truths
            )
            shared = out.meta_of(row)
            for index, reply in enumerate(replies):
                with out.at(f"{place}, reply {index + 1}"):
                    lists = {snake(k): reply.use(k, "score") for k in usr_aspects(reply)}
                    item = RatedReply(
                        id=f"{number}-{index}",
                        group=groups.setdefault(context, str(number)),
                        system=reply.text(*roles.SYSTEM),
                        context=context,
                        reply=reply.optional(*roles.REPLY),
                        references=references,
                        is_reference=reply in truths,
                        ratings=_with_chosen(_ratings(lists, out), reply, out),
                        metrics=_metrics(reply, out),
                        meta=shared
                        | {
                            f"responses.{name}" if name in shared else name: cell
                            for name, cell in out.meta_of(reply).items()
                        },
                    )
                    out.add(item)


def usr_aspects(reply: Row) -> list[str]:
    """Return the names of a reply's fields that hold people's ratings."""
    named = scores.rating_columns(reply)
    lists = [k for k, cell in reply.raw.items() if type(cell) is list and scores.is_numeric(cell)]
    return lists or named


def read_exported_ratings(entries: Iterable[Entry], out: Collector) -> None:
    """Read ratings that Coherence exported, with any metrics that were added to the file."""

    def build(value: Any, number: str) -> RatedReply:
        row = Row(value)
        given: dict[str, Any] = dict(Row(unpacked(row.get("ratings")) or {}).raw)
        for name in row.raw:
            if column := SHEET_RATING.fullmatch(name):
                given.setdefault(column[1], []).append(row.use(name, "score"))
        system, marked = row.text(*roles.SYSTEM), row.get("is_reference")
        context, listed = unpacked(row.get("context")), unpacked(row.get("references"))
        return RatedReply(
            id=row.optional("reply_id", "id") or number,
            group=row.optional("group") or None,
            system=system,
            context=_own_turns(context) or context_of(row, out),
            reply=row.optional(*roles.REPLY),
            references=row.texts("references") if type(listed) is list else references_of(row, out),
            is_reference=marked is not None and as_truth(marked, "is_reference"),
            ratings=_with_chosen(_ratings(given, out), row, out, may_lack=True),
            metrics=_metrics(row, out),
            meta=out.meta_of(row),
        )

    out.each(entries, build)


def is_ratings_sheet(row: Row) -> bool:
    """Tell whether a row has a column such as 'rating 2.fluency', as Coherence's exports do."""
    return any(map(SHEET_RATING.fullmatch, row.raw))


def _own_turns(value: Any) -> tuple[Turn, ...]:
    """Turns as we write them, which are taken as they are: none is empty by mistake."""
    return tuple(map(Turn.model_validate, value)) if is_verbatim(value) else ()


def _context(row: Row, out: Collector) -> tuple[Turn, ...]:
    """These files put a turn on each line, and a colon in one names no speaker."""
    text = row.peek("context")
    if isinstance(text, str) and "\n" in text and not _SPOKEN_BY.match(text.lstrip()):
        return alternating(line for line in row.text("context").split("\n") if line.strip())
    return context_of(row, out)


def _annotations(row: Row, out: Collector) -> dict[str, list[Any]]:
    """Every rating, by aspect. The field maps aspects to ratings, or lists a map for each rater."""
    given = unpacked(row.need("annotations"))
    row.use("annotations", "score")
    found: dict[str, list[Any]] = {}
    for each in given if isinstance(given, list) else [given]:
        fields = each if isinstance(each, dict) else {scores.OVERALL: each}
        if isinstance(results := fields.get("result"), list):
            # Label Studio lists a rater's answers, and all else is its own bookkeeping.
            row.raw[META + "annotations"] = given
            if fields.get("was_cancelled") and out.leaves_out("rejected work"):
                continue
            fields = {a.text("from_name"): a.get("value") for a in map(Row, results)}
        for aspect, cell in fields.items():
            last_word = "".join(scores.words_of(aspect)[-1:])
            if squashed(aspect) in map(squashed, roles.RATER) or scores.is_bookkeeping(last_word):
                row.raw.setdefault(META + aspect, []).append(cell)
            else:
                found.setdefault(aspect, []).append(cell)
    return found


def _ratings(aspects: dict[str, Any], out: Collector) -> dict[str, tuple[float, ...]]:
    found = {name: tuple(scores.ratings_in(cell, name, out)) for name, cell in aspects.items()}
    return {name: numbers for name, numbers in found.items() if numbers}


def _with_chosen(
    ratings: dict[str, tuple[float, ...]], row: Row, out: Collector, *, may_lack: bool = False
) -> dict[str, tuple[float, ...]]:
    """With the fields that the person named as ratings. Only our exports hold unrated replies."""
    chosen = {snake(name): row.use(key, "score") for key, name in labelled(row, "score").items()}
    if not (ratings := ratings | _ratings(chosen, out)) and not may_lack:
        raise RowError("It has no ratings.")
    return ratings


def _metrics(row: Row, out: Collector) -> dict[str, float]:
    """Read a record's metrics. People's ratings have their own field, so other scores count."""
    named = [(row, key, name) for key, name in labelled(row, "metric").items()]
    for holder in ("metrics", "scores"):
        if isinstance(held := unpacked(row.peek(holder)), dict):
            row.use(holder, "metric")
            named += [(Row({name: cell}), name, name) for name, cell in held.items()]
    found = {
        name: number
        for fields, key, name in named
        for number in scores.metrics_of(fields, [key], out).values()
    }
    added = [
        name
        for name, cell in row.raw.items()
        if squashed(name) not in row.used and not scores.is_bookkeeping(name)
        if number_or_none(cell) is not None and not scores.names_people(name)
        if scores.names_a_metric(name) or scores.names_an_aspect(name) or _is_fraction(cell)
    ]
    return found | scores.metrics_of(row, added, out)


def _is_fraction(cell: Any) -> bool:
    return isinstance(cell, float) or (isinstance(cell, str) and bool({".", ","} & set(cell)))
