"""The base class of the readers' networks, and BERT, ExCorD and HAM."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import torch
from cachetools import LRUCache
from torch import Tensor, nn

from coherence.backends.models import Pretrained
from coherence.backends.tokens import Ids
from coherence.features.interview.records import AnswerRequest
from coherence.features.interview.systems.basic import remembered
from coherence.features.interview.systems.readers.config import ReaderConfig
from coherence.features.interview.systems.readers.encoding import EncoderInput, WindowedEncoder

KINDS = ("span", "unknown", "yes", "no")
YESNO = ("x", "y", "n")
FOLLOWUP = ("m", "y", "n")
_CACHED_ANSWERS = 4096
_DISTANCES = (-128, -48, -16, -1, 0, 4, 12, 24, 48, 80, 128, 200, 320)
"""In words, where each of the steps ends that `Distances` tells apart."""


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

    heads: "SpanHeads | None"

    def __init__(self, pretrained: Pretrained, config: ReaderConfig) -> None:
        super().__init__()
        self.config, self.encoder = config, pretrained.model
        self.encoding = WindowedEncoder(pretrained, config.window, config.query_tokens)
        self.size: int = self.encoder.config.hidden_size
        self._answered: LRUCache[object, ReaderLogits] = LRUCache(_CACHED_ANSWERS)

    @abstractmethod
    def forward(self, requests: Sequence[AnswerRequest]) -> list[ReaderLogits]:
        """Score the answers to each request. Every passage must have a word."""

    def read_of(self, request: AnswerRequest) -> object:
        """Return all that the network reads of a request."""
        turns = self.config.history_turns
        return request.passage, request.question, request.recent(turns), request.spans[::-1][:turns]

    @torch.inference_mode()
    def logits(self, requests: Sequence[AnswerRequest]) -> list[ReaderLogits]:
        """Score requests for inference. A control or another protocol asks much of it again."""
        return remembered(self._answered, list(map(self.read_of, requests)), requests, self)

    def clear_cache(self) -> None:
        """Drop cached states. This is needed whenever the weights may have changed."""
        self._answered.clear()

    def train(self, mode: bool = True) -> "ReaderNetwork":
        self.clear_cache()
        return super().train(mode)

    def earlier(self, request: AnswerRequest) -> list[Ids]:
        """Tokenize each recent question with its answer, from the oldest."""
        pairs = request.recent(self.config.history_turns)
        return [self.encoding.ids(f"{question} {answer}") for question, answer in pairs]

    def query(self, request: AnswerRequest) -> Ids:
        """Return the tokens that go before the passage: by default, the question's."""
        return self.encoding.ids(request.question)[-self.encoding.query_tokens :]

    def answers_in_passage(self, request: AnswerRequest) -> dict[int, list[int]]:
        """Return the words of the recent answers that are spans, by how many turns ago each was."""
        passage = self.encoding.passage(request.passage)
        latest_first = request.spans[::-1][: self.config.history_turns]
        found = enumerate(map(passage.words_in, latest_first), 1)
        return {back: words for back, words in found if words}


class SpanHeads(nn.Module):
    """The output layers for the start, the end and the kind of an answer."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.span, self.kind = nn.Linear(size, 2), zero_init_linear(size, len(KINDS))

    def forward(self, words: Tensor, summary: Tensor) -> ReaderLogits:
        start, end = self.span(words).unbind(-1)
        return ReaderLogits(start, end, self.kind(summary))


class Distances(nn.Module):
    """Tells each word how far it lies from an earlier answer, since a conversation tends to move
    on through its passage. An encoder needs far more dialogues to learn that by itself."""

    def __init__(self, turns: int, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(turns + 1, len(_DISTANCES) + 1, width))

    def forward(self, words: int, back: int, answer: Sequence[int]) -> Tensor:
        """`answer` lists the words of the answer `back` turns ago. 0 is the passage's start."""
        places = torch.arange(words, device=self.table.device)
        first, last = (answer[0], answer[-1]) if back else (0, 0)
        away = (places - first).clamp(max=0) + (places - last).clamp(min=0)
        steps = torch.bucketize(away, places.new_tensor(_DISTANCES))
        return self.table[back, steps] * math.sqrt(self.table.shape[-1])


class Bert(ReaderNetwork):
    """Reads the history as text before the question, and cuts the oldest tokens first."""

    heads: SpanHeads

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

    heads: SpanHeads

    def __init__(self, pretrained: Pretrained, config: ReaderConfig) -> None:
        super().__init__(pretrained, config)
        words = self.encoder.get_input_embeddings().weight
        # Row k marks a token of the answer k turns back, and row 0 any other.
        self.marks = nn.Embedding(config.history_turns + 1, words.shape[1], padding_idx=0)
        with torch.no_grad():
            self.marks.weight *= float(words.float().std()) / 4
        self.attention = nn.Linear(self.size, 1, bias=False)
        self.distances = Distances(config.history_turns, self.size) if config.distances else None
        self.heads = SpanHeads(self.size)
        self.yesno = zero_init_linear(self.size, len(YESNO))
        self.followup = zero_init_linear(self.size, len(FOLLOWUP))

    def forward(self, requests: Sequence[AnswerRequest]) -> list[ReaderLogits]:
        passes = [self._passes(request) for request in requests]
        read = iter(self.encoding.read([text for texts in passes for text in texts.values()]))
        found = []
        for request, texts in zip(requests, passes, strict=True):
            states = list(islice(read, len(texts)))
            first_tokens = self.encoding.passage(request.passage).first_tokens
            words = torch.stack([each.tokens[first_tokens] for each in states])
            if self.distances:
                answers, size = self.answers_in_passage(request), len(first_tokens)
                words = words + torch.stack(
                    [self.distances(size, back, answers.get(back, ())) for back in texts]
                )
            summary = self._merged(torch.stack([each.summary for each in states]))
            acts = {"yesno": self.yesno(summary), "followup": self.followup(summary)}
            found.append(replace(self.heads(self._merged(words), summary), **acts))
        return found

    def _passes(self, request: AnswerRequest) -> dict[int, EncoderInput]:
        """By how many turns ago the marked answer was. Turns whose answer is nowhere in the
        passage read alike, and so share pass 0."""
        passage, answers = self.encoding.passage(request.passage), self.answers_in_passage(request)
        query = self.query(request)
        all_marked = answers and len(answers) == min(len(request.spans), self.config.history_turns)
        texts = {} if all_marked else {0: EncoderInput(query, passage.ids)}
        for back, words in answers.items():
            marks = torch.zeros(len(passage.ids), dtype=torch.long, device=self.encoder.device)
            marks[passage.tokens_of(words)] = back
            texts[back] = EncoderInput(query, passage.ids, self.marks(marks))
        return texts

    def _merged(self, states: Tensor) -> Tensor:
        """The first dimension, that of the passes, is weighed and summed."""
        weights: Tensor = self.attention(states).softmax(0)
        return (weights * states).sum(0)
