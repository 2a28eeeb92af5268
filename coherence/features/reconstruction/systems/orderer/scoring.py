"""One member's view of a batch, and the scores that it gives to whole orders.

Orders here are (dialogues, orders, turns) and count from 0. Scores are (dialogues, orders).
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from coherence.features.reconstruction.systems.orderer.reading import Reading, Tables


@dataclass(frozen=True)
class Opinion:
    onward: Reading
    onward_tables: Tables
    backward: Reading
    backward_tables: Tables
    successors: Tensor
    """(dialogues, i, j): the log-probability that j follows i. The last turn follows itself."""
    predecessors: Tensor
    """Likewise, that j comes just before i."""
    precedence: Tensor
    """Likewise, that i comes anywhere before j."""

    def score(self, orders: Tensor, link_weight: float, precedence_weight: float) -> Tensor:
        """Training raises this for the true order, and decoding looks for its highest."""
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
        links = (
            self.successors[dialogue, orders, after] + self.predecessors[dialogue, orders, before]
        )
        return links.sum(-1)

    def _precedence(self, orders: Tensor) -> Tensor:
        places = orders.argsort(-1)
        earlier = places[..., :, None] < places[..., None, :]
        # Scaled to grow with the number of turns, as the other scores do, and not with its square.
        return (self.precedence[:, None] * earlier).sum((2, 3)) * 4 / orders.shape[-1]
