"""What the classifiers and the mixtures share: rows fall into groups, seen or hidden."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from mle_reference import categorical
from reports.core.parameters import Block, Values, thinned
from reports.inputs import Column, Rows
from reports.models.adapter import Adapter
from reports.models.decisions import decisions

PREDICTIVE_DRAWS = 1000
ROWS_AT_ONCE = 4096
NUMBERS_AT_ONCE = 2**17  # in a block of draws by groups by rows


class Grouped(Adapter):
    """A model of p(group) p(features | group)."""

    @property
    def classes(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def predictors(self) -> list[Column]:
        return list(self.rows.columns)

    @property
    def levels(self) -> tuple[int, ...]:
        """For each feature, its number of levels; 0 for a number."""
        return tuple(len(column.levels or ()) for column in self.predictors)

    @property
    def numbers(self) -> dict[str, np.ndarray]:
        """The numeric features."""
        return {column.name: self.rows.values[column.name] for column in self.predictors if column.levels is None}

    def cells(self, joiner: str) -> list[str]:
        """Each level of each categorical feature."""
        return [f"{column.name}{joiner}{level}" for column in self.predictors for level in column.levels or ()]

    def table_block(self, groups: dict[str, Sequence[str]]) -> Block:
        return Block("p", {**groups, "column_level": self.cells(", ")})

    @property
    def free_parameters(self) -> int:
        """Each table of probabilities sums to one."""
        tables = len(self.classes) * np.count_nonzero(self.levels)
        return super().free_parameters - int(tables) - (len(self.classes) if self.fixed else 1)

    def group_sizes(self, mle: Values) -> np.ndarray:
        return self.size * mle["weight"]

    def observations_behind(self, block: str, position: int, mle: Values) -> float:
        if block == "weight":
            return self.size
        return self.group_sizes(mle)[position // math.prod(self.layout.blocks[block].shape[1:])]

    def cells_beside(self, block: str, position: int) -> int:
        if block == "weight":
            return len(self.classes)
        levels = self.levels
        return int(np.repeat(levels, levels)[position % sum(levels)])

    def _incomplete(self, values: Values) -> bool:
        return any(np.isnan(values.get(name, np.nan)).any() for name in self.layout.blocks)

    def class_probabilities(self, X: np.ndarray, values: Values) -> np.ndarray:
        """P(group | x) with the values plugged in. NaN where they do not exist."""
        if self._incomplete(values):
            return np.full((len(X), len(self.classes)), np.nan)
        return categorical.normalise_logs(self.log_joint(X, values))[0].T

    def log_joint(self, X: np.ndarray, values: Values) -> np.ndarray:
        return self.solver.log_joint(self.params(values), X)

    def log_joints(self, X: np.ndarray, draws: Values) -> Iterator[np.ndarray]:
        """log p(x, group) as (draw, group, row), for a few draws at a time, whose groups pass as one model's."""
        count, groups = draws["weight"].shape
        step = max(NUMBERS_AT_ONCE // (groups * max(len(X), 1)), 1)
        for first in range(0, count, step):
            stacked = {name: v[first : first + step].reshape(-1, *v.shape[2:]) for name, v in draws.items()}
            yield self.log_joint(X, stacked).reshape(len(stacked["weight"]) // groups, groups, len(X))

    def predictive_probabilities(self, X: np.ndarray, draws: Values) -> np.ndarray:
        """P(group | x, data) ∝ the posterior mean of p(x, group): x is evidence about the parameters too."""
        some, blocks = thinned(draws, PREDICTIVE_DRAWS), np.array_split(X, len(X) // ROWS_AT_ONCE + 1)
        sums = ((categorical.normalise_logs(part)[1] for part in self.log_joints(block, some)) for block in blocks)
        return categorical.normalise_logs(np.hstack([reduce(np.logaddexp, parts) for parts in sums]))[0].T

    def predict(self, new: Rows, values: Values, state: Values, draws: Values | None) -> dict[str, np.ndarray]:
        X = new.matrix([column.name for column in self.predictors])
        columns = decisions("mle", self.classes, self.class_probabilities(X, values))
        if "smoothed" in state:
            smoothed = self.class_probabilities(X, values | {"p": state["smoothed"]})
            columns |= decisions("smoothed", self.classes, smoothed)
        if draws:
            columns |= decisions("posterior", self.classes, self.predictive_probabilities(X, draws))
        return columns

    def why_no_plug_in(self, new: Rows, values: Values) -> np.ndarray | str:
        if self._incomplete(values) or not np.all(values.get("sigma", 1)):
            return "the likelihood has no maximum, so there is no plug-in prediction"
        return "the MLE gives this row probability zero in every group"
