"""What the explorer, the command line and Python do with examples: filter, slice and take away."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

from cachetools import LRUCache

from coherence import formats
from coherence.analysis.metric import Metric
from coherence.datasets.rater_sheets import refuse_unread_sheet
from coherence.datasets.subsets import save_derived, value_texts
from coherence.evaluation import groupings
from coherence.evaluation.example_filter import PAIR, WHERE, asked_about, is_wrong, matching
from coherence.evaluation.example_table import ExampleTable, Row, value_of
from coherence.evaluation.groupings import Grouping
from coherence.evaluation.marks import MarksByItem, marks_of
from coherence.evaluation.slices import Search, Slice, find_weak_spots, measure_slices
from coherence.evaluation.topics import find_topics_now, topics_of
from coherence.formats.fields import META
from coherence.jobs.execution import ProgressCallback
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.records.jobs import Json, Run
from coherence.store.workspace import Workspace
from coherence.views.explorer.examples import Address, Examples
from coherence.views.explorer.runs import examples_of

_tables: LRUCache[object, Any] = LRUCache(8)
_making = Lock()
_OTHER_NAMES = {"turns": "length", "errors": "error", "tags": "tag", "topic": "cluster"}


class Exploration:
    """Some examples, with the marks and topics that they have at this moment."""

    def __init__(self, workspace: Workspace, examples: Examples) -> None:
        workspace.actor.require("see results", "viewer")
        self.workspace, self.examples, self.dataset = workspace, examples, examples.dataset

    def _kept(self, make: Callable[[], Any]) -> Any:
        where = (self.workspace.folder, self.dataset.id, self.dataset.created_at)
        key = (*where, make.__qualname__, type(self.examples), self.examples.version)
        with _making:
            if key not in _tables:
                _tables[key] = make()
            return _tables[key]

    @cached_property
    def table(self) -> ExampleTable:
        table: ExampleTable = self._kept(self.examples.table)
        return table

    @cached_property
    def marks(self) -> MarksByItem:
        return marks_of(self.workspace, self.dataset)

    @cached_property
    def groupings(self) -> dict[str, Grouping]:
        """By key, the ways to slice whole examples."""
        table, topics = self.table, topics_of(self.workspace, self.dataset)
        found = groupings.by_columns(table) + [groupings.by_topic(table, topics)] * bool(topics)
        found += groupings.by_errors(table)
        found += groupings.by_marks(table, self.marks, self.examples.other_marks())
        return {grouping.key: grouping for grouping in found}

    @cached_property
    def part_groupings(self) -> dict[str, Grouping]:
        """By key, the ways to slice the parts of examples."""
        parts = self._kept(self.examples.parts)
        return {g.key: g for g in groupings.by_columns(parts, "part")} if parts else {}

    def grouping(self, name: str) -> Grouping:
        """Find a way to slice by its key. A column of `meta` may be named without its prefix."""
        if name in self.examples.part_columns:
            return self.part_groupings[name]
        usual = _OTHER_NAMES.get(name, name)
        first_error = f"error.{self.table.systems[0].key}" if usual == "error" else usual
        for key in (name, META + name, first_error.replace("error.run-", "error.")):
            if key in self.groupings:
                return self.groupings[key]
        known = [key for key in self.groupings if not key.startswith("error.")]
        fix = "Finding weak spots adds the topic clusters." if usual == "cluster" else ""
        raise NotFoundError("column", name, [*known, "error", *self.examples.part_columns], fix)

    def metrics(self, grouping: Grouping | None = None, name: str | None = None) -> list[Metric]:
        """The metric of this name, or else all, headline first. Parts have their own."""
        if grouping and grouping.kind == "part":
            return list(grouping.table.metrics)
        known = {metric.name: metric for metric in self.table.metrics}
        if name and name not in known:
            raise NotFoundError("metric", name, known)
        return [known[name]] if name else list(known.values())

    def weak_spots(self, metric: str | None = None) -> Search:
        """Search every column, the topic clusters if they are known, and the parts."""
        every = [*self.groupings.values(), *self.part_groupings.values()]
        return find_weak_spots(every, self.metrics(name=metric)[0])

    def add_topics(self, watch: ProgressCallback | None = None) -> list[str]:
        """Find the topic clusters in this process. If that cannot be done, return the reason."""
        try:
            find_topics_now(self.workspace, self.dataset, watch)
        except InputError as error:
            return [f"Topic clusters were not searched. {error}"]
        self.__dict__.pop("groupings", None)
        return []

    def slices(self, by: str, metric: str | None = None) -> tuple[Grouping, list[Slice]]:
        """Measure one metric, or all, in every slice of a column."""
        if by == "cluster" and by not in self.groupings:
            self.add_topics()
        grouping = self.grouping(by)
        return grouping, measure_slices(grouping, self.metrics(grouping, metric))

    def address(self, where: Mapping[str, object], **filters: str) -> Address:
        """Make the address of some filters. `where` names a slice for each of some columns."""
        own = self.examples.narrowed_by
        return filters | {
            key if key in own else WHERE + key: min(value_texts(name), default=groupings.NONE)
            for key, name in where.items()
        }

    def filters(self, address: Address) -> str:
        """Say in words what an address's filters ask for."""
        table, show = self.table, address.get("show", "all")
        named = {name: s.label for s in table.systems for name in (s.name, s.key)}
        if pair := PAIR.fullmatch(show):
            show = f"{named.get(pair[1])} does better than {named.get(pair[3])}"
        said = [{**table.error_types, **table.flags, "all": ""}.get(show, show)]
        said += [f"of {named[address['of']]}"] if address.get("of") in named else []
        said += [f"“{address['text']}”"] if address.get("text") else []
        for key, name in address.items():
            if key.startswith(WHERE) and key not in self.narrowed_by:
                said.append(f"{self.grouping(key.removeprefix(WHERE)).label}: {name}")
        return ", ".join(filter(None, [*said, self.narrowing(address)]))

    def rows(self, address: Address) -> list[Row]:
        """The rows that pass an address's filters, in its order."""
        rows = matching(self.table, self.grouping, address)
        if not address.keys() & set(self.examples.narrowed_by):
            return rows
        test = self.examples.narrowed(address)[1]
        return [row for row in rows if any(map(test, asked_about(self.table, row, address)))]

    @property
    def narrowed_by(self) -> list[str]:
        """The parameters of the filters that the table's rows do not hold enough to apply."""
        return [*self.examples.narrowed_by, *(WHERE + key for key in self.examples.part_columns)]

    def narrowing(self, address: Address) -> str:
        """Say in words what those parameters ask for."""
        parts = [
            f"{label}: {address[WHERE + key]}, and wrong"
            for key, label in self.examples.part_columns.items()
            if WHERE + key in address
        ]
        return ", ".join(filter(None, [self.examples.narrowed(address)[0], *parts]))

    def rows_named(self, keys: Sequence[str]) -> list[Row]:
        """The rows that have these keys, in the order given."""
        by_key = {row.key: row for row in self.table.rows}
        return [by_key[key] for key in keys if key in by_key]

    def records(self, rows: Sequence[Row]) -> Iterator[Json]:
        """Yield a record for each example and system, all with the same keys."""
        table, places = self.table, {row.key: k for k, row in enumerate(self.table.rows)}
        named = {
            f"{key}.slice" if each.is_banded else key: each.names_by_row()
            for key, each in self.groupings.items()
            if each.is_banded or each.kind == "topic"
        }
        others = self.examples.other_marks()
        summed = dict.fromkeys(name for metric in table.metrics for name in metric.columns)
        for row in rows:
            marks = self.marks.get(row.item, {})
            notes = {author: each.note for author, each in marks.items() if each.note}
            shared: Json = {
                "tags": list(dict.fromkeys(tag for each in marks.values() for tag in each.tags)),
                "note": "\n".join(f"{a}: " * (len(notes) > 1) + n for a, n in notes.items()),
                "marks": list(others.get(row.item, ())),
                **{key: row.values.get(key) for key in table.columns},
                **{key: next(iter(names[places[row.key]]), None) for key, names in named.items()},
                "text": row.text,
            }
            for system, outcome in zip(table.systems, row.outcomes, strict=True):
                if outcome is not None:
                    yield {
                        "id": row.key,
                        "system": system.label,
                        "run": system.name,
                        "result": outcome.glance,
                        "output": outcome.output or None,
                        "wrong": is_wrong(outcome),
                        "errors": [table.error_types[key] for key in outcome.errors],
                        "counted": outcome.counted,
                        **shared,
                        **{m.name: value_of(m, outcome.stats) for m in table.metrics},
                        **{f"stats.{name}": outcome.stats.get(name, 0.0) for name in summed},
                    }

    def export(self, rows: Sequence[Row], path: Path) -> int:
        """Write the rows' records as .csv, .xlsx or .jsonl, and return how many there are."""
        self.workspace.actor.require("export examples", "viewer")
        refuse_unread_sheet(self.workspace, path)
        records = list(self.records(_some(rows)))
        if path.suffix.lower() not in (".csv", ".xlsx"):
            return formats.write_jsonl(records, path)
        return formats.write_table(list(records[0]), (list(r.values()) for r in records), path)

    def save(self, rows: Sequence[Row], name: str, filters: str = "") -> Dataset:
        """Store the rows' items as a new dataset. `filters` says in words how they were chosen."""
        ids = {row.item for row in _some(rows)}
        items = [item for item in self.workspace.datasets.items(self.dataset) if item.id in ids]
        if not items:
            raise InputError("These examples are not items of the dataset. Export them instead.")
        systems = ", ".join(system.name or system.label for system in self.table.systems)
        how = f"{self.dataset.name}, chosen in the explorer of {systems}: {filters or 'all'}"
        return save_derived(self.workspace, self.dataset, name, items, how)


def explore(
    workspace: Workspace, runs: Sequence[Run], choice: Address | None = None
) -> Exploration:
    """Explore runs of one task on one dataset."""
    return Exploration(workspace, examples_of(workspace, runs, choice))


def _some(rows: Sequence[Row]) -> Sequence[Row]:
    if not rows:
        raise InputError("No example passes these filters. Loosen them.")
    return rows
