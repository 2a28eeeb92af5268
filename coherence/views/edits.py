"""Draws what systems made of an edited example, beside what they made of the original."""

from typing import Any

from coherence.datasets.editing import editable
from coherence.evaluation.task import task_named
from coherence.evaluation.what_if import Edit, item_of, why_not
from coherence.records.jobs import Result, Run
from coherence.views.blocks import Block, html_block
from coherence.views.drawing import example_blocks
from coherence.views.explorer.runs import RunExamples
from coherence.views.markup import Html, badge, join, system_names, table_html, tag


def changed_fields(original: Any, item: Any) -> str:
    """Say in a line what an edit changed: the new text, if it changed only one."""
    before, now = editable(original), editable(item)
    names = [name for name in now if now[name] != before[name]]
    if len(names) == 1 and isinstance(now[names[0]], str):
        return f"{names[0]}: {now[names[0]][:120]}"
    added = [
        row for n in names if isinstance(now[n], list) for row in now[n] if row not in before[n]
    ]
    texts = " / ".join(row.get("text") or row["question"] for row in added)[:120]
    return ", ".join(names) + (f": {texts}" if texts else "")


def _outcome(examples: RunExamples, run: Run, result: Result, item: Any) -> tuple[Html, object]:
    """A result in a few words, and what must differ for it to count as another."""
    case, output = task_named(run.spec.task).unpack(result)
    if output is None:
        return join([badge("No output", "wrong"), " ", result.error]), None
    found = examples.outcome(case, output, item, result.stats)
    sign, tone = {True: ("✓ ", "right"), False: ("✗ ", "wrong"), None: ("", "")}[found.right]
    errors = ", ".join(examples.error_types[name] for name in found.errors).capitalize()
    verdict = badge(sign + found.glance, tone) if tone else found.glance
    said = join([verdict, " ", tag("span", "co-muted", errors)])
    return said, (found.right, found.answer, found.glance, found.strip)


def edit_blocks(examples: RunExamples, key: str, edit: Edit) -> list[Block]:
    """Draw each system's result before and after an edit, and then the edited example."""
    workspace, runs = examples.workspace, examples.runs
    dataset, original = item_of(workspace, runs, key)
    names = system_names({examples.labels[run.id]: run.spec.system for run in runs})
    rows, tried = [], []
    for label, run, result in examples.results(key):
        before, answer = _outcome(examples, run, result, original)
        job, changed = edit.trials.get((run.id, key)), ""
        said = job and (job.error or job.message or job.status.capitalize())
        after = tag("span", "co-muted", said or why_not(run) or "Not tried")
        if job and (new := workspace.results.find(job.id, key)):
            after, new_answer = _outcome(examples, run, new, edit.item)
            changed = "The same" if new_answer == answer else "Changed"
            tried.append((label, run, new))
        rows.append([names[label], before, after, changed])
    table = table_html(["System", "On the original", "On the edit", "Result"], rows, stacks=True)
    options = examples.edit_options(original, edit.item)
    drawn = example_blocks(workspace, dataset, tried, edit.item, **options) if tried else []
    return [html_block(table), *drawn]
