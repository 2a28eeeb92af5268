"""The private parts of other packages that Coherence uses still work as it needs them to."""

import copy

import pytest

from coherence.backends import devices

pytestmark = pytest.mark.slow


def test_linear_layers_go_through_onednn_and_change_only_by_rounding(monkeypatch):
    import torch

    if not torch.backends.mkldnn.is_available():
        pytest.skip("This build of torch has no oneDNN.")
    monkeypatch.setattr(devices, "_has_wide_instructions", lambda: True)
    plain, values = torch.nn.Linear(16, 8), torch.randn(2, 5, 16)
    quick = devices.for_inference(copy.deepcopy(plain))
    assert quick.forward.func is devices._linear
    with torch.inference_mode():
        torch.testing.assert_close(quick(values), plain(values))


def test_the_recurrent_model_keeps_its_own_starting_weights():
    from coherence.backends.recurrent import RecurrentConfig, RecurrentForConditionalGeneration

    model = RecurrentForConditionalGeneration(RecurrentConfig(hidden_size=16))
    # transformers would draw them with a deviation of 0.02, and set the biases to zero.
    assert model.encoder.words.weight.std().item() == pytest.approx(16**-0.5, rel=0.1)
    assert model.bridge.bias.any()


def test_ray_still_has_the_method_that_starts_its_reporting_process():
    from coherence.jobs.cluster import starting_privately

    with starting_privately() as ray:
        assert ray._private.node.Node.start_api_server.call_count == 0
    assert ray._private.node.Node.start_api_server.__name__ == "start_api_server"
