"""What a feature offers, and the features that are installed.

A feature names its code as `module:attribute`, so that listing it imports nothing heavy.
"""

from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import iter_modules, resolve_name
from typing import Any

ENTRY_POINT_GROUP = "coherence.features"

_SHARED_JOBS = {
    "run": "coherence.evaluation.runner:evaluate",
    "trial": "coherence.evaluation.trials:attempt",
    "train": "coherence.training.job:train",
    "pull": "coherence.datasets.pulling:download",
    "demo": "coherence.demo.loading:add_models",
}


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


@dataclass(frozen=True)
class ResultsView:
    """A view of the Results screen."""

    name: str
    title: str
    code: str = ""
    """Draws it, given the workspace. By default, its task's examples one at a time."""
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
    long_jobs: Sequence[str] = ()
    """The kinds that Home and Runs list."""
    commands: str = ""
    """A mapping from headings of `--help` to functions. One may replace a shared command."""
    lists: Mapping[str, str] = field(default_factory=dict)
    """For `coherence list NAME`: from the workspace to rows."""
    importers: Mapping[str, str] = field(default_factory=dict)
    """By kind of item, what stores it otherwise than as a dataset."""
    exporter: str = ""
    """Offered each export first; it returns the number of items, or None to pass."""
    sheets: str = ""
    """The `SheetKind` that its raters fill, so that no output replaces an unread one."""
    screens: Sequence[Screen] = ()
    results_views: Sequence[ResultsView] = ()
    routes: str = ""
    """A list of Starlette routes."""
    queues: str = ""
    """From the workspace to what an invited rater can work on: by key, a name and its deck."""


@cache
def features() -> tuple[Feature, ...]:
    """Each folder of `coherence/features`, and each entry point of an installed package."""
    folders = iter_modules([str(Path(__file__).with_name("features"))])
    found = [import_module(f"coherence.features.{each.name}").FEATURE for each in folders]
    found += [point.load() for point in entry_points(group=ENTRY_POINT_GROUP)]
    return tuple(sorted(found, key=lambda feature: feature.position))


def merged(part: str) -> dict[str, Any]:
    """One mapping of all features, such as `tasks`. The first to take a name keeps it."""
    found: dict[str, Any] = {}
    for feature in features():
        found |= {key: code for key, code in getattr(feature, part).items() if key not in found}
    return found


def listed(part: str) -> list[Any]:
    """One sequence of all features, such as `screens`."""
    return [each for feature in features() for each in getattr(feature, part)]


def loaded(part: str) -> list[Any]:
    """The code that features name under `part`, such as `routes`, imported."""
    return [resolve_name(code) for feature in features() if (code := getattr(feature, part))]


def job_handler(kind: str) -> Callable[[Any], None]:
    """The function that does jobs of a kind."""
    handler: Callable[[Any], None] = resolve_name((merged("jobs") | _SHARED_JOBS)[kind])
    return handler


def long_jobs() -> list[str]:
    """The kinds of job that take long enough to be listed."""
    return ["run", "train", "pull", "demo", *listed("long_jobs")]
