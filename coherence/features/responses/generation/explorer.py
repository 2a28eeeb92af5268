"""Generated replies in the explorer, with the faults that their words alone show."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from coherence.evaluation.example_table import Outcome, Row
from coherence.features.responses.generation.records import GenerateCase, GeneratedReply
from coherence.records.jobs import Json, Stats
from coherence.records.words import words
from coherence.views.explorer.runs import RunExamples

_LOOP_WORDS = _LOOP_TIMES = 3
_STOCK_TIMES = 5


def _words(text: str) -> tuple[str, ...]:
    return tuple(words(text.casefold()))


class Replies(RunExamples):
    """The examples of `generate`. No reply is right or wrong."""

    noun = "context"
    error_types = {  # noqa: RUF012
        "empty": "Empty reply",
        "copy": "Copies a turn of the context",
        "loop": "Repeats itself",
        "stock": "Stock reply",
        "unlike": "No word of a reference",
    }
    flags = {"truncated": "The context was cut"}  # noqa: RUF012

    def title(self, case: GenerateCase, item: Any) -> str:
        return case.context[-1].text if case.context else ""

    def values(self, case: GenerateCase, item: Any) -> Json:
        return {"length": len(case.context), "speakers": len({t.speaker for t in case.context})}

    def outcome(
        self, case: GenerateCase, output: GeneratedReply | None, item: Any, stats: Stats
    ) -> Outcome:
        text = output.text if output else ""
        said, expected = _words(text), {w for each in case.references for w in _words(each)}
        phrases = Counter(said[k : k + _LOOP_WORDS] for k in range(len(said) - _LOOP_WORDS + 1))
        faults = {
            "empty": not text.strip(),
            "copy": said and any(said == _words(turn.text) for turn in case.context),
            "loop": max(phrases.values(), default=0) >= _LOOP_TIMES,
            "unlike": said and expected and expected.isdisjoint(said),
        }
        errors = tuple(name for name, found in faults.items() if found)
        flags = ("truncated",) * bool(output and output.truncated)
        return Outcome(glance=text, errors=errors, flags=flags, answer=said)

    def relate(self, rows: Sequence[Row]) -> None:
        """A stock reply is one that the system gives to several contexts."""
        for place in range(len(self.runs)):
            outcomes = [outcome for row in rows if (outcome := row.outcomes[place])]
            times = Counter(outcome.answer for outcome in outcomes if outcome.answer)
            for outcome in outcomes:
                outcome.errors += ("stock",) * (times[outcome.answer] >= _STOCK_TIMES)
