import sys

import pytest
import sqlalchemy as sa

from coherence import Workbench
from coherence.evaluation import control
from coherence.evaluation.listing import get_run
from coherence.evaluation.task import task_named
from coherence.records.datasets import Source
from coherence.records.items import Dialogue
from coherence.store.schema import results
from tests.features.responses.selection.tiny import question, tiny_model, turns

pytestmark = pytest.mark.slow

TALKS = [Dialogue(id=f"d{k}", turns=turns("Is it far?", f"No, {k} miles.")) for k in range(120)]
SYSTEM = """
from wording import WORD

class Own:
    def reply(self, context):
        return WORD
"""


@pytest.fixture
def talks(workspace):
    return workspace.datasets.add("talks", "dialogues", TALKS, Source())


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A user's system in two files."""
    (tmp_path / "own_system.py").write_text(SYSTEM)
    (tmp_path / "wording.py").write_text("WORD = 'No'")
    monkeypatch.syspath_prepend(tmp_path)
    yield "py:own_system:Own"
    del sys.modules["own_system"], sys.modules["wording"]


def stopped(workspace, spec):
    def cancel_once_begun(message, done, total):
        if done:
            control.cancel(workspace, workspace.jobs.all()[0])

    run = control.run_now(workspace, spec, cancel_once_begun)
    assert 0 < run.job.done < run.job.total
    return run


def resumed(workspace, run):
    return get_run(workspace, control.resume_now(workspace, run.job).id)


@pytest.mark.parametrize("file", ["own_system.py", "wording.py"])
def test_a_run_is_not_resumed_on_changed_code(workspace, talks, own, tmp_path, file):
    run = stopped(workspace, control.specify_run("generate", talks, own))
    before = (tmp_path / file).read_text()
    (tmp_path / file).write_text(before + "\nWORD = 'Yes'")
    refused = resumed(workspace, run).job
    assert (refused.status, refused.done) == ("failed", run.job.done)
    assert "code was" in refused.error
    (tmp_path / file).write_text(before)
    ended = resumed(workspace, get_run(workspace, run.id))
    assert (ended.job.status, ended.signature) == ("done", run.signature)


def test_objects_of_one_name_are_told_apart_by_their_code(talks):
    def signature(system):
        return Workbench().run("generate", "talks", system, name="own", limit=1).signature

    class Short:
        def reply(self, context):
            return "No."

    class Long:
        def reply(self, context):
            return "Not at all."

    assert signature(Short()) == signature(Short()) != signature(Long())
    weighted = Short()
    weighted.revision = "epoch-3"
    assert "|revision:epoch-3|" in signature(weighted)


def test_a_dataset_that_a_setting_names_is_known_by_its_hash(workspace, talks, cli):
    first = workspace.datasets.add("bank", "dialogues", TALKS[:2], Source())
    run = stopped(
        workspace, control.specify_run("generate", talks, "overlap", {"repository": "bank"})
    )
    assert first.hash[:12] in run.signature
    cli("rename", "bank", "old-bank")
    workspace.datasets.add("bank", "dialogues", TALKS[2:4], Source())
    assert "repository_hash was" in resumed(workspace, run).job.error


def test_a_run_that_a_setting_names_is_known_by_its_results(cli, workspace):
    from tests.training.tiny import add, claims

    add(workspace, "claims", claims())
    hashes = []
    for system in ("as-shown", "as-shown", "random"):
        orders = cli("run", "reconstruct", "claims", "--system", system)["run"]
        settings = {"condition": "reconstructed", "orders": orders}
        spec = control.specify_run("entail", workspace.datasets.get("claims"), "majority", settings)
        hashes.append(control.run_now(workspace, spec).provenance["orders_hash"])
    assert hashes[0] == hashes[1] != hashes[2]


def stopped_by_an_earlier_version(workspace, spec, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(type(task_named(spec.task)), "version", 0)
        run = stopped(workspace, spec)
    with workspace.database.write() as connection:
        connection.execute(sa.update(results).values(output={"text": "No"}, stats={}))
    return run


def test_a_run_of_an_earlier_version_starts_again(workspace, talks, monkeypatch):
    spec = control.specify_run("generate", talks, "echo")
    run = resumed(workspace, stopped_by_an_earlier_version(workspace, spec, monkeypatch))
    unbroken = control.run_now(workspace, spec)
    assert list(workspace.results.all(run.id)) == list(workspace.results.all(unbroken.id))
    assert run.signature == unbroken.signature


def test_replies_that_may_have_been_paid_for_are_kept_and_both_versions_signed(
    workspace, talks, own, monkeypatch
):
    spec = control.specify_run("generate", talks, own)
    run = resumed(workspace, stopped_by_an_earlier_version(workspace, spec, monkeypatch))
    assert workspace.results.find(run.id, "d0").output["text"] == "No"
    assert run.metrics == control.run_now(workspace, spec).metrics
    assert f"task_version:0+{task_named('generate').version}|" in run.signature


def test_a_swapped_base_model_changes_an_adapters_signature_and_losses(workspace, tmp_path):
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    base = tiny_model(tmp_path, "llama")
    model = AutoModelForCausalLM.from_pretrained(str(base))
    get_peft_model(model, LoraConfig(r=2)).save_pretrained(tmp_path / "adapter")
    asked = workspace.datasets.add("asked", "selection", [question("q", "Yes.", "No.")], Source())
    spec = control.specify_run("select", asked, f"hf:{tmp_path / 'adapter'}")
    before = control.run_now(workspace, spec)
    AutoModelForCausalLM.from_config(model.config).save_pretrained(base)
    after = control.run_now(workspace, spec)
    assert before.signature != after.signature
    assert before.metrics["perplexity"].value != after.metrics["perplexity"].value


def test_any_byte_of_a_large_file_of_weights_changes_the_revision(tmp_path):
    from coherence.backends.hub import revision

    weights = bytearray(40 << 20)
    (tmp_path / "model.safetensors").write_bytes(weights)
    before, weights[-1] = revision(str(tmp_path)), 1
    (tmp_path / "model.safetensors").write_bytes(weights)
    assert revision(str(tmp_path)) != before
