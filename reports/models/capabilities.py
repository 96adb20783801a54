"""What only some models can do. An adapter extends the capabilities that it has, and callers ask with `isinstance`."""

from abc import abstractmethod
from typing import Literal

import numpy as np

from reports.core.parameters import Values
from reports.models.adapter import Adapter
from reports.models.fits import Fits
from reports.models.origin import Data

TOO_LARGE = "its values are too large to compute with"


class Predicts(Adapter):
    """It predicts something of a new row. `X` holds such rows, with the columns of the model's own matrix."""

    skips_missing = False  # whether a row with a missing predictor is predicted from the others

    @abstractmethod
    def predict(self, X: np.ndarray, fits: Fits) -> dict[str, np.ndarray]:
        """The columns of plug-in and posterior predictions, with NaN or None where a side has no answer."""

    @abstractmethod
    def why_no_plug_in(self, X: np.ndarray, mle: Values) -> np.ndarray | str:
        """For rows that the MLE left unanswered: the cause for each, or one for all."""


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


class HasComponents(HasGroups):
    """Each row's group is hidden. The first axis of every parameter is a component, with no name of its own."""

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(str(k + 1) for k in range(self.request.components or 0))


class HasDesign(Predicts):
    """It models a response given a design matrix, which is held fixed."""

    response_kind: Literal["continuous", "binary"]  # it decides how the residuals are checked and drawn

    @property
    def coefficient_names(self) -> list[str]:
        return self.names[:-1]

    def simulate(self, values: Values, like: Data, rng: np.random.Generator) -> Data:
        X = like[0]
        return X, self._solver.simulate(self.params(values), X, rng)

    @abstractmethod
    def linear_predictor(self, X: np.ndarray, values: Values) -> np.ndarray:
        """Xβ for each row, or from draws an array (draw, row)."""

    @abstractmethod
    def mean(self, X: np.ndarray, values: Values) -> np.ndarray:
        """The mean of the response for each row, or from draws an array (draw, row)."""

    @abstractmethod
    def mean_interval(self, X: np.ndarray, fits: Fits) -> np.ndarray:
        """The MLE of that mean and its confidence limits, as (3, row)."""
