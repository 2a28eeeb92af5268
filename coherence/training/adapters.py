"""Adds a LoRA adapter to a pretrained model, and saves it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import peft
import torch
from peft.tuners.lora import Linear
from torch import Tensor
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from coherence.backends import hub
from coherence.backends.devices import processor_has
from coherence.backends.models import Pretrained


def pinned_revision(name: str) -> str:
    """What an adapter notes of its base: a hub model's whole commit, or a folder's hash."""
    folder = hub.local_folder(name)
    return folder.name if folder and not Path(name).expanduser().is_dir() else hub.revision(name)


def with_adapter(
    pretrained: Pretrained, rank: int, frozen_layers: int = 0, **lora: Any
) -> Pretrained:
    """Give a model a trainable adapter on all its linear layers, and train its new head whole.

    Args:
        pretrained: If it was loaded with an adapter to train, it keeps that one.
        rank: The width of a new adapter.
        frozen_layers: A new adapter leaves out this many first layers, so no gradient enters them.
        lora: Changes to a new adapter's `peft.LoraConfig`.
    """
    model = pretrained.model
    if not isinstance(model, peft.PeftModel):
        unused = ["pooler"] if getattr(model, "pooler", None) else []
        left_out = "|".join([*unused, *map(str, range(frozen_layers))])
        heads = {
            key.rpartition(".")[0]
            for key in pretrained.untrained
            if key.split(".")[0] not in unused
        }
        usual = {"lora_alpha": rank, "target_modules": "all-linear"}
        adapter = peft.LoraConfig(
            revision=pinned_revision(pretrained.name),
            r=rank,
            exclude_modules=rf"(.*\.)?({left_out})\..*" if left_out else None,
            fan_in_fan_out=any(isinstance(layer, Conv1D) for layer in model.modules()),
            modules_to_save=sorted(heads) or None,
            **usual | lora,
        )
        model = peft.get_peft_model(model, adapter)
    plain = pretrained.precision == "float32" and not model.active_peft_config.lora_dropout
    if plain and model.device.type == "cpu" and processor_has("bfloat16"):
        _multiply_in_bfloat16(model.get_base_model())
    return replace(pretrained, model=model)


def _multiply_in_bfloat16(model: Any) -> None:
    """The adapter's weights, their updates and the sums between layers stay in float32."""
    for layer in model.modules():
        if isinstance(layer, Linear):
            layer.forward = _MergedLinear(layer)
        # To generate, transformers calls a model's encoder by itself.
        elif isinstance(layer, PreTrainedModel):
            layer.forward = torch.autocast("cpu", torch.bfloat16)(layer.forward)
    # On a processor, the fused attention's backward pass is slow in bfloat16.
    model.set_attn_implementation("eager")


class _MergedLinear:
    """Runs a layer and its adapter as one product, with weights that are summed once a step.

    On a processor, the adapter's own narrow products and sums cost as much as the layer does.
    """

    def __init__(self, layer: Linear) -> None:
        (name,) = layer.active_adapters
        self._down, self._up = layer.lora_A[name].weight, layer.lora_B[name].weight
        self._scale, base = layer.scaling[name], layer.get_base_layer()
        self._weight = base.weight.T if layer.fan_in_fan_out else base.weight
        self._bias = None if base.bias is None else base.bias.bfloat16()
        self._summed_at: tuple[Tensor, Tensor] | None = None

    def __call__(self, values: Tensor) -> Tensor:
        with torch.inference_mode(False), torch.no_grad(), torch.autocast("cpu", enabled=False):
            parts = self._down, self._up
            if not (self._summed_at and all(map(torch.equal, parts, self._summed_at))):
                self._summed_at = self._down.clone(), self._up.clone()
                down, up = self._down.bfloat16(), (self._scale * self._up).bfloat16()
                summed = (up @ down).add_(self._weight)
                self._rounded = summed, self._bias, down, up, self._scale
        multiply: Any = _Product.apply
        found: Tensor = multiply(values.bfloat16(), *parts, self._rounded)
        return found


class _Product(torch.autograd.Function):
    """A product with summed weights, whose gradient goes to the adapter's two matrices."""

    @staticmethod
    def forward(context: Any, values: Tensor, _down: Tensor, _up: Tensor, rounded: Any) -> Tensor:
        context.rounded = rounded
        context.save_for_backward(values)
        return torch.nn.functional.linear(values, *rounded[:2])

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (values,), (summed, _, down, up, scale) = context.saved_tensors, context.rounded
        inputs, outputs = values.flatten(0, -2), gradients[0].flatten(0, -2)
        return (
            (outputs @ summed).view_as(values) if context.needs_input_grad[0] else None,
            (outputs @ up).T @ inputs,
            outputs.T @ (inputs @ down.T) * scale,
            None,
        )


def half_precision(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return weights as they are saved: half the size, and on the processor."""
    return {name: value.detach().half().cpu().contiguous() for name, value in weights.items()}


def save_adapter(model: Any, folder: Path) -> None:
    """Write only the adapter, which names its base model."""
    weights = half_precision(model.state_dict())
    model.save_pretrained(folder, state_dict=weights, save_embedding_layers=False)
