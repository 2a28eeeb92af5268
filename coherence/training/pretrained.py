"""What the recipes that fine-tune a Hugging Face model have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from peft import PeftModel
from torch import nn

from coherence.backends.models import Pretrained, load_config, load_unshared
from coherence.records.errors import InputError
from coherence.records.orders import seeded
from coherence.training.adapters import save_adapter, with_adapter
from coherence.training.loop import weight_decay_groups
from coherence.training.recipes import EncoderSettings, ModelSettings, starting_point
from coherence.training.validation import Figures, Validation

S = TypeVar("S", bound=ModelSettings)

_DEPTHS = ("encoder_layers", "decoder_layers", "num_decoder_layers", "num_hidden_layers")
_BATCHES_SORTED_TOGETHER = 20


def starting_model(settings: EncoderSettings, head: str, **options: Any) -> Pretrained:
    """Load a pretrained model to fine-tune, with a new head.

    Args:
        settings: They name the model, and say which of its weights to train.
        options: Changes to the model's configuration.
    """
    start = starting_point(settings.model)
    if settings.layers is not None:
        config = load_config(start)
        depths = {key: getattr(config, key) for key in _DEPTHS if hasattr(config, key)}
        options |= {key: min(settings.layers, depth) for key, depth in depths.items()}
    adapts = settings.rank is not None
    pretrained = load_unshared(start, head, new_head=True, train_adapter=adapts, **options)
    if not settings.dropout:
        stop_dropout(pretrained.model)
    if settings.rank is not None:
        return with_adapter(pretrained, settings.rank, settings.frozen_layers)
    pretrained.model.requires_grad_(True)
    pretrained.model.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
    return pretrained


def stop_dropout(model: nn.Module) -> None:
    """Turn off a model's dropout, whether it has layers for that or keeps the rates as numbers."""
    for module in model.modules():
        for name, value in vars(module).items():
            if isinstance(value, float) and (isinstance(module, nn.Dropout) or "dropout" in name):
                setattr(module, name, 0.0)


def save_model(pretrained: Pretrained, folder: Path) -> None:
    """Write a trained model, or only its adapter, into a folder that loads as a model."""
    model = pretrained.model
    if isinstance(model, PeftModel):
        save_adapter(model, folder)
        # The model under it may have another head, or more layers, where it is downloaded.
        model.config.architectures = [type(model.get_base_model()).__name__]
        model.config.save_pretrained(folder)
    else:
        model.save_pretrained(folder)
        pretrained.tokenizer.save_pretrained(folder)


class FineTuning(ABC, Generic[S]):
    """The base of recipes that fine-tune a pretrained model: it samples and batches the items."""

    model: nn.Module
    system: Any
    """The model as its task uses it."""

    def __init__(
        self, settings: S, train: Sequence[Any], validation: Sequence[Any], seed: int
    ) -> None:
        self.settings, self.seed = settings, seed
        torch.manual_seed(seed)
        self.build()
        self.skipped: dict[str, str] = {}
        self._items = self._usable(train, settings.max_items, self.skipped)
        self.size, self.used = len(self._items), {item.id for item, _ in self._items}
        if not self.size:
            raise InputError(
                f"No item can be trained on. {next(iter(self.skipped.values()), '')}".strip()
            )
        chosen = self._usable(validation, settings.max_validation, {})
        self.validation = self.validation_on([item for item, _ in chosen])

    @abstractmethod
    def build(self) -> None:
        """Set `model` and `system`."""

    @abstractmethod
    def length(self, item: Any) -> int:
        """Return an item's length in tokens. Raises InputError if the model cannot take it."""

    @abstractmethod
    def example(self, item: Any, epoch: int) -> Any:
        """Return the training example that an item gives in this epoch."""

    @abstractmethod
    def validation_on(self, items: Sequence[Any]) -> Validation:
        """Return the validation that measures the system on these items."""

    def parameter_groups(self) -> list[dict[str, Any]]:
        return weight_decay_groups(self.model, self.settings.weight_decay)

    def batches(self, epoch: int) -> Sequence[Any]:
        """Return an epoch's batches. Items of like length go together, to save padding."""
        rng, size = seeded("batches", self.seed, epoch), self.settings.batch_size
        items, span = rng.sample(self._items, self.size), size * _BATCHES_SORTED_TOGETHER
        examples = [
            self.example(item, epoch)
            for start in range(0, self.size, span)
            for item, _ in sorted(items[start : start + span], key=lambda pair: pair[1])
        ]
        batches = [examples[start : start + size] for start in range(0, self.size, size)]
        rng.shuffle(batches)
        return batches

    def validate(self) -> Figures:
        return self.validation.measure(self.system)

    def _usable(
        self, items: Sequence[Any], most: int | None, skipped: dict[str, str]
    ) -> list[tuple[Any, int]]:
        """A seeded sample of the items that fit, each with its length."""
        found: list[tuple[Any, int]] = []
        for item in seeded("sample", self.seed).sample(items, len(items)):
            if len(found) == most:
                break
            try:
                length = self.length(item)
                if length > (limit := self.settings.max_tokens or length):
                    raise InputError(f"It has {length:,} tokens, and the limit is {limit:,}.")
                found.append((item, length))
            except InputError as error:
                skipped[item.id] = str(error)
        return found
