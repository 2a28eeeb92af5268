"""Trains an encoder to judge entailment, on turns in their true order."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor, nn

from coherence.backends.models import load_config
from coherence.features.entailment.records import EntailCase, EntailSettings, build_cases
from coherence.features.entailment.systems.classifiers import (
    MultipleChoiceClassifier,
    NliClassifier,
    nli_classes,
)
from coherence.features.entailment.task import TASK
from coherence.records.items import Claim
from coherence.training.pretrained import FineTuning, save_model, starting_model
from coherence.training.recipes import EncoderSettings
from coherence.training.validation import Validation


class ChoiceRecipe(FineTuning[EncoderSettings]):
    """Fine-tunes an encoder to choose between the hypothesis with 'True' and with 'False'.

    An NLI model has learnt such a choice, between entailment and contradiction, and keeps its head.
    """

    system: MultipleChoiceClassifier | NliClassifier

    def build(self) -> None:
        if nli_classes(load_config(self.settings.model)):
            pretrained = starting_model(self.settings, "AutoModelForSequenceClassification")
            self.system = NliClassifier(pretrained, argmax=False)
        else:
            pretrained = starting_model(self.settings, "AutoModelForMultipleChoice")
            self.system = MultipleChoiceClassifier(pretrained)
        self.model = pretrained.model

    def length(self, item: Claim) -> int:
        return max(len(row["input_ids"]) for row in self.system.encode(self.example(item, 0)))

    def example(self, item: Claim, epoch: int) -> EntailCase:
        return build_cases([item], EntailSettings(), self.seed)[0]

    def validation_on(self, items: Sequence[Claim]) -> Validation:
        return Validation(TASK, build_cases(items, EntailSettings(), self.seed), self.seed)

    def loss(self, batch: Sequence[EntailCase]) -> Tensor:
        odds = self.system.log_odds([self.system.encode(case) for case in batch])
        labels = odds.new_tensor([case.label for case in batch])
        return nn.functional.binary_cross_entropy_with_logits(odds, labels)

    def save(self, folder: Path) -> None:
        save_model(self.system.pretrained, folder)
