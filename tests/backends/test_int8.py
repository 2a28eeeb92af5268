"""The precision int8 gives nearly what float32 does, for every kind of model."""

import pytest

from coherence.backends.likelihood import LikelihoodScorer
from coherence.backends.models import load_unshared
from coherence.backends.reply_prompts import load_language_model
from coherence.records.errors import InputError
from tests.training import tiny

pytestmark = pytest.mark.slow


@pytest.fixture
def int8():
    from coherence.backends import int8

    if not int8.is_available():
        pytest.skip("This processor has no quick eight-bit products.")
    return int8


def test_a_language_model_with_outlying_inputs_keeps_its_losses(int8):
    prompt = "A: ¿Qué tal? I paid $4,096 for this bicycle 🚲.\nB:"
    replies = [" That is far too much.", " The soup is cold.", " Where did you buy it?"]
    exact, rounded = (
        LikelihoodScorer(load_language_model("distilbert/distilgpt2", each, chat=False))
        for each in ("float32", "int8")
    )
    assert rounded.method == "shared-context"
    assert not any(type(each).__name__ == "Conv1D" for each in rounded.pretrained.model.modules())
    means = [
        [sum(reply.losses) / len(reply.losses) for reply in each.score(prompt, replies).replies]
        for each in (exact, rounded)
    ]
    assert means[1] == pytest.approx(means[0], abs=0.05)


@pytest.mark.parametrize(
    ("model", "head"),
    [
        (tiny.decoder, "AutoModelForCausalLM"),
        (tiny.bart, "AutoModelForSeq2SeqLM"),
        (tiny.bert, "AutoModel"),
    ],
)
def test_each_family_is_rounded_and_a_row_does_not_depend_on_its_batch(int8, model, head, tmp_path):
    import torch

    folder, ids = str(model(tmp_path)), torch.arange(5, 45).view(2, 20)
    exact, rounded = (load_unshared(folder, head, each).model for each in ("float32", "int8"))
    with torch.inference_mode():
        true, both, alone = exact(ids)[0], rounded(ids)[0], rounded(ids[:1])[0]
    assert 0 < (both - true).norm() < 0.03 * true.norm()
    assert (both[:1] - alone).norm() < 0.1 * (both[:1] - true[:1]).norm()


def test_it_is_refused_where_it_would_be_slow(tmp_path, monkeypatch):
    import torch

    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    with pytest.raises(InputError, match="Set precision=float32"):
        load_unshared(str(tiny.decoder(tmp_path)), "AutoModelForCausalLM", "int8")
