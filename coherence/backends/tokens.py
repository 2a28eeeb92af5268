"""Tokenizes people's text: nothing is cut, and what looks like a special token stays text."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from coherence.backends.models import Pretrained
from coherence.records.errors import InputError
from coherence.records.items import Turn

Ids = list[int]
Encoded = dict[str, Ids]

_TOKENS_PER_PASS = 4096
_MOST_PADDING = 0.3


class TooLongError(InputError):
    """A dialogue is longer than the model can read."""

    def __init__(self, amount: int, limit: int, unit: str = "tokens") -> None:
        super().__init__(
            f"The dialogue needs {amount:,} {unit}, and this model takes {limit:,}. Nothing was "
            "cut: split the dialogue, or choose a model that reads more."
        )


def require_room(pretrained: Pretrained, tokens: int) -> None:
    """Raise `TooLongError` if the model cannot read this many tokens."""
    if tokens > pretrained.max_tokens:
        raise TooLongError(tokens, pretrained.max_tokens)


def encode(tokenizer: Any, text: str, pair: str | None = None, *, framed: bool = True) -> Encoded:
    """Tokenize a text, or a pair of texts.

    `input_ids`, and `token_type_ids` if the model has them. `framed` adds [CLS] and the like.
    """
    found = tokenizer(
        text,
        pair,
        add_special_tokens=framed,
        split_special_tokens=True,
        return_special_tokens_mask=True,
    )
    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    # A unigram vocabulary lists its special tokens as pieces, and so finds them in text anyway.
    pieces = [
        _spelt(tokenizer, token) if token in special and not added else [token]
        for token, added in zip(found["input_ids"], found["special_tokens_mask"], strict=True)
    ]
    encoded = {"input_ids": [token for piece in pieces for token in piece]}
    if types := found.get("token_type_ids"):
        encoded["token_type_ids"] = [t for t, p in zip(types, pieces, strict=True) for _ in p]
    return encoded


def _spelt(tokenizer: Any, token: int) -> Ids:
    letters = tokenizer.convert_ids_to_tokens(token)
    return [k for letter in letters for k in tokenizer.encode(letter, add_special_tokens=False)]


def escape_special_tokens(tokenizer: Any, text: str) -> str:
    """Break whatever spells a special token with a space, for a prompt that is tokenized whole."""
    return _special_starts(tokenizer).sub(r"\g<0> ", text)


def escape_turns(tokenizer: Any, turns: Sequence[Turn]) -> list[Turn]:
    """Break whatever spells a special token in each turn."""
    return [
        turn.model_copy(update={"text": escape_special_tokens(tokenizer, turn.text)})
        for turn in turns
    ]


@lru_cache(maxsize=4)
def _special_starts(tokenizer: Any) -> re.Pattern[str]:
    added = (token.content for token in tokenizer.added_tokens_decoder.values() if token.special)
    specials = {each for each in (*added, *tokenizer.all_special_tokens) if len(each.strip()) > 1}
    starts = (f"{re.escape(each[0])}(?={re.escape(each[1:])})" for each in specials)
    return re.compile("|".join(starts) or "(?!)")


def plain_ids(tokenizer: Any, text: str) -> Ids:
    """Tokenize a text without adding special tokens."""
    return encode(tokenizer, text, framed=False)["input_ids"]


def padded(pretrained: Pretrained, rows: Sequence[Encoded], *, left: bool = False) -> Any:
    """Pad tokenized rows into tensors on the model's device, with an attention mask."""
    import torch

    width = max(len(row["input_ids"]) for row in rows)
    masked = [{**row, "attention_mask": [1] * len(row["input_ids"])} for row in rows]

    def fill(name: str, values: Ids) -> Ids:
        filler = (pretrained.tokenizer.pad_token_id or 0) if name == "input_ids" else 0
        padding = [filler] * (width - len(values))
        return padding + values if left else values + padding

    device = pretrained.model.device
    return {
        name: torch.tensor([fill(name, row[name]) for row in masked], device=device)
        for name in masked[0]
    }


def length_batches(lengths: Sequence[int], padding: float = _MOST_PADDING) -> Iterator[list[int]]:
    """Group indexes into batches of like length, which bounds both memory and padding.

    Args:
        lengths: Each input's number of tokens.
        padding: The largest share of a batch that may be padding.
    """
    group: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        cells = lengths[index] * (len(group) + 1)
        used = lengths[index] + sum(lengths[other] for other in group)
        if group and (cells > _TOKENS_PER_PASS or cells - used > padding * cells):
            yield group
            group = []
        group.append(index)
    if group:
        yield group
