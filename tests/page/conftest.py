import numpy as np
import pandas as pd
import pytest

from reports import compare


@pytest.fixture(scope="session")
def rare_events():
    """Few events for each coefficient, which skews the likelihood."""
    rng = np.random.default_rng(0)
    x, w = rng.normal(size=(2, 70))
    return pd.DataFrame({"x": x, "w": w, "y": rng.random(70) < 1 / (1 + np.exp(2 - 1.5 * x))})


@pytest.fixture(scope="session")
def flat_logistic(rare_events):
    return compare("logistic", rare_events, formula="y ~ x + w", priors="flat")
