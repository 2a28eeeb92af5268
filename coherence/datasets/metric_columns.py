"""A metric's scores from a file, joined to a dataset of ratings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from coherence.formats.fields import Row, as_text
from coherence.formats.names import quoted, squashed
from coherence.formats.numbers import DecimalMarks
from coherence.formats.parsed import Collector
from coherence.formats.readers import roles
from coherence.formats.readers import score_columns as scores
from coherence.formats.readers.contexts import ITEM, context_columns, context_of
from coherence.formats.readers.ratings import SHEET_RATING
from coherence.formats.rows import entries_with, open_single
from coherence.records.base import Record
from coherence.records.datasets import Dataset
from coherence.records.errors import ColumnsNeededError, InputError, NotFoundError
from coherence.records.items import Item, RatedReply
from coherence.store.workspace import Workspace


class AddedMetrics(Record):
    """The new dataset of ratings, and how the file's scores were matched to its replies."""

    name: str
    kind: str = "ratings"
    items: int
    scored: dict[str, int]
    """For each new metric, how many replies have its score."""
    matched_by: tuple[str, ...]
    """The file's columns that said which reply a row scores."""
    left_out: dict[str, int]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class JoinedMetrics:
    """Ratings with a file's scores, not yet stored."""

    file: str
    items: list[Item]
    numeric: tuple[str, ...]
    """The file's columns that could be added."""
    columns: tuple[str, ...]
    """Those that were."""
    scored: dict[str, int]
    matched_by: tuple[str, ...]
    left_out: dict[str, int]
    warnings: tuple[str, ...]


def add_metrics(
    workspace: Workspace, dataset: Dataset, path: Path, name: str, columns: Sequence[str] = ()
) -> AddedMetrics:
    """Make a dataset of the same ratings, with scores from a table or JSON file added.

    Args:
        dataset: People's ratings.
        path: Rows that name a reply by any of id, item, system, context and reply. A row that
            names only a system scores all its replies.
        name: What to call the new dataset.
        columns: The columns to add. By default, each numeric one that the dataset lacks.
    """
    joined = join_metrics(workspace, dataset, path, columns)
    return AddedMetrics(
        name=name,
        items=save_metrics(workspace, dataset, joined, name).size,
        scored=joined.scored,
        matched_by=joined.matched_by,
        left_out=joined.left_out,
        warnings=joined.warnings,
    )


def save_metrics(
    workspace: Workspace, dataset: Dataset, joined: JoinedMetrics, name: str
) -> Dataset:
    """Store the joined ratings as a new dataset, under the same licence and citation."""
    workspace.actor.require("import files")
    details = dataset.source.details | {"metrics_from": joined.file, "ratings_from": dataset.name}
    details.pop("parent", None)
    about = f"{dataset.name}, with {', '.join(joined.scored)} from {joined.file}"
    source = dataset.source.model_copy(update={"description": about, "details": details})
    return workspace.datasets.add(name, "ratings", joined.items, source)


def join_metrics(
    workspace: Workspace, dataset: Dataset, path: Path, columns: Sequence[str] = ()
) -> JoinedMetrics:
    """Match a file's scores to a dataset's replies, and store nothing."""
    workspace.actor.require("import files")
    dataset.require(["ratings"], "adding a metric")
    replies: list[RatedReply] = list(workspace.datasets.items(dataset))
    rows, out = _rows(path)
    header = Row(dict.fromkeys(column for _, row in rows for column in row.raw))
    keys = _key_columns(header, replies)
    if not keys:
        raise InputError(
            f"{out.label} does not say which reply each score is for. Add a column id, or system "
            "and reply. The dataset's export as csv has them."
        )
    numeric = [
        name
        for name in header.raw
        if squashed(name) not in map(squashed, keys)
        if scores.is_numeric(row.peek(name) for _, row in rows)
    ]
    chosen = _metric_columns(numeric, replies, columns, out)
    found = _scores_by_key(rows, keys, chosen, out)
    reply_keys = [tuple(_of_reply(reply, *key) for key in keys.items()) for reply in replies]
    out.left_out["rows that match no reply"] = len(found.keys() - set(reply_keys))
    added = [found.get(key, {}) for key in reply_keys]
    if not any(added):
        raise InputError(
            f"No score in {out.label} matches a reply of '{dataset.name}' by "
            f"{', '.join(keys)}. Check that the two belong together."
        )
    if unscored := added.count({}):
        out.warn(f"{unscored:,} of {len(replies):,} replies got no score", "")
    out.items = [
        reply.model_copy(update={"metrics": reply.metrics | own})
        for reply, own in zip(replies, added, strict=True)
    ]
    scored = {m: sum(m in own for own in added) for m in map(scores.metric_name, chosen)}
    parsed = out.finish("ratings", "")
    return JoinedMetrics(
        file=out.label,
        items=parsed.items,
        numeric=tuple(numeric),
        columns=tuple(chosen),
        scored=scored,
        matched_by=tuple(keys),
        left_out=parsed.read_as.left_out,
        warnings=tuple(parsed.warnings),
    )


def _rows(path: Path) -> tuple[list[tuple[str, Row]], Collector]:
    document, out = open_single(path)
    tops = {squashed(cell) for grid in document.grids for _, cells in grid.top for cell in cells}
    known = [
        n for n in ("reply_id", *roles.SYSTEM, "id", *ITEM, *roles.REPLY) if squashed(n) in tops
    ]
    if not known and document.values and isinstance(first := document.values[0][1], dict):
        known = [n for n in ("id", *roles.SYSTEM, *ITEM) if Row(first).has(n)]
    rows = []
    for place, value in entries_with(document, known[:1], out):
        with out.at(place):
            rows.append((place, Row(value)))
    out.refuse_skipped()
    return rows, out


def _key_columns(header: Row, replies: Sequence[RatedReply]) -> dict[str, str]:
    """The file's columns that identify a reply, each with what it is compared to."""
    if header.has("reply_id"):
        return {"reply_id": "id"}
    in_meta = {squashed(name) for reply in replies for name in reply.meta}
    keys = {
        name: "meta" for name in ("id", *ITEM) if header.has(name) and squashed(name) in in_meta
    }
    if not keys and (id := header.first_of(roles.ID)):
        keys[id] = "id"
    for role, names in (("system", roles.SYSTEM), ("reply", roles.REPLY)):
        if name := header.first_of(names):
            keys[name] = role
    if {"id", "meta"}.isdisjoint(keys.values()) and (names_found := context_columns(header)):
        keys[names_found[0]] = "context"
    return keys


def _of_reply(reply: RatedReply, column: str, field: str) -> object:
    if field == "context":
        return tuple(turn.text for turn in reply.context)
    if field == "meta":
        held = Row(reply.meta).peek(column)
        return None if isinstance(held, list | dict) else as_text(held, column)
    return getattr(reply, field)


def _metric_columns(
    numeric: list[str], replies: Sequence[RatedReply], asked: Sequence[str], out: Collector
) -> list[str]:
    had = {squashed(name) for reply in replies for name in reply.metrics}
    for name in asked:
        if squashed(name) not in map(squashed, numeric):
            raise NotFoundError(f"numeric column in {out.label}", name, numeric)
        if squashed(scores.metric_name(name)) in had:
            raise InputError(
                f"The ratings already have a metric {quoted(name)}. Rename the column."
            )
    had |= {squashed(name) for reply in replies for name in (*reply.meta, *reply.ratings)}
    had |= set(
        map(squashed, ("group", "annotations", "ratings", "metrics", "meta", *ITEM, *roles.RATER))
    )
    chosen = list(asked) or [
        name
        for name in numeric
        if squashed(scores.metric_name(name)) not in had and not SHEET_RATING.fullmatch(name)
        if not (scores.is_bookkeeping(name) or scores.names_people(name))
    ]
    if not chosen:
        fix = "Name one with --column" if numeric else "Add a column of numbers"
        problem = f"{out.label} has no new column of scores"
        raise ColumnsNeededError(f"{problem}. {fix}.", numeric, (), problem)
    return chosen


def _scores_by_key(
    rows: Sequence[tuple[str, Row]], keys: dict[str, str], columns: list[str], out: Collector
) -> dict[tuple[object, ...], dict[str, float]]:
    found: dict[tuple[object, ...], dict[str, float]] = {}
    marks = DecimalMarks()
    for place, row in rows:
        with out.at(place):
            key = tuple(
                tuple(t.text for t in context_of(row, out))
                if field == "context"
                else row.optional(name)
                for name, field in keys.items()
            )
            known = found.setdefault(key, {})
            for column in columns:
                marks.note(row.peek(column), place)
            for metric, value in scores.metrics_of(row, columns, out).items():
                if known.setdefault(metric, value) != value:
                    raise InputError(
                        f"{out.label}, {place}: an earlier row with the same {', '.join(keys)} has "
                        f"another {quoted(metric)}. Add a column that tells them apart, such as id."
                    )
    out.refuse_skipped()
    marks.check(out.label)
    return found
