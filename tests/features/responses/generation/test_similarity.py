import pytest

from coherence import formats
from coherence.backends import embeddings, hub
from coherence.evaluation.control import run_now, specify_run
from coherence.evaluation.files import score_predictions
from coherence.records.datasets import Source
from coherence.records.items import Dialogue
from tests.features.responses.selection.tiny import tiny_model, turns
from tests.training import tiny

pytestmark = pytest.mark.slow

TALKS = [Dialogue(id=str(k), turns=turns(f"tea {k}", "tea please")) for k in range(8)]


class Fussy:
    def reply(self, context):
        return "tea please" if context[0].text < "tea 6" else None


@pytest.fixture
def talks(workspace):
    return workspace.datasets.add("talks", "dialogues", TALKS, Source())


@pytest.mark.parametrize("source", ["system", "file"])
def test_one_signed_embedder_measures_a_run_and_failed_items_count_as_empty(
    workspace, talks, source, tmp_path, monkeypatch
):
    built, load = [], embeddings.load_encoder
    monkeypatch.setattr(embeddings, "load_encoder", lambda name: built.append(name) or load(name))
    settings = {"embedding_model": str(tiny.bert(tmp_path / "bert"))}
    if source == "system":
        run = run_now(workspace, specify_run("generate", talks, f"py:{__name__}:Fussy", settings))
    else:
        file = tmp_path / "replies.jsonl"
        formats.write_jsonl([{"id": str(k), "reply": "tea please"} for k in range(6)], file)
        run = score_predictions(workspace, "generate", talks, file, settings)
    assert run.metrics["similarity"].value == pytest.approx(6 / 8)
    assert f"embedding_revision:{hub.revision(settings['embedding_model'])}" in run.signature
    # A file is measured before its run's job begins, and its baselines within it.
    assert len(built) == 1 + (source == "file")


def test_cut_contexts_are_counted(workspace, tmp_path):
    long = Dialogue(id="long", turns=turns(*["Is it far?"] * 80))
    talks = workspace.datasets.add("talks", "dialogues", [long, TALKS[0]], Source())
    spec = specify_run(
        "generate", talks, f"hf:{tiny_model(tmp_path, 'gpt2')}", {"max_new_tokens": 2}
    )
    assert run_now(workspace, spec).metrics["truncated"].value == 1 / 2
