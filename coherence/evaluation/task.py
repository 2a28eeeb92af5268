"""The interface that every task implements, and finding a task by name."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, Literal, Protocol, TypeVar

from coherence import formats, registry
from coherence.analysis.metric import Metric
from coherence.formats.predictions import OUTPUTS
from coherence.records.base import Record
from coherence.records.errors import InputError, NotFoundError
from coherence.records.explanations import Explanation
from coherence.records.figures import Estimate
from coherence.records.items import Kind
from coherence.records.jobs import Json, Result, Run, RunSpec, Stats
from coherence.records.systems import SystemSpec

_NOT_LOADED = ("file:", "person:", "py:")


class Case(Record):
    """One input to a system, complete in itself. It is stored beside its result."""

    id: str
    cluster: str
    """Cases that share it are resampled together."""


class Lookup(Protocol):
    """Other things in the workspace, which a task's settings may name."""

    def results(self, run: str, task: str) -> Iterable[Result]:
        """Return the results of a finished run, which must be a run of `task`."""

    def items(self, dataset: str, kind: Kind) -> Iterable[Any]:
        """Return the items of a dataset, which must be of this kind."""


S = TypeVar("S", bound=Record)
C = TypeVar("C", bound=Case)
O = TypeVar("O", bound=Record)  # noqa: E741
M = TypeVar("M")


@dataclass(frozen=True)
class Loaded(Generic[M]):
    """A system that is ready to predict, with what the runner needs to know about it."""

    system: M
    provenance: Mapping[str, str] = field(default_factory=dict)
    """What else decides the results: a model's revision, a prompt. It joins the signature, and a
    run is resumed only while it stays the same."""
    batch_size: int = 8
    """How many cases are predicted, and then saved, at a time."""


class Task(ABC, Generic[S, C, O, M]):
    """Generic in its settings, its case, a system's output for a case, and its kind of system."""

    name: ClassVar[str]
    title: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it whenever the same system, items and settings would give other results."""
    counts_words: ClassVar[bool] = False
    """Whether a metric or a built-in system does. The signature then names the tokenizer."""
    kinds: ClassVar[tuple[Kind, ...]]
    metrics: ClassVar[tuple[Metric, ...]]
    """The headline metric comes first."""
    builtins: ClassVar[Mapping[str, str]]
    """Built-in systems' names, each with a line that describes it."""
    builtin_settings: ClassVar[Mapping[str, Json]] = {}
    """The settings that a built-in system runs with, unless a person chooses others."""
    baselines: ClassVar[tuple[str, ...]]
    """Built-in systems that need no model. They are measured beside every run."""
    named_in_settings: ClassVar[Mapping[str, Literal["dataset", "run"]]] = {}
    """The settings whose values `cases` looks up. What they name joins the signature, by hash."""
    action: ClassVar[str] = "were evaluated"
    """What systems do in it, as a report's methods say: 'put shuffled turns back in order'."""
    citation: ClassVar[str] = ""
    stated_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that a report's methods state even at their defaults."""
    model_settings: ClassVar[tuple[str, ...]] = ()
    """Those of them that only a model reads: no baseline, file, person or `py:` object does."""
    prediction_keys: ClassVar[tuple[str, ...]] = OUTPUTS
    """The keys that can hold a prediction in a file. A file with none of them is refused."""
    predictions_help: ClassVar[str] = "Each line has an `id`, and the keys of a run's export."
    """What a file of predictions holds, in Markdown."""
    presentation_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that decide what an item looks like, and so matter for such a file."""
    validated_by: ClassVar[str | None] = None
    """The task that measures a system in training, if it is not this one."""
    validation_metrics: ClassVar[tuple[str, ...]] = ()
    """The names of the metrics that choose a training's best epoch. By default, the headline."""
    explains: ClassVar[str] = ""
    """What `explain` finds, in a sentence. Without it, no system is loaded to be asked why."""
    settings_type: type[S]
    case_type: type[C]
    output_type: type[O]

    @abstractmethod
    def cases(self, items: Sequence[Any], settings: S, seed: int, lookup: Lookup) -> list[C]:
        """Turn a dataset's items into cases. The same arguments must give the same cases."""

    @abstractmethod
    def load(self, spec: SystemSpec, settings: S) -> Loaded[M]:
        """Load a system, or raise InputError at once if it cannot do this task."""

    @abstractmethod
    def predict(self, system: M, cases: Sequence[C], settings: S, seed: int) -> list[O]:
        """Return one output for each case. If this raises, the runner tries each case alone."""

    @abstractmethod
    def stats(self, case: C, output: O | None) -> Stats:
        """Return the numbers that the metrics sum. A failed case has no output, and is wrong."""

    @abstractmethod
    def rows(self, case: C, output: O | None) -> list[Json]:
        """Return a case's lines in an export, each with an `id`."""

    @abstractmethod
    def predicted(self, case: C, predictions: Mapping[str, Json], settings: S) -> O | None:
        """The output that a predictions file gives for a case, if any. ValueError if malformed."""

    def resolved(self, settings: S, cases: Sequence[C]) -> S:
        """The settings that `load` gets: any that depend on the cases are decided."""
        return settings

    def read_predictions(
        self, path: Path, items: Callable[[], Sequence[Any]]
    ) -> tuple[Mapping[str, Json], Json]:
        """A file's rows by id, and any settings that it implies. `items` gives the dataset's."""
        return formats.read_predictions(path, self.prediction_keys), {}

    def measure_predicted(
        self, cases: Sequence[C], outputs: list[O | None], settings: S
    ) -> tuple[list[O | None], Mapping[str, str]]:
        """A file's outputs with whatever a model must measure of them, and its provenance."""
        return outputs, {}

    def restated(self, run: Run, system: str, figures: dict[str, Estimate]) -> dict[str, Estimate]:
        """Figures that the first release stored for `system`, which is the run's own or one of its
        baselines, without any that is another measure than its name now stands for."""
        return figures

    def explain(self, system: M, case: C, output: O, settings: S) -> Explanation | None:
        """Ask a system why it gave this output. None if it cannot say."""
        return None

    def explain_stored(self, case: C, output: O) -> Explanation | None:
        """An explanation that the stored output already holds, so that no model need be asked."""
        return None

    def ruled(self, output: O, rulings: Sequence[Json]) -> O:
        """An output as it stands after people's rulings on it, which come oldest first."""
        return output

    def server_requests(self, case: C, settings: S, *, served: bool) -> tuple[int, int]:
        """The fewest and the most requests that a case sends to model servers, without retries.

        Args:
            served: The system itself is on a server.
        """
        return int(served), int(served)

    def check_new_run(self, settings: S) -> None:
        """Refuse settings that a stored run may have, but that a new one should not."""

    def item_id(self, case: C) -> str:
        """The id of the dataset's item that a case was made from."""
        return case.id

    def edited_case(self, before: C, item: Any, settings: S) -> C | None:
        """The case for an edit of `before`'s item. With None, `cases` makes it as in the run."""
        return None

    def size(self, case: C) -> int:
        """How many items a case counts for."""
        return 1

    def baseline_settings(self, settings: S) -> S:
        """A run's settings, without any model that they name: the baselines must cost nothing."""
        return settings

    def unused_settings(self, spec: RunSpec) -> Collection[str]:
        """The settings that had no part in a run, and that a report's methods so leave out."""
        is_model = spec.system not in self.baselines and not spec.system.startswith(_NOT_LOADED)
        return () if is_model else self.model_settings

    def unsupported(self, spec: SystemSpec) -> InputError:
        """Return the error for `load` to raise when a system cannot do this task."""
        return InputError(
            f"'{spec.text}' cannot do the task '{self.name}'. Choose {', '.join(self.builtins)}, "
            "or a Hugging Face model as hf:MODEL_OR_FOLDER."
        )

    def unpack(self, result: Result) -> tuple[C, O | None]:
        """Return the case and the output of a stored result."""
        output = None if result.output is None else self.output_type.model_validate(result.output)
        return self.case_type.model_validate(result.case), output


AnyTask = Task[Any, Any, Any, Any]


def task_names() -> list[str]:
    """Every installed task, in the order of lists."""
    return list(registry.merged("tasks"))


def default_settings(name: str, system: str = "") -> Json:
    """Of a task whose package is not installed, none are known."""
    usual = task_named(name).settings_type().model_dump(mode="json") if name in task_names() else {}
    return usual | builtin_settings(name, system)


def builtin_settings(name: str, system: str) -> Json:
    """Return the settings in which a task's built-in system differs from the task's defaults."""
    return task_named(name).builtin_settings.get(system, {}) if name in task_names() else {}


def task_named(name: str) -> AnyTask:
    """The task of that name. Its code is imported when it is first asked for."""
    if name not in (tasks := registry.merged("tasks")):
        raise NotFoundError("task", name, tasks, "If a package adds it, install that package.")
    task: AnyTask = resolve_name(tasks[name])
    return task
