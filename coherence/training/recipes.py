"""Training recipes by name, with their presets and common settings. Nothing here loads torch."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Annotated, Any, Literal

from pydantic import Field

from coherence import registry
from coherence.records.base import Record, parse_settings
from coherence.records.errors import NotFoundError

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


class LoopSettings(Record):
    """The settings that every recipe has."""

    epochs: int = Field(
        default=3, ge=0, title="Epochs", description="0 saves the untrained start, to compare with."
    )
    learning_rate: float = Field(
        default=5e-5, gt=0, title="Learning rate", description="Its peak; it then falls to zero."
    )
    warmup: float = Field(
        default=0.0,
        ge=0,
        le=1,
        title="Warm-up",
        description="The share of steps over which the learning rate rises.",
    )
    weight_decay: float = Field(
        default=0.01, ge=0, title="Weight decay", description="AdamW's, on weight matrices only."
    )
    clip: float = Field(
        default=1.0, gt=0, title="Gradient clipping", description="The largest gradient norm."
    )
    accumulation: int = Field(
        default=1, ge=1, title="Batches per step", description="Their gradients are averaged."
    )
    optimizer: Literal["adamw", "paged-adamw"] = Field(
        default="adamw", title="Optimizer", description="Paged AdamW needs CUDA and bitsandbytes."
    )
    keep: Literal["best", "last"] = Field(
        default="best", title="Epoch to keep", description="The best on validation, or the last."
    )
    checkpoint_seconds: int = Field(
        default=60,
        ge=0,
        title="Seconds between checkpoints",
        description="A stopped training resumes from the last checkpoint.",
    )
    holdout: float = Field(
        default=0.1,
        ge=0,
        le=0.5,
        title="Share held out",
        description="Set aside for validation when no validation dataset is given.",
    )
    max_items: int | None = Field(
        default=None, ge=1, title="Most training items", description="Train on a seeded sample."
    )
    max_validation: int | None = Field(
        default=500, ge=1, title="Most validation items", description="Validate on a seeded sample."
    )


class ModelSettings(LoopSettings):
    """The settings of a recipe that starts from a pretrained model."""

    model: str = Field(
        default="google-bert/bert-base-cased",
        min_length=1,
        title="Model to start from",
        description="A Hugging Face model's name, or a folder.",
    )
    batch_size: int = Field(default=16, ge=1, title="Batch size", description="Items in a batch.")
    max_tokens: int | None = Field(
        default=None,
        ge=1,
        title="Longest item, in tokens",
        description="Longer items are left out and counted. Not set: the model's own limit.",
    )


class EncoderSettings(ModelSettings):
    """The settings of a recipe that can also cut a model's layers and freeze its embeddings."""

    layers: Layers = None
    freeze_embeddings: FrozenEmbeddings = False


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
