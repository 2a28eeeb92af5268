"""Measuring a system in training exactly as a run would."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from coherence.analysis.intervals import estimates
from coherence.analysis.metric import Metric
from coherence.evaluation.task import AnyTask, Case
from coherence.records.figures import Estimate
from coherence.records.systems import SystemSpec

Figures = dict[str, Estimate]


@dataclass(frozen=True)
class Validation:
    """The cases on which a system is measured while it is trained."""

    task: AnyTask
    cases: Sequence[Case]
    seed: int

    def measure(self, system: Any) -> Figures:
        """The task's validation figures; none when there is nothing to validate on."""
        if not self.cases:
            return {}
        task = self.task
        outputs = task.predict(system, self.cases, task.settings_type(), self.seed)
        stats = [task.stats(case, found) for case, found in zip(self.cases, outputs, strict=True)]
        names = task.validation_metrics or (task.metrics[0].name,)
        metrics = [metric for metric in task.metrics if metric.name in names]
        return estimates(metrics, stats, [case.cluster for case in self.cases])

    def baselines(self) -> dict[str, Figures]:
        """Measure each of the task's baselines on the same cases."""
        specs = (SystemSpec(text=name, kind="builtin", target=name) for name in self.task.baselines)
        settings = self.task.settings_type()
        return {spec.text: self.measure(self.task.load(spec, settings).system) for spec in specs}


def validation_score(figures: Figures, metrics: Sequence[Metric]) -> float:
    """What epochs and settings are ranked by: the sum of the figures, less those that should be
    low. A generator goes by its perplexity alone, which is far steadier than its accuracy."""
    if (perplexity := figures.get("perplexity")) and perplexity.value:
        return -perplexity.value
    signs = {metric.name: 1 if metric.higher_is_better else -1 for metric in metrics}
    return sum(signs.get(name, 1) * (figure.value or 0.0) for name, figure in figures.items())
