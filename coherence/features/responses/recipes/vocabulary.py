"""A tokenizer learnt from a generator's training data."""

from collections.abc import Iterable
from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

from coherence.backends.models import quiet_transformers

MOST_TOKENS = 512
_SPECIAL = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>"}


def learn_tokenizer(texts: Iterable[str], size: int) -> Any:
    """Byte pairs, so that no text is unknown. The same texts give the same tokenizer."""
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
