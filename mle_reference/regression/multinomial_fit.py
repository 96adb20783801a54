"""The softmax regression's fit: the general machinery, and what happens instead under separation."""

from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Codes, Mask, Matrix, Vector
from mle_reference.numerics.class_labels import labels_and_sizes
from mle_reference.numerics.observations import regression_data
from mle_reference.regression import limit_fit, maximum, multinomial_limits, solvers
from mle_reference.regression.glm import Problem
from mle_reference.regression.multinomial import Multinomial, Restricted
from mle_reference.regression.separation import SeparationCheck
from mle_reference.regression.solvers import Fit, Params


class Labelled(NamedTuple):
    """Checked data, without the rows of weight zero."""

    X: Matrix
    y: Codes
    w: Vector
    classes: int

    @classmethod
    def checked(cls, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None, classes: int | None = None) -> "Labelled":
        X, numbers, w = regression_data(X, y, weights)
        labels, sizes = labels_and_sizes(numbers, len(X), w, classes)
        return cls(X, labels, w, len(sizes))

    @property
    def shape(self) -> tuple[int, int]:
        """That of β."""
        return self.classes - 1, self.X.shape[1]

    def problem(self) -> Problem[Multinomial]:
        """The regression, ready to be solved. Raises `Collinear` if a column is a combination of others."""
        Z, *matrices = design.well_conditioned(self.X, self.w)
        counts = np.zeros((self.classes, len(Z)))
        counts[self.y, np.arange(len(Z))] = self.w
        to_beta, to_theta, root = (block_diag(*repeat(matrix, self.classes - 1)) for matrix in matrices)
        return Problem(Multinomial(Z, counts), to_beta, to_theta, root)


def fit(data: Labelled) -> Fit:
    """The fit by Newton's method or, if some classes are separated, the limit that it tends to."""
    problem = data.problem()
    check = SeparationCheck(lambda: multinomial_limits.ruled_out(data.X, data.y, data.classes))
    found = solvers.solve(problem, solvers.Settings(cheap_steps=maximum.CHEAP_STEPS), check.is_separated)
    if check.rows is not None and check.rows.any():
        separation = multinomial_limits.describe(data.X, data.y, check.rows)
        found = limit_fit.at_limit(found, separation, _overlapping(problem, check.rows, separation.limit.kept))
    return found._replace(params=Params(found.params.beta.reshape(data.shape)))


def _overlapping(problem: Problem[Multinomial], ruled_out: Mask, kept: Codes) -> Problem[Restricted] | float:
    """The regression in which each row chooses among the classes that it has left, and only `kept` are not zero."""
    whole = Multinomial(problem.likelihood.Z, problem.likelihood.counts, possible=~ruled_out)
    if not kept.size:
        return whole.value_at_zero
    basis, to_theta = np.linalg.qr(problem.to_theta[:, kept])
    root = design.qr_root(problem.root @ basis)
    return Problem(Restricted(whole, basis), design.invert_triangular(to_theta), to_theta, root)
