"""Loads, saves and runs the orderer."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import torch
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from coherence.backends import int8
from coherence.features.reconstruction.records import Ordering, ShuffledDialogue
from coherence.features.reconstruction.systems.orderer import features
from coherence.features.reconstruction.systems.orderer.config import OrdererConfig
from coherence.features.reconstruction.systems.orderer.decoding import (
    minimum_risk_order,
    next_turn_scores,
    score_orders,
    scored_candidates,
)
from coherence.features.reconstruction.systems.orderer.network import OrdererNetwork
from coherence.features.reconstruction.systems.orderer.reranking import Reranker
from coherence.features.reconstruction.systems.orderer.scoring import OrderScorer
from coherence.records.errors import InputError
from coherence.records.items import Turn
from coherence.records.orders import Order, identity

CONFIG_FILE = "orderer.json"
WEIGHTS_FILE = "model.safetensors"

_DIALOGUES_PER_ENCODING = 256
_PAIRS_PER_PASS = 2000


class Orderer:
    """The frozen encoder and the trained network, which together order dialogues."""

    def __init__(self, config: OrdererConfig, device: str = "cpu") -> None:
        """An untrained orderer on its pretrained encoder."""
        self.config = config
        self.precision = "int8" if config.int8 and int8.is_available() else "float32"
        layers = config.encoder_layers
        self.encoder = features.TurnEncoder(config.encoder, layers, device, self.precision)
        self.batcher = features.Batcher(self.encoder.word_vectors)
        self.network = OrdererNetwork(config, self.encoder.width).to(device)
        name = config.reranker
        self._reranker = Reranker(name, self.precision, config) if name else None

    @classmethod
    def load(cls, folder: Path, device: str = "cpu") -> Self:
        problem = f"{folder} needs an orderer's {CONFIG_FILE} and {WEIGHTS_FILE}, from one training"
        try:
            config = OrdererConfig.model_validate_json((folder / CONFIG_FILE).read_bytes())
            weights = load_file(folder / WEIGHTS_FILE)
        except (OSError, ValidationError, SafetensorError) as error:
            raise InputError(f"{problem}. They could not be read: {error}") from error
        orderer = cls(config, device)
        try:
            orderer.network.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(f"{problem}. These two do not fit each other.") from error
        return orderer

    def save(self, folder: Path) -> None:
        """Write the weights, in half precision, and the configuration."""
        folder.mkdir(parents=True, exist_ok=True)
        weights = {name: value.half().cpu() for name, value in self.network.state_dict().items()}
        save_file(weights, folder / WEIGHTS_FILE)
        (folder / CONFIG_FILE).write_text(self.config.model_dump_json(indent=2) + "\n", "utf-8")

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def too_long(self, turns: Sequence[Turn]) -> str | None:
        """Why this dialogue cannot be ordered whole, or None when it can."""
        config = self.config
        if len(turns) > config.max_turns:
            return f"The dialogue has {len(turns)} turns; the orderer takes {config.max_turns}."
        lengths = [len(ids) for ids in self.encoder.tokenize([turn.text for turn in turns])]
        for place, length in enumerate(lengths, start=1):
            if length > (limit := self.encoder.max_tokens):
                return f"Turn {place} has {length} tokens; the orderer takes {limit} in a turn."
        if sum(lengths) > config.max_tokens:
            return f"The dialogue has {sum(lengths)} tokens; the orderer takes {config.max_tokens}."
        return None

    def __call__(self, cases: Sequence[ShuffledDialogue], seed: int) -> list[Ordering]:
        return [Ordering(order=order) for order in self.order_batch([case.shown for case in cases])]

    @torch.no_grad()
    def step_scores(self, turns: Sequence[Turn], order: Order) -> list[dict[int, float]]:
        """For each step of `order`, the log-probability that each free place comes next."""
        orders = torch.tensor([[order]], device=self.device) - 1
        table = next_turn_scores(self._scorers(turns), orders)[0, 0].tolist()
        return [{place: table[k][place - 1] for place in order[k:]} for k in range(len(order))]

    @torch.no_grad()
    def order_scores(self, turns: Sequence[Turn], orders: Sequence[Order]) -> list[float]:
        """The score by which decoding weighs each whole order."""
        places = torch.tensor([orders], device=self.device) - 1
        scores = score_orders(self._scorers(turns), places, self.config)[0]
        if self._reranker:
            rows = list(map(tuple, places[0].tolist()))
            scores += scores.new_tensor(self._reranker.corrections(turns, rows))
        return scores.tolist()

    def _scorers(self, turns: Sequence[Turn]) -> list[OrderScorer]:
        batch = self.batcher([turns], self.encoder.encode(turn.text for turn in turns))
        return self.network.eval().forward(batch.to(self.device))

    def order_batch(self, dialogues: Sequence[Sequence[Turn]]) -> list[Order]:
        """For each dialogue as shown, a permutation in the form of `correct_order`.

        Nothing is cut: a dialogue that is `too_long` raises an InputError.
        """
        for turns in dialogues:
            if reason := self.too_long(turns):
                raise InputError(f"{reason} Split it, or choose another system.")
        orders = []
        for start in range(0, len(dialogues), _DIALOGUES_PER_ENCODING):
            part = dialogues[start : start + _DIALOGUES_PER_ENCODING]
            encoded = self.encoder.encode(turn.text for turns in part for turn in turns)
            orders += self.order_encoded(part, encoded)
        return orders

    @torch.no_grad()
    def order_encoded(
        self, dialogues: Sequence[Sequence[Turn]], encoded: Mapping[str, features.EncodedTurn]
    ) -> list[Order]:
        """As `order_batch`, for a caller that keeps the encoder's states."""
        orders = [identity(len(turns)) for turns in dialogues]
        by_length: dict[int, list[int]] = {}
        for index, turns in enumerate(dialogues):
            if len(turns) > 1:
                by_length.setdefault(len(turns), []).append(index)
        was_training = self.network.training
        self.network.eval()
        try:
            for length, indices in by_length.items():
                step = max(1, _PAIRS_PER_PASS // max(length, 8) ** 2)
                for start in range(0, len(indices), step):
                    part = indices[start : start + step]
                    found = self._decode([dialogues[index] for index in part], encoded) + 1
                    for index, order in zip(part, found.tolist(), strict=True):
                        orders[index] = tuple(order)
        finally:
            self.network.train(was_training)
        return orders

    def _decode(
        self, dialogues: Sequence[Sequence[Turn]], encoded: Mapping[str, features.EncodedTurn]
    ) -> torch.Tensor:
        scorers = self.network(self.batcher(dialogues, encoded).to(self.device))
        orders, scores = scored_candidates(scorers, self.config)
        if self._reranker:
            scores = torch.stack(list(map(self._reranker.rescored, dialogues, orders, scores)))
        return minimum_risk_order(orders, scores, self.config)
