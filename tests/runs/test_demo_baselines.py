from pathlib import Path

import pytest

from reports import compare
from reports.core.catalogue import MODELS
from reports.testing import assert_unchanged


@pytest.mark.parametrize("model", MODELS)
def test_demo_is_unchanged(model):
    assert_unchanged(compare(model, **MODELS[model].demo), Path(__file__).parent / "baselines" / f"{model}.json")
