import pytest

from coherence.evaluation.control import run_now, specify_run
from coherence.evaluation.cost import cost_of_runs
from coherence.records.datasets import Source
from tests.backends.server import ModelServer
from tests.training import tiny

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("task", "kind", "items", "reply", "requests"),
    [
        ("reconstruct", "dialogues", tiny.dialogues, "[1, 2, 3]", 2),
        ("entail", "entailment", tiny.claims, "True", 4),
    ],
)
def test_a_run_sends_the_requests_that_were_announced(
    workspace, monkeypatch, task, kind, items, reply, requests
):
    dataset = workspace.datasets.add("items", kind, items(), Source())
    spec = specify_run(task, dataset, "openai:model", limit=2)
    assert f"server: {requests}, besides" in cost_of_runs(workspace, [spec])
    with ModelServer(lambda prompt: reply) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        probes = 1
        assert run_now(workspace, spec).usage["requests"] == requests + probes
