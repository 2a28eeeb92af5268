"""Chooses the device that models run on."""

import os
from functools import cache


@cache
def best_device() -> str:
    """Return COHERENCE_DEVICE if it is set, else CUDA, else Apple's GPU, else the processor."""
    import torch

    if chosen := os.environ.get("COHERENCE_DEVICE"):
        return chosen
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
