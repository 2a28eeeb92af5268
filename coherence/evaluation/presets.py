"""The systems on offer for a task: built in, trained here, or suggested in models/systems/."""

import tomllib
from functools import cache
from typing import Any

from pydantic import Field

from coherence import registry
from coherence.backends.hub import is_downloaded
from coherence.evaluation.task import AnyTask
from coherence.records.base import Record
from coherence.records.resources import MODELS
from coherence.store.workspace import Workspace


class Offer(Record):
    """A system that the screens and `coherence list systems` offer for a task."""

    name: str
    description: str
    megabytes: int | None = None
    """The size of its download."""
    settings: dict[str, Any] = Field(default_factory=dict)

    @property
    def download_note(self) -> str:
        """A sentence on the size of the download, or nothing if there is none to make."""
        if self.megabytes is None or is_downloaded(self.name.removeprefix("hf:")):
            return ""
        return f"The first run downloads {self.megabytes:,} MB."


@cache
def presets(task: str) -> tuple[Offer, ...]:
    """Return the Hugging Face models that models/systems/ suggests for a task."""
    offers = []
    for path in sorted((MODELS / "systems").glob("*.toml")):
        contents = tomllib.loads(path.read_text(encoding="utf-8"))
        if task in contents["tasks"]:
            offers += [Offer(**entry) for entry in contents["system"]]
    return tuple(offers)


def preset_settings(task: str, system: str) -> dict[str, Any]:
    """Return the settings that go with a suggested system, or none for any other."""
    return next((offer.settings for offer in presets(task) if offer.name == system), {})


def available_systems(workspace: Workspace, task: AnyTask) -> list[Offer]:
    """Return the built-in, trained, installed and suggested systems for a task."""
    return [
        *(Offer(name=name, description=text) for name, text in task.builtins.items()),
        *(
            Offer(name=system.name, description=f"Trained here with the recipe {system.recipe}.")
            for system in workspace.systems.all(task.name)
        ),
        *(
            Offer(name=system.name, description=system.description)
            for system in registry.listed("systems")
            if system.task == task.name
        ),
        *presets(task.name),
    ]
