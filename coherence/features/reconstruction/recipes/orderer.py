"""Trains the orderer. Its encoder is frozen, so each turn is encoded once and kept."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from coherence.backends.devices import best_device
from coherence.features.reconstruction.recipes import augmentation
from coherence.features.reconstruction.recipes.fine_tuning import ordering_validation
from coherence.features.reconstruction.recipes.settings import OrdererSettings
from coherence.features.reconstruction.records import Ordering, ShuffledDialogue
from coherence.features.reconstruction.systems.orderer.features import EncodedTurn
from coherence.features.reconstruction.systems.orderer.system import Orderer
from coherence.records.errors import InputError
from coherence.records.items import Dialogue, Turn
from coherence.records.orders import seeded
from coherence.training.loop import weight_decay_groups
from coherence.training.validation import Figures

Examples = Sequence[Sequence[Turn]]
"""A batch: dialogues of one length, in their true order, which the network cannot see."""


class OrdererRecipe:
    """Gives the training loop the orderer's batches, loss and validation."""

    def __init__(
        self,
        settings: OrdererSettings,
        train: Sequence[Dialogue],
        validation: Sequence[Dialogue],
        seed: int,
    ) -> None:
        self.settings = settings
        self._seed = seed
        torch.manual_seed(seed)
        self.orderer = Orderer(settings.network, best_device())
        self.model: nn.Module = self.orderer.network
        self.skipped: dict[str, str] = {}
        """Why each dialogue that was left out was, by its id."""

        rng = seeded("orderer", seed)
        if settings.max_items is not None and len(train) > settings.max_items:
            train = rng.sample(train, settings.max_items)
        train = list(filter(self._usable, train))
        self._written, self.used = [each.turns for each in train], {each.id for each in train}
        if not self._written:
            raise InputError(
                "The orderer has nothing to train on: it needs dialogues of two or more turns "
                f"that are not too long for it. {next(iter(self.skipped.values()), '')}".strip()
            )
        sources = rng.sample(self._written, round(settings.spoken * len(self._written)))
        excerpts = (augmentation.as_speech(turns, rng) for turns in sources)
        self._spoken = [e for e in excerpts if len(e) > 1 and not self.orderer.too_long(e)]
        fitting = [dialogue for dialogue in validation if not self.orderer.too_long(dialogue.turns)]
        chosen = seeded("sample", seed).sample(fitting, len(fitting))[: settings.max_validation]
        self.validation = ordering_validation(chosen, seed)
        self._encoded: dict[str, EncodedTurn] = {}

    def parameter_groups(self) -> list[dict[str, Any]]:
        groups = weight_decay_groups(self.model, self.settings.weight_decay)
        return [group | {"betas": (0.9, 0.98)} for group in groups]

    def batches(self, epoch: int) -> Sequence[Examples]:
        """Return an epoch's seeded batches. Their number varies with the windows drawn."""
        settings, rng = self.settings, seeded("orderer", self._seed, epoch)
        examples: list[Sequence[Turn]] = [*self._spoken]
        for turns in self._written:
            cropped = len(turns) > settings.longest or rng.random() < settings.windows
            examples.append(
                augmentation.random_window(turns, settings.longest, rng) if cropped else turns
            )
        rng.shuffle(examples)
        by_length: dict[int, list[Sequence[Turn]]] = {}
        for example in examples:
            by_length.setdefault(len(example), []).append(self._retagged(example, rng))
        batches = []
        for length, group in by_length.items():
            size = max(1, settings.batch_turns // length)
            batches += [group[start : start + size] for start in range(0, len(group), size)]
        rng.shuffle(batches)
        return batches

    def loss(self, batch: Examples) -> Tensor:
        """Return the negative score of the true order, per turn and ensemble member."""
        self._encode(batch)
        tensors = self.orderer.batcher(batch, self._encoded).to(self.orderer.device)
        truth = torch.arange(len(batch[0]), device=self.orderer.device).expand(len(batch), 1, -1)
        weights = self.settings.link_loss, self.settings.precedence_loss
        scores = torch.stack([scorer.score(truth, *weights) for scorer in self.model(tensors)])
        return -scores.mean() / len(batch[0])

    def validate(self) -> Figures:
        return self.validation.measure(self._reconstruct)

    def _reconstruct(self, cases: Sequence[ShuffledDialogue], seed: int) -> list[Ordering]:
        self._encode(shown := [case.shown for case in cases])
        return [Ordering(order=order) for order in self.orderer.order_encoded(shown, self._encoded)]

    def save(self, folder: Path) -> None:
        self.orderer.save(folder)

    def _usable(self, dialogue: Dialogue) -> bool:
        alone = "The dialogue has one turn." if len(dialogue.turns) < 2 else None
        if reason := alone or self.orderer.too_long(dialogue.turns):
            self.skipped[dialogue.id] = reason
        return reason is None

    def _retagged(self, turns: Sequence[Turn], rng: random.Random) -> Sequence[Turn]:
        draw = rng.random()
        if draw < self.settings.hidden:
            return augmentation.hide_speakers(turns)
        if draw < self.settings.hidden + self.settings.renamed:
            return augmentation.rename_speakers(turns)
        return turns

    def _encode(self, dialogues: Examples) -> None:
        """Encode on first use, so that a run shows progress, and can stop, from the start."""
        texts = (turn.text for turns in dialogues for turn in turns)
        self._encoded |= self.orderer.encoder.encode(t for t in texts if t not in self._encoded)
