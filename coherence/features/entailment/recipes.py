"""Trains BertForMultipleChoice to judge entailment, on turns in their true order."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from coherence.features.entailment.records import EntailCase, EntailSettings, build_cases
from coherence.features.entailment.systems.classifiers import MultipleChoiceClassifier
from coherence.features.entailment.task import TASK
from coherence.records.items import Claim
from coherence.training.pretrained import FineTuning, starting_model
from coherence.training.recipes import EncoderSettings
from coherence.training.validation import Validation


class ChoiceRecipe(FineTuning[EncoderSettings]):
    """Fine-tunes an encoder to choose between the hypothesis with 'True' and with 'False'."""

    system: MultipleChoiceClassifier

    def build(self) -> None:
        head = "AutoModelForMultipleChoice"
        pretrained = starting_model(self.settings, head, ignore_mismatched_sizes=True)
        self.model, self.system = pretrained.model, MultipleChoiceClassifier(pretrained)

    def length(self, item: Claim) -> int:
        return max(len(row["input_ids"]) for row in self.system.encode(self.example(item, 0)))

    def example(self, item: Claim, epoch: int) -> EntailCase:
        return build_cases([item], EntailSettings(), self.seed)[0]

    def validation_on(self, items: Sequence[Claim]) -> Validation:
        return Validation(TASK, build_cases(items, EntailSettings(), self.seed), self.seed)

    def loss(self, batch: Sequence[EntailCase]) -> Tensor:
        logits = self.system.logits([self.system.encode(case) for case in batch])
        labels = torch.tensor([int(case.label) for case in batch], device=logits.device)
        return nn.functional.cross_entropy(logits, labels)

    def save(self, folder: Path) -> None:
        self.system.pretrained.model.save_pretrained(folder)
        self.system.pretrained.tokenizer.save_pretrained(folder)
