"""Train the built-in rewriter: `train_rewriter.py PREPARED OUT`.

PREPARED is what `prepare.py rewriter` wrote. OUT/kept gets the adapter. A training that was stopped
goes on from its checkpoint in OUT.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from benchmarks.rewriter import prompt_of
from coherence.backends.generation import HEADS
from coherence.backends.models import load_unshared
from coherence.backends.tokens import Encoded, encode, padded
from coherence.features.interview.task import ANSWER
from coherence.formats import read
from coherence.records.items import Rewrite
from coherence.training.adapters import save_adapter, with_adapter
from coherence.training.loop import Loop, Step
from coherence.training.pretrained import FineTuning
from coherence.training.recipes import ModelSettings
from coherence.training.validation import Validation

SETTINGS = ModelSettings(
    model="google-t5/t5-small", epochs=2, learning_rate=2e-3, warmup=0.05, batch_size=12
)
RANK = 16
_IGNORED = -100


class RewriterRecipe(FineTuning[ModelSettings]):
    """Teaches an encoder-decoder to write a question's self-contained form."""

    def build(self) -> None:
        self.pretrained = with_adapter(
            load_unshared(self.settings.model, HEADS["encoder-decoder"]), RANK
        )
        self.model = self.pretrained.model

    def length(self, item: Rewrite) -> int:
        return len(self.example(item, 0)[0]["input_ids"])

    def example(self, item: Rewrite, epoch: int) -> tuple[Encoded, Encoded]:
        tokenizer, wanted = self.pretrained.tokenizer, item.rewrite.rstrip(" ?.") + "?"
        return encode(tokenizer, prompt_of(item)), encode(tokenizer, wanted)

    def validation_on(self, items: Sequence[Any]) -> Validation:
        """None: `benchmarks.rewriter` measures the result."""
        return Validation(ANSWER, (), self.seed)

    def validate(self) -> dict[str, Any]:
        return {}

    def loss(self, batch: Sequence[tuple[Encoded, Encoded]]) -> Tensor:
        asked, wanted = (padded(self.pretrained, side) for side in zip(*batch, strict=True))
        labels = wanted["input_ids"].masked_fill(wanted["attention_mask"] == 0, _IGNORED)
        # Dropout costs a processor a fifth of its time, and an adapter this small needs none.
        loss: Tensor = self.model.eval()(**asked, labels=labels, use_cache=False).loss
        return loss

    def save(self, folder: Path) -> None:
        save_adapter(self.model, folder)


def report(step: Step) -> None:
    if step.loss is not None and step.number % 20 == 0:
        print(f"step {step.number} of {step.total}: loss {step.loss:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prepared", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    recipe = RewriterRecipe(SETTINGS, read(arguments.prepared / "train.jsonl").items, (), seed=1)
    arguments.out.mkdir(parents=True, exist_ok=True)
    Loop(recipe, SETTINGS, recipe.seed, arguments.out).run(report)


if __name__ == "__main__":
    main()
