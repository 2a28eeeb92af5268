"""HAM: a pass for each earlier turn, with its answer marked, merged by attention at each token."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import torch
from torch import Tensor, nn

from coherence.backends.models import Pretrained
from coherence.features.interview.requests import AnswerRequest
from coherence.features.interview.systems.readers.config import ReaderConfig
from coherence.features.interview.systems.readers.encoding import EncoderInput
from coherence.features.interview.systems.readers.network import (
    FOLLOWUP,
    YESNO,
    ReaderLogits,
    ReaderNetwork,
    SpanHeads,
    zero_init_linear,
)


class Ham(ReaderNetwork):
    def __init__(self, pretrained: Pretrained, config: ReaderConfig) -> None:
        super().__init__(pretrained, config)
        words = self.encoder.get_input_embeddings().weight
        # Row k marks a token of the answer k turns back, and row 0 any other.
        self.marks = nn.Embedding(config.history_turns + 1, words.shape[1], padding_idx=0)
        with torch.no_grad():
            self.marks.weight *= float(words.std())
        self.attention = nn.Linear(self.size, 1, bias=False)
        self.heads = SpanHeads(self.size)
        self.yesno, self.followup = zero_init_linear(self.size, len(YESNO)), zero_init_linear(self.size, len(FOLLOWUP))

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
        texts = [] if marked and all(tokens for _, tokens in marked) else [EncoderInput(query, passage.ids)]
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
