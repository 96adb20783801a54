from functools import cache

import numpy as np
import pandas as pd
import pytest

from reports import fitting


@pytest.fixture(scope="session")
def demo():
    """A model's demo run, fitted once."""
    return cache(lambda name: fitting.fit_both(*fitting.demo_model(name)))


@pytest.fixture(scope="session")
def penguins():
    return pd.read_csv(fitting.BUNDLED / "penguins.csv").dropna().reset_index(drop=True)


@pytest.fixture
def table():
    rng, n = np.random.default_rng(0), 90
    x, z = rng.lognormal(size=n), rng.normal(size=n)
    y = np.log(x) + z + rng.normal(size=n)
    columns = {"x": x, "z": z, "y": y, "g": rng.choice(["a", "b", "c"], n), "k": rng.integers(1, 5, n)}
    return pd.DataFrame(columns | {"won": (y > 0) * 1, "split": (z > 0) * 1, "twice": 2 * z})
