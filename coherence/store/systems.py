"""Trained systems: a folder of weights each, which counts once its description is written."""

from pathlib import Path

from coherence.records.systems import TrainedSystem
from coherence.store import names
from coherence.store.atomic import replacing

_DESCRIPTION = "system.json"


class Systems:
    def __init__(self, root: Path) -> None:
        self._root = root

    def folder(self, name: str) -> Path:
        names.check_form(name)
        return self._root / name

    def register(self, system: TrainedSystem) -> None:
        with replacing(self.folder(system.name) / _DESCRIPTION, own=True) as file:
            file.write(system.model_dump_json(indent=2).encode())

    def all(self, task: str | None = None) -> list[TrainedSystem]:
        paths = sorted(self._root.glob(f"*/{_DESCRIPTION}"))
        found = (TrainedSystem.model_validate_json(path.read_bytes()) for path in paths)
        return [system for system in found if task in (None, *system.tasks)]

    def find(self, name: str) -> TrainedSystem | None:
        return next((system for system in self.all() if system.name == name), None)
