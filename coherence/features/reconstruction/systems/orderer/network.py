"""Defines the orderer's trained network, which scores turns and pairs of turns.

It sees a dialogue as a set, so showing the turns in another order only permutes its outputs. The
modules' attribute names are the keys of saved weights, and must not change.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from coherence.features.reconstruction.systems.orderer import features, scoring
from coherence.features.reconstruction.systems.orderer.config import OrdererConfig

_HEADS = 4
_PROBES = 8
_PROBE_WIDTH = 16
_ECHO_WIDTH = 32
_COUNTED_TOKENS = 24


class TokenReader(nn.Module):
    """Pools a turn's tokens into a vector, and their matches in each other turn into an echo."""

    def __init__(self, config: OrdererConfig, encoder_width: int) -> None:
        super().__init__()
        width, kinds = config.width, features.match_kinds(len(config.encoder_layers))
        self.project = nn.Linear(encoder_width, width)
        self.context = nn.Linear(2 * kinds, width, bias=False)
        self.from_start = nn.Embedding(_COUNTED_TOKENS, width)
        self.from_end = nn.Embedding(_COUNTED_TOKENS, width)
        self.norm = nn.LayerNorm(width)
        self.values = nn.Linear(width, 2 * width)
        self.attention = nn.Linear(width, 2 * _HEADS)
        self.summary = nn.Linear(2 * width, width)
        self.meaning = nn.Linear(encoder_width, width, bias=False)
        self.traits = nn.Linear(features.TURN_FEATURES, width, bias=False)
        self.turn_norm = nn.LayerNorm(width)
        self.keys = nn.Linear(width, _PROBES * _PROBE_WIDTH)
        self.probes = nn.Linear(width, _PROBES * _PROBE_WIDTH)
        self.echo_match = nn.Linear(kinds + _PROBES, _ECHO_WIDTH, bias=False)
        self.echo_token = nn.Linear(width, _ECHO_WIDTH)
        self.dropout = nn.Dropout(config.dropout)
        for embedding in (self.from_start, self.from_end):
            nn.init.normal_(embedding.weight, std=0.1)
        nn.init.normal_(self.echo_match.weight[:, :kinds], std=0.7)

    def forward(self, batch: features.Batch) -> tuple[Tensor, Tensor]:
        """Turns, (dialogues, turns, width), and echoes, (dialogues, turns, turns, echo width)."""
        lengths = batch.lengths.flatten()
        turn_index = torch.repeat_interleave(lengths)
        tokens = self._tokens(batch, lengths, turn_index)

        weights = self.attention(tokens).clamp(-15, 15).exp()
        weights = weights / _sum_by_turn(weights, turn_index).index_select(0, turn_index)
        values = functional.gelu(self.values(tokens)).unflatten(1, (2 * _HEADS, -1))
        pooled = _sum_by_turn(values * weights[..., None], turn_index)
        pooled = pooled.view(*batch.lengths.shape, -1)
        turns = self.turn_norm(
            self.summary(self.dropout(pooled))
            + self.meaning(self.dropout(batch.mean_states))
            + self.traits(batch.turn_features)
        )

        keys = self.keys(tokens).unflatten(1, (_PROBES, -1)).split(batch.lengths.sum(1).tolist())
        probes = self.probes(self.dropout(turns)).unflatten(2, (_PROBES, -1)) / _PROBE_WIDTH**0.5
        found = [torch.einsum("thw,jhw->tjh", *both) for both in zip(keys, probes, strict=True)]
        matches = torch.cat([batch.matches, torch.cat(found)], dim=-1)
        echoes = functional.relu(self.echo_match(matches) + self.echo_token(tokens)[:, None])
        echoes = _sum_by_turn(echoes, turn_index) / lengths[:, None, None] ** 0.7
        return turns, echoes.unflatten(0, batch.lengths.shape)

    def _tokens(self, batch: features.Batch, lengths: Tensor, turn_index: Tensor) -> Tensor:
        token_index = torch.arange(len(turn_index), device=turn_index.device)
        to_end = lengths.cumsum(0)[turn_index] - 1 - token_index
        from_start = lengths[turn_index] - 1 - to_end
        elsewhere = torch.cat([batch.matches.amax(1), batch.matches.mean(1)], dim=-1)
        tokens: Tensor = self.norm(
            self.project(batch.states)
            + self.context(elsewhere)
            + self.from_start(from_start.clamp(max=_COUNTED_TOKENS - 1))
            + self.from_end(to_end.clamp(max=_COUNTED_TOKENS - 1))
        )
        if not self.training:
            return tokens
        # One draw for a whole turn: its tokens are too alike for separate draws to hide anything.
        kept: Tensor = self.dropout(tokens.new_ones(len(lengths), tokens.shape[1]))
        return tokens * kept.index_select(0, turn_index)


class PairUpdate(nn.Module):
    """Updates the vector of each pair of turns from the two turns' vectors."""

    def __init__(self, config: OrdererConfig) -> None:
        super().__init__()
        self.turn_norm = nn.LayerNorm(config.width)
        self.pair_norm = nn.LayerNorm(config.pair_width)
        self.sides = nn.Linear(config.width, 4 * config.pair_width)
        self.mix = nn.Linear(config.pair_width, 2 * config.pair_width)
        self.out = nn.Linear(config.pair_width, config.pair_width)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, turns: Tensor, pairs: Tensor) -> Tensor:
        a, b, c, d = self.sides(self.dropout(self.turn_norm(turns))).chunk(4, dim=-1)
        onward, back = self.mix(self.pair_norm(pairs)).chunk(2, dim=-1)
        both = a[:, :, None] * b[:, None] + c[:, :, None] + d[:, None]
        update: Tensor = self.out(functional.gelu(both + onward + back.transpose(1, 2)))
        return pairs + update


class TurnUpdate(nn.Module):
    """Updates each turn's vector by attention over the turns, biased by the pairs' vectors."""

    def __init__(self, config: OrdererConfig) -> None:
        super().__init__()
        width = config.width
        self.turn_norm = nn.LayerNorm(width)
        self.pair_norm = nn.LayerNorm(config.pair_width)
        self.inputs = nn.Linear(width, 3 * width)
        self.bias = nn.Linear(config.pair_width, _HEADS)
        self.out = nn.Linear(width + _HEADS * config.pair_width, width)
        self.feed = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, turns: Tensor, pairs: Tensor) -> Tensor:
        pairs = self.pair_norm(pairs)
        inputs = self.inputs(self.turn_norm(turns))
        query, key, value = inputs.unflatten(2, (3, _HEADS, -1)).unbind(2)
        scores = torch.einsum("bihw,bjhw->bihj", query, key) / query.shape[-1] ** 0.5
        weights = (scores + self.bias(pairs).transpose(2, 3)).softmax(-1)
        attended = torch.cat([torch.einsum("bihj,bjhw->bihw", weights, value), weights @ pairs], -1)
        turns = turns + self.dropout(self.out(attended.flatten(2)))
        updated: Tensor = turns + self.dropout(self.feed(turns))
        return updated


class EnsembleMember(nn.Module):
    """One network of the ensemble, from a batch to the scores of its possible orders."""

    def __init__(self, config: OrdererConfig, encoder_width: int) -> None:
        super().__init__()
        self.layers = len(config.encoder_layers)
        self.reader = TokenReader(config, encoder_width)
        self.echoes = nn.Linear(2 * _ECHO_WIDTH, config.pair_width)
        traits = features.PAIR_FEATURES + 3 * self.layers
        self.traits = nn.Linear(traits, config.pair_width, bias=False)
        self.pair_updates = nn.ModuleList(PairUpdate(config) for _ in range(config.depth + 1))
        self.turn_updates = nn.ModuleList(TurnUpdate(config) for _ in range(config.depth))
        self.norm = nn.LayerNorm(config.pair_width)
        self.heads = nn.Linear(config.pair_width, 3)
        self.onward = scoring.NextTurnScorer(config.pair_width)
        self.backward = scoring.NextTurnScorer(config.pair_width)

    def forward(self, batch: features.Batch) -> scoring.OrderScorer:
        turns, echoes = self.reader(batch)
        traits = torch.cat([batch.pair_features, self._similarities(batch.mean_states)], dim=-1)
        pairs = self.echoes(torch.cat([echoes, echoes.transpose(1, 2)], -1)) + self.traits(traits)
        for pair_update, turn_update in zip(self.pair_updates, self.turn_updates, strict=False):
            pairs = pair_update(turns, pairs)
            turns = turn_update(turns, pairs)
        pairs = self.norm(self.pair_updates[-1](turns, pairs))
        after, before, earlier = self.heads(pairs).unbind(-1)
        return scoring.OrderScorer(
            onward=self.onward,
            onward_tables=self.onward.tables(pairs),
            backward=self.backward,
            backward_tables=self.backward.tables(pairs.transpose(1, 2)),
            successors=after.log_softmax(2),
            predecessors=before.log_softmax(1).transpose(1, 2),
            precedence=functional.logsigmoid(earlier - earlier.transpose(1, 2)),
        )

    def _similarities(self, mean_states: Tensor) -> Tensor:
        """Cosines of turns in each layer: as they are, and against each turn's closest."""
        layers = mean_states.unflatten(2, (self.layers, -1))
        cosines = torch.einsum("bilw,bjlw->bijl", layers, layers)
        itself = torch.eye(cosines.shape[1], dtype=torch.bool, device=cosines.device)[..., None]
        shares = (10 * cosines).masked_fill(itself, scoring.MASKED_SCORE)
        return 3 * torch.cat([cosines, shares.softmax(1), shares.softmax(2)], dim=-1)


class OrdererNetwork(nn.Module):
    """An ensemble of networks on the same encoder, whose scores are averaged in decoding."""

    def __init__(self, config: OrdererConfig, encoder_width: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(
            EnsembleMember(config, encoder_width) for _ in range(config.members)
        )

    def forward(self, batch: features.Batch) -> list[scoring.OrderScorer]:
        return [member(batch) for member in self.members]


def _sum_by_turn(values: Tensor, turn_index: Tensor) -> Tensor:
    """Sum the tokens' values within each turn."""
    sums = values.new_zeros(int(turn_index[-1]) + 1, *values.shape[1:])
    return sums.index_add(0, turn_index, values)
