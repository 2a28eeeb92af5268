"""Where systems go wrong: which false candidates fool them, and of what kind those are."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from coherence.analysis.intervals import estimate
from coherence.analysis.metric import ratio
from coherence.features.responses.selection.metrics import compared, shares
from coherence.features.responses.selection.records import Losses, Rule, SelectCase
from coherence.records.figures import Estimate
from coherence.records.items import Candidate, Question

Facet = Literal["reason", "origin"]
_PAIRWISE = ratio("pairwise", "GOLD preferred", "won", "pairs")


@dataclass(frozen=True)
class Attempt:
    """One system on one question. Without `losses` it failed, and `error` says why."""

    case: SelectCase
    losses: Losses | None
    error: str | None = None

    def credit(self, rule: Rule) -> float:
        question = self.case.question
        return shares(question, self.losses, rule)[question.gold_position] if self.losses else 0.0

    def margins(self, rule: Rule) -> Iterator[tuple[Candidate, float]]:
        """Each false candidate's loss minus GOLD's: below zero, it fools the system."""
        if self.losses:
            values = compared(self.case.question, self.losses, rule)
            gold = values.pop(self.case.question.gold_position)
            for candidate, value in zip(self.case.question.candidates, values, strict=True):
                yield candidate, value - gold


Attempts = Mapping[str, Attempt]
"""One system's attempts, by question id."""


@dataclass(frozen=True)
class Decoy:
    question: Question
    candidate: Candidate
    fooled: tuple[str, ...]
    """The systems that prefer it to GOLD."""
    met: int
    """How many systems scored it."""


def tags_of(candidate: Candidate, facet: Facet) -> tuple[str, ...]:
    if facet == "reason":
        return candidate.reasons
    return (candidate.origin,) if candidate.origin else ()


def decoys(systems: Mapping[str, Attempts], rule: Rule) -> list[Decoy]:
    """False candidates that some system prefers to GOLD, those that fool most systems first.

    Losses of different systems have no common scale, so equals are ordered by how far down each
    system's own list of margins they come.
    """
    seen: dict[tuple[str, Candidate], list[tuple[str, float, float]]] = defaultdict(list)
    questions: dict[str, Question] = {}
    for name, attempts in systems.items():
        questions |= {key: attempt.case.question for key, attempt in attempts.items()}
        pairs = [(key, *pair) for key, one in attempts.items() for pair in one.margins(rule)]
        for place, (key, candidate, margin) in enumerate(sorted(pairs, key=lambda p: p[2])):
            seen[key, candidate].append((name, margin, place / len(pairs)))
    found = []
    for (key, candidate), verdicts in seen.items():
        if fooled := tuple(name for name, margin, _ in verdicts if margin < 0):
            depth = sum(place for *_, place in verdicts) / len(verdicts)
            found.append((depth, Decoy(questions[key], candidate, fooled, len(verdicts))))
    return [decoy for _, decoy in sorted(found, key=lambda pair: (-len(pair[1].fooled), pair[0]))]


def by_tag(attempts: Iterable[Attempt], facet: Facet, rule: Rule) -> dict[str, Estimate]:
    """How often GOLD beats a false candidate with each tag, one against one.

    Chance is then a half for every tag, however many candidates of a question carry it.
    """
    outcomes: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for attempt in attempts:
        margins = dict(attempt.margins(rule))
        for candidate in attempt.case.question.candidates:
            margin = margins.get(candidate, -1.0)
            for tag in tags_of(candidate, facet):
                outcomes[tag].append((attempt.case.cluster, 0.5 if margin == 0 else margin > 0))
    return {
        tag: estimate(
            _PAIRWISE,
            [{"won": float(won), "pairs": 1.0} for _, won in pairs],
            [cluster for cluster, _ in pairs],
        )
        for tag, pairs in sorted(outcomes.items())
    }


def questions_where(
    systems: Sequence[Attempts], outcome: str, rule: Rule, tag: tuple[Facet, str] | None = None
) -> list[str]:
    """Ids of the questions with this outcome: 'all', 'some-wrong', 'all-wrong' or 'disagree'."""
    found = []
    for key in dict.fromkeys(key for attempts in systems for key in attempts):
        met = [attempts[key] for attempts in systems if key in attempts]
        candidates = (c for attempt in met for c in attempt.case.question.candidates)
        if tag and not any(tag[1] in tags_of(candidate, tag[0]) for candidate in candidates):
            continue
        wrong = {attempt.credit(rule) < 1 for attempt in met} if outcome != "all" else set()
        matches = {
            "all": True,
            "some-wrong": True in wrong,
            "all-wrong": wrong == {True},
            "disagree": len(wrong) == 2,
        }
        if matches[outcome]:
            found.append(key)
    return found
