"""Trains Chan et al.'s two classifiers, which give each turn a place."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from coherence.backends.models import Pretrained, load_config
from coherence.features.reconstruction.recipes.fine_tuning import OrderingFineTuning
from coherence.features.reconstruction.recipes.settings import TurnClassifierSettings
from coherence.features.reconstruction.records import ShuffledDialogue
from coherence.features.reconstruction.systems.classifiers import TurnClassifier, saved_head
from coherence.records.errors import InputError
from coherence.training.pretrained import save_model, starting_model
from coherence.training.recipes import starting_point

_BALANCING_ROUNDS = 5


class _TurnClassifierRecipe(OrderingFineTuning[TurnClassifierSettings]):
    system: TurnClassifier

    def use(self, pretrained: Pretrained, head: nn.Linear | None) -> None:
        constrained = self.settings.constrained
        self.system = TurnClassifier(pretrained, head, self.usage, constrained=constrained)
        self.model = self.system.network

    def token_count(self, case: ShuffledDialogue) -> int:
        return len(self.system.encode(case.shown))

    def loss(self, batch: Sequence[ShuffledDialogue]) -> Tensor:
        """Return the mean cross-entropy of the turns' classes."""
        tables = self.system.logits([self.system.encode(case.shown) for case in batch])
        share, right = self.settings.assignment_loss, []
        for case, logits in zip(batch, tables, strict=True):
            labelled = range(len(logits)), self.system.classes(case.correct_order)
            alone, together = logits.log_softmax(1)[labelled], balanced(logits)[labelled]
            right.append((1 - share) * alone + share * together)
        return -torch.cat(right).mean()

    def save(self, folder: Path) -> None:
        save_model(self.system.pretrained, folder)
        self.system.save_head(folder)


def balanced(logits: Tensor) -> Tensor:
    """Return one dialogue's log-probabilities, scaled in turn so that each class's and each turn's
    sum to one (Sinkhorn's method). It has only as many classes as turns."""
    scores = logits[:, : len(logits)]
    for _ in range(_BALANCING_ROUNDS):
        scores = scores.log_softmax(0).log_softmax(1)
    return scores


class TokenRecipe(_TurnClassifierRecipe):
    """Fine-tunes a model like BERT to classify the [CLS] token before each turn."""

    def build(self) -> None:
        settings, head = self.settings, "AutoModelForTokenClassification"
        self.use(starting_model(settings, head, num_labels=settings.outputs), None)


class HeadRecipe(_TurnClassifierRecipe):
    """Fine-tunes a model like BART, with a linear head on the last token of each turn."""

    def build(self) -> None:
        settings, start = self.settings, starting_point(self.settings.model)
        if not load_config(start).is_encoder_decoder:
            raise InputError(
                f"'{settings.model}' is no encoder-decoder. Start from a model like "
                "facebook/bart-base, or use the recipe bert-tokens."
            )
        pretrained = starting_model(settings, "AutoModel")
        head = saved_head(start)
        if head is None or head.out_features != settings.outputs:
            head = nn.Linear(pretrained.model.config.hidden_size, settings.outputs)
        self.use(pretrained, head)
