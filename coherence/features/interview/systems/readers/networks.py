"""What the four networks share: an encoder, and what they say about a question."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor, nn

from coherence.backends.models import Pretrained
from coherence.backends.tokens import Ids
from coherence.features.interview.requests import AnswerRequest
from coherence.features.interview.systems.readers.config import ReaderConfig
from coherence.features.interview.systems.readers.encoding import WindowedEncoder

KINDS = ("span", "unknown", "yes", "no")
YESNO = ("x", "y", "n")
FOLLOWUP = ("m", "y", "n")


@dataclass(frozen=True)
class ReaderLogits:
    start: Tensor
    end: Tensor
    """Both have one for each word of the whole passage, so that windows compete."""
    kind: Tensor
    yesno: Tensor | None = None
    followup: Tensor | None = None


def zero_init_linear(size: int, classes: int) -> nn.Linear:
    """It starts undecided, which picks the first class."""
    layer = nn.Linear(size, classes)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class ReaderNetwork(nn.Module, ABC):
    def __init__(self, pretrained: Pretrained, config: ReaderConfig) -> None:
        super().__init__()
        self.config, self.encoder = config, pretrained.model
        self.encoding = WindowedEncoder(pretrained, config.window, config.query_tokens)
        self.size: int = self.encoder.config.hidden_size

    @abstractmethod
    def forward(self, requests: Sequence[AnswerRequest]) -> list[ReaderLogits]:
        """Every passage must have a word."""

    def clear_cache(self) -> None:
        """Drop whatever was remembered between calls. Due whenever the weights may have changed."""

    def train(self, mode: bool = True) -> "ReaderNetwork":
        self.clear_cache()
        return super().train(mode)

    def earlier(self, request: AnswerRequest) -> list[Ids]:
        """The tokens of each recent question with its answer, from the oldest."""
        pairs = request.recent(self.config.history_turns)
        return [self.encoding.ids(f"{question} {answer}") for question, answer in pairs]


class SpanHeads(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.span, self.kind = nn.Linear(size, 2), zero_init_linear(size, len(KINDS))

    def forward(self, words: Tensor, summary: Tensor) -> ReaderLogits:
        start, end = self.span(words).unbind(-1)
        return ReaderLogits(start, end, self.kind(summary))
