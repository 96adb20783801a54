"""Both sides factorise a long table through its cross-products where that is safe, and must lose nothing by it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mle_reference import linear
from mle_reference.numerics import design
from mle_reference.numerics.errors import Collinear
from ppl_models.preparation import triangular

ROWS = 25_000
RNG = np.random.default_rng(0)
A, B, NOISE = RNG.normal(size=(3, ROWS))
YEAR = RNG.uniform(1990, 2020, ROWS)
WEIGHTS = RNG.integers(1, 4, ROWS).astype(float)
COLUMNS = {
    "plain": [A, B],
    "a level in one block": [A, np.arange(ROWS) < 5],
    "powers of the year": [YEAR, YEAR**2, YEAR**3],
    "nearly collinear": [A, A + 1e-6 * B],
    "a tiny unit": [A, 1e-170 * B],
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_long_table_s_factors_are_those_of_qr(name, monkeypatch):
    X = np.column_stack([np.ones(ROWS), *COLUMNS[name]])

    def factors():
        return design.factorise(X, WEIGHTS, A + NOISE).root, triangular.triangular_root([X, A + NOISE], WEIGHTS)

    quick = factors()
    monkeypatch.setattr(design, "LONG", np.inf)
    monkeypatch.setattr(triangular, "LONG", np.inf)
    for root, by_qr in zip(quick, factors(), strict=True):
        assert_allclose(root @ design.invert_triangular(by_qr), np.eye(len(root)), atol=1e-7)


def test_a_long_table_still_shows_collinear_columns_and_a_perfect_fit():
    X = np.column_stack([np.ones(ROWS), A, B])
    assert linear.fit(X, 3 + A - B).perfect
    with pytest.raises(Collinear):
        linear.fit(np.column_stack([X, A + B]), NOISE)
