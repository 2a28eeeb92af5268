"""Chooses the device that models run on."""

import os
import re
from functools import cache, partial
from typing import Any, TypeVar

M = TypeVar("M")

_ALL_GPUS = "auto"
_OUT_OF_MEMORY = re.compile(r"out of memory|can(no|')t allocate memory|not enough memory", re.I)
MEMORY_ADVICE = (
    "The memory ran out. For a model, set precision=bfloat16, or precision=nf4 on a CUDA GPU; "
    f"start Coherence with COHERENCE_DEVICE={_ALL_GPUS} to spread it over all GPUs; or choose a "
    "smaller one."
)


@cache
def best_device() -> str:
    """Return COHERENCE_DEVICE if it names one, else CUDA, else Apple's GPU, else the processor."""
    import torch

    if (chosen := os.environ.get("COHERENCE_DEVICE")) and not spreads_models():
        return chosen
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def spreads_models() -> bool:
    """Say whether a model's layers are to be divided among all GPUs for inference."""
    return os.environ.get("COHERENCE_DEVICE") == _ALL_GPUS


def is_out_of_memory(error: Exception) -> bool:
    """Recognise a failed allocation, which torch reports in other words on each device."""
    said = isinstance(error, RuntimeError) and _OUT_OF_MEMORY.search(str(error))
    return bool(said) or isinstance(error, MemoryError)


def processor_has_bfloat16() -> bool:
    """Say whether the processor has instructions for bfloat16, without which it is very slow."""
    import torch

    has = torch.cpu.get_capabilities()
    return bool(has.get("avx512_bf16") or has.get("amx_bf16"))


def for_inference(model: M) -> M:
    """Send a model's matrix products to oneDNN, after which it can no longer be trained.

    torch's default, MKL, leaves AVX-512 unused on AMD's processors. This calls a private operator,
    `torch.ops.mkldnn._linear_pointwise`, so torch's version is pinned. Results differ only by
    rounding.
    """
    import torch
    from transformers.activations import NewGELUActivation
    from transformers.pytorch_utils import Conv1D

    if not isinstance(model, torch.nn.Module) or not _has_wide_instructions():
        return model
    layers: list[Any] = list(model.modules())
    for layer in layers:
        if type(layer) is NewGELUActivation:
            layer.forward = partial(torch.nn.functional.gelu, approximate="tanh")
        elif type(layer) in (torch.nn.Linear, Conv1D) and _is_supported(layer.weight):
            weight = layer.weight.t() if type(layer) is Conv1D else layer.weight
            layer.forward = partial(_linear, weight=weight, bias=layer.bias)
    return model


def _has_wide_instructions() -> bool:
    import torch

    wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return bool(wide and torch.backends.mkldnn.is_available())


def _is_supported(weight: Any) -> bool:
    import torch

    return bool(weight.device.type == "cpu" and weight.dtype == torch.float32)


def _linear(values: Any, weight: Any, bias: Any) -> Any:
    import torch

    if not values.numel():
        return torch.nn.functional.linear(values, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")
