import pytest

from coherence.records.datasets import Source
from tests.features.responses.selection.tiny import question
from tests.sample import write_lines

REFERENCE = "one two three four five six"


@pytest.fixture
def replies(workspace, cli, tmp_path):
    """Runs of five systems, each of which says one more word of the reference."""
    questions = [question(f"q{k}", REFERENCE, "no", context=[f"Say {k}"]) for k in range(6)]
    workspace.datasets.add("questions", "selection", questions, Source())
    runs = []
    for size in range(1, 6):
        rows = [{"id": q.id, "reply": " ".join(REFERENCE.split()[:size])} for q in questions]
        file = write_lines(tmp_path / f"words-{size}", rows)
        runs.append(cli("score", "generate", "questions", "--predictions", file)["run"])
    return runs
