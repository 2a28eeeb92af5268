import numpy as np
import pytest

from coherence.backends.embeddings import ENGLISH_MODEL, Embedder
from coherence.evaluation.control import run_now, specify_run
from coherence.features.curation.jobs import keep_supplied
from coherence.features.curation.retrieval import repository as repositories
from coherence.jobs.execution import run_job
from coherence.records.datasets import Source
from tests.features.responses.selection.tiny import question, tiny_model
from tests.sample import judge, make_set

pytestmark = pytest.mark.slow


def zero_the_middle(file):
    data = file.read_bytes()
    file.write_bytes(data[:100] + bytes(len(data) - 200) + data[-100:])


def cut_short(file):
    file.write_bytes(file.read_bytes()[:5000])


def candidates(workspace, curated):
    return [
        [reply.text for reply in sheet.current] for sheet in workspace.sets.questions(curated.id)
    ]


@pytest.mark.parametrize("damage", [zero_the_middle, cut_short])
def test_a_damaged_index_and_its_embeddings_are_made_again(workspace, damage):
    before = candidates(workspace, make_set(workspace, "before", method="dense"))
    (index,) = workspace.cache("indexes").iterdir()
    whole = index.read_bytes()
    for file in (index, *workspace.cache("embeddings").iterdir()):
        damage(file)
    assert candidates(workspace, make_set(workspace, "after", method="dense")) == before
    assert len(index.read_bytes()) == len(whole)
    assert index.read_bytes().count(bytes(16)) == 0


def test_nobody_waits_while_a_large_index_is_built_again(workspace, monkeypatch):
    monkeypatch.setattr(repositories, "INDEXED_AT_ONCE", 0)
    curated = make_set(workspace, method="dense", k=2, limit=1)
    earlier = workspace.jobs.add(
        "mine", "", {"set": curated.id}, lane="background", by="owner", subject=curated.subject
    )
    run_job(workspace, earlier.id)
    zero_the_middle(index := next(workspace.cache("indexes").iterdir()))
    for key in ("c1", "c2"):
        judge(workspace, curated, 0, key, "acceptable")
    keep_supplied(workspace, curated, 0)
    run_job(workspace, workspace.jobs.waiting()[0][0])
    assert next(workspace.sets.questions(curated.id)).current[-1].origin == "quick"
    ((rebuilding, lane),) = workspace.jobs.waiting()
    run_job(workspace, rebuilding)
    assert (lane, index.read_bytes().count(bytes(16))) == ("background", 0)


def test_a_vector_that_was_zeroed_in_the_cache_is_made_again(tmp_path):
    embedder = Embedder(ENGLISH_MODEL, tmp_path)
    before, (file,) = embedder.embed(["Tea?"]), tmp_path.glob("*.db")
    file.write_bytes(file.read_bytes().replace(before.tobytes(), bytes(before.nbytes)))
    assert np.array_equal(embedder.embed(["Tea?"]), before)


@pytest.mark.parametrize("damage", ["a digit", "all"])
def test_damaged_losses_are_worked_out_again(workspace, tmp_path, damage):
    asked = workspace.datasets.add("q", "selection", [question("q", "Yes.", "No way.")], Source())
    spec = specify_run("select", asked, f"hf:{tiny_model(tmp_path, 'gpt2')}")
    first, (file,) = run_now(workspace, spec), workspace.cache("losses").iterdir()
    data = file.read_bytes()
    at = data.index(b".", data.index(b'"options"')) + 1
    changed = data[:at] + (b"1" if data[at : at + 1] != b"1" else b"2") + data[at + 1 :]
    file.write_bytes(changed if damage == "a digit" else b"damaged" * 999)
    assert file.read_bytes() != data
    outputs = [
        workspace.results.find(run.id, "q").output for run in (first, run_now(workspace, spec))
    ]
    assert outputs[0] == outputs[1]
