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

Labels = Literal["order", "position", "both-ends"]
HEAD_FILE = "head.safetensors"


def saved_head(name: str) -> nn.Linear | None:
    """Load the linear head in a trained classifier's folder, if it has one."""
    folder = hub.local_folder(name)
    if folder is None or not (folder / HEAD_FILE).is_file():
        return None
    weights = load_file(folder / HEAD_FILE)
    head = nn.Linear(weights["weight"].shape[1], weights["weight"].shape[0])
    head.load_state_dict(weights)
    return head


class TurnClassifier:
    """Orders turns by giving each a class.

    With labels 'order', as in Chan et al., the i-th turn's class is the place that comes i-th. With
    'position', it is where that turn itself belongs. With 'both-ends' it is that too, but a place's
    logit is the sum of two outputs: one counts from the dialogue's start, and one from its end.
    """

    def __init__(
        self,
        pretrained: Pretrained,
        head: nn.Linear | None,
        usage: TrainedWith,
        *,
        constrained: bool,
    ) -> None:
        """Without a `head`, the model is a token classifier that has its own."""
        tokenizer, model = pretrained.tokenizer, pretrained.model
        if tokenizer.cls_token_id is None or tokenizer.sep_token_id is None:
            raise InputError(
                f"'{pretrained.name}' has no tokens that open and close a sentence, which this "
                "system puts around each turn. Choose a model like BERT or BART."
            )
        self.pretrained, self.usage = pretrained, usage
        self.labels: Labels = usage.labels or "order"
        self._head = head.to(model.device) if head else None
        self.network = nn.ModuleList([model, *([head] if head else [])])
        outputs: int = head.out_features if head else model.config.num_labels
        self.places = outputs // 2 if self.labels == "both-ends" else outputs
        self._constrained = constrained

    @classmethod
    def load(cls, name: str, usage: TrainedWith, precision: str, *, constrained: bool) -> Self:
        """Load a trained classifier, with its linear head if its folder has one."""
        head = saved_head(name)
        kind = "AutoModel" if head else "AutoModelForTokenClassification"
        return cls(load_pretrained(name, kind, precision), head, usage, constrained=constrained)

    def save_head(self, folder: Path) -> None:
        """Write what `load` needs beside the model."""
        if self._head:
            save_file({k: v.cpu() for k, v in self._head.state_dict().items()}, folder / HEAD_FILE)
        self.usage.save(folder)

    def encode(self, turns: Sequence[Turn]) -> tokens.Ids:
        """Return the token ids of the numbered turns, or raise TooLongError."""
        if len(turns) > self.places:
            raise tokens.TooLongError(len(turns), self.places, "turns")
        tokenizer = self.pretrained.tokenizer
        ids: tokens.Ids = []
        for line in numbered_lines(turns, self.usage):
            words = tokens.plain_ids(tokenizer, line)
            ids += [tokenizer.cls_token_id, *words, tokenizer.sep_token_id]
        tokens.require_room(self.pretrained, len(ids))
        return ids

    def logits(self, rows: Sequence[tokens.Ids]) -> list[Tensor]:
        """Return a table for each dialogue: a row for each turn, and a column for each class."""
        inputs = tokens.padded(self.pretrained, [{"input_ids": ids} for ids in rows])
        if self._head is None:
            outputs = self.pretrained.model(**inputs).logits.float()
        else:
            states = self.pretrained.model(**inputs, use_cache=False).last_hidden_state
            outputs = self._head(states.float())
        return [self._by_turn(ids, own) for ids, own in zip(rows, outputs, strict=True)]

    def _by_turn(self, ids: tokens.Ids, outputs: Tensor) -> Tensor:
        closing = self.pretrained.tokenizer.sep_token_id
        ends = [place + 1 for place, token in enumerate(ids) if token == closing]
        turns = outputs.tensor_split(ends)[:-1]
        # BART's decoder reads from the left, so it knows a turn only at that turn's end.
        marker = 0 if self._head is None else -1
        table = torch.stack([turn.mean(0) if self.usage.pooled else turn[marker] for turn in turns])
        if self.labels != "both-ends":
            return table
        from_start, from_end = (half[:, : len(turns)] for half in table.chunk(2, dim=1))
        return from_start + from_end.flip(1)

    def classes(self, correct_order: Order) -> list[int]:
        """Return the training label of each shown turn."""
        order = correct_order if self.labels == "order" else inverse(correct_order)
        return [place - 1 for place in order]

    def __call__(self, cases: Sequence[ShuffledDialogue], seed: int) -> list[Ordering]:
        rows = [self.encode(case.shown) for case in cases]
        orders = {}
        for group in tokens.length_batches([len(ids) for ids in rows], padding=0.15):
            with torch.inference_mode():
                logits = self.logits([rows[k] for k in group])
            for k, own in zip(group, logits, strict=True):
                orders[k] = decode_classes(own.cpu(), self.labels, constrained=self._constrained)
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
            return _by_step(self.logits([self.encode(turns)])[0].cpu(), self.labels).tolist()

    def _text(self, turns: Sequence[Turn]) -> str:
        tokenizer = self.pretrained.tokenizer
        return "\n".join(
            f"{tokenizer.cls_token} {t} {tokenizer.sep_token}"
            for t in numbered_lines(turns, self.usage)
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
