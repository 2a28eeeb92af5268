"""Encodes turns with the frozen encoder, and batches them as the network's input.

Nothing here depends on the order in which turns are shown.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields

import torch
from torch import Tensor
from torch.nn import functional

from coherence.backends.devices import for_inference
from coherence.backends.models import load_unshared
from coherence.backends.tokens import length_batches, padded
from coherence.records.errors import InputError
from coherence.records.items import Turn

TURN_FEATURES = 12
PAIR_FEATURES = 3

_FIRST_TAG = re.compile(r"\W*(speaker|person)?[\W_]*[a1]\W*", re.IGNORECASE)
_SECOND_TAG = re.compile(r"\W*(speaker|person)?[\W_]*[b2]\W*", re.IGNORECASE)

_PLAIN_PUNCTUATION = str.maketrans("’‘“”。，？！", "''\"\".,?!")
_MOST_PADDING = 0.1


@dataclass(frozen=True)
class EncodedTurn:
    """One turn's token ids and the encoder's states for them."""

    ids: Tensor
    """(tokens,), with the tokenizer's opening and closing marks."""
    states: Tensor
    """(tokens, width): the chosen layers side by side, in half precision so that a corpus fits."""


class TurnEncoder:
    """The frozen pretrained encoder, which reads each turn on its own."""

    def __init__(self, name: str, layers: Sequence[int], device: str, precision: str) -> None:
        pretrained = load_unshared(name, "AutoModel", precision)
        self._pretrained, self._tokenizer = pretrained, pretrained.tokenizer
        self._model = for_inference(pretrained.model.to(device))
        self._layers = tuple(layers)
        config = self._model.config
        if not all(0 <= layer <= config.num_hidden_layers for layer in layers):
            raise InputError(
                f"'{name}' has {config.num_hidden_layers} layers. Choose encoder_layers among them."
            )
        self.width: int = config.hidden_size * len(self._layers)
        self.max_tokens = pretrained.max_tokens

    @property
    def word_vectors(self) -> Tensor:
        """(vocabulary, hidden): the encoder's vector for each token out of context."""
        vectors: Tensor = self._model.get_input_embeddings().weight.detach().cpu()
        return vectors

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's token ids, without truncation."""
        if not texts:
            return []
        plain = [text.translate(_PLAIN_PUNCTUATION) for text in texts]
        found = self._tokenizer(plain, truncation=False, verbose=False, split_special_tokens=True)
        return list(found["input_ids"])

    @torch.no_grad()
    def encode(self, texts: Iterable[str]) -> dict[str, EncodedTurn]:
        """Encode each distinct text."""
        distinct = list(dict.fromkeys(texts))
        rows, encoded = self.tokenize(distinct), {}
        for part in length_batches(list(map(len, rows)), _MOST_PADDING):
            given = padded(self._pretrained, [{"input_ids": rows[k]} for k in part])
            output = self._model(**given, output_hidden_states=True)
            chosen = [output.hidden_states[layer] for layer in self._layers]
            for k, states in zip(part, torch.cat(chosen, dim=-1).cpu(), strict=True):
                ids = torch.tensor(rows[k])
                encoded[distinct[k]] = EncodedTurn(ids, states[: len(ids)].half())
        return encoded


@dataclass(frozen=True)
class Batch:
    """Dialogues with the same number of turns. Their tokens lie end to end, without padding."""

    states: Tensor
    """(tokens, encoder width)"""
    matches: Tensor
    """(tokens, turns, kinds): how well a token is matched in each other turn of its dialogue."""
    lengths: Tensor
    """(dialogues, turns), in tokens."""
    mean_states: Tensor
    """(dialogues, turns, encoder width): each turn's mean state, of length one in each layer."""
    turn_features: Tensor
    """(dialogues, turns, TURN_FEATURES)"""
    pair_features: Tensor
    """(dialogues, turns, turns, PAIR_FEATURES)"""

    def to(self, device: torch.device | str) -> "Batch":
        return Batch(*(getattr(self, field.name).to(device) for field in fields(self)))


def match_kinds(layers: int) -> int:
    """Count the ways to match a token: by itself, its bigram, its embedding and each layer."""
    return 3 + layers


class Batcher:
    """Builds a `Batch` from dialogues of one length and their encoded turns."""

    def __init__(self, word_vectors: Tensor) -> None:
        self._words = functional.normalize(word_vectors.float(), dim=-1)

    def __call__(
        self, dialogues: Sequence[Sequence[Turn]], encoded: Mapping[str, EncodedTurn]
    ) -> Batch:
        states, matches, lengths, mean_states = [], [], [], []
        for dialogue in dialogues:
            turns = [encoded[turn.text] for turn in dialogue]
            length = torch.tensor([len(turn.ids) for turn in turns])
            state = torch.cat([turn.states for turn in turns]).float()
            layers = state.unflatten(1, (-1, self._words.shape[1]))
            turn_index = torch.repeat_interleave(length)
            sums = layers.new_zeros(len(turns), *layers.shape[1:]).index_add_(0, turn_index, layers)
            states.append(state)
            ids = torch.cat([turn.ids for turn in turns])
            matches.append(self._matches(ids, layers, turn_index))
            lengths.append(length)
            mean_states.append(functional.normalize(sums, dim=-1).flatten(1))
        return Batch(
            states=torch.cat(states),
            matches=torch.cat(matches),
            lengths=torch.stack(lengths),
            mean_states=torch.stack(mean_states),
            turn_features=torch.tensor([_turn_features(dialogue) for dialogue in dialogues]),
            pair_features=torch.tensor([_pair_features(dialogue) for dialogue in dialogues]),
        )

    def _matches(self, ids: Tensor, layers: Tensor, turn_index: Tensor) -> Tensor:
        turns = int(turn_index[-1]) + 1
        # Every turn follows a closing mark, so the first one's predecessor can wrap around.
        bigrams = ids * len(self._words) + ids.roll(1)
        kinds = [_occurs(key, turn_index, turns) for key in (ids, bigrams)]
        for vectors in (self._words[ids], *functional.normalize(layers, dim=-1).unbind(1)):
            cosines = vectors @ vectors.T
            best = cosines.new_zeros(turns, len(ids))
            rows = turn_index[:, None].expand_as(cosines)
            kinds.append(best.scatter_reduce_(0, rows, cosines, "amax"))
        matches = torch.stack(kinds, dim=-1).transpose(0, 1)
        return matches * (turn_index[:, None] != torch.arange(turns))[..., None]


def _occurs(keys: Tensor, turn_index: Tensor, turns: int) -> Tensor:
    """(turns, tokens): whether the turn holds that token's key."""
    distinct, index = keys.unique(return_inverse=True)
    held = torch.zeros(turns, len(distinct))
    held[turn_index, index] = 1
    return held[:, index]


def _turn_features(dialogue: Sequence[Turn]) -> list[list[float]]:
    """What the uncased encoder cannot see. A name is never read, only compared with others."""
    counts = Counter(turn.speaker for turn in dialogue)
    rows = []
    for turn in dialogue:
        rival = max((n for name, n in counts.items() if name != turn.speaker), default=0)
        lead = counts[turn.speaker] - rival
        text = turn.text.strip()
        flags = (
            not turn.speaker,
            bool(_FIRST_TAG.fullmatch(turn.speaker)),
            bool(_SECOND_TAG.fullmatch(turn.speaker)),
            bool(turn.speaker) and lead > 0,
            bool(turn.speaker) and lead < 0,
            len(counts) > 2,
            len(dialogue) % 2 == 0,
            text[:1].islower(),
            text.endswith((",", "-")),
            text.endswith("?"),
        )
        sizes = (math.log1p(len(text)) - 4, math.log(min(len(dialogue), 30)) - 2)
        rows.append([*map(float, flags), *sizes])
    return rows


def _pair_features(dialogue: Sequence[Turn]) -> list[list[list[float]]]:
    def traits(one: str, other: str, itself: bool) -> list[float]:
        known = bool(one and other)
        return [float(known and one == other), float(known and one != other), float(itself)]

    speakers = list(enumerate(turn.speaker for turn in dialogue))
    return [[traits(one, other, i == j) for j, other in speakers] for i, one in speakers]
