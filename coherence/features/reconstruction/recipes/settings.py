"""Defines the settings of the reconstruction recipes, without importing torch."""

from typing import Any, Literal

from pydantic import Field

from coherence.backends.prompts import Precision
from coherence.features.reconstruction.records import PROMPT, Prompt
from coherence.features.reconstruction.systems.orderer.config import OrdererConfig
from coherence.training.recipes import FrozenEmbeddings, Layers, LoopSettings, ModelSettings


class OrderingSettings(ModelSettings):
    """The settings that all recipes for fine-tuning a model to order turns share."""

    reshuffle: bool = Field(
        default=True,
        title="Shuffle anew in each epoch",
        description="The study trained on one fixed shuffle of each dialogue.",
    )


class LoraSettings(OrderingSettings):
    """The settings of the recipe `decoder-lora`."""

    rank: int = Field(default=16, ge=1, title="LoRA rank", description="The adapter's width, r.")
    alpha: int = Field(default=16, ge=1, title="LoRA alpha", description="Scales it by alpha / r.")
    dropout: float = Field(
        default=0.1, ge=0, lt=1, title="LoRA dropout", description="On the adapter's input."
    )
    modules: str | None = Field(
        default=None,
        title="Adapted modules",
        description="Names with spaces between, such as q_proj v_proj. Not set: peft's choice.",
    )
    precision: Precision = "float32"
    prompt: Prompt = PROMPT


class GenerationSettings(OrderingSettings):
    """The settings of the recipe `bart-generation`."""

    layers: Layers = None
    freeze_embeddings: FrozenEmbeddings = False
    prompt: Prompt = "{dialogue}"


class TurnClassifierSettings(OrderingSettings):
    """The settings of the recipes `bert-tokens` and `bart-head`."""

    labels: Literal["order", "position"] = Field(
        default="order",
        title="Labels",
        description="order, as in the study: the i-th turn is labelled with the place that comes "
        "i-th. position: each turn is labelled with where it belongs, which is easier to learn.",
    )
    places: int = Field(
        default=20,
        ge=2,
        title="Most turns",
        description="The number of classes. The system cannot order a longer dialogue.",
    )
    layers: Layers = None
    freeze_embeddings: FrozenEmbeddings = False


def _share(default: float, title: str, description: str) -> Any:
    return Field(default=default, ge=0, le=1, title=title, description=description)


class OrdererSettings(LoopSettings):
    """The settings of the recipe `orderer`."""

    model: str = Field(
        default=OrdererConfig().encoder,
        min_length=1,
        title="Encoder",
        description="A Hugging Face model's name, or a folder. It stays frozen.",
    )
    encoder_layers: str = Field(
        default="3 6",
        pattern=r"^\d+( \d+)*$",
        title="Encoder layers",
        description="The layers whose states are read, with spaces between.",
    )
    members: int = Field(default=1, ge=1, title="Members", description="Networks that vote.")
    width: int = Field(
        default=192, ge=8, multiple_of=8, title="Width", description="Of a turn's vector."
    )
    depth: int = Field(
        default=2, ge=1, title="Depth", description="Layers that read the set of turns."
    )
    dropout: float = Field(default=0.1, ge=0, lt=1, title="Dropout", description="In the network.")
    batch_turns: int = Field(
        default=128, ge=2, title="Turns in a batch", description="From dialogues of one length."
    )
    longest: int = Field(
        default=24,
        ge=2,
        title="Most turns at once",
        description="A longer dialogue is trained on through a new window in each epoch.",
    )
    windows: float = _share(0.2, "Windows", "The share of other dialogues replaced by a window.")
    renamed: float = _share(0.12, "Renamed", "The share shown with other speaker tags.")
    hidden: float = _share(0.12, "Hidden", "The share shown without speaker tags.")
    spoken: float = _share(0.15, "Spoken", "The share that lend an excerpt, rewritten as speech.")
    link_loss: float = Field(
        default=0.5,
        ge=0,
        title="Link loss",
        description="The weight of neighbouring turns' scores.",
    )
    precedence_loss: float = Field(
        default=1.0, ge=0, title="Precedence loss", description="The weight of all pairs' scores."
    )

    @property
    def network(self) -> OrdererConfig:
        return OrdererConfig(
            encoder=self.model,
            encoder_layers=tuple(map(int, self.encoder_layers.split())),
            members=self.members,
            width=self.width,
            depth=self.depth,
            dropout=self.dropout,
        )
