"""A training's specification and its results."""

from itertools import product
from typing import Any

from pydantic import Field

from coherence.analysis.metric import Metric
from coherence.records.base import Record
from coherence.records.figures import Estimate
from coherence.records.jobs import Json
from coherence.training.recipes import LoopSettings, recipe_named


class TrainingSpec(Record):
    """Everything that decides a training's result."""

    recipe: str
    preset: str
    name: str
    dataset_id: int
    validation_id: int | None = None
    keep_out: tuple[int, ...] = ()
    """Datasets whose dialogues are removed from the training and validation data."""
    allow_overlap: tuple[int, ...] = ()
    """Test sets whose dialogues may stay."""
    test_sets: tuple[int, ...] = ()
    """The other test sets that the workspace had when the training was queued."""
    settings: Json
    grid: dict[str, list[Any]] = Field(default_factory=dict)
    """For each setting that varies, its values. Every combination is a trial."""
    seed: int = 0

    @property
    def task(self) -> str:
        """The task that the trained system will do."""
        return recipe_named(self.recipe).task

    def variations(self) -> list[Json]:
        """Return each combination of the grid's values. Without a grid there is one, empty."""
        return [
            dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())
        ]

    def settings_with(self, changes: Json) -> LoopSettings:
        """Return the settings of the trial that makes these changes."""
        return recipe_named(self.recipe).settings(self.preset, self.settings | changes)


class Overlap(Record):
    """What the training data shares with another dataset."""

    dataset: str
    items: int
    """Training items that repeat, hold or share a conversation with one of that dataset's."""
    removed: bool

    @property
    def outcome(self) -> str:
        """A sentence that says what was done about the overlap."""
        if self.removed:
            return f"Left out {self.items:,} training items that overlap '{self.dataset}'."
        return (
            f"{self.items:,} training items overlap '{self.dataset}', and were kept. A run there "
            "is scored on the items that the system has not seen."
        )


class Trial(Record):
    """One combination of settings, trained."""

    changes: Json
    error: str | None = None
    items: int = 0
    skipped: int = 0
    """Items that were too long or too short, and so were left out whole."""
    skipped_example: str = ""
    note: str = ""
    """What the recipe has to say of its data."""
    epoch: int = 0
    """The epoch that was kept."""
    figures: dict[str, Estimate] = Field(default_factory=dict)
    baselines: dict[str, dict[str, Estimate]] = Field(default_factory=dict)
    """The task's trivial systems, on the same validation items."""

    def shortfall(self, headline: Metric) -> str | None:
        """Return a warning if the trained system is no better than a baseline on validation."""
        sign, name = (1 if headline.higher_is_better else -1), headline.name
        values = {
            system: sign * value
            for system, figures in {"": self.figures, **self.baselines}.items()
            if name in figures and (value := figures[name].value) is not None
        }
        own = values.pop("", None)
        if own is None or not values or own > max(values.values()):
            return None
        return (
            f"On the validation data, its '{name}' is no better than that of the baseline "
            f"'{max(values, key=values.__getitem__)}'. Train on more items or for more epochs."
        )


class TrainingResult(Record):
    """A training job's summary, which grows as it works."""

    overlap: tuple[Overlap, ...] = ()
    trials: tuple[Trial, ...] = ()
    chosen: int | None = None
    """Which of the trials became the system."""
    system: str | None = None
