"""The base class of the readers' networks, and BERT, ExCorD and HAM."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import torch
from torch import Tensor, nn

from coherence.backends.models import Pretrained
from coherence.backends.tokens import Ids
from coherence.features.interview.records import AnswerRequest
from coherence.features.interview.systems.readers.config import ReaderConfig
from coherence.features.interview.systems.readers.encoding import EncoderInput, WindowedEncoder

KINDS = ("span", "unknown", "yes", "no")
YESNO = ("x", "y", "n")
FOLLOWUP = ("m", "y", "n")


@dataclass(frozen=True)
class ReaderLogits:
    """A network's scores for the answer's span, its kind and, in HAM, the dialogue acts."""

    start: Tensor
    end: Tensor
    """Both have one for each word of the whole passage, so that windows compete."""
    kind: Tensor
    yesno: Tensor | None = None
    followup: Tensor | None = None


def zero_init_linear(size: int, classes: int) -> nn.Linear:
    """Make a classification layer with zero weights, which at first picks the first class."""
    layer = nn.Linear(size, classes)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class ReaderNetwork(nn.Module, ABC):
    """An encoder with layers above it that score the answers to a question."""

    def __init__(self, pretrained: Pretrained, config: ReaderConfig) -> None:
        super().__init__()
        self.config, self.encoder = config, pretrained.model
        self.encoding = WindowedEncoder(pretrained, config.window, config.query_tokens)
        self.size: int = self.encoder.config.hidden_size

    @abstractmethod
    def forward(self, requests: Sequence[AnswerRequest]) -> list[ReaderLogits]:
        """Score the answers to each request. Every passage must have a word."""

    def clear_cache(self) -> None:
        """Drop cached states. This is needed whenever the weights may have changed."""

    def train(self, mode: bool = True) -> "ReaderNetwork":
        self.clear_cache()
        return super().train(mode)

    def earlier(self, request: AnswerRequest) -> list[Ids]:
        """Tokenize each recent question with its answer, from the oldest."""
        pairs = request.recent(self.config.history_turns)
        return [self.encoding.ids(f"{question} {answer}") for question, answer in pairs]


class SpanHeads(nn.Module):
    """The output layers for the start, the end and the kind of an answer."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.span, self.kind = nn.Linear(size, 2), zero_init_linear(size, len(KINDS))

    def forward(self, words: Tensor, summary: Tensor) -> ReaderLogits:
        start, end = self.span(words).unbind(-1)
        return ReaderLogits(start, end, self.kind(summary))


class Bert(ReaderNetwork):
    """Reads the history as text before the question, and cuts the oldest tokens first."""

    def __init__(self, pretrained: Pretrained, config: ReaderConfig) -> None:
        super().__init__(pretrained, config)
        self.heads = SpanHeads(self.size)

    def query(self, request: AnswerRequest) -> Ids:
        """Join the question and its history into the tokens that go before the passage."""
        ids = [token for pair in self.earlier(request) for token in pair + self.encoding.separator]
        return (ids + self.encoding.ids(request.question))[-self.encoding.query_tokens :]

    def forward(self, requests: Sequence[AnswerRequest]) -> list[ReaderLogits]:
        passages = [self.encoding.passage(request.passage) for request in requests]
        pairs = zip(requests, passages, strict=True)
        texts = [EncoderInput(self.query(request), passage.ids) for request, passage in pairs]
        return [
            self.heads(states.tokens[passage.first_tokens], states.summary)
            for states, passage in zip(self.encoding.read(texts), passages, strict=True)
        ]


class Excord(Bert):
    """Reads the history as text after the question. Otherwise only its training differs."""

    def query(self, request: AnswerRequest) -> Ids:
        latest_first = reversed(self.earlier(request))
        ids = [token for pair in latest_first for token in self.encoding.separator + pair]
        return (self.encoding.ids(request.question) + ids)[: self.encoding.query_tokens]


class Ham(ReaderNetwork):
    """Encodes the passage once for each earlier answer, marked in it, and merges by attention."""

    def __init__(self, pretrained: Pretrained, config: ReaderConfig) -> None:
        super().__init__(pretrained, config)
        words = self.encoder.get_input_embeddings().weight
        # Row k marks a token of the answer k turns back, and row 0 any other.
        self.marks = nn.Embedding(config.history_turns + 1, words.shape[1], padding_idx=0)
        with torch.no_grad():
            self.marks.weight *= float(words.std())
        self.attention = nn.Linear(self.size, 1, bias=False)
        self.heads = SpanHeads(self.size)
        self.yesno = zero_init_linear(self.size, len(YESNO))
        self.followup = zero_init_linear(self.size, len(FOLLOWUP))

    def forward(self, requests: Sequence[AnswerRequest]) -> list[ReaderLogits]:
        passes = [self._passes(request) for request in requests]
        read = iter(self.encoding.read([text for texts in passes for text in texts]))
        found = []
        for request, texts in zip(requests, passes, strict=True):
            states = list(islice(read, len(texts)))
            first_tokens = self.encoding.passage(request.passage).first_tokens
            words = self._merged(torch.stack([each.tokens[first_tokens] for each in states]))
            summary = self._merged(torch.stack([each.summary for each in states]))
            acts = {"yesno": self.yesno(summary), "followup": self.followup(summary)}
            found.append(replace(self.heads(words, summary), **acts))
        return found

    def _passes(self, request: AnswerRequest) -> list[EncoderInput]:
        """Turns whose answer is nowhere in the passage read alike, and so share one pass."""
        passage = self.encoding.passage(request.passage)
        query = self.encoding.ids(request.question)[-self.encoding.query_tokens :]
        latest_first = request.spans[::-1][: self.config.history_turns]
        marked = [(back, passage.tokens_in(span)) for back, span in enumerate(latest_first, 1)]
        all_marked = marked and all(tokens for _, tokens in marked)
        texts = [] if all_marked else [EncoderInput(query, passage.ids)]
        for back, tokens in marked:
            if tokens:
                marks = torch.zeros(len(passage.ids), dtype=torch.long, device=self.encoder.device)
                marks[tokens.start : tokens.stop] = back
                texts.append(EncoderInput(query, passage.ids, self.marks(marks)))
        return texts

    def _merged(self, states: Tensor) -> Tensor:
        """The first dimension, that of the passes, is weighed and summed."""
        weights: Tensor = self.attention(states).softmax(0)
        return (weights * states).sum(0)
