"""Coherence: a workbench for evaluating dialogue models. Start from `Workbench`."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from coherence.records.version import __version__

if TYPE_CHECKING:
    from coherence.backends.plugins import load_object
    from coherence.evaluation.task import Case, Loaded, Task
    from coherence.records.base import Record
    from coherence.records.datasets import Dataset
    from coherence.records.errors import InputError
    from coherence.records.figures import Difference, Estimate
    from coherence.records.items import Dialogue, Turn
    from coherence.records.jobs import Run
    from coherence.records.orders import seeded
    from coherence.records.systems import SystemSpec
    from coherence.registry import Feature, ResultsView, Screen, System
    from coherence.workbench import Workbench

# Hugging Face's libraries read these when they are imported. Without the second, loading a model
# that has no safetensors file asks an outside service to convert it.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")

__all__ = [
    "Case",
    "Dataset",
    "Dialogue",
    "Difference",
    "Estimate",
    "Feature",
    "InputError",
    "Loaded",
    "Record",
    "ResultsView",
    "Run",
    "Screen",
    "System",
    "SystemSpec",
    "Task",
    "Turn",
    "Workbench",
    "__version__",
    "load_object",
    "seeded",
]

_HOMES = {
    "Dataset": "records.datasets",
    "Dialogue": "records.items",
    "Difference": "records.figures",
    "Estimate": "records.figures",
    "InputError": "records.errors",
    "Run": "records.jobs",
    "Turn": "records.items",
    "Workbench": "workbench",
    # For packages that add a task or a system.
    "Case": "evaluation.task",
    "Loaded": "evaluation.task",
    "Task": "evaluation.task",
    "Feature": "registry",
    "System": "registry",
    "Screen": "registry",
    "ResultsView": "registry",
    "Record": "records.base",
    "SystemSpec": "records.systems",
    "load_object": "backends.plugins",
    "seeded": "records.orders",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts quickly.
    if name not in _HOMES:
        raise AttributeError(f"module 'coherence' has no attribute '{name}'")
    return getattr(import_module(f"coherence.{_HOMES[name]}"), name)
