"""Trains Chan et al.'s two classifiers, which give each turn a place."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from coherence.backends.models import load_config
from coherence.features.reconstruction.recipes.fine_tuning import OrderingFineTuning
from coherence.features.reconstruction.recipes.settings import TurnClassifierSettings
from coherence.features.reconstruction.records import ShuffledDialogue
from coherence.features.reconstruction.systems.classifiers import TurnClassifier
from coherence.records.errors import InputError
from coherence.training.pretrained import starting_model


class _TurnClassifierRecipe(OrderingFineTuning[TurnClassifierSettings]):
    system: TurnClassifier

    def token_count(self, case: ShuffledDialogue) -> int:
        return len(self.system.encode(case.shown))

    def loss(self, batch: Sequence[ShuffledDialogue]) -> Tensor:
        """Return the cross-entropy at each turn's marker token. Other tokens do not count."""
        logits = self.system.logits([self.system.encode(case.shown) for case in batch])
        classes = [k for case in batch for k in self.system.classes(case.correct_order)]
        return nn.functional.cross_entropy(logits, torch.tensor(classes, device=logits.device))

    def save(self, folder: Path) -> None:
        self.system.save(folder)


class TokenRecipe(_TurnClassifierRecipe):
    """Fine-tunes a model like BERT to classify the [CLS] token before each turn."""

    def build(self) -> None:
        settings, head = self.settings, "AutoModelForTokenClassification"
        pretrained = starting_model(
            settings, head, num_labels=settings.places, ignore_mismatched_sizes=True
        )
        self.system = TurnClassifier(pretrained, None, settings.labels, constrained=False)
        self.model = self.system.network


class HeadRecipe(_TurnClassifierRecipe):
    """Fine-tunes a model like BART, with a linear head on the last token of each turn."""

    def build(self) -> None:
        settings = self.settings
        if not load_config(settings.model).is_encoder_decoder:
            raise InputError(
                f"'{settings.model}' is no encoder-decoder. Start from a model like "
                "facebook/bart-base, or use the recipe bert-tokens."
            )
        pretrained = starting_model(settings, "AutoModel")
        head = nn.Linear(pretrained.model.config.hidden_size, settings.places)
        self.system = TurnClassifier(pretrained, head, settings.labels, constrained=False)
        self.model = self.system.network
