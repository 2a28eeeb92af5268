"""Coherence: a workbench for evaluating dialogue models. Start from `Workbench`."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from coherence.records.version import __version__

if TYPE_CHECKING:
    from coherence.records.datasets import Dataset
    from coherence.records.errors import InputError
    from coherence.records.figures import Difference, Estimate
    from coherence.records.items import Dialogue, Turn
    from coherence.records.jobs import Run
    from coherence.workbench import Workbench

# Hugging Face's libraries read these when they are imported. Without the second, loading a model
# that has no safetensors file asks an outside service to convert it.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")

__all__ = [
    "Dataset",
    "Dialogue",
    "Difference",
    "Estimate",
    "InputError",
    "Run",
    "Turn",
    "Workbench",
    "__version__",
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
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts quickly.
    if name not in _HOMES:
        raise AttributeError(f"module 'coherence' has no attribute '{name}'")
    return getattr(import_module(f"coherence.{_HOMES[name]}"), name)
