import pytest

from coherence.records.datasets import Source
from tests.backends.server import ModelServer
from tests.judges.served import by_stars, starred


@pytest.fixture
def server(monkeypatch):
    with ModelServer(by_stars) as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def stars(workspace):
    return workspace.datasets.add("stars", "ratings", starred(), Source())
