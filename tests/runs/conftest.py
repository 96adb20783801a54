import numpy as np
import pandas as pd
import pytest

from reports import compare
from reports.cli import main


@pytest.fixture(scope="session")
def table():
    rng = np.random.default_rng(0)
    x, group = rng.normal(size=60).round(3), rng.choice(["a", "b"], 60)
    y = (1 + 2 * x + (group == "b") + rng.normal(size=60)).round(3)
    return pd.DataFrame({"x": x, "group": group, "y": y, "won": (x + rng.logistic(size=60) > 0).astype(int)})


@pytest.fixture(scope="session")
def fitted(table):
    return compare("linear", table, formula="y ~ x + group")


@pytest.fixture(scope="session")
def quick(table):
    return compare("linear", table, formula="y ~ x", only="mle")


@pytest.fixture
def plain_page(monkeypatch):
    """Drawing the page is most of the cost of a save, and has tests of its own."""
    monkeypatch.setattr("reports.output.report.render", lambda run, *_: f"<p>{run.result.subject}")


@pytest.fixture
def cli(capsys):
    def run(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run
