"""Decodes one order for each dialogue from the ensemble's scores. Orders here count from 0."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from coherence.features.reconstruction.systems.orderer.config import OrdererConfig
from coherence.features.reconstruction.systems.orderer.scoring import OrderScorer

_CELLS_PER_PASS = 200_000


def scored_candidates(
    scorers: Sequence[OrderScorer], config: OrdererConfig
) -> tuple[Tensor, Tensor]:
    """Return (dialogues, orders, turns), permutations whatever the scores, and each one's score."""
    orders = candidates(scorers, config)
    dialogues, _, turns = orders.shape
    parts = orders.split(max(1, _CELLS_PER_PASS // (dialogues * turns**2)), dim=1)
    return orders, torch.cat([score_orders(scorers, part, config) for part in parts], dim=1)


def candidates(scorers: Sequence[OrderScorer], config: OrdererConfig) -> Tensor:
    """Return (dialogues, orders, turns), the results of a beam search in each direction."""
    onward = _beam_search(scorers, config, backward=False)
    backward = _beam_search(scorers, config, backward=True)
    return torch.cat([onward, backward.flip(-1)], dim=1)


def minimum_risk_order(orders: Tensor, scores: Tensor, config: OrdererConfig) -> Tensor:
    """Return the candidate with the best expected metrics (minimum Bayes risk decoding)."""
    agreement = (orders[:, :, None] == orders[:, None]).float().mean(-1)
    same = (agreement == 1).float()
    # Both searches may find an order, which makes it no likelier.
    probabilities = (scores / config.temperature - same.sum(-1).log()).softmax(-1)
    gains = ((same + config.element_weight * agreement) * probabilities[:, None]).sum(-1)
    return orders[torch.arange(len(orders)), gains.argmax(-1)]


def next_turn_scores(scorers: Sequence[OrderScorer], orders: Tensor) -> Tensor:
    """Return (dialogues, orders, steps, turns): the log-probability that each turn comes next."""
    chosen = functional.one_hot(orders, orders.shape[-1]).float()
    return _mean([scorer.onward.steps(scorer.onward_tables, chosen) for scorer in scorers])


def score_orders(scorers: Sequence[OrderScorer], orders: Tensor, config: OrdererConfig) -> Tensor:
    """Return (dialogues, orders), the ensemble's score of each."""
    weights = config.link_weight, config.precedence_weight
    return _mean([scorer.score(orders, *weights) for scorer in scorers])


def _beam_search(
    scorers: Sequence[OrderScorer], config: OrdererConfig, *, backward: bool
) -> Tensor:
    """Beam search. A placed turn is never offered again, so every result is a permutation."""
    directions = [
        (each.backward, each.backward_tables) if backward else (each.onward, each.onward_tables)
        for each in scorers
    ]
    # The next-turn scorer chooses among the turns left, and so overlooks that a turn would rather
    # have had another neighbour, or come earlier. These two scores see that.
    links = _mean([each.successors if backward else each.predecessors for each in scorers])
    precedence = _mean([each.precedence for each in scorers])
    dialogues, turns, _ = links.shape
    others = 1 - torch.eye(turns, device=links.device)
    ahead = (precedence if backward else precedence.transpose(1, 2)) * others * 4 / turns

    dialogue = torch.arange(dialogues, device=links.device)[:, None]
    orders = dialogue.new_zeros(dialogues, 1, 0)
    totals = links.new_zeros(dialogues, 1)
    last = second_last = placed = links.new_zeros(dialogues, 1, turns)
    for step in range(turns):
        nexts = [next_turn(tables, last, second_last, placed) for next_turn, tables in directions]
        gains = (
            _mean(nexts)
            + config.link_weight * last @ links.transpose(1, 2)
            + config.precedence_weight * (1 - placed) @ ahead
        )
        grown = (totals[..., None] + gains).nan_to_num().masked_fill(placed > 0, -torch.inf)
        totals, best = grown.flatten(1).topk(min(config.beam, totals.shape[1] * (turns - step)))
        parent, turn = best // turns, best % turns
        orders = torch.cat([orders[dialogue, parent], turn[..., None]], dim=-1)
        second_last, last = last[dialogue, parent], functional.one_hot(turn, turns).float()
        placed = placed[dialogue, parent] + last
    return orders


def _mean(tensors: Sequence[Tensor]) -> Tensor:
    return torch.stack(list(tensors)).mean(0)
