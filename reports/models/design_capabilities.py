"""The capabilities of regressions: of every model with a design matrix, and then of only some of them."""

from abc import abstractmethod
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from mle_reference.hypotheses.averages import Link
from mle_reference.hypotheses.coefficients import Coefficients, covariance_root
from mle_reference.uncertainty.profile_search import Surface
from mle_reference.uncertainty.sandwich import Sandwich
from ppl_models.summaries import bayesian_bootstrap, families
from reports.core.parameters import Values
from reports.inputs import Column
from reports.models.capabilities import Classifies, Predicts
from reports.models.fits import Fits
from reports.models.origin import Data

PROFILE_OVERHEAD = 5000  # a search costs as much as if the design had so many more numbers
MOST_PROFILED = 3e7  # new rows × numbers in the design × coefficients
LINKS: dict[str, Link] = {
    "continuous": "identity",
    "binary": "logit",
    "proportion": "logit",
    "rate": "log",
    "classes": "softmax",
}

# A "rate" or a "proportion" is a count over the row's exposure or trials, which follow it in the data.
type ResponseKind = Literal["continuous", "binary", "classes", "rate", "proportion"]


class HasDesign(Predicts):
    """It models a response given a design matrix, which is held fixed."""

    response_kind: ResponseKind  # it decides how the fit and the residuals are drawn
    spare_rows = 1  # that a fit needs, beyond one for each coefficient
    ratio_name: str | None = None  # what the exponential of a coefficient is, if it means anything: "odds ratio"

    @property
    def coefficient_names(self) -> list[str]:
        return self.names[:-1]

    @cached_property
    def is_unidentified(self) -> bool:
        """Whether the rows leave the coefficients undecided, so that only the user's priors give an answer."""
        return False

    def simulate(self, values: Values, like: Data, rng: np.random.Generator) -> Data:
        X = like[0]
        return X, self._solver.simulate(self.params(values), X, rng)

    @abstractmethod
    def linear_predictor(self, X: np.ndarray, values: Values) -> np.ndarray:
        """Xβ for each row, or from draws an array (draw, row)."""

    @abstractmethod
    def mean(self, X: np.ndarray, values: Values) -> np.ndarray:
        """The mean of the response for each row, or from draws an array (draw, row).

        For "classes" it is each one's probability, along a last axis, here and in `mean_interval`.
        """

    @abstractmethod
    def mean_interval(self, X: np.ndarray, fits: Fits) -> np.ndarray:
        """The MLE of that mean and its confidence limits, as (3, row)."""

    def can_profile(self, rows: int) -> bool:
        """Whether each of so many new rows can have a profile interval for its mean, in a few seconds."""
        X = self.data[0]
        return self.link != "softmax" and rows * (X.size + PROFILE_OVERHEAD) * X.shape[1] <= MOST_PROFILED

    # What scores need

    scored_role: str | None = None  # the option whose column a new response needs too, such as "exposure"

    @property
    def predicts_noise(self) -> bool:
        """Whether its prediction intervals are for a response, noise included."""
        return True

    def held_out(self, X: np.ndarray, y: np.ndarray, of_role: np.ndarray | None) -> Data:
        """New rows as `log_likelihood` takes them, from those that `predict` takes, their response, and that column."""
        return X, y

    def is_possible(self, data: Data) -> np.ndarray:
        """For each held-out row, whether the model could have been fitted to it: a count is whole, for example."""
        return np.ones(len(data[0]), bool)

    def plug_in_log_likelihood(self, mle: Values, data: Data) -> np.ndarray:
        """Each held-out row's log-likelihood at the MLE or, if there is none, at its limit."""
        return self.log_likelihood(mle, data)

    # What a decision boundary needs

    @property
    def decides_between(self) -> tuple[str, ...]:
        """The classes that the fit can choose between, in the order of the response's codes; none if it is no class."""
        return self.classes if isinstance(self, Classifies) else ()

    def decision_scores(self, X: np.ndarray, draws: Values) -> np.ndarray:
        """An array (draw, class, row), in which the class to choose has the highest score."""
        eta = self.linear_predictor(X, draws).reshape(len(draws["beta"]), -1, len(X))
        return np.concatenate([np.zeros_like(eta[:, :1]), eta], axis=1)

    def equally_good_fits(self, count: int) -> Values:
        """If the likelihood has no maximum: several values, stacked like draws, that come as near it as any can.

        It is empty if the model has no way to find them.
        """
        return {}

    # What questions need

    @property
    def link(self) -> Link:
        """How the linear predictor gives the mean."""
        return LINKS[self.response_kind]

    @property
    def averaging_weights(self) -> np.ndarray | None:
        """How much each row counts in an average of the mean."""
        return self.weights

    def coefficients(self, fits: Fits, centre: Values) -> Coefficients:
        """The estimate of `beta` and its uncertainty. `centre` is the MLE or, if there is none, the `fallback`."""
        if self.is_unidentified:
            size = centre["beta"].size
            return Coefficients(np.full(size, np.nan), np.full((size, size), np.nan), np.inf, "t")

        def find_surface() -> tuple[Surface, np.ndarray]:
            return self._solver.surface(
                self._solver.fit(*self.data, weights=self.weights), *self.data, weights=self.weights
            )

        covariance = fits.state["covariance"] if fits.result.frequentist.exists else self.covariance(centre)
        return Coefficients(centre["beta"].ravel(), covariance_root(covariance), np.inf, "wald", find_surface)

    def maximum_on(self, columns: np.ndarray) -> float:
        """The highest log-likelihood that these columns of the design can reach alone."""
        if not len(columns):
            return float(self.total_log_likelihood({"beta": np.zeros(self.layout.blocks["beta"].shape)}))
        X, *rest = self.data
        return self._solver.fit(X[:, columns], *rest, weights=self.weights).log_likelihood

    @property
    def saturated_log_likelihood(self) -> float:
        """That of a model with a mean for each row. It is 0 if a row is one class, which such a model is sure of."""
        return 0.0

    def deviances(self, maximum: float) -> tuple[float, float]:
        """The deviance of a fit with this log-likelihood, and that of an intercept alone."""
        _, *rest = self.data
        weights = self.weights
        if isinstance(self, Classifies):  # whose rows then differ only by class
            rest, weights = [np.arange(len(self.classes))], self.class_sizes
        alone = self._solver.fit(np.ones((len(rest[0]), 1)), *rest, weights=weights).log_likelihood
        saturated = self.saturated_log_likelihood
        return 2 * max(saturated - maximum, 0), 2 * (saturated - alone)


class PooledMeans(NamedTuple):
    """The mean response in each group, shrunk towards the others. The first axis is the group."""

    estimates: np.ndarray
    shared_errors: np.ndarray  # Z, where the estimates' errors have covariance ZZᵀ + diag(own_variances)
    own_variances: np.ndarray  # NaN if the MLE leaves no spread between the groups
    draws: np.ndarray | None  # (group, draw)


class PoolsGroups(HasDesign):
    """Each row belongs to a known group, and the groups' effects are drawn from one distribution."""

    @property
    @abstractmethod
    def group_column(self) -> Column:
        """The column that names the groups."""

    @abstractmethod
    def pooled_means(self, fits: Fits) -> PooledMeans:
        """Each group's mean response, with the predictors at their means over all the rows."""


class HasSandwich(HasDesign):
    """Its coefficients, the block `beta`, have intervals that hold when the model is wrong: one from each school.

    Its solver has a function `robust`, like `logistic.robust`. `clusters` has a code for each row.
    """

    bootstrap_family: families.Family  # the likelihood, as a static method of η and of `data[1:]`

    def sandwich(self, mle: Values, clusters: np.ndarray | None = None) -> Sandwich:
        """The robust covariance, its degrees of freedom and its intervals. Raises NoEstimate if there is none."""
        return self._solver.robust(self.params(mle), *self.data, weights=self.weights, clusters=clusters)

    def bootstrap(self, start: Values, clusters: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        """The Bayesian bootstrap's draws of `beta`, as an array (draw, …). Its search begins at `start`."""
        return bayesian_bootstrap.sample(
            self.bootstrap_family, *self.data, start=start["beta"], rng=rng, weights=self.weights, clusters=clusters
        )
