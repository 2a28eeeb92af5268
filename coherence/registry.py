"""What a feature offers, and the features that are installed.

A feature names its code as `module:attribute`, so that listing it imports nothing heavy. A plug-in
is a feature of another package. One that is faulty is left out with a message, and stops nothing.
"""

import logging
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import iter_modules, resolve_name
from typing import Any, Literal

ENTRY_POINT_GROUP = "coherence.features"

_SHARED_JOBS = {
    "run": "coherence.evaluation.runner:evaluate",
    "trial": "coherence.evaluation.runner:run_trial",
    "why": "coherence.evaluation.why:explain",
    "topics": "coherence.evaluation.topics:find_topics",
    "train": "coherence.training.job:train",
    "pull": "coherence.datasets.pulling:download",
    "demo": "coherence.demo.loading:add_models",
}
_SHARED_SCREENS = ("home", "data", "results", "present", "runs", "workspace")
_SHARED_VIEWS = ("overview", "leaderboard")

Use = Literal["curate", "inspect", "show"]
USES: dict[Use, str] = {
    "curate": "Curate a test set",
    "inspect": "Inspect errors",
    "show": "Compare and show",
}


@dataclass(frozen=True)
class NextStep:
    """Something that Home suggests: how things stand, and the link that goes on from there."""

    state: str
    action: str
    screen: str
    address: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Screen:
    """A page of the app."""

    name: str
    """Its address and, capitalised, its title."""
    icon: str
    """The name of a Material Symbol."""
    script: Path
    summary: str = ""
    """What Home says of it."""
    tasks: Sequence[str] = ()
    """The tasks whose examples it shows."""
    uses: Mapping[str, str] = field(default_factory=dict)
    """For each kind of dataset, the label of the button that leads here from Data."""
    first_view: str | None = None
    """The view that such a button opens."""
    holds: tuple[str, Callable[[Any], Sized]] | None = None
    """What Home counts for it in a workspace, with the noun. By default, its tasks' runs."""
    use: Use = "inspect"
    """The heading under which Home lists it."""


@dataclass(frozen=True)
class ResultsView:
    """A view of the Results screen."""

    name: str
    title: str
    code: str = ""
    """Draws it, given the workspace. By default, the explorer on its task."""
    task: str = ""
    """The task whose examples it shows."""
    uses: Mapping[str, str] = field(default_factory=dict)
    """As for a screen."""


@dataclass(frozen=True)
class System:
    """An object with a task's one method, such as `order`, offered by name."""

    name: str
    task: str
    code: str
    description: str


@dataclass(frozen=True)
class Feature:
    """All that a feature adds to Coherence. Every part may be left out."""

    position: int = 100
    """Its place in lists."""
    tasks: Mapping[str, str] = field(default_factory=dict)
    """By name, each a `Task`."""
    examples: Mapping[str, str] = field(default_factory=dict)
    """By task, what draws one item: (workspace, dataset, labelled results) to a list of `Block`s.
    By default, a table of the item's exported rows."""
    systems: Sequence[System] = ()
    recipes: Sequence[Path] = ()
    """TOML files, each of which names a recipe's code and holds its presets."""
    also_trained_for: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a task, the others that a system trained for it can do."""
    jobs: Mapping[str, str] = field(default_factory=dict)
    """By kind of job, the function that does one, given its `JobContext`."""
    warm_up: Sequence[str] = ()
    """Functions that the live worker calls while it is idle, to load what a person will await."""
    long_jobs: Sequence[str] = ()
    """The kinds that Home and Runs list."""
    commands: str = ""
    """A mapping from headings of `--help` to functions."""
    run_options: str = ""
    """A dataclass whose fields are further options of `coherence run`. Its `settings(task)` gives
    the settings that they stand for, and `finished(workspace, run)` is called after the run."""
    lists: Mapping[str, str] = field(default_factory=dict)
    """For `coherence list NAME`: from the workspace to rows."""
    importers: Mapping[str, str] = field(default_factory=dict)
    """By kind of item, what stores it otherwise than as a dataset."""
    exporter: str = ""
    """Offered each export first; it returns the number of items, or None to pass."""
    datasheet: str = ""
    """From the workspace and any dataset to the `DatasheetSection`s that a report gives on it."""
    sheets: str = ""
    """The `SheetKind` that its raters fill, so that no output replaces an unread one."""
    screens: Sequence[Screen] = ()
    results_views: Sequence[ResultsView] = ()
    explorers: Mapping[str, str] = field(default_factory=dict)
    """By task, a subclass of `RunExamples`, with its columns and error types."""
    example_sources: Mapping[str, str] = field(default_factory=dict)
    """By name, what opens `Examples` that are no run's, given the workspace and a choice."""
    item_actions: str = ""
    """From the workspace, a dataset and an item's id to the explorer's `Action`s on it."""
    next_steps: str = ""
    """From the workspace to a `NextStep` for each piece of unfinished work, newest first."""
    routes: str = ""
    """A list of Starlette routes."""
    queues: str = ""
    """From the workspace to what an invited rater can work on: by key, a name and its deck."""


@dataclass
class _Installed:
    features: list[Feature]
    plugins: dict[int, str] = field(default_factory=dict)
    """By the `id` of a plug-in's feature, what messages call it."""
    problems: list[str] = field(default_factory=list)

    @contextmanager
    def guarding(self, plugin: str | None, part: str = "") -> Iterator[None]:
        """Turn a plug-in's fault into a message. A fault of Coherence's own is raised."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if plugin is None:
                raise
            cause = error if isinstance(error, _PluginError) else f"{type(error).__name__}: {error}"
            what = f"The part `{part}` of the plug-in" if part else "The plug-in"
            problem = f"{what} {plugin} is left out ({cause}). Correct the package or uninstall it."
            if problem not in self.problems:
                self.problems.append(problem)
                logging.getLogger(__name__).warning(problem)


class _PluginError(Exception):
    """A plug-in imports, but cannot be used as it is."""


@cache
def _installed() -> _Installed:
    folders = iter_modules([str(Path(__file__).with_name("features"))])
    found = _Installed([import_module(f"coherence.features.{f.name}").FEATURE for f in folders])
    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name):
        plugin = f"'{point.name}' of {point.dist.name if point.dist else point.module}"
        with found.guarding(plugin):
            _check(feature := point.load(), found.features)
            found.features.append(feature)
            found.plugins[id(feature)] = plugin
    found.features.sort(key=lambda feature: feature.position)
    return found


def _names(feature: Feature) -> set[str]:
    named: dict[str, Iterable[str]] = {
        "task": feature.tasks,
        "example of": feature.examples,
        "system": [f"{system.task}/{system.name}" for system in feature.systems],
        "recipe": [path.stem for path in feature.recipes],
        "job": feature.jobs,
        "importer": feature.importers,
        "screen": [screen.name for screen in feature.screens],
        "view": [view.name for view in feature.results_views],
    }
    return {f"the {kind} '{name}'" for kind, names in named.items() for name in names}


def _check(plugin: object, others: Sequence[Feature]) -> None:
    """Refuse a taken name, and try now what every screen would load: tasks and recipes."""
    if not isinstance(plugin, Feature):
        raise _PluginError("its entry point must name a coherence.Feature")
    taken = _names(Feature(jobs=_SHARED_JOBS)).union(*map(_names, others))
    taken |= {f"the screen '{name}'" for name in _SHARED_SCREENS}
    taken |= {f"the view '{name}'" for name in _SHARED_VIEWS}
    tasks = {name: code for each in (plugin, *others) for name, code in each.tasks.items()}
    for task in {system.task for system in plugin.systems} & set(tasks):
        taken |= {f"the system '{task}/{name}'" for name in resolve_name(tasks[task]).builtins}
    _refuse(_names(plugin) & taken)
    for name, code in plugin.tasks.items():
        if isinstance(task := resolve_name(code), type) or task.name != name:
            raise _PluginError(f"{code} must be an instance of a Task whose name is '{name}'")
    for path in plugin.recipes:
        tomllib.loads(path.read_text(encoding="utf-8"))
    for screen in plugin.screens:
        screen.script.resolve(strict=True)


def _refuse(taken: set[str]) -> None:
    if taken:
        raise _PluginError(f"the name is taken: {', '.join(sorted(taken))}")


def features() -> list[Feature]:
    """Each folder of `coherence/features`, and each sound plug-in."""
    return _installed().features


def problems() -> list[str]:
    """Why each plug-in, or part of one, was left out."""
    return _installed().problems


def extended(
    shared: Mapping[str, Any], part: str, added: Callable[[Feature], Mapping[str, Any]]
) -> dict[str, Any]:
    """`shared`, with what each feature has `added`, such as commands. Nothing is replaced."""
    found, installed = dict(shared), _installed()
    for feature in sorted(features(), key=lambda feature: id(feature) in installed.plugins):
        with installed.guarding(installed.plugins.get(id(feature)), part):
            new = added(feature)
            _refuse({f"'{name}'" for name in new if name in found})
            found |= new
    return found


def merged(part: str) -> dict[str, Any]:
    """One mapping of all features, such as `tasks`."""
    return {key: code for feature in features() for key, code in getattr(feature, part).items()}


def listed(part: str) -> list[Any]:
    """One sequence of all features, such as `screens`."""
    return [each for feature in features() for each in getattr(feature, part)]


def loaded(part: str) -> list[Any]:
    """The code that features name under `part`, such as `routes`, imported."""

    def imported(feature: Feature) -> dict[str, Any]:
        return {code: resolve_name(code)} if (code := getattr(feature, part)) else {}

    return list(extended({}, part, imported).values())


def job_handler(kind: str) -> Callable[[Any], None]:
    """The function that does jobs of a kind."""
    handler: Callable[[Any], None] = resolve_name((merged("jobs") | _SHARED_JOBS)[kind])
    return handler


def long_jobs() -> list[str]:
    """The kinds of job that take long enough to be listed."""
    return ["run", "train", "pull", "demo", *listed("long_jobs")]
