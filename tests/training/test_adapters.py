"""Adapters train alike in bfloat16, where a layer and its adapter are one product."""

import pytest

from tests.training import tiny

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("make", [tiny.bert, tiny.plain_decoder])
def test_the_summed_weights_give_the_adapters_gradients_at_every_step(make, tmp_path, monkeypatch):
    import torch

    from coherence.backends.models import load_unshared
    from coherence.training import adapters

    def gradients(has_bfloat16):
        monkeypatch.setattr(adapters, "processor_has", lambda _: has_bfloat16)
        torch.manual_seed(0)
        model = adapters.with_adapter(load_unshared(folder, "AutoModel"), 4).model
        trained, found = [each for each in model.parameters() if each.requires_grad], []
        for _ in range(2):
            for each in trained:
                each.data.normal_(std=0.1)
            states = model(input_ids=torch.arange(5, 25)[None]).last_hidden_state
            loss = (states * torch.randn(states.shape)).sum()
            found.append(torch.cat([g.flatten() for g in torch.autograd.grad(loss, trained)]))
        return found

    folder = str(make(tmp_path))
    for rounded, exact in zip(gradients(True), gradients(False), strict=True):
        assert (rounded - exact).norm() < 0.05 * exact.norm()
