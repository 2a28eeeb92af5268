"""Scores the next turn given those already placed, and whole orders.

Orders here are (dialogues, orders, turns) and count from 0. Scores are (dialogues, orders).
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

MASKED_SCORE = -1e4
_COUNTED_STEPS = 12


@dataclass(frozen=True)
class NextTurnTables:
    """What turn i adds to the score of placing j next, by i's role: (dialogues, i, j, width)."""

    last: Tensor
    second_last: Tensor
    placed: Tensor
    waiting: Tensor


class NextTurnScorer(nn.Module):
    """Predicts which turn comes next, reading the dialogue in one direction."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.parts = nn.Linear(width, 4 * width)
        self.done = nn.Embedding(_COUNTED_STEPS, width)
        self.left = nn.Embedding(_COUNTED_STEPS, width)
        self.hidden = nn.Linear(width, width)
        self.score = nn.Linear(width, 1)
        self.direct = nn.Linear(width, 1, bias=False)
        for embedding in (self.done, self.left):
            nn.init.normal_(embedding.weight, std=0.1)

    def tables(self, pairs: Tensor) -> NextTurnTables:
        return NextTurnTables(*self.parts(pairs).chunk(4, dim=-1))

    def likelihood(self, tables: NextTurnTables, orders: Tensor) -> Tensor:
        """Log-probabilities of whole orders: (dialogues, orders, turns) to (dialogues, orders)."""
        chosen = functional.one_hot(orders, orders.shape[-1]).float()
        return (self.steps(tables, chosen) * chosen).sum((2, 3))

    def steps(self, tables: NextTurnTables, chosen: Tensor) -> Tensor:
        """Every turn's log-probability at each step of one-hot orders, in the same shape."""
        last = functional.pad(chosen, (0, 0, 1, 0))[:, :, :-1]
        second_last = functional.pad(last, (0, 0, 1, 0))[:, :, :-1]
        states = (state.flatten(1, 2) for state in (last, second_last, last.cumsum(2)))
        steps: Tensor = self(tables, *states)
        return steps.view_as(chosen)

    def forward(
        self, tables: NextTurnTables, last: Tensor, second_last: Tensor, placed: Tensor
    ) -> Tensor:
        """The next turn's log-probabilities. Inputs are (dialogues, states, turns), of 0 and 1."""
        waiting = 1 - placed
        done, left = placed.sum(-1), waiting.sum(-1)
        evidence = (
            _weighted_sum(last, tables.last)
            + _weighted_sum(second_last, tables.second_last)
            + _weighted_sum(placed / done.clamp(min=1)[..., None], tables.placed)
            + _weighted_sum(waiting / left[..., None], tables.waiting)
        )
        progress = self.done(_step_index(done)) + self.left(_step_index(left - 1))
        hidden = functional.relu(self.hidden(functional.relu(evidence + progress[:, :, None])))
        scores: Tensor = (self.score(hidden) + self.direct(evidence)).squeeze(-1)
        return scores.masked_fill(placed > 0, MASKED_SCORE).log_softmax(-1)


def _weighted_sum(weights: Tensor, table: Tensor) -> Tensor:
    return torch.einsum("bsi,bijw->bsjw", weights, table)


def _step_index(steps: Tensor) -> Tensor:
    return steps.long().clamp(max=_COUNTED_STEPS - 1)


@dataclass(frozen=True)
class OrderScorer:
    """One ensemble member's outputs for a batch, from which any order can be scored."""

    onward: NextTurnScorer
    onward_tables: NextTurnTables
    backward: NextTurnScorer
    backward_tables: NextTurnTables
    successors: Tensor
    """(dialogues, i, j): the log-probability that j follows i. The last turn follows itself."""
    predecessors: Tensor
    """Likewise, that j comes just before i."""
    precedence: Tensor
    """Likewise, that i comes anywhere before j."""

    def score(self, orders: Tensor, link_weight: float, precedence_weight: float) -> Tensor:
        """Score each order. Training raises the true order's score, and decoding maximises it."""
        return (
            self.onward.likelihood(self.onward_tables, orders)
            + self.backward.likelihood(self.backward_tables, orders.flip(-1))
            + link_weight * self._links(orders)
            + precedence_weight * self._precedence(orders)
        )

    def _links(self, orders: Tensor) -> Tensor:
        dialogue = torch.arange(len(orders), device=orders.device)[:, None, None]
        after = torch.cat([orders[..., 1:], orders[..., -1:]], dim=-1)
        before = torch.cat([orders[..., :1], orders[..., :-1]], dim=-1)
        onward = self.successors[dialogue, orders, after]
        return (onward + self.predecessors[dialogue, orders, before]).sum(-1)

    def _precedence(self, orders: Tensor) -> Tensor:
        places = orders.argsort(-1)
        earlier = places[..., :, None] < places[..., None, :]
        # Scaled to grow with the number of turns, as the other scores do, and not with its square.
        return (self.precedence[:, None] * earlier).sum((2, 3)) * 4 / orders.shape[-1]
