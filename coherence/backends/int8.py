"""Rounds any model's linear layers to eight-bit integers, for the precision `int8`.

Plain rounding changes a fifth of a small language model's choices, because a few of a layer's
inputs are far larger than the rest. So the inputs are centred and evened out (as in SmoothQuant,
Xiao et al. 2023), mixed by a rotation (as in QuaRot, Ashkboos et al. 2024), and then rounded with
a step for each token. The weights undo all three.

It calls oneDNN through private operators of torch, whose version is pinned.
"""

from collections import defaultdict
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn

from coherence.backends.devices import best_device, processor_has
from coherence.records.errors import InputError

_LEVELS, _WITHOUT_VNNI = 127, 80
"""Without VNNI, two products are added in 16 bits, which all 127 levels would often overflow."""
_MIDDLE = 128
_BLOCK = 32
_ROTATION = reduce(torch.kron, [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * 5) / _BLOCK**0.5
_SAMPLE = (
    "A: Good morning. I'd like to book a table for 4 at 7:30, if you have one.\n"
    "B: Sorry, we're full tonight! Would Friday do?\n"
    "A: Hmm, no. My sister flies back to Lisbon on Thursday.\n"
    "The river rose by two metres in March 1947, and (according to the council's report) most of "
    'the lower town had to be rebuilt. Why did nobody expect it? "We had never measured it," said '
    "one engineer."
)
"""It shows which inputs tend to be large. No range is taken from it, so no text is clipped."""


def is_available() -> bool:
    """Say whether models run on a processor that multiplies eight-bit integers quickly."""
    is_wide = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return is_wide and best_device() == "cpu" and torch.backends.mkldnn.is_available()


def require_available() -> None:
    """Refuse a device on which integers would be slow, or could not be multiplied at all."""
    if not is_available():
        raise InputError(
            "int8 is for x86 processors with AVX2, and this model would run on a GPU or another "
            "processor. Set precision=float32, or precision=bfloat16 on a GPU."
        )


class RoundedWeights:
    """A matrix in eight bits, with a step for each row.

    Args:
        small_inputs: The inputs' levels are mostly near zero, and so cannot overflow.
    """

    def __init__(self, weight: Tensor, *, small_inputs: bool = False) -> None:
        most = _LEVELS if small_inputs or processor_has("int8") else _WITHOUT_VNNI
        self._steps = weight.abs().amax(1).clamp(min=1e-12) / most
        levels = self._levels(weight).to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)

    def times(
        self, levels: Tensor, zero: int = 0, bias: Tensor | None = None, *, gelu: bool = False
    ) -> Tensor:
        """Multiply by inputs from 0 to 255, whose fractions are dropped, less `zero`."""
        # Only the conversion by way of int32 is vectorised.
        given = levels.to(torch.int32).to(torch.uint8)
        weights = (self._packed, self._steps, self._zeros, bias)
        then: tuple[str, list[float], str] = ("gelu", [], "none") if gelu else ("none", [], "")
        found: Tensor = torch.ops.onednn.qlinear_pointwise(
            given, 1.0, zero, *weights, 1.0, 0, torch.float32, *then
        )
        return found

    def as_rounded(self, weight: Tensor) -> Tensor:
        """Return the values that stand for those of the matrix that this was made from."""
        return self._levels(weight) * self._steps[:, None]

    def _levels(self, weight: Tensor) -> Tensor:
        return (weight / self._steps[:, None]).round_()


def _rotated(values: Tensor) -> Tensor:
    blocks = values.reshape(-1, _BLOCK)
    mixed: Tensor = torch.ops.mkldnn._linear_pointwise(blocks, _ROTATION, None, "none", [], "")
    return mixed.view(values.shape)


class _Linear(nn.Module):
    """A linear layer in eight bits. A token's result does not depend on its batch."""

    def __init__(self, weight: Tensor, bias: Tensor | None, inputs: Tensor) -> None:
        super().__init__()
        mean, spread = inputs.mean(0), inputs.std(0)
        scale = ((spread + 0.3 * spread.median() + 1e-8) / (weight.norm(dim=0) + 1e-8)).sqrt()
        self._factor, self._offset = 1 / scale, -mean / scale
        self._weights = RoundedWeights(_rotated(weight * scale))
        self._bias = weight @ mean + (0 if bias is None else bias)
        self._middle = torch.tensor(_MIDDLE + 0.5)
        # Models read its type and shape. It takes no memory, and any other use of it would show.
        self.weight = torch.tensor(torch.nan).expand(weight.shape)

    def forward(self, values: Tensor) -> Tensor:
        if not values.numel():
            return values.new_empty(*values.shape[:-1], len(self._bias))
        mixed = _rotated(torch.addcmul(self._offset, values.detach(), self._factor))
        step = mixed.abs().amax(-1, keepdim=True).clamp_(min=1e-12).div_(_LEVELS)
        levels = torch.addcmul(self._middle, mixed, step.reciprocal(), out=mixed)
        found = self._weights.times(levels, _MIDDLE)
        return torch.addcmul(self._bias, found, step, out=found)


@torch.no_grad()
def round_layers(model: Any, tokenizer: Any) -> None:
    """Replace the linear layers through which a text's tokens pass. It cannot be trained after."""
    from transformers.pytorch_utils import Conv1D

    names = {
        each: name for name, each in model.named_modules() if type(each) in (nn.Linear, Conv1D)
    }
    seen: dict[Any, list[Tensor]] = defaultdict(list)

    def note(layer: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        # A decoder's first token is unlike all others.
        seen[layer].append(arguments[0].flatten(0, -2)[1:])

    hooks = [layer.register_forward_pre_hook(note) for layer in names]
    ids = tokenizer(_SAMPLE, truncation=True, return_tensors="pt")["input_ids"]
    decoded = {"decoder_input_ids": ids} if model.config.is_encoder_decoder else {}
    (model if model.can_generate() else model.base_model)(input_ids=ids, **decoded)
    for hook in hooks:
        hook.remove()
    while names:
        layer, name = names.popitem()
        rows = seen.pop(layer, [])
        weight = layer.weight.t() if type(layer) is Conv1D else layer.weight
        if sum(map(len, rows)) >= _BLOCK and weight.shape[1] % _BLOCK == 0:
            model.set_submodule(name, _Linear(weight, layer.bias, torch.cat(rows)))
