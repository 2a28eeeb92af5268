"""Turns dialogues and selection questions into `reply-fit`'s batches of true and false replies."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from coherence.judges.reply_fit import CONTEXT_TURNS
from coherence.records.items import Dialogue, Question

_MOST_FALSE = 5
_OTHER_PERSON = {
    **{"i": "you", "me": "you", "my": "your", "mine": "yours", "myself": "yourself", "am": "are"},
    **{"you": "i", "your": "my", "yours": "mine", "yourself": "myself"},
    **{"i'm": "you're", "i'll": "you'll", "i've": "you've", "i'd": "you'd", "you're": "i'm"},
}


@dataclass(frozen=True)
class Excerpt:
    """Consecutive turns, and the true and false replies that may come after them."""

    turns: Sequence[str]
    true: Sequence[str]
    false: Sequence[str] = ()
    whole: bool = True
    """Whether each of the turns is also learnt, as the reply to those before it."""


def excerpts_of(item: Dialogue | Question, rng: random.Random) -> list[Excerpt]:
    """Return what an item teaches in an epoch.

    Judged false replies are scarce, so a question that has them comes once for each true reply.
    """
    if isinstance(item, Dialogue):
        *turns, last = (turn.text for turn in item.turns)
        return [Excerpt(turns, [last])]
    turns, true = [turn.text for turn in item.context], [item.gold, *item.references]
    if not item.candidates:
        return [Excerpt(turns, true)]
    false = [candidate.text for candidate in item.candidates]
    size = min(_MOST_FALSE, len(false))
    recent = turns[-CONTEXT_TURNS:]
    return [Excerpt(recent, [reply], rng.sample(false, size), whole=False) for reply in true]


@dataclass(frozen=True)
class Example:
    """A context and its replies, as indexes of a batch's texts."""

    context: Sequence[int]
    true: Sequence[int]
    written: Sequence[int]
    """False replies that came with the data."""
    made: Sequence[int]
    """False replies made here: another turn of the dialogue, or a garbled true reply."""
    related: frozenset[int]
    """The texts of its own excerpt, which cannot serve as replies from elsewhere."""


@dataclass
class Batch:
    """Examples that share their texts, so that each text is encoded once and used many times."""

    texts: dict[str, int] = field(default_factory=dict)
    examples: list[Example] = field(default_factory=list)

    def add(self, excerpt: Excerpt, rng: random.Random, garbled: float) -> None:
        """Add an excerpt's examples. A share of them also get a garbled reply as a false one."""
        turns, true, false = map(self._indexes, (excerpt.turns, excerpt.true, excerpt.false))
        related, dialogue = frozenset((*turns, *true, *false)), [*turns, true[0]]
        for place in range(1 if excerpt.whole else len(turns), len(dialogue)):
            is_last = place == len(turns)
            replies = true if is_last else [dialogue[place]]
            # An odd number of places away, a turn is the other speaker's.
            others = [k for k in dialogue[(place + 1) % 2 :: 2] if k not in replies]
            made = rng.sample(others, min(1, len(others)))
            for reply in replies:
                if rng.random() < garbled:
                    known = list(self.texts)
                    made += self._indexes(garble(known[reply], rng.choice(known), rng))
            context = dialogue[max(0, place - CONTEXT_TURNS) : place]
            written = false if is_last else []
            self.examples.append(Example(context, replies, written, made, related))

    def _indexes(self, texts: Iterable[str]) -> list[int]:
        return [self.texts.setdefault(text, len(self.texts)) for text in texts]


def batches_of(
    excerpts: Iterable[Excerpt], size: int, rng: random.Random, garbled: float
) -> Iterator[Batch]:
    """Fill batches of about `size` texts."""
    batch = Batch()
    for excerpt in excerpts:
        batch.add(excerpt, rng, garbled)
        if len(batch.texts) >= size:
            yield batch
            batch = Batch()
    if batch.examples:
        yield batch


def garble(text: str, other: str, rng: random.Random) -> list[str]:
    """Spoil a reply as a weak generator might, or swap its "I" and "you". Gives none if the reply
    is too short, or would stay as it is."""
    words, foreign = text.lower().split(), other.lower().split()
    if len(words) < 4 or len(foreign) < 2:
        return []
    start = rng.randrange(1, len(words) - 2)
    end = rng.randint(start + 2, min(len(words), start + 6))
    before, span, after = words[:start], words[start:end], words[end:]
    borrowed = foreign[rng.randrange(1, len(foreign)) :]
    spoilt = rng.choice(
        [
            before + borrowed,
            before + borrowed[: len(span)] + after,
            [rng.choice(foreign) if rng.random() < 0.25 else word for word in words],
            before + span * rng.randint(2, 3) + after,
            before + rng.sample(span, len(span)) + after,
            [_OTHER_PERSON.get(word, word) for word in words],
        ]
    )
    return [] if spoilt == words else [" ".join(spoilt)]
