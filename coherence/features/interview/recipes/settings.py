"""The settings of the readers' training recipes."""

from typing import Annotated, ClassVar

from pydantic import Field

from coherence.features.interview.systems.readers.config import Architecture, ReaderConfig
from coherence.training.recipes import FrozenEmbeddings, Layers, ModelSettings

_Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ReaderSettings(ModelSettings):
    """The settings of BERT's recipe, which the other three extend."""

    architecture: ClassVar[Architecture] = "bert"

    batch_size: int = Field(
        default=12, ge=1, title="Batch size", description="Questions in a batch."
    )
    layers: Layers = None
    freeze_embeddings: FrozenEmbeddings = False
    dropout: bool = Field(
        default=True,
        title="Dropout in the encoder",
        description="It costs time on a processor, and a single epoch does not need it.",
    )
    history_turns: int = Field(
        default=2, ge=0, title="Earlier turns", description="How many the model reads."
    )
    query_tokens: int = Field(
        default=64,
        ge=4,
        title="Longest question, in tokens",
        description="With its history, whose oldest part is cut first.",
    )
    window: int = Field(
        default=512,
        ge=32,
        title="Window, in tokens",
        description="A longer passage is read in overlapping windows.",
    )

    @property
    def network(self) -> ReaderConfig:
        """The configuration of the network to be trained."""
        shape = self.model_dump(include=set(ReaderConfig.model_fields))
        return ReaderConfig(architecture=self.architecture, **shape)


class GraphFlowSettings(ReaderSettings):
    """The settings of GraphFlow's recipe."""

    architecture: ClassVar[Architecture] = "graphflow"

    batch_size: int = Field(
        default=1, ge=1, title="Batch size", description="Dialogues in a batch."
    )
    freeze_encoder: bool = Field(
        default=True, title="Freeze the encoder", description="Train only the network above it."
    )
    width: int = Field(
        default=300, ge=2, multiple_of=2, title="Width", description="Of a word's state."
    )
    neighbours: int = Field(
        default=10, ge=1, title="Neighbours", description="The words that each word listens to."
    )
    hops: int = Field(
        default=3, ge=1, title="Hops", description="Rounds of messages in each graph layer."
    )


class HamSettings(ReaderSettings):
    """The settings of HAM's recipe."""

    architecture: ClassVar[Architecture] = "ham"

    acts_loss: _Weight = Field(
        default=0.1,
        title="Dialogue act loss",
        description="The weight of the yes/no head's loss, and of the follow-up head's.",
    )


class ExcordSettings(ReaderSettings):
    """The settings of ExCorD's recipe."""

    architecture: ClassVar[Architecture] = "excord"

    rewrites: str | None = Field(
        default=None,
        title="File of rewritten questions",
        description="The path of a CANARD file. In a question that it lacks, the first pronoun "
        "gives way to the passage's title.",
    )
    rewritten_loss: _Weight = Field(
        default=0.5,
        title="Rewritten loss",
        description="The weight of the loss on the self-contained question.",
    )
    consistency_loss: _Weight = Field(
        default=0.5,
        title="Consistency loss",
        description="The weight of the KL divergence between the answers to the two questions.",
    )
