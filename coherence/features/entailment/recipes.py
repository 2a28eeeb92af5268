"""The recipe for BertForMultipleChoice, which learns entailment on turns in their true order."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from coherence.features.entailment.records import EntailCase, Settings, asked
from coherence.features.entailment.systems.classifiers import Chooser
from coherence.features.entailment.task import TASK
from coherence.records.items import Claim
from coherence.training.pretrained import FineTuning, starting_model
from coherence.training.settings import EncoderSettings
from coherence.training.validation import Validation


class ChoiceRecipe(FineTuning[EncoderSettings]):
    system: Chooser

    def build(self) -> None:
        settings = self.settings
        pretrained = starting_model(
            settings.model,
            "AutoModelForMultipleChoice",
            settings.layers,
            settings.freeze_embeddings,
            ignore_mismatched_sizes=True,
        )
        self.model, self.system = pretrained.model, Chooser(pretrained)

    def length(self, item: Claim) -> int:
        return max(len(row["input_ids"]) for row in self.system.encode(self.example(item, 0)))

    def example(self, item: Claim, epoch: int) -> EntailCase:
        return asked([item], Settings(), self.seed)[0]

    def validation_on(self, items: Sequence[Claim]) -> Validation:
        return Validation(TASK, asked(items, Settings(), self.seed), self.seed)

    def loss(self, batch: Sequence[EntailCase]) -> Tensor:
        logits = self.system.logits([self.system.encode(case) for case in batch])
        labels = torch.tensor([int(case.label) for case in batch], device=logits.device)
        return nn.functional.cross_entropy(logits, labels)

    def save(self, folder: Path) -> None:
        self.system.pretrained.model.save_pretrained(folder)
        self.system.pretrained.tokenizer.save_pretrained(folder)
