import numpy as np
import pytest
from scipy import stats

from reports.figures.kernel_density import kernel_density


@pytest.mark.parametrize("truth", [stats.norm(1e9, 3), stats.uniform(0, 1e-12), stats.halfnorm()])
def test_the_curve_follows_the_density_up_to_its_bounds(truth):
    grid, density = kernel_density(truth.ppf((np.arange(4000) + 0.5) / 4000))
    assert density == pytest.approx(truth.pdf(grid), abs=0.03 * truth.pdf(grid).max())


@pytest.mark.parametrize("values", [[0.0] * 29 + [1.0], [1.0, 2.0], [*range(50), 1e9]])
def test_ties_and_outliers_leave_a_density(values):
    grid, density = kernel_density(np.array(values))
    assert density.sum() * (grid[1] - grid[0]) == pytest.approx(1)


def test_a_constant_has_no_curve():
    assert np.isnan(kernel_density(np.full(30, 2.0))).all()
