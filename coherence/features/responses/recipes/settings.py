"""Defines the settings of the generators' and `reply-fit`'s recipes, and ten varied generators."""

from typing import NamedTuple

from pydantic import Field

from coherence.records.base import setting
from coherence.training.recipes import LoopSettings


class GeneratorSettings(LoopSettings):
    """The settings of the GRU, LSTM and Transformer recipes."""

    layers: int = Field(
        default=1, ge=1, le=24, title="Layers", description="In the encoder, and in the decoder."
    )
    width: int = Field(
        default=128, ge=8, multiple_of=8, title="Width", description="Of a token's vector."
    )
    dropout: float = Field(default=0.0, ge=0, lt=1, title="Dropout", description="In the network.")
    vocabulary: int = Field(
        default=2000,
        ge=260,
        title="Vocabulary",
        description="Lower-case word pieces, learnt from the training data. Perplexities compare "
        "only when the data and this number are the same.",
    )
    context_words: int = Field(
        default=24,
        ge=2,
        title="Words of context",
        description="The system reads only this many last words and marks, in training and after.",
    )
    reply_tokens: int = Field(
        default=32,
        ge=1,
        le=500,
        title="Longest reply, in tokens",
        description="Longer turns are not learnt as replies. They still serve as context.",
    )
    batch_size: int = Field(
        default=32, ge=1, title="Batch size", description="Replies in a batch, on average."
    )
    contrast: float = Field(
        default=0.0,
        ge=0,
        allow_inf_nan=False,
        title="Contrastive loss",
        description="The weight of a loss that makes a reply likelier after its own context than "
        "after another. The system then heeds the context more, and its perplexity rises.",
    )


class ReplyFitSettings(LoopSettings):
    """The settings of the recipe `reply-fit`."""

    model: str = setting(
        "reply-fit",
        "Model to start from",
        "reply-fit, the folder of one that you trained, or a sentence encoder's name or folder.",
        min_length=1,
    )
    rank: int = setting(32, "LoRA rank", "The width of a new adapter.", ge=1)
    batch_texts: int = setting(
        96, "Texts in a batch", "Each is also a false reply to the others' contexts.", ge=8
    )
    text_tokens: int = setting(
        36, "Tokens of a text", "In training, a longer one loses its middle.", ge=8, le=128
    )
    garbled: float = setting(
        0.2, "Garbled replies", "The share of true replies that are also spoilt.", ge=0, le=1
    )


class Architecture(NamedTuple):
    """The recipe, size and loss of one of the ten generators."""

    recipe: str
    layers: int
    scale: float
    """Its width, as a multiple of the preset's."""
    contrastive: bool = False
    """Whether it learns with the preset's contrastive loss."""


TEN = (
    Architecture("gru", 1, 0.5),
    Architecture("gru", 1, 1.0, contrastive=True),
    Architecture("gru", 2, 0.75),
    Architecture("lstm", 1, 0.25),
    Architecture("lstm", 1, 1.25, contrastive=True),
    Architecture("lstm", 2, 1.0, contrastive=True),
    Architecture("transformer", 1, 0.25),
    Architecture("transformer", 1, 0.5),
    Architecture("transformer", 1, 1.0, contrastive=True),
    Architecture("transformer", 2, 0.75),
)
