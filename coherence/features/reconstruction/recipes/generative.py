"""Trains models that write the order as text: a decoder with LoRA, and BART."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from coherence.backends import hub
from coherence.backends.generation import HEADS, TextGenerator
from coherence.backends.models import TrainedWith, family_of, load_unshared
from coherence.backends.tokens import require_room
from coherence.features.reconstruction.recipes.fine_tuning import OrderingFineTuning, SettingsT
from coherence.features.reconstruction.recipes.settings import GenerationSettings, LoraSettings
from coherence.features.reconstruction.records import ShuffledDialogue
from coherence.features.reconstruction.systems.prompted import PromptedReconstructor
from coherence.records.errors import InputError
from coherence.training.adapters import pinned_revision
from coherence.training.pretrained import starting_model


class _GenerativeRecipe(OrderingFineTuning[SettingsT]):
    system: PromptedReconstructor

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
        self.model, generator = pretrained.model, TextGenerator(pretrained)
        self.system = PromptedReconstructor(generator, self.settings.prompt, constrained=False)

    def save(self, folder: Path) -> None:
        pretrained = self.system.generator.pretrained
        pretrained.model.save_pretrained(folder)
        pretrained.tokenizer.save_pretrained(folder)
        TrainedWith(prompt=self.settings.prompt).save(folder)


class LoraRecipe(_GenerativeRecipe[LoraSettings]):
    """Trains a LoRA adapter with which a decoder writes the order."""

    def build(self) -> None:
        import peft

        settings = self.settings
        _require_plain_decoder(settings.model)
        pretrained = load_unshared(settings.model, HEADS["decoder"], settings.precision)
        base = pretrained.model
        if settings.precision == "nf4":
            base = peft.prepare_model_for_kbit_training(base)
        adapter = peft.LoraConfig(
            task_type="CAUSAL_LM",
            revision=pinned_revision(settings.model),
            r=settings.rank,
            lora_alpha=settings.alpha,
            lora_dropout=settings.dropout,
            target_modules=settings.modules.replace(",", " ").split() if settings.modules else None,
        )
        try:
            self.model = peft.get_peft_model(base, adapter)
        except ValueError:
            names = {name.split(".")[-2] for name, p in base.named_parameters() if p.ndim == 2}
            raise InputError(
                f"LoRA found nothing to adapt in '{settings.model}'. Set modules to some of: "
                f"{' '.join(sorted(names))}."
            ) from None
        generator = TextGenerator(replace(pretrained, model=self.model))
        self.system = PromptedReconstructor(generator, settings.prompt, constrained=False)

    def save(self, folder: Path) -> None:
        """Save only the adapter, which names its base model."""
        self.system.generator.pretrained.model.save_pretrained(folder, save_embedding_layers=False)
        TrainedWith(prompt=self.settings.prompt, precision=self.settings.precision).save(folder)


def _require_plain_decoder(name: str) -> None:
    if family_of(name) != "decoder":
        raise InputError(
            f"'{name}' is no decoder. Start from one such as HuggingFaceTB/SmolLM2-135M-Instruct, "
            "or use the recipe bert-tokens or bart-generation."
        )
    if (folder := hub.local_folder(name)) and (folder / "adapter_config.json").exists():
        raise InputError(
            f"'{name}' is itself an adapter. Run it as hf:{name}, or start from the model under it."
        )
