"""Makes the selection questions on which generators and `reply-fit` are measured in training."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from coherence.features.responses.selection.records import SelectCase
from coherence.features.responses.selection.task import TASK as SELECT
from coherence.records.items import Candidate, Dialogue, Question, Turn
from coherence.records.orders import seeded
from coherence.training.validation import Validation

_FALSE_CANDIDATES = 3
# A turn takes three tokens at least, so no generator reads further back than this.
_CONTEXT_TURNS = 171


class TrueReply(NamedTuple):
    """A turn of an item, with the turns before it."""

    item: str
    context: tuple[Turn, ...]
    speaker: str | None
    reply: str


def replies_in(items: Sequence[Dialogue | Question]) -> Iterator[TrueReply]:
    """Every turn but the first is a reply to those before it, and so is a question's GOLD."""
    for item in items:
        if isinstance(item, Question):
            yield TrueReply(item.id, item.context, item.speaker, item.gold)
        else:
            for place, turn in enumerate(item.turns[1:], 1):
                context = item.turns[max(0, place - _CONTEXT_TURNS) : place]
                yield TrueReply(item.id, context, turn.speaker, turn.text)


def among_random_replies(pairs: Sequence[TrueReply], most: int | None, seed: int) -> Validation:
    """Return the validation that offers each reply beside a few others, drawn at random."""
    rng, cases = seeded("validation", seed), []
    replies = sorted({pair.reply for pair in pairs})
    for number, pair in enumerate(rng.sample(pairs, len(pairs))[:most]):
        drawn = rng.sample(replies, min(_FALSE_CANDIDATES + 1, len(replies)))
        false = [Candidate(id=str(k), text=t) for k, t in enumerate(drawn) if t != pair.reply]
        question = Question(
            id=str(number),
            context=pair.context,
            speaker=pair.speaker,
            gold=pair.reply,
            candidates=tuple(false[:_FALSE_CANDIDATES]),
        )
        cases.append(SelectCase(id=question.id, cluster=pair.item, question=question))
    return Validation(SELECT, cases, seed)


def selection_validation(
    items: Sequence[Dialogue | Question], most: int | None, seed: int
) -> Validation:
    """Return the validation on the items' own false candidates, or else on random ones."""
    questions = [item for item in items if isinstance(item, Question) and item.candidates]
    if not questions:
        return among_random_replies(list(replies_in(items)), most, seed)
    chosen = seeded("validation", seed).sample(questions, len(questions))[:most]
    cases = [SelectCase(id=one.id, cluster=one.group or one.id, question=one) for one in chosen]
    return Validation(SELECT, cases, seed)
