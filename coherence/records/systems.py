"""The records that name a system and describe a trained one."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from coherence import registry
from coherence.records.base import Record


class TrainedSystem(Record):
    """A system that was trained in this workspace."""

    name: str
    task: str
    recipe: str
    """The recipe's name, which tells the task how to load the weights."""
    digest: str
    """A hash of the saved files, which serves as the model's revision."""
    details: dict[str, Any] = Field(default_factory=dict)

    @property
    def tasks(self) -> tuple[str, ...]:
        """The task that it was trained for, and the others that it can therefore do."""
        return (self.task, *registry.merged("also_trained_for").get(self.task, ()))


class SystemSpec(Record):
    """A system's name, resolved: `text` as typed, and `target` without its prefix."""

    text: str
    kind: Literal["builtin", "hf", "openai", "py", "trained"]
    target: str
    trained: TrainedSystem | None = None
    folder: Path | None = None
    """Where a trained system's files are."""

    @property
    def model(self) -> str:
        """What to load: a trained system's folder, or else the name."""
        return str(self.folder or self.target)
