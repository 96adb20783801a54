"""The density of a regression on a long table, which has quicker forms near any one point.

There, the log-likelihood of all the rows is the PyMC model's on a weighted sample of them, plus a quadratic that makes
up the difference in value, gradient and Hessian. `preparation.expansion` supplies the sample and the quadratic.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.engine.density import Density, Scores
from ppl_models.engine.graph import Graph
from ppl_models.preparation.expansion import LongRegression, Taylor
from ppl_models.summaries.families import Family

LEAST_ROWS = 10_000
LEAST_ROWS_FOR_A_COEFFICIENT = 200
SAMPLING_ERROR = 0.005  # a bound on the standard deviation of the log-likelihood's error, which sets the sample's size
LOOSENESS = (8, 4, 2)  # multiples of that bound, for smaller samples that may do as well
MOST_DIFFERENCE = 0.003  # between such a sample's log-likelihood and the larger one's, as a standard deviation


def is_long(rows: Named, coefficients: int) -> bool:
    return len(rows["X"]) >= max(LEAST_ROWS, LEAST_ROWS_FOR_A_COEFFICIENT * coefficients)


class LongDensity(Density):
    def __init__(self, graph: Graph, rows: Named, scales: Named, starts: list[Named], family: Family) -> None:
        super().__init__(graph, rows, scales, starts)
        self.regression = LongRegression(family, rows)

    def _beta(self, points: Array) -> Array:
        return self.parameters(points)["beta"].reshape(len(points), -1)

    def gradient_near(self, centre: Array, jacobian: bool) -> Callable[[Array], Array]:
        """The gradient to first order in the likelihood. That has the same Hessian, for one pass over the rows."""
        if self.has_transforms:
            return super().gradient_near(centre, jacobian)
        at_origin, *at_axes = self._beta(np.vstack([np.zeros(self.size), np.eye(self.size)]))
        to_theta = self.regression.theta(at_axes - at_origin)
        taylor = self.regression.taylor(self._beta(centre[None]), self.rows)
        prior = self.without_rows()

        def gradient(points: Array) -> Array:
            of_likelihood = taylor.gradient + (points - centre) @ to_theta @ taylor.hessian
            return prior.gradients(points, jacobian)[1] + of_likelihood @ to_theta.T

        return gradient

    def expanded_at(self, centre: Array, typical: Array) -> Scores | None:
        """The density with the least sample that serves, and the quadratic; None if that is most of the rows.

        The bound on a sample's error is often several times too high. So smaller samples are tried, against one that
        the bound vouches for.
        """
        regression = self.regression
        beta = self._beta(centre[None])
        of_all = regression.taylor(beta, self.rows)
        of_all = of_all._replace(value=self.terms(centre[None])[0, 0])
        remainders = regression.remainders(beta, of_all.hessian)
        vouched_for = self._on_sample(regression.sample(remainders, SAMPLING_ERROR), centre, of_all)
        reference = vouched_for.terms(typical)[:, 0]
        for looseness in LOOSENESS:
            chosen = self._on_sample(regression.sample(remainders, looseness * SAMPLING_ERROR), centre, of_all)
            if np.std(chosen.terms(typical)[:, 0] - reference) < MOST_DIFFERENCE:
                break
        else:
            chosen = vouched_for
        return chosen if len(chosen.density.rows["X"]) < len(self.rows["X"]) / 2 else None

    def _on_sample(self, sample: Named, centre: Array, of_all: Taylor) -> "_Corrected":
        """The density on a sample, corrected so that its expansion about `centre` is that of all the rows."""
        density = self.on_rows(sample)
        beta = self._beta(centre[None])
        of_sample = self.regression.taylor(beta, sample)._replace(value=density.terms(centre[None])[0, 0])

        def correction(points: Array) -> Array:
            steps = self.regression.theta(self._beta(points) - beta)
            return of_all.at(steps) - of_sample.at(steps)

        return _Corrected(density, correction, self.cost)


class _Corrected(NamedTuple):
    """A density with a function of the point added to its log-likelihood."""

    density: Density
    correction: Callable[[Array], Array]
    cost: int  # still that of all the rows, so that what is saved is not spent on thinning

    @property
    def size(self) -> int:
        return self.density.size

    def terms(self, points: Array) -> Array:
        terms = self.density.terms(points)
        terms[:, 0] += np.nan_to_num(self.correction(points), nan=-np.inf, posinf=-np.inf)
        return terms
