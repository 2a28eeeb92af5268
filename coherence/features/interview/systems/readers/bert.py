"""BERT and ExCorD, which read the history as text beside the question."""

from collections.abc import Sequence

from coherence.backends.models import Pretrained
from coherence.backends.tokens import Ids
from coherence.features.interview.requests import AnswerRequest
from coherence.features.interview.systems.readers.config import ReaderConfig
from coherence.features.interview.systems.readers.encoding import EncoderInput
from coherence.features.interview.systems.readers.network import ReaderLogits, ReaderNetwork, SpanHeads


class Bert(ReaderNetwork):
    """Earlier pairs go before the question, and the last tokens are kept."""

    def __init__(self, pretrained: Pretrained, config: ReaderConfig) -> None:
        super().__init__(pretrained, config)
        self.heads = SpanHeads(self.size)

    def query(self, request: AnswerRequest) -> Ids:
        ids = [token for pair in self.earlier(request) for token in pair + self.encoding.separator]
        return (ids + self.encoding.ids(request.question))[-self.encoding.query_tokens :]

    def forward(self, requests: Sequence[AnswerRequest]) -> list[ReaderLogits]:
        passages = [self.encoding.passage(request.passage) for request in requests]
        texts = [EncoderInput(self.query(request), own.ids) for request, own in zip(requests, passages, strict=True)]
        return [
            self.heads(states.tokens[passage.first_tokens], states.summary)
            for states, passage in zip(self.encoding.read(texts), passages, strict=True)
        ]


class Excord(Bert):
    """Earlier pairs follow the question. What else sets it apart is how it is trained."""

    def query(self, request: AnswerRequest) -> Ids:
        latest_first = reversed(self.earlier(request))
        ids = [token for pair in latest_first for token in self.encoding.separator + pair]
        return (self.encoding.ids(request.question) + ids)[: self.encoding.query_tokens]
