"""GraphFlow: each turn links the passage's words anew, and a recurrent graph network carries the
words' states from turn to turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from cachetools import LRUCache
from torch import Tensor, nn

from coherence.backends.models import Pretrained
from coherence.backends.tokens import Ids
from coherence.features.interview.records import AnswerRequest
from coherence.features.interview.scoring import content_words
from coherence.features.interview.systems.readers import networks
from coherence.features.interview.systems.readers.config import ReaderConfig
from coherence.features.interview.systems.readers.encoding import EncoderInput
from coherence.features.interview.systems.readers.networks import ReaderLogits, ReaderNetwork

_CACHED_TURNS = 256
_CACHED_BYTES = 2**28
_DROPOUT = 0.3


@dataclass(frozen=True)
class _TurnState:
    """What a turn hands to the next."""

    low: Tensor
    high: Tensor
    """The words' states in each of the two graph layers."""
    asked: tuple[Tensor, Tensor]
    """The state of the network that reads the series of questions."""


class _Reading(NamedTuple):
    """What the encoder makes of a passage, which does not depend on the history."""

    words: Tensor
    answer: ReaderLogits | None = None
    """The encoder's own, if it reads the question too."""


class _QuestionAttention(nn.Module):
    """For each word, a mix of the question's tokens, weighted by likeness to it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.key = nn.Sequential(nn.Linear(width, width, bias=False), nn.ReLU())

    def forward(self, words: Tensor, question: Tensor) -> Tensor:
        weights: Tensor = (self.key(words) @ self.key(question).T).softmax(-1)
        return weights @ question


class _GraphLayer(nn.Module):
    def __init__(self, inputs: int, config: ReaderConfig) -> None:
        super().__init__()
        width, self.hops = config.width, config.hops
        self.sequence = nn.LSTM(inputs, width // 2, bidirectional=True)
        self.gate, self.update = nn.Linear(4 * width, width), nn.GRUCell(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, words: Tensor, edges: Tensor, before: Tensor | None) -> Tensor:
        read = nodes = self.sequence(words)[0]
        if before is not None:
            gate = self.gate(torch.cat([read, before, read * before, read - before], -1)).sigmoid()
            nodes = gate * read + (1 - gate) * before
        for _ in range(self.hops):
            nodes = self.update(edges @ nodes, nodes)
        states: Tensor = self.norm(read + nodes)
        return states


class GraphFlow(ReaderNetwork):
    """The GraphFlow network, which caches the turns of a conversation that it has read."""

    def __init__(self, pretrained: Pretrained, config: ReaderConfig) -> None:
        super().__init__(pretrained, config)
        width, turns = config.width, config.history_turns
        self.narrow = nn.Linear(self.size, width)
        # Row k marks a token of the pair k turns back, and row 0 the question's own.
        self.turn_marks = nn.Embedding(turns + 1, width)
        nn.init.normal_(self.turn_marks.weight, std=0.1)
        self.question = nn.LSTM(width, width // 2, bidirectional=True)
        self.pooling, self.questions = nn.Linear(width, 1), nn.LSTMCell(width, width)
        self.align_low, self.align_high = _QuestionAttention(width), _QuestionAttention(width)
        # A mark for each earlier answer, and one for the words of the question.
        self.markers = nn.Linear(turns + 1, width, bias=False)
        self.likeness = nn.Parameter(torch.full((2 * width,), (2 * width) ** -0.5))
        self.low, self.high = _GraphLayer(2 * width, config), _GraphLayer(2 * width, config)
        self.start, self.end = nn.Linear(width, width), nn.Linear(width, width)
        self.towards_end = nn.GRUCell(width, width)
        self.kind = networks.zero_init_linear(3 * width, len(networks.KINDS))
        self.distances = networks.Distances(turns, width) if config.distances else None
        self.heads = networks.SpanHeads(self.size) if config.joint else None
        if config.joint:
            # The graph corrects the encoder's own answer, which it is told, and at first leaves it.
            self.first_answer = nn.Linear(4, width, bias=False)
            self.start, self.end = (networks.zero_init_linear(width, width) for _ in range(2))
        self._turns: LRUCache[object, tuple[_TurnState, ReaderLogits]] = LRUCache(_CACHED_TURNS)
        self._readings: LRUCache[object, _Reading] = LRUCache(
            _CACHED_BYTES, lambda reading: reading.words.nbytes
        )

    def read_of(self, request: AnswerRequest) -> object:
        return request.passage, request.history, request.spans, request.question

    def clear_cache(self) -> None:
        super().clear_cache()
        self._turns.clear()
        self._readings.clear()

    def forward(self, requests: Sequence[AnswerRequest]) -> list[ReaderLogits]:
        found = [self._run_turns(request) for request in requests]
        if torch.is_grad_enabled():
            self.clear_cache()
        return found

    def _run_turns(self, request: AnswerRequest) -> ReaderLogits:
        """Go through the conversation from its first turn, or from the last that is remembered."""
        steps, known = [], None
        for step in map(request.at_turn, range(len(request.history), -1, -1)):
            if known := self._turns.get(self.read_of(step)):
                break
            steps.append(step)
        for step in reversed(steps):
            known = self._turns[self.read_of(step)] = self._turn(step, known[0] if known else None)
        assert known is not None
        logits: ReaderLogits = known[1]
        return logits

    def _turn(
        self, request: AnswerRequest, before: _TurnState | None
    ) -> tuple[_TurnState, ReaderLogits]:
        tokens = self._question(request)
        question = self.question(tokens)[0]
        pooled = (self.pooling(question).softmax(0) * question).sum(0)
        asked = self.questions(pooled, before.asked if before else None)
        words, first = self._reading(request)
        words = words + self._marks(request)
        inputs = torch.cat([words, self.align_low(words, tokens)], -1)
        edges = self.edges(inputs)
        low = self.low(inputs, edges, before.low if before else None)
        inputs = torch.cat([low, self.align_high(low, question)], -1)
        high = self.high(inputs, edges, before.high if before else None)
        start = high @ self.start(asked[0])
        end = high @ self.end(self.towards_end(start.softmax(0) @ high, asked[0]))
        kind = self.kind(torch.cat([asked[0], high.mean(0), high.amax(0)]))
        scale = self.config.width**-0.5
        start, end = start * scale, end * scale
        if first:
            start, end, kind = start + first.start, end + first.end, kind + first.kind
        return _TurnState(low, high, asked), ReaderLogits(start, end, kind)

    def edges(self, words: Tensor) -> Tensor:
        """Build the graph: each word's row shares a weight of 1 among its nearest words."""
        scores = (words * self.likeness.abs()) @ words.T
        nearest = scores.topk(min(self.config.neighbours, len(words)))
        return torch.zeros_like(scores).scatter(-1, nearest.indices, nearest.values.softmax(-1))

    def _reading(self, request: AnswerRequest) -> _Reading:
        """A passage is encoded once for all turns or, with `joint`, once for each question."""
        query = self.query(request) if self.heads else []
        key = request.passage, tuple(query)
        if key not in self._readings:
            self._readings[key] = self._encode(request.passage, query)
        reading: _Reading = self._readings[key]
        return reading

    def _encode(self, text: str, query: Ids) -> _Reading:
        passage = self.encoding.passage(text)
        (states,) = self.encoding.read([EncoderInput(query, passage.ids)])
        words = states.tokens[passage.first_tokens]
        if self.heads is None:
            return _Reading(self.narrow(words))
        first: ReaderLogits = self.heads(words, states.summary)
        logs = torch.stack([first.start, first.end], -1).detach().log_softmax(0)
        told = self.first_answer(torch.cat([4 * logs.exp(), logs.clamp(min=-12) / 6 + 1], -1))
        dropped = nn.functional.dropout(words, _DROPOUT, self.training)
        return _Reading(self.narrow(dropped) + told, first)

    def _question(self, request: AnswerRequest) -> Tensor:
        # An empty question still needs a token to stand for it.
        question = self.encoding.ids(request.question) or self.encoding.ids("?")
        parts = [*self.earlier(request), question]
        marked = [(token, len(parts) - k) for k, part in enumerate(parts, 1) for token in part]
        ids, backs = map(list, zip(*marked[-self.encoding.query_tokens :], strict=True))
        (states,) = self.encoding.read([EncoderInput([], ids)])
        marks = self.turn_marks(torch.tensor(backs, device=self.encoder.device))
        tokens: Tensor = self.narrow(states.tokens) + marks
        return tokens

    def _marks(self, request: AnswerRequest) -> Tensor:
        passage, asked = self.encoding.passage(request.passage), content_words(request.question)
        marks = torch.zeros(len(passage.word_spans), self.config.history_turns + 1)
        words = (request.passage[start:end].lower() for start, end in passage.word_spans)
        marks[:, 0] = torch.tensor([word in asked for word in words])
        answers = self.answers_in_passage(request)
        for back, answer in answers.items():
            marks[answer, back] = 1
        found: Tensor = self.markers(marks.to(self.encoder.device))
        if self.distances:
            for back, answer in ({0: []} | answers).items():
                found = found + self.distances(len(marks), back, answer)
        return found
