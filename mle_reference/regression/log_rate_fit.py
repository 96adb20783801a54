"""The Poisson regression's fit: the general machinery, and what happens instead if some rate's estimate is zero.

The likelihood rises for ever along a direction b that leaves every row with events alone, xᵀb = 0, while it lowers
some rows without events and raises none. Their means then fall to zero. A level with no events is the usual case.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Mask, Matrix, Vector
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import regression_data, sizes_of_rows
from mle_reference.regression import glm, limit_fit, limits, maximum, solvers
from mle_reference.regression.log_rate import LogRate
from mle_reference.regression.separation import SeparationCheck, separated_rows
from mle_reference.regression.solvers import Fit


class Counts(NamedTuple):
    """Checked data, without the rows of weight zero."""

    X: Matrix
    y: Vector
    exposure: Vector
    w: Vector

    @classmethod
    def checked(cls, X: ArrayLike, y: ArrayLike, exposure: ArrayLike | None, weights: ArrayLike | None) -> "Counts":
        X, counts, w = regression_data(X, y, weights)
        if (counts < 0).any() or (counts != np.floor(counts)).any():
            raise ValueError("y must hold counts: whole numbers that are not negative")
        if not counts.any():
            raise NoEstimate("y is 0 in every row, and a Poisson regression needs at least one event")
        exposure = sizes_of_rows("exposure", exposure, np.size(y))
        return cls(X, counts, exposure if weights is None else exposure[np.asarray(weights) > 0], w)

    def problem(self) -> glm.Problem[glm.Glm]:
        """The regression, set to start where all rows have about the overall rate."""
        X, y, exposure, w = self
        problem = glm.prepare(LogRate, X, y, w, offset=np.log(exposure))
        if y.any():
            lengths = design.row_lengths(problem.root.T)  # of the columns
            some_rows = problem.likelihood.Z[:: max(1, len(y) // (1000 + 20 * X.shape[1]))]
            overall = np.full(len(some_rows), np.log(w @ y / (w @ exposure)))
            guess = np.linalg.lstsq(some_rows / lengths, overall)[0] / lengths
            if np.ptp(some_rows @ guess) < 1:  # or else the columns have no intercept among them
                problem.likelihood.first_guess = guess
        return problem


def fit(counts: Counts) -> Fit:
    """The fit by Newton's method or, if some means fall to zero, the limit that it tends to."""
    X, y, exposure, w = counts
    check = SeparationCheck(lambda: vanishing_rows(X, y))
    with np.errstate(over="ignore", invalid="ignore"):  # a step that overshoots may overflow
        found = solvers.solve(counts.problem(), solvers.Settings(cheap_steps=maximum.CHEAP_STEPS), check.is_separated)
    if check.rows is not None and check.rows.any():
        separation = limits.describe(X, -np.ones(len(y)), check.rows)
        kept, rest = separation.limit.kept, ~check.rows
        if kept.size:
            overlapping = Counts(X[rest][:, kept], y[rest], exposure[rest], w[rest])
            found = limit_fit.at_limit(found, separation, overlapping.problem())
        else:  # the rows that are left hold only zeros, and have a rate of 1
            found = limit_fit.at_limit(found, separation, float(w[rest] @ (y * np.log(exposure) - exposure)[rest]))
    constant = -float(w @ gammaln(y + 1))  # which `LogRate` leaves out
    return found._replace(log_likelihood=found.log_likelihood + constant, losses=found.losses - constant / w.sum())


def vanishing_rows(X: Matrix, y: Vector) -> Mask:
    """The rows whose means fall to zero. Only the directions that the rows with events leave free need searching."""
    no_events = y == 0
    lowered = limits.describe(X, -np.ones(len(y)), no_events).limit.separated
    moving = lowered.any(axis=1)
    rows = np.zeros(len(y), dtype=bool)
    rows[np.flatnonzero(no_events)[moving]] = separated_rows(lowered[moving], np.ones(moving.sum()))
    return rows
