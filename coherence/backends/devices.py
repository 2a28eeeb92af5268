"""Chooses the device that models run on."""

import os
import re
from functools import cache, partial, wraps
from typing import Any, TypeVar

M = TypeVar("M")

_ALL_GPUS = "auto"
_OUT_OF_MEMORY = re.compile(r"out of memory|can(no|')t allocate memory|not enough memory", re.I)
_INSTRUCTIONS = {
    "bfloat16": ("avx512_bf16", "amx_bf16", "bf16"),
    "float16": ("avx512_fp16", "amx_fp16", "fp16_arith"),
    "int8": ("avx512_vnni", "avx_vnni"),
}
"""As torch names them, on x86 and on Arm."""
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


def processor_has(precision: str) -> bool:
    """Say whether the processor has instructions for a precision, without which it is very slow."""
    import torch

    has = torch.cpu.get_capabilities()
    return precision not in _INSTRUCTIONS or any(map(has.get, _INSTRUCTIONS[precision]))


def multiply_in_float32(model: Any) -> None:
    """Have a model that is held in fewer bits widen the factors of each matrix product."""
    import torch
    from torch.nn import functional

    products = {
        *(functional.linear, functional.scaled_dot_product_attention),
        *(torch.addmm, torch.baddbmm, torch.bmm, torch.einsum, torch.matmul, torch.Tensor.matmul),
    }

    def widened(value: Any) -> Any:
        return value.float() if torch.is_tensor(value) and value.is_floating_point() else value

    class Widening(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, call: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            if call not in products:
                return call(*args, **kwargs or {})
            named = {key: widened(value) for key, value in (kwargs or {}).items()}
            first = next(value for value in args if torch.is_tensor(value))
            return call(*map(widened, args), **named).to(first.dtype)

    def within(forward: Any) -> Any:
        @wraps(forward)
        def widening(*args: Any, **kwargs: Any) -> Any:
            with Widening():
                return forward(*args, **kwargs)

        return widening

    # An encoder-decoder's encoder is also called by itself.
    for part in (model, *([model.get_encoder()] if model.config.is_encoder_decoder else ())):
        part.forward = within(part.forward)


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
