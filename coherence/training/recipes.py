"""Training recipes by name, with their presets and common settings. Nothing here loads torch."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Literal

from pydantic import Field

from coherence import registry
from coherence.evaluation.task import task_named
from coherence.records.base import Record, parse_settings, setting
from coherence.records.errors import NotFoundError
from coherence.records.items import Kind
from coherence.records.resources import MODELS

Layers = Annotated[
    int | None,
    Field(ge=1, title="Layers", description="Keep only the model's first layers, to train faster."),
]
FrozenEmbeddings = Annotated[
    bool,
    Field(
        title="Freeze word embeddings",
        description="Quicker, and a small dataset reaches few of them anyway.",
    ),
]
FrozenLayers = Annotated[
    int,
    Field(
        ge=0,
        title="Frozen layers",
        description="A new adapter leaves out this many first layers, to save time.",
    ),
]


class LoopSettings(Record):
    """The settings that every recipe has."""

    epochs: int = setting(3, "Epochs", "0 saves the untrained start, to compare with.", ge=0)
    learning_rate: float = setting(5e-5, "Learning rate", "Its peak; it then falls to zero.", gt=0)
    warmup: float = setting(
        0.0, "Warm-up", "The share of steps over which the learning rate rises.", ge=0, le=1
    )
    weight_decay: float = setting(0.01, "Weight decay", "AdamW's, on weight matrices only.", ge=0)
    clip: float = setting(1.0, "Gradient clipping", "The largest gradient norm.", gt=0)
    accumulation: int = setting(1, "Batches per step", "Their gradients are averaged.", ge=1)
    optimizer: Literal["adamw", "paged-adamw"] = setting(
        "adamw", "Optimizer", "Paged AdamW needs CUDA and bitsandbytes."
    )
    keep: Literal["best", "last"] = setting(
        "best", "Epoch to keep", "The best on validation, or the last."
    )
    checkpoint_seconds: int = setting(
        60,
        "Seconds between checkpoints",
        "A stopped training resumes from the last checkpoint.",
        ge=0,
    )
    holdout: float = setting(
        0.1,
        "Share held out",
        "Set aside for validation when no validation dataset is given.",
        ge=0,
        le=0.5,
    )
    max_items: int | None = setting(None, "Most training items", "Train on a seeded sample.", ge=1)
    max_validation: int | None = setting(
        500, "Most validation items", "Validate on a seeded sample.", ge=1
    )


class ModelSettings(LoopSettings):
    """The settings of a recipe that starts from a pretrained model."""

    model: str = setting(
        "google-bert/bert-base-cased",
        "Model to start from",
        "A Hugging Face model's name, or a folder.",
        min_length=1,
    )
    batch_size: int = setting(16, "Batch size", "Items in a batch.", ge=1)
    max_tokens: int | None = setting(
        None,
        "Longest item, in tokens",
        "Longer items are left out and counted. Not set: the model's own limit.",
        ge=1,
    )


class EncoderSettings(ModelSettings):
    """The settings of a recipe that can train all of a model, a part of it, or an adapter."""

    layers: Layers = None
    freeze_embeddings: FrozenEmbeddings = False
    rank: int | None = setting(
        None,
        "Adapter's rank",
        "Train only a LoRA adapter this wide, and the heads. Not set: train every weight.",
        ge=1,
    )
    frozen_layers: FrozenLayers = 0
    dropout: bool = setting(
        True,
        "Dropout in the model",
        "It costs time on a processor, and a single epoch does not need it.",
    )


def starting_point(model: str) -> str:
    """Return what to load for the setting `model`, which may name a system that is shipped.

    A folder of the same name comes first.
    """
    shipped = {path.parent.name: str(path.parent) for path in MODELS.glob("*/*.safetensors")}
    return model if Path(model).is_dir() else shipped.get(model, model)


def parse_value(text: str) -> str | None:
    """Read a setting's value as a person typed it: 'none' or nothing unsets it."""
    return None if text.strip().lower() in ("", "none") else text


def parse_values(text: str) -> list[str | None]:
    """Read several values of a setting, with commas between them."""
    return [parse_value(value.strip()) for value in text.split(",") if value.strip()]


class Preset(Record):
    """A named choice of a recipe's settings, such as 'small'."""

    description: str
    settings: dict[str, Any]


class RecipeInfo(Record):
    """A recipe as its TOML file describes it."""

    name: str
    task: str
    title: str
    description: str
    code: str
    settings_code: str
    """Both are `module:Class`."""
    presets: dict[str, Preset]
    also_learns_from: tuple[Kind, ...] = ()
    """Kinds of dataset that its task cannot be run on."""

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """The kinds of dataset that it can be trained on."""
        return (*task_named(self.task).kinds, *self.also_learns_from)

    @property
    def settings_type(self) -> type[LoopSettings]:
        """The class of the recipe's settings."""
        found: type[LoopSettings] = resolve_name(self.settings_code)
        return found

    def settings(self, preset: str, changes: Mapping[str, Any] | None = None) -> LoopSettings:
        """Return a preset's settings, with these changes."""
        if preset not in self.presets:
            raise NotFoundError(f"preset of '{self.name}'", preset, self.presets)
        values = self.presets[preset].settings | dict(changes or {})
        return parse_settings(self.settings_type, values)

    def implementation(self) -> Any:
        """The class that is a `Recipe`. Importing it loads torch."""
        return resolve_name(self.code)


@cache
def _recipes() -> dict[str, RecipeInfo]:
    texts = {path.stem: path.read_text(encoding="utf-8") for path in registry.listed("recipes")}
    return {name: RecipeInfo(name=name, **tomllib.loads(text)) for name, text in texts.items()}


def recipe_named(name: str) -> RecipeInfo:
    """Return a recipe. Raises NotFoundError for an unknown name."""
    if name not in _recipes():
        raise NotFoundError("recipe", name, _recipes())
    return _recipes()[name]


def list_recipes(task: str | None = None) -> list[RecipeInfo]:
    """Return every recipe, or those for one task."""
    return [recipe for recipe in _recipes().values() if task in (None, recipe.task)]
