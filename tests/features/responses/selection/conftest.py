from functools import partial

import pytest

from tests.features.responses.selection.tiny import tiny_model


@pytest.fixture
def tiny(tmp_path_factory):
    return partial(tiny_model, tmp_path_factory.getbasetemp())
