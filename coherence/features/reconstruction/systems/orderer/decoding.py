"""From the members' opinions to one order for each dialogue. Orders here count from 0."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from coherence.features.reconstruction.systems.orderer.config import OrdererConfig
from coherence.features.reconstruction.systems.orderer.scoring import Opinion

_CELLS_PER_PASS = 200_000


def decode(opinions: Sequence[Opinion], config: OrdererConfig) -> Tensor:
    """(dialogues, turns). Each row is a permutation, whatever the scores."""
    orders = candidates(opinions, config)
    dialogues, _, turns = orders.shape
    parts = orders.split(max(1, _CELLS_PER_PASS // (dialogues * turns**2)), dim=1)
    scores = torch.cat([_score(opinions, part, config) for part in parts], dim=1)
    return safest(orders, scores, config)


def candidates(opinions: Sequence[Opinion], config: OrdererConfig) -> Tensor:
    """(dialogues, orders, turns): the best found from the opening on, and from the ending back."""
    onward = _search(opinions, config, backward=False)
    backward = _search(opinions, config, backward=True)
    return torch.cat([onward, backward.flip(-1)], dim=1)


def safest(orders: Tensor, scores: Tensor, config: OrdererConfig) -> Tensor:
    """The candidate expected to be most right, if the truth is drawn from the candidates."""
    agreement = (orders[:, :, None] == orders[:, None]).float().mean(-1)
    same = (agreement == 1).float()
    # Both searches may find an order, which makes it no likelier.
    chances = (scores / config.temperature - same.sum(-1).log()).softmax(-1)
    gains = ((same + config.element_weight * agreement) * chances[:, None]).sum(-1)
    return orders[torch.arange(len(orders)), gains.argmax(-1)]


def _score(opinions: Sequence[Opinion], orders: Tensor, config: OrdererConfig) -> Tensor:
    weights = config.link_weight, config.precedence_weight
    return _mean([opinion.score(orders, *weights) for opinion in opinions])


def _search(opinions: Sequence[Opinion], config: OrdererConfig, *, backward: bool) -> Tensor:
    """Beam search. A placed turn is never offered again, so every result is a permutation."""
    readings = [
        (each.backward, each.backward_tables) if backward else (each.onward, each.onward_tables)
        for each in opinions
    ]
    # A reading chooses among the turns that are left, and so overlooks that a turn would rather
    # have had another neighbour, or come earlier. These two scores see that.
    claims = _mean([each.successors if backward else each.predecessors for each in opinions])
    precedence = _mean([each.precedence for each in opinions])
    dialogues, turns, _ = claims.shape
    others = 1 - torch.eye(turns, device=claims.device)
    leads = (precedence if backward else precedence.transpose(1, 2)) * others * 4 / turns

    dialogue = torch.arange(dialogues, device=claims.device)[:, None]
    orders = dialogue.new_zeros(dialogues, 1, 0)
    totals = claims.new_zeros(dialogues, 1)
    last = second_last = placed = claims.new_zeros(dialogues, 1, turns)
    for step in range(turns):
        gains = (
            _mean([reading(tables, last, second_last, placed) for reading, tables in readings])
            + config.link_weight * last @ claims.transpose(1, 2)
            + config.precedence_weight * (1 - placed) @ leads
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
