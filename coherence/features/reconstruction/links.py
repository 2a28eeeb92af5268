"""The links between a dialogue's adjacent turns: what each is like, and whether it is kept."""

from itertools import pairwise

from coherence.features.reconstruction.mistakes import kept_links, positions_of
from coherence.features.reconstruction.records import Ordering, ShuffledDialogue
from coherence.records.items import Dialogue, Turn
from coherence.records.jobs import Json
from coherence.records.words import word_count

LINK_COLUMNS = {
    "link.after": "What the link follows",
    "link.speakers": "Speakers of the link",
    "link.place": "Place of the link",
    "link.first": "Length of the link's first turn",
    "link.second": "Length of the link's second turn",
}

_QUESTION_MARKS = ("?", "？", "؟")
_SHORT, _LONG = 5, 20


def _asks(turn: Turn) -> bool:
    return turn.text.rstrip(" \n!\"'”’»)").endswith(_QUESTION_MARKS)


def _length(turn: Turn) -> str:
    words = word_count(turn.text)
    if words <= _SHORT:
        return f"Up to {_SHORT} words"
    return f"Over {_LONG} words" if words > _LONG else f"{_SHORT + 1} to {_LONG} words"


def links(
    case: ShuffledDialogue, output: Ordering | None, item: Dialogue
) -> list[tuple[Json, bool]]:
    """Describe each link of the true dialogue by LINK_COLUMNS, and say whether it was kept."""
    kept = kept_links(positions_of(output.order, case.correct_order) if output else ())
    lengths, last = [_length(turn) for turn in item.turns], len(item.turns) - 2
    return [
        (
            {
                "link.after": "A question" if _asks(first) else "No question",
                "link.speakers": "The same" if first.speaker == second.speaker else "Different",
                "link.place": "Opening" if k == 0 else "Ending" if k == last else "Middle",
                "link.first": lengths[k],
                "link.second": lengths[k + 1],
            },
            k in kept,
        )
        for k, (first, second) in enumerate(pairwise(item.turns))
    ]
