"""Holds the base class of the recipes that fine-tune a Hugging Face model to order turns."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TypeVar

from coherence.backends.models import TrainedWith
from coherence.features.reconstruction import records
from coherence.features.reconstruction.recipes.settings import OrderingSettings
from coherence.features.reconstruction.records import ReconstructSettings, ShuffledDialogue
from coherence.features.reconstruction.task import TASK
from coherence.records.errors import InputError
from coherence.records.items import Dialogue
from coherence.records.orders import seeded
from coherence.training.pretrained import FineTuning
from coherence.training.validation import Validation

SettingsT = TypeVar("SettingsT", bound=OrderingSettings)


def ordering_validation(dialogues: Sequence[Dialogue], seed: int) -> Validation:
    """Return the validation that measures a system on one shuffle of each dialogue."""
    return Validation(TASK, records.shuffle_dialogues(dialogues, ReconstructSettings(), seed), seed)


class OrderingFineTuning(FineTuning[SettingsT]):
    """Turns dialogues into shuffled examples for training and validation."""

    @property
    def usage(self) -> TrainedWith:
        """Those of the settings that the trained system needs."""
        return TrainedWith(**self.settings.model_dump(include=set(TrainedWith.model_fields)))

    @abstractmethod
    def token_count(self, case: ShuffledDialogue) -> int:
        """Return the case's length in tokens, or raise TooLongError if it does not fit."""

    def length(self, item: Dialogue) -> int:
        if len(item.turns) < 2:
            raise InputError("The dialogue has one turn, and so no order to learn.")
        return self.token_count(self.example(item, 0))

    def example(self, item: Dialogue, epoch: int) -> ShuffledDialogue:
        if self.settings.reshuffle and epoch:
            seed = seeded("epoch", self.seed, epoch).getrandbits(32)
            return records.shuffle_dialogues([item], ReconstructSettings(shuffles="new"), seed)[0]
        return records.shuffle_dialogues([item], ReconstructSettings(), self.seed)[0]

    def validation_on(self, items: Sequence[Dialogue]) -> Validation:
        return ordering_validation(items, self.seed)
