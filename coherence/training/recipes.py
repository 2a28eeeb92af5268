"""Training recipes by name, with their presets and common settings. Nothing here loads torch."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any

from coherence import registry
from coherence.records.base import Record
from coherence.records.errors import NotFoundError
from coherence.records.settings import parse_settings
from coherence.training.settings import LoopSettings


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
        return parse_settings(
            self.settings_type, self.presets[preset].settings | dict(changes or {})
        )

    def implementation(self) -> Any:
        """The class that is a `Recipe`. Importing it loads torch."""
        return resolve_name(self.code)


@cache
def _recipes() -> dict[str, RecipeInfo]:
    found = (
        RecipeInfo(name=path.stem, **tomllib.loads(path.read_text(encoding="utf-8")))
        for path in registry.listed("recipes")
    )
    return {recipe.name: recipe for recipe in found}


def recipe_named(name: str) -> RecipeInfo:
    """Return a recipe. Raises NotFoundError for an unknown name."""
    if name not in _recipes():
        raise NotFoundError("recipe", name, _recipes())
    return _recipes()[name]


def list_recipes(task: str | None = None) -> list[RecipeInfo]:
    """Return every recipe, or those for one task."""
    return [recipe for recipe in _recipes().values() if task in (None, recipe.task)]
