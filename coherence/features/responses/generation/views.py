"""Draws generated replies beside their context and references."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from coherence.analysis.metric import Metric
from coherence.features.responses.generation.records import GenerateCase, Judgement
from coherence.features.responses.generation.task import TASK
from coherence.records.datasets import Dataset
from coherence.records.jobs import Result, Run
from coherence.store.workspace import Workspace
from coherence.views.blocks import Block, LabelledResults, html_block
from coherence.views.markup import Html, badge, dialogue_html, join, system_names, table_html, tag
from coherence.views.numbers import number


def replies_html(results: Sequence[tuple[str, Run, Result]]) -> Html:
    """Draw each run's reply to one item. Runs that cut its dialogue differently are drawn apart."""
    rows: dict[GenerateCase, list[list[object]]] = defaultdict(list)
    measured = {name for _, _, result in results for name in result.stats}
    metrics = [metric for metric in TASK.metrics if metric.columns[0] in measured]
    names = system_names({label: run.spec.system for label, run, _ in results})
    for label, _, result in results:
        case, output = TASK.unpack(result)
        reply = join([badge("failed", "wrong"), " ", result.error])
        if output:
            reply = join([output.text or badge("empty"), _reason(output.judge)])
        rows[case.model_copy(update={"nearest": "", "embedded": False})].append(
            [names[label], reply, *_scores(result, metrics)]
        )
    return join(_block(case, systems, metrics) for case, systems in rows.items())


def _reason(found: Judgement | None) -> Html | None:
    if not (found and found.reason):
        return None
    return tag("div", "co-muted", f"{found.by}: {found.reason}", dir="auto")


def _scores(result: Result, metrics: Sequence[Metric]) -> list[str]:
    values = (
        float(metric.combine(np.array([result.stats.get(name, 0.0) for name in metric.columns])))
        for metric in metrics
    )
    shown = (value if np.isfinite(value) else None for value in values)
    return [number(value, rate=m.is_rate) for value, m in zip(shown, metrics, strict=True)]


def _block(
    case: GenerateCase, systems: Sequence[Sequence[object]], metrics: Sequence[Metric]
) -> Html:
    labels = [metric.label for metric in metrics]
    references = (
        [badge("Reference", "right"), text, *[""] * len(labels)] for text in case.references
    )
    return tag(
        "div",
        "co-generated",
        tag("div", "", tag("div", "co-label", "Context"), dialogue_html(case.context)),
        table_html(["", "Reply", *labels], [*references, *systems], stacks=True),
    )


def example(workspace: Workspace, dataset: Dataset, found: LabelledResults) -> list[Block]:
    """One context, with its references and each system's reply."""
    return [html_block(replies_html(found))]
