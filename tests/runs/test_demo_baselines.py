from pathlib import Path

import pytest

from reports import compare
from reports.core.catalogue import DEMOS
from reports.testing import assert_unchanged


@pytest.mark.parametrize("name", DEMOS)
def test_demo_is_unchanged(name):
    demo = DEMOS[name]
    assert_unchanged(compare(demo.model, **demo.request), Path(__file__).parent / "baselines" / f"{name}.json")
