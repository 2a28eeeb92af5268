"""Finds which false candidates fool systems, and breaks accuracy down by their tags."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from coherence.analysis.intervals import estimate
from coherence.analysis.metric import ratio
from coherence.features.responses.selection.metrics import choice_shares, option_losses
from coherence.features.responses.selection.records import Losses, LossReduction, SelectCase
from coherence.records.figures import Estimate
from coherence.records.items import Candidate, Question

TagKind = Literal["reason", "origin"]
_PAIRWISE = ratio("pairwise", "GOLD preferred", "won", "pairs")


@dataclass(frozen=True)
class QuestionResult:
    """One system's losses on one question. Without `losses` it failed, and `error` says why."""

    case: SelectCase
    losses: Losses | None
    error: str | None = None

    def credit(self, rule: LossReduction) -> float:
        if not self.losses:
            return 0.0
        question = self.case.question
        return choice_shares(question, self.losses, rule)[question.gold_position]

    def margins(self, rule: LossReduction) -> Iterator[tuple[Candidate, float]]:
        """Each false candidate's loss minus GOLD's: below zero, it fools the system."""
        if self.losses:
            values = option_losses(self.case.question, self.losses, rule)
            gold = values.pop(self.case.question.gold_position)
            for candidate, value in zip(self.case.question.candidates, values, strict=True):
                yield candidate, value - gold


QuestionResults = Mapping[str, QuestionResult]
"""One system's results, by question id."""


@dataclass(frozen=True)
class FoolingCandidate:
    """A false candidate that at least one system prefers to GOLD."""

    question: Question
    candidate: Candidate
    fooled: tuple[str, ...]
    """The systems that prefer it to GOLD."""
    scored_by: int
    """How many systems scored it."""


def tags_of(candidate: Candidate, kind: TagKind) -> tuple[str, ...]:
    """Return a candidate's reasons, or its origin."""
    if kind == "reason":
        return candidate.reasons
    return (candidate.origin,) if candidate.origin else ()


def fooling_candidates(
    systems: Mapping[str, QuestionResults], rule: LossReduction
) -> list[FoolingCandidate]:
    """False candidates that some system prefers to GOLD, those that fool most systems first.

    Losses of different systems have no common scale, so equals are ordered by how far down each
    system's own list of margins they come.
    """
    seen: dict[tuple[str, Candidate], list[tuple[str, float, float]]] = defaultdict(list)
    questions: dict[str, Question] = {}
    for name, results in systems.items():
        questions |= {key: result.case.question for key, result in results.items()}
        pairs = [(key, *pair) for key, one in results.items() for pair in one.margins(rule)]
        for place, (key, candidate, margin) in enumerate(sorted(pairs, key=lambda p: p[2])):
            seen[key, candidate].append((name, margin, place / len(pairs)))
    found = []
    for (key, candidate), verdicts in seen.items():
        if fooled := tuple(name for name, margin, _ in verdicts if margin < 0):
            depth = sum(place for *_, place in verdicts) / len(verdicts)
            fooling = FoolingCandidate(questions[key], candidate, fooled, len(verdicts))
            found.append(((-len(fooled), depth), fooling))
    return [fooling for _, fooling in sorted(found, key=lambda pair: pair[0])]


def accuracy_by_tag(
    results: Iterable[QuestionResult], kind: TagKind, rule: LossReduction
) -> dict[str, Estimate]:
    """How often GOLD beats a false candidate with each tag, one against one.

    Chance is then a half for every tag, however many candidates of a question carry it.
    """
    outcomes: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for result in results:
        margins = dict(result.margins(rule))
        for candidate in result.case.question.candidates:
            margin = margins.get(candidate, -1.0)
            for tag in tags_of(candidate, kind):
                outcomes[tag].append((result.case.cluster, 0.5 if margin == 0 else margin > 0))
    return {
        tag: estimate(
            _PAIRWISE,
            [{"won": float(won), "pairs": 1.0} for _, won in pairs],
            [cluster for cluster, _ in pairs],
        )
        for tag, pairs in sorted(outcomes.items())
    }
