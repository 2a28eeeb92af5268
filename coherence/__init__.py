"""Coherence: a workbench for evaluating dialogue models. Start from `Workbench`."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from coherence.records.version import __version__

if TYPE_CHECKING:
    from coherence.backends.plugins import load_object as load_object
    from coherence.evaluation.task import Case as Case
    from coherence.evaluation.task import Loaded as Loaded
    from coherence.evaluation.task import Task as Task
    from coherence.records.base import Record as Record
    from coherence.records.datasets import Dataset as Dataset
    from coherence.records.errors import InputError as InputError
    from coherence.records.explanations import Explanation as Explanation
    from coherence.records.figures import Difference as Difference
    from coherence.records.figures import Estimate as Estimate
    from coherence.records.items import Dialogue as Dialogue
    from coherence.records.items import Turn as Turn
    from coherence.records.jobs import Run as Run
    from coherence.records.orders import seeded as seeded
    from coherence.records.systems import SystemSpec as SystemSpec
    from coherence.registry import Feature as Feature
    from coherence.registry import ResultsView as ResultsView
    from coherence.registry import Screen as Screen
    from coherence.registry import System as System
    from coherence.workbench import Workbench as Workbench

# Hugging Face's libraries read these when they are imported. Without the second, loading a model
# that has no safetensors file asks an outside service to convert it.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
# torch's idle threads would otherwise spin, and starve another run on the same cores.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

_HOMES = {
    "Dataset": "records.datasets",
    "Dialogue": "records.items",
    "Difference": "records.figures",
    "Estimate": "records.figures",
    "Explanation": "records.explanations",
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
__all__ = ["__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts quickly.
    if name not in _HOMES:
        raise AttributeError(f"module 'coherence' has no attribute '{name}'")
    return getattr(import_module(f"coherence.{_HOMES[name]}"), name)
