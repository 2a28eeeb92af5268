import pytest

from coherence import formats
from coherence.records.datasets import Source
from tests.features.interview.scripts import demo_conversations


@pytest.fixture
def passages(workspace):
    return workspace.datasets.add("passages", "qa", demo_conversations(), Source())


@pytest.fixture(scope="session")
def quac(shared):
    return formats.read(shared / "data/cqa/quac_train_0.01.json").items
