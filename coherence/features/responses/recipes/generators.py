"""Trains small encoder-decoders from scratch to write a dialogue's next turn."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import torch
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from coherence.backends.devices import best_device, processor_has
from coherence.backends.likelihood import LikelihoodScorer
from coherence.backends.models import Pretrained, quiet_transformers
from coherence.backends.recurrent import RecurrentConfig, RecurrentForConditionalGeneration
from coherence.backends.reply_prompts import reply_prompt, trim_context
from coherence.backends.tokens import Ids, padded
from coherence.features.responses.recipes.settings import GeneratorSettings
from coherence.features.responses.recipes.validation import (
    TrueReply,
    among_random_replies,
    replies_in,
)
from coherence.features.responses.selection.systems import ModelSelector
from coherence.records.errors import InputError
from coherence.records.orders import seeded
from coherence.training.loop import weight_decay_groups
from coherence.training.validation import Figures

MOST_TOKENS = 512
_SPECIAL = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>"}


def learn_tokenizer(texts: Iterable[str], size: int) -> Any:
    """Train a byte-level BPE tokenizer of `size` tokens. The same texts give the same one."""
    core = Tokenizer(models.BPE())
    # DailyDialog writes "I ’ m late ." where other datasets write "I'm late."
    core.normalizer = normalizers.Sequence(
        [
            normalizers.Lowercase(),
            normalizers.Replace(Regex(" ’ |’"), "'"),
            normalizers.Replace(Regex(" +(?=[.,;:?!])"), ""),
        ]
    )
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=list(_SPECIAL.values()),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator((f" {text}" for text in texts), trainer)
    return quiet_transformers().PreTrainedTokenizerFast(
        tokenizer_object=core, model_max_length=MOST_TOKENS, split_special_tokens=True, **_SPECIAL
    )


_BATCHES_SORTED_TOGETHER = 20


class _Example(NamedTuple):
    item: str
    source: Ids
    target: Ids


class _GeneratorRecipe(ABC):
    def __init__(
        self,
        settings: GeneratorSettings,
        train: Sequence[Any],
        validation: Sequence[Any],
        seed: int,
    ) -> None:
        self.settings, self._seed = settings, seed
        # From all of the data, so that systems which sample it differently share their tokens.
        tokenizer = learn_tokenizer((pair.reply for pair in replies_in(train)), settings.vocabulary)
        torch.manual_seed(seed)
        self.model = self.network(
            vocab_size=len(tokenizer),
            dropout=settings.dropout,
            context_words=settings.context_words,
            pad_token_id=tokenizer.pad_token_id,
            eos_token_id=tokenizer.eos_token_id,
            decoder_start_token_id=tokenizer.bos_token_id,
        ).to(best_device())
        self.pretrained = Pretrained("the generator", self.model, tokenizer, "")
        items = seeded("sample", seed).sample(train, len(train))[: settings.max_items]
        self._examples = self._encoded(list(replies_in(items)))
        used = {example.item for example in self._examples}
        why = f"It has no reply of at most {settings.reply_tokens} tokens."
        self.used, self.skipped = used, {i.id: why for i in items if i.id not in used}
        if not used:
            raise InputError(
                "No item can be trained on. Choose dialogues of two turns or more, or raise the "
                "setting reply_tokens."
            )
        held = [
            p for p in replies_in(validation) if len(tokenizer.encode(p.reply)) < MOST_TOKENS - 8
        ]
        self.validation = among_random_replies(held, settings.max_validation, seed)

    @abstractmethod
    def network(self, **shared: Any) -> nn.Module:
        """`shared` is the part of the configuration that all architectures have."""

    def _encoded(self, pairs: Sequence[TrueReply]) -> list[_Example]:
        """The same strings that `select` and `generate` will give the system."""
        tokenizer, examples = self.pretrained.tokenizer.backend_tokenizer, []
        for pair in pairs:
            prompt, (reply,) = reply_prompt(pair.context, [pair.reply], speaker=pair.speaker)
            target = tokenizer.encode(reply).ids
            if reply.strip() and len(target) <= self.settings.reply_tokens:
                source = tokenizer.encode(trim_context(self.pretrained, prompt)).ids[-MOST_TOKENS:]
                examples.append(_Example(pair.item, source, target))
        return examples

    def parameter_groups(self) -> list[dict[str, Any]]:
        return weight_decay_groups(self.model, self.settings.weight_decay)

    def batches(self, epoch: int) -> Sequence[Sequence[_Example]]:
        """Replies of like length go together, since padding costs as much as text."""
        rng, size = seeded("batches", self._seed, epoch), self.settings.batch_size
        drawn = rng.sample(self._examples, len(self._examples))
        span = size * _BATCHES_SORTED_TOGETHER
        ordered = [
            example
            for start in range(0, len(drawn), span)
            for example in sorted(drawn[start : start + span], key=lambda one: len(one.target))
        ]
        # Equal numbers of tokens, so that one of a short reply weighs no more than any other.
        ends = list(accumulate(len(example.target) + 1 for example in ordered))
        tokens = size * ends[-1] / len(ordered)
        numbered = zip(((end - 1) // tokens for end in ends), ordered, strict=True)
        batches = [[one for _, one in group] for _, group in groupby(numbered, itemgetter(0))]
        rng.shuffle(batches)
        return batches

    def loss(self, batch: Sequence[_Example]) -> Tensor:
        """The mean over the replies' tokens and their ends, plus any contrastive loss."""
        tokenizer = self.pretrained.tokenizer
        start, end = tokenizer.bos_token_id, tokenizer.eos_token_id
        source = padded(self.pretrained, [{"input_ids": one.source} for one in batch])
        framed = [{"input_ids": [start, *one.target, end]} for one in batch]
        target = padded(self.pretrained, framed)["input_ids"]
        lengths, seen = (target[:, 1:] != tokenizer.pad_token_id).sum(1), source["attention_mask"]
        quicker = target.device.type == "cpu" and processor_has("bfloat16")
        with torch.autocast("cpu", torch.bfloat16, enabled=quicker):
            states = self.pretrained.model.get_encoder()(**source).last_hidden_state
            own = self._reply_losses(states, seen, target)
            loss: Tensor = own.sum() / lengths.sum()
            if weight := self.settings.contrast:
                other = self._reply_losses(states.roll(1, 0), seen.roll(1, 0), target)
                loss = loss + weight * nn.functional.softplus((own - other) / lengths).mean()
        return loss

    def _reply_losses(self, states: Tensor, seen: Tensor, target: Tensor) -> Tensor:
        """Each reply's summed loss, after the encoded context in the same row."""
        logits = self.model(
            encoder_outputs=BaseModelOutput(last_hidden_state=states),
            attention_mask=seen,
            decoder_input_ids=target[:, :-1],
            use_cache=False,
        ).logits
        losses = nn.functional.cross_entropy(
            logits.float().flatten(0, 1),
            target[:, 1:].flatten(),
            ignore_index=self.pretrained.tokenizer.pad_token_id,
            reduction="none",
        )
        return losses.view(len(target), -1).sum(1)

    def validate(self) -> Figures:
        return self.validation.measure(ModelSelector(LikelihoodScorer(self.pretrained), chat=False))

    def save(self, folder: Path) -> None:
        self.pretrained.model.save_pretrained(folder)
        self.pretrained.tokenizer.save_pretrained(folder)


class GruRecipe(_GeneratorRecipe):
    """Trains a GRU encoder-decoder."""

    cell: ClassVar[str] = "gru"

    def network(self, **shared: Any) -> nn.Module:
        shape = {"hidden_size": self.settings.width, "num_hidden_layers": self.settings.layers}
        return RecurrentForConditionalGeneration(RecurrentConfig(cell=self.cell, **shape, **shared))


class LstmRecipe(GruRecipe):
    """Trains an LSTM encoder-decoder."""

    cell = "lstm"


class TransformerRecipe(_GeneratorRecipe):
    """Trains a Transformer encoder-decoder."""

    def network(self, **shared: Any) -> nn.Module:
        """mBART's layout, which normalises before each block and so bears a high learning rate."""
        transformers, width = quiet_transformers(), self.settings.width
        each = {
            "layers": self.settings.layers,
            "attention_heads": 8 if width >= 256 else 4,
            "ffn_dim": 4 * width,
        }
        config = transformers.MBartConfig(
            d_model=width,
            max_position_embeddings=MOST_TOKENS,
            init_std=width**-0.5,
            forced_eos_token_id=None,
            # On a processor, the fused attention's backward pass is slow in bfloat16.
            attn_implementation="eager",
            **{f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in each.items()},
            **shared,
        )
        model: nn.Module = transformers.MBartForConditionalGeneration(config)
        return model
