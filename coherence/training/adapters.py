"""Adds a LoRA adapter to a pretrained model, and saves it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import peft
import torch
from peft.tuners.lora import Linear
from torch import Tensor

from coherence.backends import hub
from coherence.backends.devices import processor_has_bfloat16
from coherence.backends.models import Pretrained, load_unshared


def pinned_revision(name: str) -> str:
    """What an adapter notes of its base: a hub model's whole commit, or a folder's hash."""
    folder = hub.local_folder(name)
    return folder.name if folder and not Path(name).expanduser().is_dir() else hub.revision(name)


def with_adapter(name: str, head: str, rank: int) -> Pretrained:
    """Load a model with a trainable adapter on all its linear layers.

    Args:
        name: A model, which gets a new adapter, or an adapter, which is trained further.
        head: The name of a transformers class, such as 'AutoModel'.
        rank: The width of a new adapter.
    """
    pretrained = load_unshared(name, head, train_adapter=True)
    model = pretrained.model
    if not isinstance(model, peft.PeftModel):
        adapter = peft.LoraConfig(
            revision=pinned_revision(name),
            r=rank,
            lora_alpha=rank,
            target_modules="all-linear",
            exclude_modules=".*pooler.*",
        )
        model = peft.get_peft_model(model, adapter)
    if model.device.type == "cpu" and processor_has_bfloat16():
        _multiply_in_bfloat16(model)
    return replace(pretrained, model=model)


def _multiply_in_bfloat16(model: Any) -> None:
    """The adapter's weights, their updates and the sums between layers stay in float32."""
    for layer in model.modules():
        if isinstance(layer, Linear):
            layer.base_layer.bfloat16()
            layer.cast_input_dtype_enabled = False
    # On a processor, the fused attention's backward pass is slow in bfloat16.
    model.get_base_model().set_attn_implementation("eager")
    model.forward = torch.autocast("cpu", torch.bfloat16)(model.forward)


def half_precision(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return weights as they are saved: half the size, and on the processor."""
    return {name: value.detach().half().cpu().contiguous() for name, value in weights.items()}


def save_adapter(model: Any, folder: Path) -> None:
    """Write only the adapter, which names its base model."""
    weights = half_precision(model.state_dict())
    model.save_pretrained(folder, state_dict=weights, save_embedding_layers=False)
