"""Defines the settings of the reconstruction recipes, without importing torch."""

from typing import Any, Literal

from coherence.features.reconstruction.records import PROMPT, Prompt
from coherence.features.reconstruction.systems.orderer.config import OrdererConfig
from coherence.records.base import setting
from coherence.training.recipes import EncoderSettings, FrozenLayers, LoopSettings, ModelSettings


class OrderingSettings(ModelSettings):
    """The settings that all recipes for fine-tuning a model to order turns share."""

    reshuffle: bool = setting(
        True,
        "Shuffle anew in each epoch",
        "Chan, Jain and Narayanan trained on one fixed shuffle of each dialogue.",
    )
    turn_words: int | None = setting(
        None,
        "Words of a turn",
        "A longer turn loses its middle, in training and after. Not set: it is read whole.",
        ge=2,
    )
    constrained: bool = setting(
        False,
        "Validate with constrained decoding",
        "Otherwise with free decoding, as a run does by default.",
    )


class LoraSettings(OrderingSettings):
    """The settings of the recipe `decoder-lora`."""

    rank: int = setting(16, "LoRA rank", "The adapter's width, r.", ge=1)
    alpha: int = setting(16, "LoRA alpha", "Scales it by alpha / r.", ge=1)
    dropout: float = setting(
        0.1, "LoRA dropout", "On the adapter's input. 0 also turns off the model's own.", ge=0, lt=1
    )
    modules: str | None = setting(
        None,
        "Adapted modules",
        "Names with spaces between, such as q_proj v_proj. Not set: peft's choice.",
    )
    frozen_layers: FrozenLayers = 0
    precision: Literal["float32", "bfloat16", "float16", "nf4"] = setting(
        "float32",
        "Precision",
        "Of the frozen weights. nf4 is 4-bit, and needs a CUDA GPU.",
    )
    prompt: Prompt = PROMPT
    numbers_last: bool = setting(
        False,
        "Numbers after the turns",
        "A decoder then knows a turn when it reads that turn's number, and learns much sooner.",
    )


class GenerationSettings(EncoderSettings, OrderingSettings):
    """The settings of the recipe `bart-generation`."""

    prompt: Prompt = "{dialogue}"


class _LabelSettings(OrderingSettings):
    labels: Literal["order", "position", "both-ends"] = setting(
        "order",
        "Labels",
        "order, as in Chan, Jain and Narayanan: the i-th turn is labelled with the place that "
        "comes i-th. position: each turn is labelled with where it belongs, which is easier to "
        "learn. both-ends: that place is scored from the start and from the end, which is easier "
        "still.",
    )
    pooled: bool = setting(
        False,
        "Average over a turn's tokens",
        "Chan et al. classify one token of each turn, which takes longer to learn.",
    )
    places: int = setting(20, "Most turns", "The system cannot order a longer dialogue.", ge=2)
    assignment_loss: float = setting(
        0.0,
        "Assignment loss",
        "The share of the loss that is taken with each class shared out among the dialogue's "
        "turns, as constrained decoding does. Chan et al. classify each turn alone.",
        ge=0,
        le=1,
    )

    @property
    def outputs(self) -> int:
        """The number of the head's outputs."""
        return self.places * (2 if self.labels == "both-ends" else 1)


class TurnClassifierSettings(EncoderSettings, _LabelSettings):
    """The settings of the recipes `bert-tokens` and `bart-head`."""


def _share(default: float, title: str, description: str) -> Any:
    return setting(default, title, description, ge=0, le=1)


class OrdererSettings(LoopSettings):
    """The settings of the recipe `orderer`."""

    model: str = setting(
        OrdererConfig().encoder,
        "Encoder",
        "A Hugging Face model's name, or a folder. It stays frozen.",
        min_length=1,
    )
    encoder_layers: str = setting(
        "3 6",
        "Encoder layers",
        "The layers whose states are read, with spaces between.",
        pattern=r"^\d+( \d+)*$",
    )
    int8: bool = setting(
        False,
        "Eight bits",
        "Run pretrained models in int8, where the processor is quicker so.",
    )
    reranker: str | None = setting(
        None, "Re-ranker", "A language model that re-ranks the likeliest orders. It is not trained."
    )
    members: int = setting(1, "Members", "Networks that vote.", ge=1)
    width: int = setting(192, "Width", "Of a turn's vector.", ge=8, multiple_of=8)
    depth: int = setting(2, "Depth", "Layers that read the set of turns.", ge=1)
    dropout: float = setting(0.1, "Dropout", "In the network.", ge=0, lt=1)
    batch_turns: int = setting(128, "Turns in a batch", "From dialogues of one length.", ge=2)
    longest: int = setting(
        24,
        "Most turns at once",
        "A longer dialogue is trained on through a new window in each epoch.",
        ge=2,
    )
    windows: float = _share(0.2, "Windows", "The share of other dialogues replaced by a window.")
    renamed: float = _share(0.12, "Renamed", "The share shown with other speaker names.")
    hidden: float = _share(0.12, "Hidden", "The share shown without speaker names.")
    spoken: float = _share(0.15, "Spoken", "The share that lend an excerpt, rewritten as speech.")
    link_loss: float = setting(0.5, "Link loss", "The weight of neighbouring turns' scores.", ge=0)
    precedence_loss: float = setting(
        1.0, "Precedence loss", "The weight of all pairs' scores.", ge=0
    )

    @property
    def network(self) -> OrdererConfig:
        return OrdererConfig(
            encoder=self.model,
            encoder_layers=tuple(map(int, self.encoder_layers.split())),
            int8=self.int8,
            reranker=self.reranker,
            members=self.members,
            width=self.width,
            depth=self.depth,
            dropout=self.dropout,
        )
