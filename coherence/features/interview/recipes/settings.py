"""The settings of the readers' training recipes."""

from typing import Annotated, ClassVar

from pydantic import Field

from coherence.features.interview.settings import BUILT_IN_REWRITER, RewriterName
from coherence.features.interview.systems.readers.config import Architecture, ReaderConfig
from coherence.records.base import setting
from coherence.training.recipes import EncoderSettings

_Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Distances = Annotated[
    bool,
    Field(
        title="Distances from earlier answers",
        description="Tell each word how far it lies from them. It helps where dialogues are few.",
    ),
]


class ReaderSettings(EncoderSettings):
    """The settings of BERT's recipe, which the other three extend."""

    architecture: ClassVar[Architecture] = "bert"

    batch_size: int = setting(12, "Batch size", "Questions in a batch.", ge=1)
    weigh_spans: bool = setting(
        False,
        "Weigh spans against abstaining",
        "Abstain less where the spans score highly. It helps an encoder that learnt SQuAD 2.0.",
    )
    history_turns: int = setting(2, "Earlier turns", "How many the model reads.", ge=0)
    query_tokens: int = setting(
        64, "Longest question, in tokens", "With its history, whose oldest part is cut first.", ge=4
    )
    window: int = setting(
        512, "Window, in tokens", "A longer passage is read in overlapping windows.", ge=32
    )

    @property
    def network(self) -> ReaderConfig:
        """The configuration of the network to be trained."""
        shape = self.model_dump(include=set(ReaderConfig.model_fields))
        return ReaderConfig(architecture=self.architecture, **shape)


class GraphFlowSettings(ReaderSettings):
    """The settings of GraphFlow's recipe."""

    architecture: ClassVar[Architecture] = "graphflow"

    batch_size: int = setting(1, "Batch size", "Dialogues in a batch.", ge=1)
    freeze_encoder: bool = setting(True, "Freeze the encoder", "Train only the network above it.")
    joint: bool = setting(
        False,
        "Encode the question with the passage",
        "For an encoder that answers questions already, whose answer the graph then corrects.",
    )
    distances: _Distances = False
    width: int = setting(300, "Width", "Of a word's state.", ge=2, multiple_of=2)
    neighbours: int = setting(10, "Neighbours", "The words that each word listens to.", ge=1)
    hops: int = setting(3, "Hops", "Rounds of messages in each graph layer.", ge=1)


class HamSettings(ReaderSettings):
    """The settings of HAM's recipe."""

    architecture: ClassVar[Architecture] = "ham"

    distances: _Distances = False
    acts_loss: _Weight = setting(
        0.1,
        "Dialogue act loss",
        "The weight of the yes/no head's loss, and of the follow-up head's.",
    )


class ExcordSettings(ReaderSettings):
    """The settings of ExCorD's recipe."""

    architecture: ClassVar[Architecture] = "excord"

    rewrites: str | None = setting(
        None,
        "File of rewritten questions",
        "The path of a CANARD file.",
    )
    rewriter: RewriterName = setting(
        BUILT_IN_REWRITER,
        "Rewriting model",
        "built-in, hf:MODEL or openai:MODEL. It rewrites the questions that the file lacks.",
    )
    rewritten_loss: _Weight = setting(
        0.5, "Rewritten loss", "The weight of the loss on the self-contained question."
    )
    consistency_loss: _Weight = setting(
        0.5,
        "Consistency loss",
        "The weight of the KL divergence between the answers to the two questions.",
    )
