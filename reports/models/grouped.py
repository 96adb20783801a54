"""What the generative classifiers and the mixtures share: a model of p(group) p(features | group)."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from mle_reference.numerics.probabilities import normalise_logs
from ppl_models.summaries import class_probabilities
from ppl_models.summaries.class_probabilities import LogJoints
from reports.core.parameters import Block, Values, draw_count, thinned
from reports.inputs import Column
from reports.models.adapter import PREDICTIVE_DRAWS
from reports.models.capabilities import HasGroups
from reports.models.origin import Data

if TYPE_CHECKING:
    from reports.figures.normals import Normals


class Grouped(HasGroups):
    """The groups' probabilities are the parameter `weight`."""

    group_axis: str  # what a group is called

    @property
    @abstractmethod
    def features(self) -> tuple[Column, ...]:
        """The labels of the matrix's columns."""

    @property
    def fits_correlations(self) -> bool:
        """Whether the features may be correlated within a group."""
        return False

    @property
    def levels(self) -> tuple[int, ...]:
        """For each feature, its number of levels; 0 for a number."""
        return tuple(len(column.levels or ()) for column in self.features)

    @property
    def numbers(self) -> dict[str, np.ndarray]:
        """The numeric features, by name."""
        pairs = zip(self.features, self.data[0].T, strict=True)
        return {column.name: values for column, values in pairs if column.levels is None}

    def _cells(self, joiner: str) -> list[str]:
        """A label for each level of each categorical feature."""
        return [f"{column.name}{joiner}{level}" for column in self.features for level in column.levels or ()]

    @property
    def _groups(self) -> dict[str, tuple[str, ...]]:
        """The first axis of every block."""
        return {self.group_axis: self.classes}

    def _weight_block(self) -> Block:
        return Block("weight", "probability", self._groups)

    def _table_block(self) -> Block:
        """The probability of each level of each categorical feature, within each group."""
        axes = {**self._groups, "column_level": self._cells(", ")}
        return Block("p", "probability", axes, tables=tuple(filter(None, self.levels)), per_group=True)

    @property
    def free_parameters(self) -> int:
        """The parameters, less one for each set of probabilities that sums to one, and less any that were given."""
        tables = len(self.classes) * int(np.count_nonzero(self.levels))
        return super().free_parameters - tables - (len(self.classes) if self.fixed else 1)

    def simulate(self, values: Values, like: Data, rng: np.random.Generator) -> Data:
        """New rows, which lack the same cells as those of `like`."""
        X, *rest = super().simulate(values, like, rng)
        is_missing = np.isnan(like[0])
        return np.where(is_missing, np.nan, X) if is_missing.any() else X, *rest

    def completed(self, data: Data, values: Values, rng: np.random.Generator) -> Data:
        X, *rest = data
        if not np.isnan(X).any():
            return data
        return self._solver.impute(self.params(values), *data, rng), *rest

    def _lacks_a_value(self, values: Values) -> bool:
        return any(np.isnan(values.get(name, np.nan)).any() for name in self.layout.blocks)

    def log_joint(self, X: np.ndarray, values: Values) -> np.ndarray:
        """log p(x, group) as (group, row), or from draws as (draw, group, row)."""
        return self._solver.log_joint(self.params(values), X)

    def class_probabilities(self, X: np.ndarray, values: Values) -> np.ndarray:
        if self._lacks_a_value(values):
            return np.full((len(X), len(self.classes)), np.nan)
        probabilities, _ = normalise_logs(self.log_joint(X, values))
        return probabilities.T

    def _probabilities_by_set(self, sets: list[Data], values: Values) -> np.ndarray:
        """`class_probabilities` for several data sets of one size, as (set, row, group)."""
        X = np.concatenate([data[0] for data in sets])
        return self.class_probabilities(X, values).reshape(len(sets), -1, len(self.classes))

    def predictive_probabilities(self, X: np.ndarray, draws: Values) -> np.ndarray:
        return normalise_logs(self._predictive_log_joint(X, draws))[0].T

    def _predictive_log_joint(self, X: np.ndarray, draws: Values) -> np.ndarray:
        """log p(x, group | data), as (group, row)."""
        return class_probabilities.generative(X, self._log_joints(thinned(draws, PREDICTIVE_DRAWS)))

    def _log_joints(self, draws: Values) -> LogJoints:
        """`log_joint` under each of these draws, as a function of the rows."""
        return LogJoints(lambda X: self.log_joint(X, draws).transpose(1, 2, 0), len(self.classes) * draw_count(draws))

    def _is_degenerate(self, mle: Values) -> bool:
        """Whether the MLE describes no distribution."""
        return self._lacks_a_value(mle)

    def why_no_plug_in(self, X: np.ndarray, mle: Values) -> np.ndarray | str:
        if self._is_degenerate(mle):
            return "the likelihood has no maximum, so there is no MLE to predict with"
        return "the MLE gives this row probability zero in every group"


def as_correlated_normals(draws: Values) -> "Normals":
    """What a picture needs of a model in which each group has a multivariate normal."""
    from reports.figures.normals import Normals

    return Normals.correlated(draws["weight"], draws["mu"], draws["cov"])
