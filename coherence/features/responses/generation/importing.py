"""A table of outputs becomes a dataset of contexts, and a run of `generate` for each system."""

from collections.abc import Mapping, Sequence

from coherence.evaluation.control import specify_run
from coherence.evaluation.files import named_system, store_predictions
from coherence.features.responses.generation.task import TASK
from coherence.records.base import fingerprint
from coherence.records.datasets import Source
from coherence.records.errors import InputError
from coherence.records.items import Context
from coherence.store.workspace import Workspace


def import_outputs(
    workspace: Workspace,
    name: str,
    items: Sequence[Context],
    source: Source,
    outputs: Mapping[str, Mapping[str, str]] | None = None,
) -> dict[str, str]:
    """Store the dataset and every run, or nothing.

    Args:
        outputs: Each system's replies, by item id. A missing reply counts as failed.

    Returns:
        The name of each system's run.
    """
    runs = {}
    with workspace.database.together():
        dataset = workspace.datasets.add(name, "contexts", items, source)
        for system, replies in (outputs or {}).items():
            spec = specify_run(TASK.name, dataset, named_system(system))
            rows = {id: {"reply": text} for id, text in replies.items()}
            run = store_predictions(workspace, spec, rows, name, fingerprint(dict(replies)))
            if run.job.status != "done":
                raise InputError(f"Nothing was imported, as '{system}' failed: {run.job.error}")
            runs[system] = run.name
    return runs
