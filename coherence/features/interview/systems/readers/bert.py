"""BERT and ExCorD, which read the history as text beside the question."""

from collections.abc import Sequence

from coherence.backends.models import Pretrained
from coherence.backends.tokens import Ids
from coherence.features.interview.requests import Ask
from coherence.features.interview.systems.readers.config import ReaderConfig
from coherence.features.interview.systems.readers.encoding import Text
from coherence.features.interview.systems.readers.network import Logits, Network, SpanHeads


class Bert(Network):
    """Earlier pairs go before the question, and the last tokens are kept."""

    def __init__(self, pretrained: Pretrained, config: ReaderConfig) -> None:
        super().__init__(pretrained, config)
        self.heads = SpanHeads(self.size)

    def query(self, ask: Ask) -> Ids:
        ids = [token for pair in self.earlier(ask) for token in pair + self.encoding.separator]
        return (ids + self.encoding.ids(ask.question))[-self.encoding.query_tokens :]

    def forward(self, asks: Sequence[Ask]) -> list[Logits]:
        passages = [self.encoding.passage(ask.passage) for ask in asks]
        texts = [Text(self.query(ask), own.ids) for ask, own in zip(asks, passages, strict=True)]
        return [
            self.heads(states.tokens[passage.firsts], states.summary)
            for states, passage in zip(self.encoding.read(texts), passages, strict=True)
        ]


class Excord(Bert):
    """Earlier pairs follow the question. What else sets it apart is how it is trained."""

    def query(self, ask: Ask) -> Ids:
        latest_first = reversed(self.earlier(ask))
        ids = [token for pair in latest_first for token in self.encoding.separator + pair]
        return (self.encoding.ids(ask.question) + ids)[: self.encoding.query_tokens]
