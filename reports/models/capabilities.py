"""What only some models can do. An adapter extends the capabilities that it has, and callers ask with `isinstance`.

Those of regressions are in `design_capabilities`.
"""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from mle_reference import em
from ppl_models.summaries.class_probabilities import log_predictive
from reports.core.parameters import Values
from reports.inputs import Column
from reports.models.adapter import Adapter
from reports.models.fits import Fits, Remedy

TOO_LARGE = "its values are too large to compute with"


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
