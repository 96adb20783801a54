"""Statistics of a regression's residuals: arrays (set, row) of the response minus its fitted mean.

No simulated set is fitted again. Its residuals are projected off the design instead, which is one step of Newton's
method, and for least squares is the whole fit.
"""

from collections.abc import Iterator

import numpy as np

from reports.checks.columns import moments
from reports.checks.design import FITTED_VALUE, FittedDesign
from reports.checks.omitted_terms import omitted_terms
from reports.checks.statistic import (
    DISPERSION,
    SPREAD,
    STANDARD_ERRORS,
    Statistic,
    standardised,
    strongest,
)

LEAST_SPARE_ROWS = 3  # more than there are coefficients, or an estimated spread cannot be checked
LARGEST_SQUARE = 9  # of a standardised residual, so that one outlier is not taken for a change in spread


def normal_statistics(name: str, residuals: np.ndarray, design: FittedDesign) -> Iterator[Statistic]:
    """All the statistics of linear regression. No parameter affects scaled residuals, so these checks are exact."""
    spare = len(design.X) - design.basis.shape[1]
    if spare < LEAST_SPARE_ROWS:
        return
    errors = _pearson(residuals / residuals[1].std(), design)
    errors /= np.sqrt(np.einsum("ij,ij->i", errors, errors) / spare)[:, None]
    yield from omitted_terms(name, errors, design, "", known_variance=False)
    informative = design.leverage < 1 - 1e-6  # the other rows are fitted exactly
    z = errors[:, informative] / np.sqrt(1 - design.leverage[informative]).astype(np.float32)
    yield from _spread(name, z, design, informative)
    yield from moments(f"the residual of {name}", z)


def mean_statistics(name: str, residuals: np.ndarray, design: FittedDesign, scale: str) -> Iterator[Statistic]:
    """Bends and interactions, where the mean decides the variance. `scale` names the linear predictor: "log odds"."""
    errors = _pearson(residuals, design)
    return omitted_terms(name, errors, design, f", on the scale of its {scale}", known_variance=True)


def dispersion_statistics(name: str, residuals: np.ndarray, design: FittedDesign) -> Iterator[Statistic]:
    """Whether counts vary as much as their mean implies: over all rows, and in those that decide each coefficient."""
    if len(design.X) <= design.basis.shape[1]:
        return
    squares = _pearson(residuals, design) ** 2
    more, less = "varies more than the model allows (overdispersion)", "varies less than the model expects"
    yield Statistic(name, DISPERSION, np.cbrt(squares.mean(axis=1)), more, less)
    if design.varying:
        weights = design.influence**2
        sandwiches = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32) @ squares.T
        yield _standard_errors(name, np.cbrt(sandwiches), design)


def _pearson(residuals: np.ndarray, design: FittedDesign) -> np.ndarray:
    """Residuals in units of their standard deviation, as each set's own fit would leave them."""
    return design.unexplained((residuals / design.sd).astype(np.float32))


def _spread(name: str, z: np.ndarray, design: FittedDesign, rows: np.ndarray) -> Iterator[Statistic]:
    """Correlations of the squared residuals, as in Koenker's form of the Breusch–Pagan test. `z` has only `rows`."""
    if not design.varying:
        return
    squares = standardised(np.minimum(z * z, LARGEST_SQUARE))

    def correlations(vectors: np.ndarray) -> np.ndarray:
        used = vectors[:, rows]
        varies = np.ptp(used, axis=1) > 1e-6 * np.abs(used[:, 0])  # by more than rounding error
        return np.where(varies[:, None], standardised(used.astype(np.float32)) @ squares.T / squares.shape[1], 0)

    labels = [":".join(design.variables(j)) for j in design.varying]
    trends = design.z[design.varying]
    if design.fitted is not None:
        labels.append(FITTED_VALUE)
        trends = np.vstack([trends, design.fitted])
    trends = trends.clip(-3, 3)
    values, which = strongest(np.sqrt(np.abs(correlations(np.vstack([trends, np.abs(trends)])))))
    yield Statistic(name, SPREAD, values, f"has a spread that changes with {labels[which % len(labels)]}")
    yield _standard_errors(name, correlations(design.influence**2), design)


def _standard_errors(name: str, scores: np.ndarray, design: FittedDesign) -> Statistic:
    """A coefficient's standard error is too small just when the rows that move it most have the largest residuals."""
    values, which = strongest(scores)
    coefficient = design.columns[design.varying[which]].name
    symptom = (
        f"varies most in the rows with most influence on beta[{coefficient}], so its usual standard error is too small"
    )
    return Statistic(name, STANDARD_ERRORS, values, symptom)
