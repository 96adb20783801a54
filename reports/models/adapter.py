"""The protocol that every model follows. Code outside this package never asks which model it has."""

import copy
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from mle_reference.uncertainty.interval import Interval
from reports.core import catalogue
from reports.core.errors import InputError
from reports.core.parameters import Block, Layout, Values, one_draw
from reports.core.request import Request
from reports.inputs import Column, Kind, Rows, Table, select
from reports.models import averaging

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from reports.comparison import Comparison
    from reports.figures.sheet import Sheet

TOO_LARGE = "its values are too large to compute with"

type Data = tuple[np.ndarray, ...]  # as the twins' `log_likelihood` takes them


class Finding(NamedTuple):
    code: str
    message: str


@dataclass(frozen=True)
class Estimate:
    """The frequentist side. NaN stands for what does not exist."""

    values: Values
    intervals: dict[str, Interval]
    log_likelihood: float
    exists: bool = True  # whether the likelihood has a maximum
    findings: list[Finding] = field(default_factory=list)
    solver: dict[str, Any] = field(default_factory=dict)  # added to "frequentist" in result.json
    fields: dict[str, Values] = field(default_factory=dict)  # more columns for the table, such as "firth"
    state: dict[str, np.ndarray] = field(default_factory=dict)  # saved for predictions and figures


@dataclass(frozen=True)
class Extras:
    """What a model reports besides its parameters."""

    statements: list[str] = field(default_factory=list)
    derived: list[dict[str, Any]] = field(default_factory=list)  # rows like a parameter's, made by `summary.derived`
    sections: dict[str, Any] = field(default_factory=dict)  # added to the top level of result.json


class Adapter(ABC):
    """A model bound to the rows that both sides fit."""

    derivation: tuple[tuple[str, str], ...]  # from the likelihood to the estimator, as (sentence, LaTeX) steps
    classifies = False  # whether the last of `data` holds labels, which the model gives probabilities to
    skips_missing = False  # whether a new row with a missing predictor is predicted from the others
    exchangeable = False  # whether the first axis of every parameter is a component with no name of its own

    def __init__(self, request: Request, rows: Rows) -> None:
        self.request, self.rows, self.weights = request, rows, rows.weights
        self.solver = catalogue.module("mle_reference", request.model)

    # Reading

    @classmethod
    def wanted(cls, request: Request) -> list[tuple[str, Kind]]:
        """The columns to read, in order."""
        return [(name, "number") for name in request.columns]

    @classmethod
    def read(cls, table: Table, request: Request) -> Self:
        wanted = [(table.resolve(name), kind) for name, kind in cls.wanted(request)]
        names, codes = [name for name, _ in wanted], [table.resolve(name) for name in request.categorical]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Column {twice[0]!r} is named twice; use each column once.")
        if unusable := [name for name in codes if dict(wanted).get(name, "number") == "number"]:
            raise InputError(f"--categorical names {unusable[0]!r}, which this model does not use as a category.")
        kinds: dict[str, Kind] = {name: "category" if name in codes else kind for name, kind in wanted}
        return cls(request, select(table, kinds, counts=request.counts, keep_na=request.keep_na))

    @classmethod
    def restore(cls, request: Request, rows: Rows, encoding: Any) -> Self:
        return cls(request, rows)

    def encoding(self) -> Any:
        """Whatever `restore` needs besides the rows, as JSON."""
        return None

    def check(self) -> None:
        """Refuse, by name, what the model cannot fit."""
        if self.size < 2:
            names = ", ".join(repr(column.name) for column in self.rows.columns)
            raise InputError(f"Too few rows: {names} has only one complete row, and this model needs at least two.")
        for column in self.rows.columns:
            values = self.rows.values[column.name]
            if values.min() == values.max():
                value = repr(column.levels[0]) if column.levels else f"{values[0]:.15g}"
                raise InputError(
                    f"Column {column.name!r} is constant ({value} in every row used), so there is nothing to "
                    "estimate from it; leave it out, or add rows where it differs."
                )

    # Arrays and labels

    @cached_property
    def data(self) -> Data:
        return (self.rows.matrix(self.names),)

    def with_data(self, data: Data, weights: np.ndarray | None = None) -> Self:
        """The same model and labels on other arrays, such as simulated ones."""
        other = copy.copy(self)
        other.data, other.weights = data, weights
        return other

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.rows.columns]

    @property
    def size(self) -> int:
        """The number of observations: rows, or the sum of their counts."""
        return len(self.data[0]) if self.weights is None else round(self.weights.sum())

    @abstractmethod
    def blocks(self) -> list[Block]: ...

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.blocks())

    @property
    def free_parameters(self) -> int:
        return len(self.layout.names)

    @property
    def subject(self) -> str:
        """What is modelled, in a few words."""
        return ", ".join(self.names)

    def outcomes(self, data: Data) -> dict[Column, np.ndarray]:
        """The variables that the likelihood is a distribution of, with their numbers or level codes in `data`."""
        return dict(zip(self.rows.columns, data[0].reshape(len(data[0]), -1).T, strict=True))

    @property
    def discrete(self) -> bool:
        """Whether the likelihood is a probability, with no density in it."""
        return all(column.levels for column in self.outcomes(self.data))

    # The frequentist twin

    def params(self, values: Values) -> Any:
        return self.solver.Params(*(values[name] for name in self.solver.Params._fields))

    def log_likelihood(self, values: Values, data: Data) -> np.ndarray:
        """Of each row. By the twins' contract this serves posterior draws as well as the MLE."""
        return self.solver.log_likelihood(self.params(values), *data)

    def log_likelihoods(self, draws: Values, data: Data) -> np.ndarray:
        """The same for each draw, as (draw, row)."""
        count = len(next(iter(draws.values())))
        return np.array([self.log_likelihood(one_draw(draws, i), data) for i in range(count)])

    def total_log_likelihood(self, values: Values) -> float:
        terms = self.log_likelihood(values, self.data)
        return float(terms.sum() if self.weights is None else self.weights @ terms)

    def criteria(self, log_likelihood: float) -> dict[str, float]:
        k = self.free_parameters
        return {"aic": 2 * k - 2 * log_likelihood, "bic": k * math.log(self.size) - 2 * log_likelihood}

    def simulate(self, values: Values, like: Data, rng: np.random.Generator) -> Data:
        """As many rows as `like` has. A model of a response given predictors keeps the predictors."""
        drawn = self.solver.simulate(self.params(values), len(like[0]), rng)
        parts = drawn if isinstance(drawn, tuple) else (drawn,)
        return tuple(part.reshape(old.shape) for part, old in zip(parts, like, strict=True))

    def estimate(self) -> Estimate:
        """For a closed form: fit, and take intervals."""
        return self.estimate_at(self.solver.fit(*self.data, weights=self.weights))

    def estimate_at(self, params: Any) -> Estimate:
        values = self.layout.shaped(params._asdict())
        intervals = self.solver.intervals(params, *self.data, weights=self.weights, level=self.request.level)
        return Estimate(values, intervals, self.total_log_likelihood(values))

    # The Bayesian twin

    @property
    def structure(self) -> tuple[Any, ...]:
        """What the PyMC model's `build` takes after the arrays."""
        return ()

    @property
    def fixed(self) -> Values:
        """Parameters that the user gave, which neither side estimates."""
        return {}

    # Results. `draws` holds arrays (draw, …), and is None if there is no posterior.

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        return Extras()

    def expected_averaging(self, name: str, mode: float, mle: Values) -> averaging.Expected | None:
        """Why a parameter's posterior mean would not be its mode, where there is more to say than that it is skewed."""
        block, position = self.layout.elements[name]
        blocks, n = self.layout.blocks, self.observations_behind(block, position, mle)
        if block == "sigma":
            means = blocks["beta"].shape[0] if "beta" in blocks else 1
            return averaging.of_spread(mode, n, lost=means + 2.5, power=0.5)
        if block == "cov":
            return averaging.of_spread(mode, n, lost=2 * blocks["cov"].shape[-1] + 3, power=1)
        if block in ("p", "weight") and block not in self.fixed:
            cells = self.cells_beside(block, position)
            return averaging.of_probability(mode, n + cells * self.request.smoothing, cells)
        return None

    def observations_behind(self, block: str, position: int, mle: Values) -> float:
        """How many observations a parameter is estimated from."""
        return self.size

    def cells_beside(self, block: str, position: int) -> int:
        """How many probabilities sum to one, this one included."""
        return math.prod(self.layout.blocks[block].shape)

    def picture(self, comparison: "Comparison") -> tuple["Figure", str]:
        """Both fits over the data, and a caption. Call it within `canvas.styled()`."""
        from reports.figures.sheet import Sheet

        sheet = Sheet(comparison)
        self.draw(sheet)
        return sheet.finished()

    @abstractmethod
    def draw(self, sheet: "Sheet") -> None:
        """Fill the sheet's panels, with the help of `reports.pictures`."""

    @property
    def predictors(self) -> list[Column]:
        """The columns that new rows must have."""
        raise InputError(
            f"{self.request.model} has nothing to predict from; predict takes a regression, classifier or mixture."
        )

    def predict(self, new: Rows, values: Values, state: Values, draws: Values | None) -> dict[str, np.ndarray]:
        """Columns of plug-in and posterior predictions, for a model that has `predictors`."""
        raise NotImplementedError

    def why_no_plug_in(self, new: Rows, values: Values) -> np.ndarray | str:
        """For rows that the MLE left unanswered: the cause for each, or one for all."""
        return TOO_LARGE
