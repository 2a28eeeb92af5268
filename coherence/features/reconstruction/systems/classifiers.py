"""Runs Chan et al.'s classifiers: BERT on one [CLS] per turn, and BART under a linear head."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

import torch
from safetensors.torch import load_file, save_file
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn

from coherence.backends import hub, tokens
from coherence.backends.models import Pretrained, TrainedWith, load_pretrained
from coherence.features.reconstruction.records import Ordering, ShuffledDialogue
from coherence.features.reconstruction.text import format_order, numbered_lines
from coherence.records.errors import InputError
from coherence.records.items import Turn
from coherence.records.orders import Order, inverse

Labels = Literal["order", "position"]
HEAD_FILE = "head.safetensors"


class TurnClassifier:
    """Orders turns by giving each a class.

    With labels 'order', as in Chan et al., the i-th turn's class is the place that comes i-th. With
    'position', it is where that turn itself belongs.
    """

    def __init__(
        self, pretrained: Pretrained, head: nn.Linear | None, labels: Labels, *, constrained: bool
    ) -> None:
        """Without a `head`, the model is a token classifier that has its own."""
        tokenizer, model = pretrained.tokenizer, pretrained.model
        if tokenizer.cls_token_id is None or tokenizer.sep_token_id is None:
            raise InputError(
                f"'{pretrained.name}' has no tokens that open and close a sentence, which this "
                "system puts around each turn. Choose a model like BERT or BART."
            )
        self.pretrained, self.labels = pretrained, labels
        self._head = head.to(model.device) if head else None
        self.network = nn.ModuleList([model, *([head] if head else [])])
        self.places: int = head.out_features if head else model.config.num_labels
        self._constrained = constrained

    @classmethod
    def load(cls, name: str, labels: Labels, precision: str, *, constrained: bool) -> Self:
        """Load a trained classifier, with its linear head if its folder has one."""
        folder, head = hub.local_folder(name), None
        if folder is not None and (folder / HEAD_FILE).is_file():
            weights = load_file(folder / HEAD_FILE)
            head = nn.Linear(weights["weight"].shape[1], weights["weight"].shape[0])
            head.load_state_dict(weights)
        kind = "AutoModel" if head else "AutoModelForTokenClassification"
        return cls(load_pretrained(name, kind, precision), head, labels, constrained=constrained)

    def save(self, folder: Path) -> None:
        self.pretrained.model.save_pretrained(folder)
        self.pretrained.tokenizer.save_pretrained(folder)
        if self._head:
            save_file({k: v.cpu() for k, v in self._head.state_dict().items()}, folder / HEAD_FILE)
        TrainedWith(labels=self.labels).save(folder)

    def encode(self, turns: Sequence[Turn]) -> tokens.Ids:
        """Return the token ids of the numbered turns, or raise TooLongError."""
        if len(turns) > self.places:
            raise tokens.TooLongError(len(turns), self.places, "turns")
        tokenizer = self.pretrained.tokenizer
        ids: tokens.Ids = []
        for line in numbered_lines(turns):
            words = tokens.plain_ids(tokenizer, line)
            ids += [tokenizer.cls_token_id, *words, tokenizer.sep_token_id]
        tokens.require_room(self.pretrained, len(ids))
        return ids

    def logits(self, rows: Sequence[tokens.Ids]) -> Tensor:
        """Return a row for each turn of each dialogue, with a column for each class."""
        tokenizer, model = self.pretrained.tokenizer, self.pretrained.model
        inputs = tokens.padded(self.pretrained, [{"input_ids": ids} for ids in rows])
        if self._head is None:
            found: Tensor = model(**inputs).logits[inputs["input_ids"] == tokenizer.cls_token_id]
            return found.float()
        # BART's decoder reads from the left, so it knows a turn only at that turn's end.
        states = model(**inputs, use_cache=False).last_hidden_state
        return self._head.forward(states[inputs["input_ids"] == tokenizer.sep_token_id].float())

    def classes(self, correct_order: Order) -> list[int]:
        """Return the training label of each shown turn."""
        order = correct_order if self.labels == "order" else inverse(correct_order)
        return [place - 1 for place in order]

    def __call__(self, cases: Sequence[ShuffledDialogue], seed: int) -> list[Ordering]:
        rows = [self.encode(case.shown) for case in cases]
        orders = {}
        for group in tokens.length_batches([len(ids) for ids in rows], padding=0.15):
            with torch.inference_mode():
                logits = self.logits([rows[k] for k in group]).cpu()
            sizes = [len(cases[k].shown) for k in group]
            for k, own in zip(group, logits.split(sizes), strict=True):
                orders[k] = decode_classes(own, self.labels, constrained=self._constrained)
        return [
            Ordering(order=orders[k], raw=format_order(orders[k]), prompt=self._text(case.shown))
            for k, case in enumerate(cases)
        ]

    def step_scores(self, turns: Sequence[Turn], order: Order) -> list[dict[int, float]]:
        """For each step of `order`, the log-probability of each place that is free."""
        table = self._table(turns)
        return [{place: table[k][place - 1] for place in order[k:]} for k in range(len(order))]

    def order_scores(self, turns: Sequence[Turn], orders: Sequence[Order]) -> list[float]:
        """The summed log-probability of each order's classes."""
        table = self._table(turns)
        return [sum(table[k][place - 1] for k, place in enumerate(order)) for order in orders]

    def _table(self, turns: Sequence[Turn]) -> list[list[float]]:
        with torch.inference_mode():
            return _by_step(self.logits([self.encode(turns)]).cpu(), self.labels).tolist()

    def _text(self, turns: Sequence[Turn]) -> str:
        tokenizer = self.pretrained.tokenizer
        return "\n".join(
            f"{tokenizer.cls_token} {t} {tokenizer.sep_token}" for t in numbered_lines(turns)
        )


def _by_step(logits: Tensor, labels: Labels) -> Tensor:
    """Log-probabilities with a row for each step of the order, and a column for each place."""
    scores = logits.log_softmax(-1).nan_to_num(-1e9, neginf=-1e9)
    return scores if labels == "order" else scores[:, : len(logits)].T


def decode_classes(logits: Tensor, labels: Labels, *, constrained: bool) -> Order:
    """Turn one dialogue's logits into an order.

    Free decoding takes the likeliest place at each step. Constrained decoding takes the likeliest
    permutation.
    """
    count, by_step = len(logits), _by_step(logits, labels)
    if constrained:
        places = linear_sum_assignment(by_step[:, :count].numpy(), maximize=True)[1]
    else:
        places = by_step.argmax(-1)
    return tuple(int(place) + 1 for place in places)
