"""Trains models that write the order as text: a decoder with LoRA, and BART."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from peft import prepare_model_for_kbit_training
from torch import Tensor

from coherence.backends.generation import HEADS, TextGenerator
from coherence.backends.models import Pretrained, family_of, load_unshared
from coherence.backends.tokens import require_room
from coherence.features.reconstruction.recipes.fine_tuning import OrderingFineTuning, SettingsT
from coherence.features.reconstruction.recipes.settings import GenerationSettings, LoraSettings
from coherence.features.reconstruction.records import ShuffledDialogue
from coherence.features.reconstruction.systems.prompted import PromptedReconstructor
from coherence.records.errors import InputError
from coherence.training.adapters import with_adapter
from coherence.training.pretrained import save_model, starting_model, stop_dropout
from coherence.training.recipes import starting_point


class _GenerativeRecipe(OrderingFineTuning[SettingsT]):
    system: PromptedReconstructor

    def use(self, pretrained: Pretrained, prompt: str) -> None:
        self.model, generator = pretrained.model, TextGenerator(pretrained)
        usage, constrained = self.usage, self.settings.constrained
        self.system = PromptedReconstructor(generator, prompt, usage, constrained=constrained)

    def save(self, folder: Path) -> None:
        save_model(self.system.generator.pretrained, folder)
        self.usage.save(folder)

    def token_count(self, case: ShuffledDialogue) -> int:
        generator, answer = self.system.generator, self.system.answer(case.correct_order)
        needed = generator.needed(self.system.prompt(case.shown), len(answer) + 1)
        require_room(generator.pretrained, needed)
        return needed

    def loss(self, batch: Sequence[ShuffledDialogue]) -> Tensor:
        """Return the cross-entropy of the answers and their end tokens, without the prompts."""
        generator = self.system.generator
        answers = [self.system.answer(case.correct_order) for case in batch]
        scored = generator.next_token_scores([self.system.prompt(c.shown) for c in batch], answers)
        right = [
            scores[range(len(scores)), [*answer, generator.ends[0]]]
            for scores, answer in zip(scored, answers, strict=True)
        ]
        return -torch.cat(right).mean()


class GenerationRecipe(_GenerativeRecipe[GenerationSettings]):
    """Fine-tunes an encoder-decoder to write the order."""

    def build(self) -> None:
        pretrained = starting_model(self.settings, HEADS["encoder-decoder"])
        self.use(pretrained, self.settings.prompt)


class LoraRecipe(_GenerativeRecipe[LoraSettings]):
    """Trains a LoRA adapter with which a decoder writes the order."""

    def build(self) -> None:
        settings, start = self.settings, starting_point(self.settings.model)
        if family_of(start) != "decoder":
            raise InputError(
                f"'{settings.model}' is no decoder. Start from one such as "
                "HuggingFaceTB/SmolLM2-135M-Instruct, or use the recipe bert-tokens or "
                "bart-generation."
            )
        base = load_unshared(start, HEADS["decoder"], settings.precision, train_adapter=True)
        if not settings.dropout:
            stop_dropout(base.model)
        if settings.precision == "nf4":
            base = replace(base, model=prepare_model_for_kbit_training(base.model))
        try:
            adapted = with_adapter(
                base,
                settings.rank,
                settings.frozen_layers,
                task_type="CAUSAL_LM",
                lora_alpha=settings.alpha,
                lora_dropout=settings.dropout,
                target_modules=settings.modules and settings.modules.replace(",", " ").split(),
            )
        except ValueError:
            weights = base.model.named_parameters()
            names = {name.split(".")[-2] for name, weight in weights if weight.ndim == 2}
            raise InputError(
                f"LoRA found nothing to adapt in '{settings.model}'. Set modules to some of: "
                f"{' '.join(sorted(names))}."
            ) from None
        self.use(adapted, settings.prompt)
