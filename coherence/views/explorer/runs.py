"""The examples of some runs. A task changes what it needs to in a subclass."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from pkgutil import resolve_name
from typing import Any, ClassVar

from coherence import registry
from coherence.analysis.metric import Metric, ratio
from coherence.evaluation.example_table import ExampleTable, Outcome, Row, System, value_of
from coherence.evaluation.figures import counted_scores, incomparable_runs
from coherence.evaluation.leaderboard import metric_named
from coherence.evaluation.listing import get_run, run_labels
from coherence.evaluation.task import task_named
from coherence.formats.fields import META
from coherence.records.errors import InputError
from coherence.records.items import Item, Turn, texts_of
from coherence.records.jobs import Json, Result, Run, Stats
from coherence.records.texts import redacted
from coherence.store.workspace import Workspace
from coherence.views.blocks import Block, LabelledResults, html_block
from coherence.views.drawing import example_blocks, results_for
from coherence.views.explorer.examples import Action, Address, Examples
from coherence.views.markup import badge, join, system_colours, tag, verbatim
from coherence.views.numbers import number

FAILED = "failed"
Part = tuple[Json, bool]
"""The values of a part's columns, and whether the system got it right."""


class RunExamples(Examples):
    """Runs on one dataset, side by side. As it stands, it serves any task."""

    noun: ClassVar[str] = "example"
    columns: ClassVar[Mapping[str, str]] = {"length": "Turns", "speakers": "Speakers"}
    """The label of each key of `values`. The dataset's `meta` is added."""
    error_types: ClassVar[Mapping[str, str]] = {}
    """The label of each key in an outcome's `errors`. A missing output is added."""
    flags: ClassVar[Mapping[str, str]] = {}
    legend: ClassVar[Mapping[str, str]] = {}
    part_noun: ClassVar[str] = "part"
    part_metric: ClassVar[str] = "Parts right"

    def __init__(self, workspace: Workspace, runs: Sequence[Run], choice: Address) -> None:
        self.workspace, self.runs = workspace, runs
        self.choice = {key: value for key, value in choice.items() if key != "runs"}
        self.dataset = workspace.datasets.get(runs[0].spec.dataset_id)
        self._found: dict[str, LabelledResults] = {}
        states = [(r.id, r.job.created_at, r.job.done, r.job.failed, r.seen, r.label) for r in runs]
        self.version = repr((states, [len(run.metrics) for run in runs], self.choice))

    def title(self, case: Any, item: Any) -> str:
        """The line that stands for an example in the table."""
        return " ".join(texts_of(item)[:3])

    def values(self, case: Any, item: Any) -> Json:
        """An example's own columns."""
        turns: Sequence[Turn] = getattr(item, "turns", None) or getattr(item, "context", ())
        return {"length": len(turns), "speakers": len({t.speaker for t in turns})} if turns else {}

    def outcome(self, case: Any, output: Any, item: Any, stats: Stats) -> Outcome:
        """What a system made of an example. `output` is None if it failed."""
        metric = self.metrics[0]
        value, best = value_of(metric, stats), float(metric.higher_is_better)
        if metric.is_rate and value is not None:
            glance = {best: "Right", 1 - best: "Wrong"}.get(value, number(value))
            return Outcome(right=value == best, glance=glance)
        return Outcome(glance=number(value, metric.is_rate))

    def relate(self, rows: Sequence[Row]) -> None:
        """Add the errors and flags that depend on other systems' outcomes, or on other rows."""

    def parts_of(self, case: Any, output: Any, item: Any) -> Sequence[Part]:
        """An example's parts, which must be the same for every system. See `part_columns`."""
        return ()

    def options(self, key: str, address: Address) -> Json:
        """The keyword arguments of the task's drawing."""
        return {}

    def edit_options(self, original: Any, item: Any) -> Json:
        """The same, for the drawing of an edited item."""
        return {}

    def written(self, case: Any, output: Any) -> dict[str, str | None]:
        """What a model read and wrote, to be shown as it was."""
        fields = {"raw_output": "raw", "reasoning": "reasoning", "prompt": "prompt"}
        found = {name: getattr(output, field, None) for name, field in fields.items()}
        return {name: text for name, text in found.items() if isinstance(text, str)}

    @cached_property
    def labels(self) -> dict[int, str]:
        """The runs' labels, by id."""
        return run_labels(self.runs)

    @cached_property
    def metrics(self) -> list[Metric]:
        """The metrics that every run has, with the headline first."""
        tasks = [task_named(run.spec.task) for run in self.runs]
        shared = [m for m in tasks[0].metrics if all(m.name in _names(t.metrics) for t in tasks)]
        leading = metric_named(tasks[0].name, None, self.runs[:1]).name
        return sorted(shared, key=lambda metric: metric.name != leading)

    def table(self) -> ExampleTable:
        rows: dict[str, Row] = {}
        metric, sign = self.metrics[0], 1 if self.metrics[0].higher_is_better else -1
        for place, result, case, output, item, counted in self._results():
            if result.key not in rows:
                values = self.values(case, item) | {META + k: v for k, v in item.meta.items()}
                words = self.title(case, item), "\n".join(texts_of(item))
                none: list[Outcome | None] = [None] * len(self.runs)
                row = Row(result.key, item.id, result.cluster, *words, values, none, result.size)
                rows[result.key] = row
            outcome = self.outcome(case, output, item, result.stats)
            outcome.stats, outcome.counted = result.stats, counted
            if output is None:
                outcome.errors = (FAILED,)
            if outcome.score is None and (value := value_of(metric, result.stats)) is not None:
                outcome.score = sign * value
            rows[result.key].outcomes[place] = outcome
        self.relate(listed := list(rows.values()))
        used = dict.fromkeys(key for row in listed for key in row.values)
        return ExampleTable(
            self.dataset,
            self._systems(),
            listed,
            {key: self.columns.get(key, key.removeprefix(META)) for key in used},
            self.metrics,
            {**self.error_types, FAILED: self.error_types.get(FAILED, "No output")},
            self.flags,
            self.legend,
            self.noun,
            dict(self._incomparable()),
        )

    def parts(self) -> ExampleTable | None:
        if not self.part_columns:
            return None
        rows: dict[tuple[str, int], Row] = {}
        # There are many parts and four outcomes, so the rows share them.
        outcomes = {
            (right, counted): Outcome(right, stats={"right": right, "parts": 1}, counted=counted)
            for right in (True, False)
            for counted in (True, False)
        }
        for place, result, case, output, item, counted in self._results():
            for k, (values, right) in enumerate(self.parts_of(case, output, item)):
                if (result.key, k) not in rows:
                    none: list[Outcome | None] = [None] * len(self.runs)
                    rows[result.key, k] = Row(
                        result.key, item.id, result.cluster, "", "", values, none
                    )
                rows[result.key, k].outcomes[place] = outcomes[right, counted]
        metric = ratio(f"{self.part_noun}s_right", self.part_metric, "right", "parts")
        listed, columns = list(rows.values()), dict(self.part_columns)
        return ExampleTable(
            self.dataset, self._systems(), listed, columns, [metric], noun=self.part_noun
        )

    def pinned(self, key: str, address: Address) -> list[Block]:
        options = self.options(key, address)
        return example_blocks(self.workspace, self.dataset, self.results(key), **options)

    def draw(self, key: str, address: Address) -> list[Block]:
        return [*self.pinned(key, address), *self._remarks(self.results(key))]

    def actions(self, key: str, address: Address) -> list[Action]:
        """Here, those that features offer for any item. A subclass adds its own to them."""
        offers, item = registry.loaded("item_actions"), self.item_id(key)
        return [action for offer in offers for action in offer(self.workspace, self.dataset, item)]

    def item_id(self, key: str) -> str:
        """The id of the dataset's item that an example was made from."""
        _, run, result = self.results(key)[0]
        task = task_named(run.spec.task)
        return task.item_id(task.unpack(result)[0])

    def results(self, key: str) -> LabelledResults:
        """One example's result in each of the runs that has it."""
        if key not in self._found:
            found = results_for(self.workspace, self.runs, key)
            self._found[key] = [(self.labels[run.id], run, result) for _, run, result in found]
        return self._found[key]

    def _systems(self) -> list[System]:
        labels = self.labels
        colours = system_colours({labels[run.id]: run.spec.system for run in self.runs})
        return [System(str(r.id), labels[r.id], colours[labels[r.id]], r.name) for r in self.runs]

    def _incomparable(self) -> Iterator[tuple[tuple[int | str, ...], str]]:
        for (j, first), (k, second) in combinations(enumerate(self.runs), 2):
            for metric in self.metrics:
                reasons = list(incomparable_runs([first, second], metric).values())
                if first.saw_everything or second.saw_everything:
                    reasons.append("Not compared: a system was trained on every item.")
                yield from (((j, k, metric.name), reason) for reason in reasons[:1])

    def _results(self) -> Iterator[tuple[int, Result, Any, Any, Item, bool]]:
        """The largest run comes first, so that its order is the table's."""
        items = {item.id: item for item in self.workspace.datasets.items(self.dataset)}
        for place, run in sorted(enumerate(self.runs), key=lambda pair: -pair[1].job.done):
            task = task_named(run.spec.task)
            counted = {score.key for score in counted_scores(self.workspace, run)}
            for result in self.workspace.results.all(run.id):
                case, output = task.unpack(result)
                # A plug-in's case may be made of no single item.
                item = items.get(task.item_id(case)) or Item(id=result.key)
                yield place, result, case, output, item, result.key in counted

    def _remarks(self, found: LabelledResults) -> Iterator[Block]:
        is_owner = self.workspace.actor.role == "owner"
        present, texts = {run.id for _, run, _ in found}, []
        if absent := [label for key, label in self.labels.items() if key not in present]:
            yield html_block(tag("p", "co-muted", f"No result here from {' or '.join(absent)}."))
        for label, run, result in found:
            if result.error:
                why = result.error if is_owner else redacted(result.error)
                yield html_block(tag("p", "", badge(f"{label} failed", "wrong"), " ", why))
            written = self.written(*task_named(run.spec.task).unpack(result))
            texts += [verbatim(label, **written)] if any(written.values()) else []
        if texts:
            summary = tag("summary", "", "Prompts and raw outputs")
            yield html_block(tag("details", "", summary, tag("div", "ex-written", join(texts))))


def _names(metrics: Sequence[Metric]) -> set[str]:
    return {metric.name for metric in metrics}


def examples_of(
    workspace: Workspace, runs: Sequence[Run], choice: Address | None = None
) -> RunExamples:
    """The examples of runs of one task on one dataset."""
    workspace.actor.require("see results", "viewer")
    if not runs:
        raise InputError("Name at least one run. `coherence list runs` shows them all.")
    # Tasks that share a subclass, as plain answering and interviews do, can stand side by side.
    codes = registry.merged("explorers")
    if len({codes.get(run.spec.task, run.spec.task) for run in runs}) > 1:
        raise InputError("These are runs of different tasks. Name runs of one task.")
    if len({workspace.datasets.get(run.spec.dataset_id).hash for run in runs}) > 1:
        raise InputError("These runs are on different datasets. Name runs on one dataset.")
    kind = resolve_name(code) if (code := codes.get(runs[0].spec.task)) else RunExamples
    found: RunExamples = kind(workspace, list({run.id: run for run in runs}.values()), choice or {})
    return found


def open_runs(workspace: Workspace, choice: Address) -> RunExamples:
    """The examples of the runs whose ids `choice` lists under 'runs'."""
    runs = [get_run(workspace, name) for name in choice.get("runs", "").split(",") if name]
    return examples_of(workspace, runs, choice)
