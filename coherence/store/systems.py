"""Trained systems: a folder of weights each, which counts once its description is written."""

from pathlib import Path

from coherence.records.errors import InputError
from coherence.records.systems import TrainedSystem
from coherence.store import names
from coherence.store.atomic import atomic_write

_DESCRIPTION = "system.json"


class Systems:
    """The systems that were trained in this workspace."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def folder(self, name: str) -> Path:
        """Return the folder for a system's files, whether or not it exists."""
        names.check_form(name)
        return self._root / name

    def register(self, system: TrainedSystem) -> None:
        """Write a system's description, which makes it available."""
        with atomic_write(self.folder(system.name) / _DESCRIPTION, own=True) as file:
            file.write(system.model_dump_json(indent=2).encode())

    def all(self, task: str | None = None) -> list[TrainedSystem]:
        """List the systems that can do a task, or all, without those that are damaged."""
        found = filter(None, map(_read, self._descriptions()))
        return [system for system in found if task in (None, *system.tasks)]

    def find(self, name: str) -> TrainedSystem | None:
        """Return a trained system, or None.

        A damaged one is an error, so that its weights are not taken for leftovers.
        """
        if problem := self.damaged().get(name):
            raise InputError(problem)
        return next((system for system in self.all() if system.name == name), None)

    def damaged(self) -> dict[str, str]:
        """Say what to do about each system whose description is damaged, by its name."""
        return {
            path.parent.name: f"The description of the trained system '{path.parent.name}' is "
            f"damaged. Put a backup's copy at {path}, or delete its folder and train it again."
            for path in self._descriptions()
            if _read(path) is None
        }

    def _descriptions(self) -> list[Path]:
        return sorted(self._root.glob(f"*/{_DESCRIPTION}"))


def _read(path: Path) -> TrainedSystem | None:
    try:
        return TrainedSystem.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        return None
