"""Every task loads a local model in the same way."""

import pytest

from coherence.backends import devices, models
from coherence.evaluation.task import task_named, task_names
from coherence.jobs.execution import outcomes
from coherence.records.datasets import Source
from tests.features.interview.scripts import WHO, conversation
from tests.training import tiny

pytestmark = pytest.mark.slow


def test_every_task_has_the_same_setting_of_precision():
    fields = [task_named(name).settings_type.model_fields["precision"] for name in task_names()]
    assert len({(each.annotation, each.default, each.description) for each in fields}) == 1


def test_an_interview_loads_both_its_models_as_it_is_told(cli, workspace, tmp_path, monkeypatch):
    loaded, load = [], models.load_unshared

    def noted(*arguments, **options):
        pretrained = load(*arguments, **options)
        loaded.append((str(pretrained.model.dtype), options["spread"]))
        return pretrained

    monkeypatch.setattr(models, "load_unshared", noted)
    monkeypatch.setenv("COHERENCE_DEVICE", "auto")
    workspace.datasets.add("shop", "qa", [conversation(WHO)], Source())
    reader = tiny.bert(tmp_path / "reader", "BertForQuestionAnswering")
    interviewer = tiny.plain_decoder(tmp_path / "interviewer", positions=1024)
    settings = ("precision=bfloat16", "hints=1", f"interviewer=hf:{interviewer}")
    options = (f"--set={each}" for each in settings)
    assert cli("run", "interview", "shop", "--system", f"hf:{reader}", *options)["failed"] == 0
    assert loaded == [("torch.bfloat16", True)] * 2
    assert devices.best_device.__wrapped__() != "auto"


def test_running_out_of_memory_says_what_to_set():
    import torch

    def on_a_gpu(_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")

    for ask in (on_a_gpu, lambda _: [torch.empty(2**58)]):
        ((_, error),) = outcomes(ask, ["item"])
        assert "precision=bfloat16" in error and "COHERENCE_DEVICE=auto" in error


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_no_product_is_computed_in_a_precision_that_the_processor_lacks(
    precision, tmp_path, monkeypatch
):
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode

    used = set()

    class Products(TorchDispatchMode):
        def __torch_dispatch__(self, call, _, args=(), kwargs=None):
            if any(part in str(call) for part in ("mm", "attention", "linear")):
                used.update(each.dtype for each in args if torch.is_tensor(each))
            return call(*args, **kwargs or {})

    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    folder, ids = str(tiny.plain_decoder(tmp_path)), torch.arange(5, 25)[None]
    exact, held = (
        models.load_unshared(folder, "AutoModelForCausalLM", each).model
        for each in ("float32", precision)
    )
    with Products():
        logits = held(ids).logits
    assert (used, held.dtype) == ({torch.float32}, getattr(torch, precision))
    assert (logits - exact(ids).logits).norm() < 0.03 * logits.norm()
