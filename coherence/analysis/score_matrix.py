"""Systems' scores on rated replies, and resamples of both the systems and the contexts."""

from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np

from coherence.analysis.intervals import from_sums
from coherence.analysis.metric import Floats, Metric
from coherence.analysis.resampling import RESAMPLES, SEED, Clusters, bundled, draw_counts
from coherence.records.figures import Estimate


class ScoreMatrix:
    """Every metric meets the same resamples, which is what pairs a comparison of two."""

    def __init__(self, systems: Sequence[str], contexts: Sequence[str]) -> None:
        """Reply i is from `systems[i]` and answers `contexts[i]`. The contexts' names decide
        which resamples each is in, so they must not depend on the order of a file."""
        self.names = sorted(set(systems))
        self.contexts = Clusters(contexts)
        self._systems = Clusters(systems).numbers
        self.replies: list[int] = np.bincount(self._systems).tolist()
        rng = np.random.default_rng(SEED)
        bundles = len(bundled(np.zeros((self.contexts.count, 1))))
        self._counts = draw_counts(bundles, rng)
        self._picks = rng.integers(len(self.names), size=(RESAMPLES, len(self.names)))

    def elsewhere(self, systems: Sequence[str], contexts: Sequence[str]) -> "ScoreMatrix":
        """Some of the same systems on other items. It draws the same systems, and its own items."""
        other, places = copy(self), {name: place for place, name in enumerate(self.names)}
        other.contexts = Clusters(contexts)
        other._systems = np.array([places[system] for system in systems])
        other.replies = np.bincount(other._systems, minlength=len(self.names)).tolist()
        bundles = len(bundled(np.zeros((other.contexts.count, 1))))
        other._counts = draw_counts(bundles, np.random.default_rng(SEED + 1))
        return other

    def drawn(self, values: Floats) -> Floats:
        """Each resample's systems with their scores as they are, as if contexts were endless."""
        return values[self._picks]

    def estimates(self, metric: Metric, rows: Floats) -> list[Estimate]:
        """Each system's score, in the order of `names`, from one row of statistics per reply."""
        return [
            from_sums(metric, sums, replies)
            for sums, replies in zip(self._sums(rows), self.replies, strict=True)
        ]

    def scores(
        self, metric: Metric, rows: Floats, part: slice = slice(None)
    ) -> tuple[Floats, Floats]:
        """Each system's score, and the drawn systems' scores in each resample of `part`."""
        sums = np.stack([bundled(sums) for sums in self._sums(rows)])
        values = metric.combine(sums.sum(axis=1))
        draws = metric.combine(self._counts[part] @ sums).T
        # A system none of whose contexts was drawn keeps its score. Otherwise a file with one
        # score per system would lose a third of its systems from every resample.
        draws = np.where(np.isnan(draws), values, draws)
        return values, np.take_along_axis(draws, self._picks[part], axis=1)

    def _sums(self, rows: Floats) -> Iterator[Floats]:
        """For each system, one row per context."""
        for system in range(len(self.names)):
            own = self._systems == system
            sums = np.zeros((self.contexts.count, rows.shape[1]))
            np.add.at(sums, self.contexts.numbers[own], rows[own])
            yield sums
