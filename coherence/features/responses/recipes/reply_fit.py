"""Trains `reply-fit`: a LoRA adapter on a sentence encoder, and the head that compares."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

from coherence.backends.models import load_unshared
from coherence.features.responses.recipes.reply_fit_examples import Batch, batches_of, excerpts_of
from coherence.features.responses.recipes.settings import ReplyFitSettings
from coherence.features.responses.recipes.validation import selection_validation
from coherence.features.responses.selection.systems import JudgeSelector
from coherence.judges.reply_fit import HEAD_FILE, ReplyFit, is_reply_fit
from coherence.judges.reply_fit.network import EncodedTexts, ReplyFitNetwork
from coherence.records.errors import InputError
from coherence.records.items import Dialogue, Question
from coherence.records.orders import seeded
from coherence.records.words import words
from coherence.training.adapters import half_precision, save_adapter, with_adapter
from coherence.training.loop import weight_decay_groups
from coherence.training.recipes import starting_point
from coherence.training.validation import Figures

_RANDOM, _RETRIEVED, _NEAREST = 3, 1, 4
# False replies that came with the data are scarce. Each weighs more than one that was drawn, and an
# example that has them weighs more than one that has none.
_WRITTEN_WEIGHT, _JUDGED_EXAMPLE_WEIGHT = 2.0, 5.0
_LEFT_OUT = -1e4
_SPECIFIC_WORDS = 7


class ReplyFitRecipe:
    """Gives the training loop `reply-fit`'s batches, loss and validation."""

    def __init__(
        self,
        settings: ReplyFitSettings,
        train: Sequence[Dialogue | Question],
        validation: Sequence[Dialogue | Question],
        seed: int,
    ) -> None:
        self.settings, self._seed = settings, seed
        torch.manual_seed(seed)
        start = starting_point(settings.model)
        pretrained = with_adapter(
            load_unshared(start, "AutoModel", train_adapter=True), settings.rank
        )
        self.network = ReplyFitNetwork(pretrained)
        if is_reply_fit(start):
            self.network.load_head(Path(start))
        self.model: nn.Module = self.network
        self.skipped = {item.id: "It has no turn before its last." for item in train if _bare(item)}
        usable = [item for item in train if item.id not in self.skipped]
        self._items = seeded("sample", seed).sample(usable, len(usable))[: settings.max_items]
        if not self._items:
            raise InputError("No item can be trained on: each needs a context and a reply.")
        self.used = {item.id for item in self._items}
        self.validation = selection_validation(validation, settings.max_validation, seed)

    def parameter_groups(self) -> list[dict[str, Any]]:
        groups = weight_decay_groups(self.model, self.settings.weight_decay)
        return [group | {"betas": (0.9, 0.98)} for group in groups]

    def batches(self, epoch: int) -> Sequence[Batch]:
        settings, rng = self.settings, seeded("reply-fit", self._seed, epoch)
        excerpts = [each for item in self._items for each in excerpts_of(item, rng)]
        rng.shuffle(excerpts)
        return list(batches_of(excerpts, settings.batch_texts, rng, settings.garbled))

    def loss(self, batch: Batch) -> Tensor:
        """Return the loss per true reply: of the vectors among all the batch's texts, and of the
        final scores among a few false replies, both ranked and as probabilities."""
        # Dropout costs a processor a fifth of its time, and an adapter this small needs none.
        network, examples = self.network.eval(), batch.examples
        encoded = network.encode(list(batch.texts), self.settings.text_tokens)
        contexts = [example.context for example in examples]
        vectors = network.head.context_vectors(network.turn_embeddings(encoded, contexts))
        cosines = network.head.log_scale.exp() * vectors @ encoded.as_replies.T
        related = _mask([example.related for example in examples], cosines)
        true = _mask([example.true for example in examples], cosines)
        weights = [_weight_from_elsewhere(text) for text in batch.texts]
        weighted = cosines + cosines.new_tensor(weights).log()
        others = weighted.masked_fill(related, _LEFT_OUT).logsumexp(1, keepdim=True)
        total = functional.softplus(others - cosines)[true].sum()

        false = _false_replies(batch, encoded, related, weights)
        replies = [[*example.true, *own] for example, own in zip(examples, false, strict=True)]
        found = network(encoded, contexts, replies)
        for example, own, logits in zip(examples, false, found, strict=True):
            if own:
                weight = _JUDGED_EXAMPLE_WEIGHT if example.written else 1.0
                total += weight * _decision_loss(logits, logits.new_tensor(list(own.values())))
        return total / true.sum()

    def validate(self) -> Figures:
        return self.validation.measure(JudgeSelector(ReplyFit(self.network)))

    def save(self, folder: Path) -> None:
        save_adapter(self.network.encoder, folder)
        save_file(half_precision(self.network.head.state_dict()), folder / HEAD_FILE)


def _decision_loss(logits: Tensor, weights: Tensor) -> Tensor:
    """The true replies' logits come first, and then those of the false ones, which have weights."""
    right, wrong = logits[: -len(weights)], logits[-len(weights) :]
    ranking = functional.softplus((wrong + weights.log()).logsumexp(0) - right)
    mean_wrong = functional.softplus(wrong) @ weights / weights.sum()
    return (ranking + functional.softplus(-right) + mean_wrong).sum()


def _weight_from_elsewhere(text: str) -> float:
    """How far a text of another dialogue counts as a false reply. A short one often fits."""
    return min(1.0, max(1, len(words(text))) / _SPECIFIC_WORDS) ** 2


def _bare(item: Dialogue | Question) -> bool:
    return len(item.turns) < 2 if isinstance(item, Dialogue) else not item.context


def _mask(columns: Sequence[Any], like: Tensor) -> Tensor:
    mask = torch.zeros_like(like, dtype=torch.bool)
    for row, own in zip(mask, columns, strict=True):
        row[list(own)] = True
    return mask


@torch.no_grad()
def _false_replies(
    batch: Batch, encoded: EncodedTexts, related: Tensor, weights: Sequence[float]
) -> list[dict[int, float]]:
    """For each example, its false replies with their weights: its own, and from the rest of the
    batch some at random and one that is like its true reply."""
    first_true = [example.true[0] for example in batch.examples]
    likeness = encoded.embeddings[first_true] @ encoded.embeddings.T
    # A near copy of the true reply is no false one.
    barred = related | (likeness > 0.8)
    by_likeness = likeness.masked_fill(barred, _LEFT_OUT).argsort(1, descending=True).tolist()
    found = []
    for example, ranked, count in zip(batch.examples, by_likeness, (~barred).sum(1), strict=True):
        drawn = torch.randperm(int(count))[: _RANDOM + len(example.true) - 1].tolist()
        nearest = torch.randperm(min(_NEAREST, int(count)))[:_RETRIEVED].tolist()
        found.append(
            {ranked[k]: weights[ranked[k]] for k in drawn + nearest}
            | dict.fromkeys(example.made, 1.0)
            | dict.fromkeys(example.written, _WRITTEN_WEIGHT)
        )
    return found
