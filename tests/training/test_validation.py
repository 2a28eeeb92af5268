"""A task says which metrics validate a training."""

from types import SimpleNamespace

from coherence.analysis.metric import ratio
from coherence.evaluation.task import Case
from coherence.records.figures import Estimate
from coherence.training.validation import Validation, validation_score

METRICS = (
    ratio("hits", "Hits", "x", "n"),
    ratio("slips", "Slips", "x", "n", higher_is_better=False),
)


def test_a_task_is_validated_on_the_metrics_that_it_names_or_else_its_first():
    task = SimpleNamespace(
        metrics=METRICS,
        validation_metrics=(),
        settings_type=dict,
        predict=lambda system, cases, settings, seed: [1, 0],
        stats=lambda case, output: {"x": output, "n": 1},
    )
    validation = Validation(task, [Case(id=key, cluster=key) for key in "ab"], 0)
    assert {name: one.value for name, one in validation.measure(None).items()} == {"hits": 0.5}
    task.validation_metrics = ("slips",)
    assert list(validation.measure(None)) == ["slips"]


def test_less_wins_on_a_metric_that_should_be_low():
    few, many = ({"slips": Estimate(value=value)} for value in (0.1, 0.9))
    assert validation_score(few, METRICS) > validation_score(many, METRICS)
