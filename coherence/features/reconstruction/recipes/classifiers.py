"""Recipes for the study's classifiers of turns."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from coherence.backends.models import load_config
from coherence.features.reconstruction.recipes.fine_tuning import OrderingFineTuning
from coherence.features.reconstruction.recipes.settings import PlacerSettings
from coherence.features.reconstruction.records import Shuffled
from coherence.features.reconstruction.systems.classifiers import Placer
from coherence.records.errors import InputError
from coherence.training.pretrained import starting_model


class _PlacerRecipe(OrderingFineTuning[PlacerSettings]):
    system: Placer

    def tokens(self, case: Shuffled) -> int:
        return len(self.system.encode(case.shown))

    def loss(self, batch: Sequence[Shuffled]) -> Tensor:
        """Over each turn's marker only, as when every other token is labelled -100."""
        logits = self.system.logits([self.system.encode(case.shown) for case in batch])
        classes = [k for case in batch for k in self.system.classes(case.correct_order)]
        return nn.functional.cross_entropy(logits, torch.tensor(classes, device=logits.device))

    def save(self, folder: Path) -> None:
        self.system.save(folder)


class TokenRecipe(_PlacerRecipe):
    def build(self) -> None:
        settings = self.settings
        pretrained = starting_model(
            settings.model,
            "AutoModelForTokenClassification",
            settings.layers,
            settings.freeze_embeddings,
            num_labels=settings.places,
            ignore_mismatched_sizes=True,
        )
        self.system = Placer(pretrained, None, settings.labels, constrained=False)
        self.model = self.system.network


class HeadRecipe(_PlacerRecipe):
    def build(self) -> None:
        settings = self.settings
        if not load_config(settings.model).is_encoder_decoder:
            raise InputError(
                f"'{settings.model}' is no encoder-decoder. Start from a model like "
                "facebook/bart-base, or use the recipe bert-tokens."
            )
        pretrained = starting_model(
            settings.model, "AutoModel", settings.layers, settings.freeze_embeddings
        )
        head = nn.Linear(pretrained.model.config.hidden_size, settings.places)
        self.system = Placer(pretrained, head, settings.labels, constrained=False)
        self.model = self.system.network
