"""Runs a sentence encoder in eight-bit integers, which an x86 processor multiplies twice as fast.

Its inputs' ranges are fixed beforehand, which is quicker than the general way in `int8`.
"""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from coherence.backends import int8

_TOKENS_PER_BATCH = 512
"""So few that a layer's values stay in the processor's cache."""
_LEVELS = 255
_SMOOTHING = 0.8
"""How much of the difference between the inputs' ranges is moved into the weights."""
_LEAST_OF_GELU = -0.2


def is_supported(encoder: Any) -> bool:
    """Whether this encoder runs on a processor on which eight bits are quicker."""
    is_plain = hasattr(encoder[0], "auto_model") and encoder.dtype == torch.float32
    return is_plain and encoder.device.type == "cpu" and int8.is_available()


class _Inputs:
    """A hook that notes the least, the greatest and the mean value of each of a layer's inputs."""

    def __init__(self) -> None:
        self.seen: list[Tensor] = []

    def __call__(self, _layer: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        rows = arguments[0].flatten(0, -2)
        self.seen.append(torch.stack([rows.amin(0), rows.amax(0), rows.mean(0)]))

    def summary(self) -> tuple[Tensor, Tensor, Tensor]:
        least, greatest, mean = torch.stack(self.seen).unbind(1)
        return least.amin(0), greatest.amax(0), mean.mean(0)


class _Linear(nn.Module):
    """Each input has a fixed step of its own, so a text's result does not depend on its batch."""

    def __init__(self, layer: nn.Linear, inputs: _Inputs) -> None:
        super().__init__()
        weight, (least, greatest, mean) = layer.weight.detach(), inputs.summary()
        spans = (greatest - least).clamp(min=1e-3)
        smooth = spans**_SMOOTHING / weight.abs().amax(0).clamp(min=1e-6) ** (1 - _SMOOTHING)
        step = smooth * (spans / smooth).max() / _LEVELS
        # What follows an activation is mostly near zero, and so cannot overflow.
        one_sided = bool(least.min() > _LEAST_OF_GELU)
        zero = least if one_sided else (least + greatest - _LEVELS * step) / 2
        self._factor, self._offset = 1 / step, 0.5 - zero / step
        scaled = weight * step
        self._weights = int8.RoundedWeights(scaled, small_inputs=one_sided)
        # The bias makes up for the weights' rounding, at the mean input.
        self._bias = weight @ mean - self._weights.as_rounded(scaled) @ ((mean - zero) / step)
        if layer.bias is not None:
            self._bias += layer.bias.detach()
        self.gelu = False

    def forward(self, values: Tensor) -> Tensor:
        levels = torch.addcmul(self._offset, values, self._factor).clamp_(0, _LEVELS)
        return self._weights.times(levels, bias=self._bias, gelu=self.gelu)


class EightBitEncoder:
    """A copy of a sentence encoder whose linear layers are rounded to eight bits.

    Args:
        sample: Texts like those to come, from which the ranges of the layers' inputs are taken.
    """

    def __init__(self, encoder: Any, sample: Sequence[str]) -> None:
        from transformers.activations import GELUActivation

        self._encoder = copy.deepcopy(encoder)
        model = self._encoder[0].auto_model
        # On sentences, plain attention is quicker than the kernel for long inputs.
        model.set_attn_implementation("eager")
        layers = {name: each for name, each in model.named_modules() if type(each) is nn.Linear}
        inputs: dict[str, _Inputs] = defaultdict(_Inputs)
        for name, layer in layers.items():
            layer.register_forward_pre_hook(inputs[name])
        self(sample)
        for name, layer in layers.items():
            if inputs[name].seen:
                model.set_submodule(name, _Linear(layer, inputs[name]))
        for block in model.modules():
            if type(getattr(block, "intermediate_act_fn", None)) is GELUActivation:
                block.dense.gelu, block.intermediate_act_fn = True, nn.Identity()

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Embed texts as unit vectors."""
        tokenizer, longest = self._encoder.tokenizer, self._encoder.max_seq_length
        rows = tokenizer(list(texts), truncation=True, max_length=longest)["input_ids"]
        found: dict[int, Tensor] = {}
        for batch in _batches(rows):
            real = [torch.tensor(rows[k]) for k in batch]
            ids = nn.utils.rnn.pad_sequence(real, True, tokenizer.pad_token_id)
            mask = torch.arange(ids.shape[1]) < torch.tensor(list(map(len, real)))[:, None]
            features = self._encoder({"input_ids": ids, "attention_mask": mask.long()})
            found.update(zip(batch, features["sentence_embedding"], strict=True))
        return nn.functional.normalize(torch.stack([found[k] for k in range(len(rows))])).numpy()


def _batches(rows: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Sorted by tokens, and not by characters, a batch has next to no padding."""
    batch: list[int] = []
    for index in sorted(range(len(rows)), key=lambda k: len(rows[k])):
        if batch and (len(batch) + 1) * len(rows[index]) > _TOKENS_PER_BATCH:
            yield batch
            batch = []
        batch.append(index)
    yield batch
