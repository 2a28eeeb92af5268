import copy
from fractions import Fraction

import pytest
import torch

from coherence.backends.devices import for_inference
from coherence.backends.likelihood import LikelihoodScorer
from coherence.backends.models import load_unshared
from coherence.evaluation.control import run_now, specify_run
from coherence.records.datasets import Source
from coherence.records.errors import InputError
from tests.features.responses.selection.tiny import question, tiny_model

pytestmark = pytest.mark.slow


def test_a_model_is_not_asked_twice_for_the_same_input(workspace, tmp_path, monkeypatch):
    system, asked, score = f"hf:{tiny_model(tmp_path, 'gpt2')}", [], LikelihoodScorer.score
    monkeypatch.setattr(
        LikelihoodScorer, "score", lambda *given: asked.append(given) or score(*given)
    )
    known, new = question("known", "Yes.", "No way."), question("new", "Yes.", "Not at all.")
    first = workspace.datasets.add("first", "selection", [known], Source())
    both = workspace.datasets.add("both", "selection", [new, known], Source())
    runs = [run_now(workspace, specify_run("select", d, system, seed=d.id)) for d in (first, both)]
    assert len(asked) == 2
    before, after = (workspace.results.find(run.id, "known").output for run in runs)
    assert before == after
    run_now(workspace, specify_run("select", first, system, {"precision": "bfloat16"}))
    assert len(asked) == 3


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_the_quick_kernels_change_only_the_rounding(kind, tmp_path):
    model = load_unshared(str(tiny_model(tmp_path, kind)), "AutoModelForCausalLM").model
    quick, tokens = for_inference(copy.deepcopy(model)), torch.arange(40).reshape(2, 20)
    with torch.inference_mode():
        torch.testing.assert_close(quick(tokens).logits, model(tokens).logits, atol=1e-4, rtol=0)


def test_a_model_without_its_tokenizer_is_refused(tmp_path):
    folder = tiny_model(tmp_path, "gpt2")
    for file in folder.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="tokenizer's files are missing"):
        load_unshared(str(folder), "AutoModelForCausalLM")


def test_weights_that_are_a_pickle_of_more_than_tensors_are_refused(tmp_path):
    folder = tiny_model(tmp_path, "gpt2")
    (folder / "model.safetensors").unlink()
    torch.save({"weights": Fraction(1, 3)}, folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="could run code"):
        load_unshared(str(folder), "AutoModelForCausalLM")
