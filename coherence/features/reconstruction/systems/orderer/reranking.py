"""Re-ranks the likeliest orders by a language model's likelihood of each as a whole dialogue.

Orders here count from 0. Two that have placed the same turns, and the same one last, are taken to
go on alike, as in lattice rescoring. So the model reads only where the orders differ.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice

import torch
from torch import Tensor

from coherence.backends.likelihood import LikelihoodScorer
from coherence.backends.reply_prompts import load_language_model
from coherence.backends.spans import Span
from coherence.backends.tokens import Ids, plain_ids
from coherence.features.reconstruction.systems.orderer.config import OrdererConfig
from coherence.records.items import Turn

Places = tuple[int, ...]
_Step = tuple[frozenset[int], Places]
"""The turns that are placed, and the last of them with the next."""

_MOST_ORDERS = 24


def _steps(order: Places) -> list[_Step]:
    """The end of the dialogue is one more turn."""
    ended = (*order, len(order))
    return [(frozenset(ended[:k]), ended[max(k - 1, 0) : k + 1]) for k in range(len(ended))]


def _readings(orders: Sequence[Places]) -> dict[Places, int]:
    """The beginnings of orders that hold every step in dispute, and where each one's first is."""
    counts = Counter(chain(*map(_steps, orders)))
    unread = {step for step, count in counts.items() if count < len(orders)}
    readings = {}
    for order in orders:
        steps = _steps(order)
        if new := [k for k, step in enumerate(steps) if step in unread]:
            readings[(*order, len(order))[: new[-1] + 1]] = new[0]
            unread.difference_update(steps)
    return readings


def _cost(lines: Sequence[Ids], orders: Sequence[Places]) -> int:
    """The number of tokens that comparing these orders takes. What begins alike is read once."""
    begun = {reading[: k + 1] for reading in _readings(orders) for k in range(len(reading))}
    return sum(len(lines[each[-1]]) for each in begun)


class Reranker:
    """A language model, which corrects the network's scores where they are close."""

    def __init__(self, name: str, precision: str, config: OrdererConfig) -> None:
        self._scorer = LikelihoodScorer(load_language_model(name, precision, chat=False))
        self._tokenizer, self._config = self._scorer.pretrained.tokenizer, config

    def corrections(self, turns: Sequence[Turn], orders: Sequence[Places]) -> list[float]:
        """What to add to each order's score. It is 0 for a dialogue too long to re-rank."""
        lines = self._lines(turns)
        return self._corrections(lines, orders) if self._fits(lines) else [0.0] * len(orders)

    def rescored(self, turns: Sequence[Turn], orders: Tensor, scores: Tensor) -> Tensor:
        """Return one dialogue's new scores. Those that are read share the chance that they had."""
        places, heat = list(map(tuple, orders.tolist())), self._config.temperature
        old = dict(zip(places, scores.tolist(), strict=True))
        lines = self._lines(turns)
        chosen = self._worth_reading(lines, old) if self._fits(lines) else []
        if not chosen:
            return scores
        before = torch.tensor([old[order] for order in chosen])
        after = before + torch.tensor(self._corrections(lines, chosen))
        after += heat * ((before / heat).logsumexp(0) - (after / heat).logsumexp(0))
        new = old | dict(zip(chosen, after.tolist(), strict=True))
        return scores.new_tensor([new[order] for order in places])

    def _fits(self, lines: Sequence[Ids]) -> bool:
        return sum(map(len, lines)) <= self._config.reranked_tokens

    def _worth_reading(self, lines: Sequence[Ids], scores: dict[Places, float]) -> list[Places]:
        """The best order and, from the likeliest down, each rival whose chance pays its cost."""
        config, ranked = self._config, sorted(scores, key=scores.__getitem__, reverse=True)
        chances = (torch.tensor([scores[each] for each in ranked]) / config.temperature).softmax(0)
        chosen, cost, gain = ranked[:1], 0, 0.0
        for order, chance in zip(ranked[1:_MOST_ORDERS], chances[1:].tolist(), strict=False):
            with_it = _cost(lines, [*chosen, order])
            # The first rival pays for reading the best order too, which the rest may make up for.
            pays = not cost or chance >= config.token_price * (with_it - cost)
            if pays and with_it <= config.reranked_tokens:
                chosen, cost, gain = [*chosen, order], with_it, gain + chance
        return chosen if cost and gain >= config.token_price * cost else []

    def _lines(self, turns: Sequence[Turn]) -> list[Ids]:
        texts = (f"{turn.speaker}: {turn.text}" if turn.speaker else turn.text for turn in turns)
        lines = [plain_ids(self._tokenizer, f"{text}\n") for text in texts]
        return [*lines, [self._tokenizer.eos_token_id]]

    def _corrections(self, lines: Sequence[Ids], orders: Sequence[Places]) -> list[float]:
        """Weighted log-likelihoods, without the steps that all the orders share."""
        readings, opening = _readings(orders), lines[-1]
        spans = [
            Span(
                (*opening, *chain(*(lines[k] for k in reading))),
                len(opening) + sum(len(lines[k]) for k in reading[:first]),
            )
            for reading, first in readings.items()
        ]
        losses: dict[_Step, float] = {}
        found = self._scorer.span_losses((), spans) if spans else []
        for (reading, first), of_tokens in zip(readings.items(), map(iter, found), strict=True):
            for step, place in zip(_steps(reading)[first:], reading[first:], strict=False):
                losses.setdefault(step, sum(islice(of_tokens, len(lines[place]))))
        weight = self._config.reranker_weight
        return [-weight * sum(losses.get(step, 0.0) for step in _steps(order)) for order in orders]
