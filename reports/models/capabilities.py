"""What only some models can do. An adapter extends the capabilities that it has, and callers ask with `isinstance`."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from mle_reference import em
from mle_reference.hypotheses.averages import Link
from mle_reference.hypotheses.coefficients import Coefficients, covariance_root
from mle_reference.uncertainty.profile_search import Surface
from mle_reference.uncertainty.sandwich import Sandwich
from ppl_models.summaries import bayesian_bootstrap, families
from ppl_models.summaries.class_probabilities import log_predictive
from reports.core.parameters import Values
from reports.inputs import Column
from reports.models.adapter import Adapter
from reports.models.fits import Fits, Remedy
from reports.models.origin import Data

TOO_LARGE = "its values are too large to compute with"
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


class Predicts(Adapter):
    """It predicts something of a new row. `X` holds such rows, with the columns of the model's own matrix."""

    skips_missing = False  # whether a missing predictor is summed out, in the fit and in predictions

    @abstractmethod
    def predict(self, X: np.ndarray, fits: Fits, remedy: Remedy | None) -> dict[str, np.ndarray]:
        """The columns of plug-in and posterior predictions, with NaN or None where a side has no answer."""

    def prediction_notes(self, fits: Fits) -> list[str]:
        """Sentences on how this run's predictions were made, if not in the usual way."""
        return []

    @abstractmethod
    def why_no_plug_in(self, X: np.ndarray, mle: Values) -> np.ndarray | str:
        """For rows that the MLE left unanswered: the cause for each, or one for all."""


class CountsEvents(Predicts):
    """With --exposure, it predicts rates. If new rows have an exposure too, it also predicts their counts."""

    @abstractmethod
    def predict_counts(
        self, X: np.ndarray, exposure: np.ndarray, fits: Fits, remedy: Remedy | None
    ) -> dict[str, np.ndarray]:
        """The columns of `predict`, and those of the counts, which are NaN for a missing or negative exposure."""


class CountsSuccesses(Predicts):
    """Its response counts successes out of --trials. It predicts one trial's probability: `mle_p` and `posterior_p`."""


class HasGroups(Predicts):
    """Each row belongs to one of several groups, and the model gives the probability of each."""

    @property
    @abstractmethod
    def classes(self) -> tuple[str, ...]:
        """The names of the groups."""

    @abstractmethod
    def class_probabilities(self, X: np.ndarray, values: Values) -> np.ndarray:
        """P(group | x) as (row, group), with the values plugged in. NaN where it does not exist."""

    @abstractmethod
    def predictive_probabilities(self, X: np.ndarray, draws: Values) -> np.ndarray:
        """P(group | x, data) as (row, group), over the posterior's draws."""

    @abstractmethod
    def group_sizes(self, mle: Values) -> np.ndarray:
        """How many observations each group holds."""


class Classifies(HasGroups):
    """Each row's group is seen: it is the response."""

    @property
    def classes(self) -> tuple[str, ...]:
        return self.columns[-1].levels or ()

    @property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.data[1], self.weights, len(self.classes))

    def group_sizes(self, mle: Values) -> np.ndarray:
        return self.class_sizes

    def observations_behind(self, name: str) -> int:
        group = self.layout.group_of(name)
        return self.size if group is None else round(self.class_sizes[group])

    def class_log_likelihoods(self, X: np.ndarray, values: Values) -> np.ndarray:
        """Each row's log-likelihood if it were of each class, as (class, row), or from draws (class, draw, row).

        That is log P(class | x), up to a constant for each row. Logarithms tell a tiny probability from zero.
        """
        return np.array([self.log_likelihood(values, (X, np.full(len(X), k))) for k in range(len(self.classes))])

    def class_log_predictive(self, X: np.ndarray, draws: Values) -> np.ndarray:
        """The same under the posterior predictive distribution, as (class, row)."""
        return np.array([log_predictive(by_draw) for by_draw in self.class_log_likelihoods(X, draws)])


class Components(NamedTuple):
    """What tells a mixture's components apart: their means of each column, or their probabilities of each level."""

    labels: list[str]  # of the columns or levels
    weights: np.ndarray  # (component,)
    means: np.ndarray  # (component, label)
    covariances: np.ndarray | None  # (component, label, label); None for levels


class HasComponents(HasGroups):
    """Each row's group is hidden. The first axis of every parameter is a component, with no name of its own."""

    @property
    def classes(self) -> tuple[str, ...]:
        number = self.request.components_chosen or self.request.component_range[0]
        return tuple(str(k + 1) for k in range(number))

    @abstractmethod
    def each_start(self, starts: int, seed: int, accelerate: bool) -> list[em.Run]:
        """EM from each of so many starts to its end. A run's state is the solver's record of the parameters."""

    @abstractmethod
    def components(self, params: Any) -> Components:
        """The components of such a record, for a picture."""


class CountsCells(Adapter):
    """Its parameters, the block `p`, are the probabilities of a table's cells, and each observation falls in one."""

    @abstractmethod
    def observations_in(self, cells: list[int]) -> np.ndarray:
        """How many of each row's observations fall in these positions of `p`, not counting the row's weight."""

    @property
    @abstractmethod
    def usual_hypothesis(self) -> str | None:
        """The question that such a table is most often asked, if there is one."""


class HasArms(Predicts, CountsCells):
    """It gives an outcome's probabilities in each arm of an experiment, as the block `p` (arm, outcome)."""

    @property
    @abstractmethod
    def outcome(self) -> Column:
        """The outcome of one observation, with its levels."""

    @property
    @abstractmethod
    def event(self) -> int:
        """The position of the outcome whose rate the arms are compared on."""

    @property
    @abstractmethod
    def counts(self) -> np.ndarray:
        """The observations, as an array (arm, outcome)."""


class DescentPath(NamedTuple):
    """A solver's progress, at its start and after each epoch."""

    log_likelihoods: np.ndarray
    updates: np.ndarray  # so far
    seconds: np.ndarray  # so far


class Descends(Adapter):
    """Its maximum can be found by Newton's method, by gradient descent and by SGD."""

    @abstractmethod
    def descend(self, solver: str, learning_rate: float | None, epochs: int, seed: int) -> DescentPath:
        """The path of "newton", "gd" or "sgd", for at most so many epochs. With no rate, the solver chooses its own."""

    @abstractmethod
    def safe_learning_rate(self) -> float:
        """A rate at which no step of plain gradient descent can raise the loss."""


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
