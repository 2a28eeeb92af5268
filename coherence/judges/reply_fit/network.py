"""Defines `reply-fit`'s network: an encoder that reads each text alone, and a head that compares.

The modules' attribute names are the keys of saved weights, and must not change.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from coherence.backends import tokens
from coherence.backends.models import Pretrained, load_pretrained
from coherence.judges.reply_fit import CONTEXT_TURNS, HEAD_FILE
from coherence.records.errors import InputError
from coherence.records.words import spaced

MOST_TOKENS = 128
"""Of a longer text, the first and the last half of this many are read."""

_WIDTH = 128
_HEADS = 4
_MATCH_FEATURES = 4
_SPLIT_CONTRACTION = re.compile(r"\s+n\s*'\s*t\b")


def without_form(text: str) -> str:
    """Remove what differs between corpora and says nothing: case, tokenising, the last stop."""
    return _SPLIT_CONTRACTION.sub("n't", spaced(text)).replace("。", ".").strip().rstrip(" .")


@dataclass(frozen=True)
class EncodedText:
    """What the head needs of one text. Each tensor has a row for each token."""

    ids: Tensor
    """Tokens that frame the text are -1."""
    directions: Tensor
    """The encoder's last states, at unit length."""
    states: Tensor
    queries: Tensor
    keys_and_values: Tensor


@dataclass(frozen=True)
class EncodedTexts:
    """Texts after the encoder, with each one's sentence embedding and its vector as a reply."""

    texts: Sequence[EncodedText]
    embeddings: Tensor
    as_replies: Tensor


def _feed_forward(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    """It starts at zero, so that an untrained head ranks replies as the encoder does."""
    last = nn.Linear(hidden, outputs)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), last)


class ComparingHead(nn.Module):
    """Compares a context with replies: as whole vectors, and token by token."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.turn_weights = nn.Parameter(0.6 ** torch.arange(CONTEXT_TURNS))
        self.as_context = _feed_forward(CONTEXT_TURNS * size, size // 2, size)
        self.as_reply = _feed_forward(size, size // 2, size)
        self.log_scale = nn.Parameter(torch.tensor(math.log(14.0)))
        self.project = nn.Sequential(nn.Linear(2 * size, _WIDTH), nn.LayerNorm(_WIDTH))
        self.query = nn.Linear(_WIDTH, _WIDTH)
        self.key_and_value = nn.Linear(_WIDTH, 2 * _WIDTH)
        self.distances = nn.Parameter(0.3 * torch.randn(CONTEXT_TURNS, 2 * _WIDTH))
        self.nothing = nn.Parameter(torch.zeros(1, 2 * _WIDTH))
        self.compare = nn.Linear(3 * _WIDTH + _MATCH_FEATURES, _WIDTH)
        self.whole = nn.Linear(size + CONTEXT_TURNS, _WIDTH // 2)
        self.decide = _feed_forward(2 * _WIDTH + _WIDTH // 2, _WIDTH, 1)

    def vectors(self, embeddings: Tensor) -> Tensor:
        """Return each text's vector as a reply."""
        change = self.as_reply(_spread(embeddings)) / embeddings.shape[-1] ** 0.5
        return functional.normalize(embeddings + change, dim=-1)

    def context_vectors(self, turns: Tensor) -> Tensor:
        """From (contexts, turns, size), with the last turn first, to (contexts, size)."""
        change = self.as_context(_spread(turns).flatten(1)) / turns.shape[-1] ** 0.5
        return functional.normalize(self.turn_weights @ turns + change, dim=-1)

    def token_evidence(
        self, context: Sequence[EncodedText], replies: Sequence[EncodedText]
    ) -> Tensor:
        """Have each reply's tokens attend to the context, last turn first, and pool the result."""
        states = torch.cat([reply.states for reply in replies])
        queries = torch.cat([reply.queries for reply in replies])
        shifted = (turn.keys_and_values + self.distances[k] for k, turn in enumerate(context))
        keys, values = torch.cat([self.nothing, *shifted]).chunk(2, dim=-1)
        by_head = (x.unflatten(1, (_HEADS, -1)).transpose(0, 1) for x in (queries, keys, values))
        found = functional.scaled_dot_product_attention(*by_head).transpose(0, 1).flatten(1)
        matches = [_matches(replies, turns) for turns in (context[:1], context[1:])]
        compared = self.compare(torch.cat([states, found, states * found, *matches], dim=-1))
        compared = functional.gelu(compared)
        lengths = torch.tensor([len(reply.ids) for reply in replies], device=states.device)
        owners = torch.repeat_interleave(lengths)[:, None].expand_as(compared)
        empty = compared.new_zeros(len(replies), _WIDTH)
        pooled = [
            empty.scatter_reduce(0, owners, compared, how, include_self=False)
            for how in ("mean", "amax")
        ]
        return torch.cat(pooled, dim=-1)

    def logits(self, evidence: Tensor, products: Tensor, cosines: Tensor) -> Tensor:
        """Decide on pairs, from the tokens' evidence, the product of the two sides' vectors, and
        the reply's cosine with each turn."""
        whole = self.whole(torch.cat([products * products.shape[-1] / 2, 4 * cosines], dim=-1))
        correction: Tensor = self.decide(torch.cat([evidence, whole], dim=-1)).squeeze(-1)
        return 0.7 * self.log_scale.exp() * (products.sum(-1) - 0.25) + 2 * correction


def _spread(unit_vectors: Tensor) -> Tensor:
    """Scale vectors of unit length to entries of unit size, which layers expect."""
    return unit_vectors * math.sqrt(unit_vectors.shape[-1])


@torch.no_grad()
def _matches(replies: Sequence[EncodedText], turns: Sequence[EncodedText]) -> Tensor:
    """For each token of the replies: whether the turns have it, and its best cosine with theirs."""
    ids = torch.cat([reply.ids for reply in replies])
    directions = torch.cat([reply.directions for reply in replies])
    if not turns:
        return directions.new_zeros(len(ids), 2)
    same = (ids[:, None] == torch.cat([turn.ids for turn in turns])).any(1) & (ids >= 0)
    closest = (directions @ torch.cat([turn.directions for turn in turns]).T).amax(1)
    return 4 * torch.stack([same.float(), closest], dim=-1)


class ReplyFitNetwork(nn.Module):
    """The encoder and the head. Contexts and replies are given as indexes of encoded texts."""

    def __init__(self, pretrained: Pretrained) -> None:
        """An untrained head on an encoder."""
        super().__init__()
        self.pretrained, self.encoder = pretrained, pretrained.model
        self.head = ComparingHead(self.encoder.config.hidden_size).to(self.encoder.device)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Load a trained network, for inference."""
        network = cls(load_pretrained(str(folder), "AutoModel"))
        network.load_head(folder)
        return network.eval()

    def load_head(self, folder: Path) -> None:
        """Read the head's weights from a trained model's folder."""
        try:
            self.head.load_state_dict(load_file(folder / HEAD_FILE))
        except (OSError, RuntimeError, SafetensorError):
            raise InputError(
                f"{folder / HEAD_FILE} is missing or damaged. Restore it, or train again."
            ) from None

    def encode(self, texts: Sequence[str], most_tokens: int = MOST_TOKENS) -> EncodedTexts:
        """Read each text alone, in batches of like length."""
        rows = [self._ids(text, most_tokens) for text in texts]
        framing = torch.tensor(self.pretrained.tokenizer.all_special_ids)
        encoded: dict[int, EncodedText] = {}
        embeddings: dict[int, Tensor] = {}
        for group in tokens.length_batches([len(row) for row in rows], padding=0.2):
            inputs = tokens.padded(self.pretrained, [{"input_ids": rows[k]} for k in group])
            layers = self.encoder(**inputs, output_hidden_states=True).hidden_states
            real, last = inputs["attention_mask"].bool(), layers[-1]
            means = functional.normalize((last * real[..., None]).sum(1), dim=-1)
            embeddings.update(zip(group, means.unbind(), strict=True))
            # A middle layer keeps a text's grammar, which the last trades for its topic.
            states = self.head.project(torch.cat([layers[len(layers) // 2], last], -1)[real])
            ids = inputs["input_ids"][real]
            columns = (
                ids.masked_fill(torch.isin(ids, framing.to(ids.device)), -1),
                functional.normalize(last.detach()[real], dim=-1),
                states,
                self.head.query(states),
                self.head.key_and_value(states),
            )
            pieces = (column.split([len(rows[k]) for k in group]) for column in columns)
            encoded.update(zip(group, map(EncodedText, *pieces), strict=True))
        in_order = torch.stack([embeddings[k] for k in range(len(rows))])
        found = [encoded[k] for k in range(len(rows))]
        return EncodedTexts(found, in_order, self.head.vectors(in_order))

    def _ids(self, text: str, most: int) -> tokens.Ids:
        ids = tokens.encode(self.pretrained.tokenizer, without_form(text))["input_ids"]
        return ids if len(ids) <= most else ids[: most // 2] + ids[-(most // 2) :]

    def turn_embeddings(self, encoded: EncodedTexts, contexts: Sequence[Sequence[int]]) -> Tensor:
        """Return (contexts, turns, size), with the last turn first and zeros for absent ones."""
        table = functional.pad(encoded.embeddings, (0, 0, 0, 1))
        absent = [len(table) - 1] * CONTEXT_TURNS
        rows = [[*reversed(context), *absent][:CONTEXT_TURNS] for context in contexts]
        return table[torch.tensor(rows, device=table.device)]

    def forward(
        self,
        encoded: EncodedTexts,
        contexts: Sequence[Sequence[int]],
        replies: Sequence[Sequence[int]],
    ) -> list[Tensor]:
        """Return, for each context, the log-odds that each of its replies suits it."""
        turns, texts = self.turn_embeddings(encoded, contexts), encoded.texts
        evidence = [
            self.head.token_evidence([texts[k] for k in reversed(context)], [texts[k] for k in own])
            for context, own in zip(contexts, replies, strict=True)
        ]
        sizes = [len(own) for own in replies]
        asked = torch.repeat_interleave(torch.tensor(sizes, device=turns.device))
        offered = torch.tensor([k for own in replies for k in own], device=turns.device)
        products = self.head.context_vectors(turns)[asked] * encoded.as_replies[offered]
        cosines = (turns[asked] @ encoded.embeddings[offered, :, None]).squeeze(-1)
        return list(self.head.logits(torch.cat(evidence), products, cosines).split(sizes))

    @torch.inference_mode()
    def probabilities(self, replies: Mapping[tuple[str, ...], Sequence[str]]) -> list[float]:
        """Given each context's replies, return their probabilities, context after context."""
        texts = sorted({text for context, own in replies.items() for text in (*context, *own)})
        encoded, index = self.encode(texts), {text: k for k, text in enumerate(texts)}
        found: list[float] = []
        for context, own in replies.items():
            (logits,) = self(encoded, [[index[t] for t in context]], [[index[t] for t in own]])
            found += logits.double().sigmoid().tolist()
        return found
