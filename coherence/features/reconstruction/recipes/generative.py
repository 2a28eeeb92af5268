"""Recipes for models that write the order: a decoder with LoRA, and BART by generation."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from coherence.backends import hub
from coherence.backends.generation import HEADS, TextGenerator
from coherence.backends.models import load_fresh
from coherence.backends.tokens import require_room
from coherence.backends.usage import Usage, family_of
from coherence.features.reconstruction.recipes.fine_tuning import OS, OrderingFineTuning
from coherence.features.reconstruction.recipes.settings import GenerationSettings, LoraSettings
from coherence.features.reconstruction.records import Shuffled
from coherence.features.reconstruction.systems.prompted import Prompted
from coherence.records.errors import InputError
from coherence.training.pretrained import starting_model


class _WriterRecipe(OrderingFineTuning[OS]):
    system: Prompted

    def tokens(self, case: Shuffled) -> int:
        writer, answer = self.system.writer, self.system.answer(case.correct_order)
        needed = writer.needed(self.system.prompt(case.shown), len(answer) + 1)
        require_room(writer.pretrained, needed)
        return needed

    def loss(self, batch: Sequence[Shuffled]) -> Tensor:
        """The mean over the answers' tokens and their ends. The prompt does not count."""
        writer = self.system.writer
        answers = [self.system.answer(case.correct_order) for case in batch]
        scored = writer.next_token_scores([self.system.prompt(c.shown) for c in batch], answers)
        right = [
            scores[range(len(scores)), [*answer, writer.ends[0]]]
            for scores, answer in zip(scored, answers, strict=True)
        ]
        return -torch.cat(right).mean()


class GenerationRecipe(_WriterRecipe[GenerationSettings]):
    def build(self) -> None:
        settings = self.settings
        pretrained = starting_model(
            settings.model, HEADS["encoder-decoder"], settings.layers, settings.freeze_embeddings
        )
        self.model = pretrained.model
        self.system = Prompted(TextGenerator(pretrained), settings.prompt, constrained=False)

    def save(self, folder: Path) -> None:
        pretrained = self.system.writer.pretrained
        pretrained.model.save_pretrained(folder)
        pretrained.tokenizer.save_pretrained(folder)
        Usage(prompt=self.settings.prompt).save(folder)


class LoraRecipe(_WriterRecipe[LoraSettings]):
    def build(self) -> None:
        import peft

        settings = self.settings
        _require_plain_decoder(settings.model)
        pretrained = load_fresh(settings.model, HEADS["decoder"], settings.precision)
        base = pretrained.model
        if settings.precision == "nf4":
            base = peft.prepare_model_for_kbit_training(base)
        adapter = peft.LoraConfig(
            task_type="CAUSAL_LM",
            revision=_pinned(settings.model),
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
        writer = TextGenerator(replace(pretrained, model=self.model))
        self.system = Prompted(writer, settings.prompt, constrained=False)

    def save(self, folder: Path) -> None:
        """The adapter alone, which names the model under it."""
        self.system.writer.pretrained.model.save_pretrained(folder, save_embedding_layers=False)
        Usage(prompt=self.settings.prompt, precision=self.settings.precision).save(folder)


def _pinned(name: str) -> str:
    """What an adapter notes of its base: a hub model's whole commit, or a folder's hash."""
    folder = hub.local_folder(name)
    return folder.name if folder and not Path(name).expanduser().is_dir() else hub.revision(name)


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
