"""Defines the orderer's configuration, which is saved beside its weights."""

from pydantic import Field

from coherence.records.base import Record


class OrdererConfig(Record):
    """The network's architecture, its decoding settings and its limits on length."""

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A model's name or folder. It stays frozen and is not saved with the weights."""
    encoder_layers: tuple[int, ...] = Field(default=(3, 6), min_length=1)
    """A middle layer keeps a turn's form, which the last layer trades for its topic."""
    int8: bool = False
    """Run the pretrained models in eight bits, on a processor on which that is quicker."""
    members: int = Field(default=1, ge=1)
    """Networks that share the encoder and vote."""
    width: int = Field(default=192, ge=8, multiple_of=8)
    pair_width: int = Field(default=64, ge=1)
    depth: int = Field(default=2, ge=1)
    dropout: float = Field(default=0.1, ge=0, lt=1)

    beam: int = Field(default=32, ge=1)
    link_weight: float = Field(default=0.3, ge=0)
    """How much the scores of neighbouring turns count beside the next-turn likelihoods."""
    precedence_weight: float = Field(default=0.3, ge=0)
    """How much the scores of all pairs, near or far, count."""
    temperature: float = Field(default=2.0, gt=0)
    """Turns the candidates' scores into probabilities."""
    element_weight: float = Field(default=1.0, ge=0)
    """The worth of having every place right, one by one, beside having the whole order right."""

    reranker: str | None = None
    """A language model that reads the likeliest orders as whole dialogues, and re-ranks them."""
    reranker_weight: float = Field(default=1.2, ge=0)
    """How much its log-likelihood counts beside the network's score."""
    token_price: float = Field(default=5e-4, ge=0)
    """An order is read if its chance is at least this for each token that reading it adds."""
    reranked_tokens: int = Field(default=500, ge=1)
    """The most that it reads for one dialogue."""

    max_turns: int = Field(default=200, ge=1)
    max_tokens: int = Field(default=12_000, ge=1)
    """Per dialogue. Memory grows with tokens times turns."""
