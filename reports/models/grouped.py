"""What the generative classifiers and the mixtures share: a model of p(group) p(features | group)."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from mle_reference.numerics.probabilities import normalise_logs
from ppl_models.summaries import class_probabilities
from reports.core.parameters import Block, Values, draw_count, thinned
from reports.inputs import Column
from reports.models.capabilities import HasGroups
from reports.models.decisions import decisions
from reports.models.fits import Fits
from reports.models.origin import Data

if TYPE_CHECKING:
    from reports.figures.normals import Normals

PREDICTIVE_DRAWS = 1000
ROWS_AT_ONCE = 4096
NUMBERS_AT_ONCE = 2**17  # in a block of draws by groups by rows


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
        some = thinned(draws, PREDICTIVE_DRAWS)
        blocks = np.array_split(X, len(X) // ROWS_AT_ONCE + 1)
        return np.hstack([class_probabilities.generative(self._log_joints(block, some)) for block in blocks]).T

    def _log_joints(self, X: np.ndarray, draws: Values) -> Iterator[np.ndarray]:
        """`log_joint` for a few draws at a time, so that its arrays stay small."""
        step = self._draws_at_once(len(X))
        for first in range(0, draw_count(draws), step):
            yield self.log_joint(X, {name: values[first : first + step] for name, values in draws.items()})

    def _draws_at_once(self, rows: int) -> int:
        return max(NUMBERS_AT_ONCE // (len(self.classes) * max(rows, 1)), 1)

    def predict(self, X: np.ndarray, fits: Fits) -> dict[str, np.ndarray]:
        columns = decisions("mle", self.classes, self.class_probabilities(X, fits.mle))
        columns |= self._other_plug_ins(X, fits)
        if fits.draws:
            columns |= decisions("posterior", self.classes, self.predictive_probabilities(X, fits.draws))
        return columns

    def _other_plug_ins(self, X: np.ndarray, fits: Fits) -> dict[str, np.ndarray]:
        """The predictions of estimators besides the MLE."""
        return {}

    def _is_degenerate(self, mle: Values) -> bool:
        """Whether the MLE describes no distribution."""
        return self._lacks_a_value(mle)

    def why_no_plug_in(self, X: np.ndarray, mle: Values) -> np.ndarray | str:
        if self._is_degenerate(mle):
            return "the likelihood has no maximum, so there is no plug-in prediction"
        return "the MLE gives this row probability zero in every group"


def as_correlated_normals(draws: Values) -> "Normals":
    """What a picture needs of a model in which each group has a multivariate normal."""
    from reports.figures.normals import Normals

    return Normals.correlated(draws["weight"], draws["mu"], draws["cov"])
