"""The systems on offer for a task, and what a system's name stands for."""

import tomllib
from functools import cache
from typing import Any, Literal

from pydantic import Field

from coherence import registry
from coherence.backends.hub import is_downloaded
from coherence.evaluation.task import AnyTask, builtin_settings
from coherence.records.base import Record
from coherence.records.errors import InputError, NotFoundError
from coherence.records.resources import MODELS
from coherence.records.systems import SystemSpec
from coherence.store.workspace import Workspace

_PREFIXES: tuple[Literal["hf", "openai", "py"], ...] = ("hf", "openai", "py")


def resolve_system(
    workspace: Workspace, task: AnyTask, text: str, *, allow_code: bool = False
) -> SystemSpec:
    """Turn a system's name into the specification that a task loads.

    Args:
        allow_code: Accept a 'py:' system. Only the command line and Python may, never a page.
    """
    workspace.actor.require("start models")
    text = text.strip()
    for prefix in _PREFIXES:
        if text.startswith(f"{prefix}:"):
            if prefix == "py" and not allow_code:
                raise InputError(
                    "A py: system runs your own code, so only the command line accepts it. "
                    f"Use `coherence run {task.name} DATASET --system {text}`."
                )
            return SystemSpec(text=text, kind=prefix, target=text.removeprefix(f"{prefix}:"))
    trained = workspace.systems.all(task.name)
    for system in trained:
        if system.name == text:
            folder = workspace.systems.folder(text)
            return SystemSpec(text=text, kind="trained", target=text, trained=system, folder=folder)
    # After the trained systems, which keep a name that a later version has given to its own.
    if text in task.builtins:
        return SystemSpec(text=text, kind="builtin", target=text)
    installed = {one.name: one.code for one in registry.listed("systems") if one.task == task.name}
    if text in installed:
        return SystemSpec(text=text, kind="py", target=installed[text])
    if problem := workspace.systems.damaged().get(text):
        raise InputError(problem)
    known = [*task.builtins, *installed, *(system.name for system in trained)]
    example = text if "/" in text else "MODEL_OR_FOLDER"
    fix = f"Name a Hugging Face model as hf:{example}."
    raise NotFoundError(f"system for '{task.name}'", text, known, fix)


class AvailableSystem(Record):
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
def presets(task: str) -> tuple[AvailableSystem, ...]:
    """Return the Hugging Face models that models/systems/ suggests for a task."""
    offers = []
    for path in sorted((MODELS / "systems").glob("*.toml")):
        contents = tomllib.loads(path.read_text(encoding="utf-8"))
        if task in contents["tasks"]:
            offers += [AvailableSystem(**entry) for entry in contents["system"]]
    return tuple(offers)


def preset_settings(task: str, system: str) -> dict[str, Any]:
    """Return the settings that go with a built-in or suggested system, or none for any other."""
    suggested = (offer.settings for offer in presets(task) if offer.name == system)
    return next(suggested, builtin_settings(task, system))


def available_systems(workspace: Workspace, task: AnyTask) -> list[AvailableSystem]:
    """Return the built-in, trained, installed and suggested systems for a task."""
    trained, installed = workspace.systems.all(task.name), registry.listed("systems")
    described = {
        **task.builtins,
        **{one.name: one.description for one in installed if one.task == task.name},
        **{one.name: f"Trained here with the recipe {one.recipe}." for one in trained},
    }
    own = (AvailableSystem(name=name, description=text) for name, text in described.items())
    return [*own, *presets(task.name)]
