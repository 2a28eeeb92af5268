"""Defines the rules for free and constrained decoding of an order, token by token."""

from collections.abc import Callable, Collection, Sequence

from coherence.backends.tokens import Ids
from coherence.features.reconstruction.text import has_complete_list, read_order
from coherence.records.orders import Order, identity


class Free:
    """Lets the model write anything, until it ends, closes a list or reaches the limit."""

    def __init__(self, limit: int, ends: Collection[int], decode: Callable[[Ids], str]) -> None:
        self.limit = limit
        self.finished = False
        self.text = ""
        self._ends, self._decode = ends, decode
        self._tokens: Ids = []

    @property
    def order(self) -> Order:
        return read_order(self.text)

    def allowed(self) -> None:
        return None

    def advance(self, token: int) -> None:
        if token not in self._ends:
            self._tokens.append(token)
            self.text = self._decode(self._tokens)
        self.finished = (
            token in self._ends or len(self._tokens) >= self.limit or has_complete_list(self.text)
        )


class ConstrainedDecoding:
    """Allows only tokens that continue a list in which each place stands once.

    The list is made of words such as '[3,', ' 1,' and ' 12]'. Each carries its closing mark, so
    the model itself chooses between 1 and 12 where a tokenizer splits digits.
    """

    def __init__(self, count: int, encode: Callable[[str], Ids]) -> None:
        self.order: Order = ()
        self.text = ""
        self._count, self._encode = count, encode
        self._open = self._choices()
        self.limit = sum(
            max(len(encode(self._word(place, step))) for place in identity(count))
            for step in range(count)
        )

    @property
    def finished(self) -> bool:
        return len(self.order) == self._count

    def allowed(self) -> Sequence[int]:
        return sorted({rest[0] for rest in self._open.values()})

    def advance(self, token: int) -> None:
        self._open = {place: rest[1:] for place, rest in self._open.items() if rest[0] == token}
        if complete := [place for place, rest in self._open.items() if not rest]:
            self.text += self._word(complete[0], len(self.order))
            self.order += (complete[0],)
            self._open = self._choices()

    def _choices(self) -> dict[int, Ids]:
        unused = (place for place in identity(self._count) if place not in self.order)
        return {place: self._encode(self._word(place, len(self.order))) for place in unused}

    def _word(self, place: int, step: int) -> str:
        return f"{' ' if step else '['}{place}{']' if step == self._count - 1 else ','}"
