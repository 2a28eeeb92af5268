"""How many requests runs will send to a model server, worked out before they start."""

from collections.abc import Iterable, Iterator

from coherence.evaluation.cases import cases_of
from coherence.evaluation.task import task_named
from coherence.judges.loading import uses
from coherence.records.base import parse_settings
from coherence.records.jobs import RunSpec
from coherence.store.workspace import Workspace


def _requests(workspace: Workspace, spec: RunSpec) -> Iterator[tuple[int, int]]:
    if any(uses(value, "openai") for value in (spec.system, *spec.settings.values())):
        task, served = task_named(spec.task), uses(spec.system, "openai")
        settings = parse_settings(task.settings_type, spec.settings)
        for case in cases_of(workspace, spec):
            yield task.server_requests(case, settings, served=served)


def cost_of_runs(workspace: Workspace, specs: Iterable[RunSpec]) -> str:
    """Say how many requests these runs will send together, or nothing if they use no server."""
    return describe_cost(each for spec in specs for each in _requests(workspace, spec))


def describe_cost(requests: Iterable[tuple[int, int]]) -> str:
    """Add up the fewest and the most requests of each case, in a sentence. Nothing, for none."""
    fewest, most = map(sum, zip((0, 0), *requests, strict=True))
    if not most:
        return ""
    amount = f"{fewest:,} to {most:,}" if fewest else f"up to {most:,}"
    return (
        f"Requests to the model server: {f'{most:,}' if fewest == most else amount}, besides "
        "retries and a few to try the connection."
    )
