"""What every model offers to the rest of `reports`. What only some offer is declared in `capabilities`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from mle_reference.numerics.errors import NoEstimate
from mle_reference.uncertainty.interval import Interval
from ppl_models.summaries.class_probabilities import log_mean_exp
from ppl_models.summaries.row_blocks import by_blocks
from reports.checks import rows as checked_rows
from reports.checks.columns import distribution
from reports.checks.statistic import Statistic
from reports.core import catalogue
from reports.core.counts import rows_holding
from reports.core.errors import InputError
from reports.core.parameters import Block, Layout, Values, draw_count, thinned
from reports.core.request import Request
from reports.core.results import Alternative
from reports.inputs import Column, Kind, Rows
from reports.inputs.names import resolve
from reports.models.faults import refuse_constant
from reports.models.fits import Estimate, Extras, Fits
from reports.models.origin import Data, Origin

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet

PREDICTIVE_DRAWS = 1000  # where each is tried at every new row


class SolverPath(NamedTuple):
    """How far a solver was from the best value found, after each of its steps."""

    title: str
    step: str  # what one step is called
    shortfall: np.ndarray


class Adapter(ABC):
    """A model, with the arrays that both sides fit and the labels of their columns.

    `data` is a matrix, followed by a response if the model has one. `columns` has an entry for each column of the
    matrix, and then one for the response.
    """

    derivation: tuple[tuple[str, str], ...]  # from the likelihood to the estimator, as (sentence, LaTeX) steps
    fallback: Alternative | None = None  # the estimator that the intervals belong to when there is no MLE

    def __init__(
        self, request: Request, columns: tuple[Column, ...], data: Data, weights: np.ndarray | None = None
    ) -> None:
        self.request = request
        self.columns = columns
        self.data = data
        self.weights = weights
        self._solver = catalogue.module("mle_reference", request.variant)

    def with_data(self, data: Data, weights: np.ndarray | None = None) -> Self:
        """The same model and labels on other arrays, such as simulated ones."""
        return type(self)(self.request, self.columns, data, weights)

    # From a table

    @classmethod
    def wanted(cls, request: Request) -> list[tuple[str, Kind]]:
        """The columns to read, in order."""
        return [(name, "number") for name in request.columns]

    @classmethod
    def from_origin(cls, request: Request, origin: Origin) -> Self:
        """The model on the rows of a table."""
        return cls(request, *origin.arrays(), origin.rows.weights)

    def data_of(self, origin: Origin) -> Data:
        """The arrays of other rows of the same columns, for a model that has nothing to predict from."""
        return self.from_origin(self.request, origin).data

    def check(self, rows: Rows) -> None:
        """Raise InputError, naming the column and row, if the model cannot be fitted to the rows that it came from."""
        if self.size < 2:
            names = ", ".join(repr(column.name) for column in rows.columns)
            raise InputError(
                f"Too few rows: {names} has only one complete row, and this model needs at least two.{rows.loss}"
            )
        refuse_constant(rows.columns, rows, self.request)

    def refusal(self, error: NoEstimate, origin: Origin) -> InputError:
        """Why the solver found no estimate, and what to do about it, in the user's terms."""
        return origin.refusal(error)

    # The data

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def size(self) -> int:
        """The number of observations: rows, or the sum of their counts."""
        return len(self.data[0]) if self.weights is None else round(self.weights.sum())

    @property
    def dependent_groups(self) -> np.ndarray | None:
        """Each row's group, if the model makes the rows of a group depend on each other; None if all are independent.

        The terms of `log_likelihood` then do not add up to the total, and only whole groups may be resampled.
        """
        return None

    @property
    def subject(self) -> str:
        """What is modelled, in a few words."""
        return ", ".join(self.names)

    def outcomes(self, data: Data) -> dict[Column, np.ndarray]:
        """The variables that the likelihood is a distribution of, with their numbers or level codes in `data`."""
        variables = [variable for part in data for variable in part.reshape(len(part), -1).T]
        return dict(zip(self.columns, variables, strict=True))

    @property
    def discrete(self) -> bool:
        """Whether the likelihood is a probability, with no density in it."""
        return all(column.levels for column in self.outcomes(self.data))

    # The parameters

    @abstractmethod
    def blocks(self) -> list[Block]:
        """The parameters, under the names that both sides give them."""

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.blocks())

    @property
    def other_names(self) -> dict[str, tuple[str, int]]:
        """More names that a prior may be given under, each with its block and its position there."""
        return {}

    @property
    def free_parameters(self) -> int:
        return len(self.layout.names)

    @property
    def fixed(self) -> Values:
        """Parameters that the user gave, which neither side estimates."""
        return {}

    def as_sampled(self, values: Values) -> Values:
        """The values or draws, with each fixed parameter as this sample has it. The user's describe a population."""
        return values

    def with_derived(self, values: Values) -> Values:
        """The values or draws, with each derived block computed afresh from the others."""
        return values

    # The two sides

    def params(self, values: Values) -> Any:
        """The values or draws as the solver's own record."""
        return self._solver.Params(*(values[name] for name in self._solver.Params._fields))

    @property
    def solver_options(self) -> dict[str, Any]:
        """Keywords that the solver's `intervals` and `covariance` need, since its `Params` do not show them."""
        return {}

    def log_likelihood(self, values: Values, data: Data) -> np.ndarray:
        """Each row's log-likelihood, or from draws an array (draw, row). By the twins' contract it serves both fits."""
        return self._solver.log_likelihood(self.params(values), *data)

    def log_predictive(self, draws: Values, data: Data) -> np.ndarray:
        """Each new row's log posterior predictive density: the log of its mean likelihood over the draws."""
        some = thinned(draws, PREDICTIVE_DRAWS)
        return by_blocks(lambda *rows: log_mean_exp(self.log_likelihood(some, rows).T), *data, width=draw_count(some))

    def left_out_log_likelihood(self, values: Values, data: Data) -> np.ndarray:
        """The same for some of the fitted rows, each given all the other fitted rows."""
        return self.log_likelihood(values, data)

    def total_log_likelihood(self, values: Values) -> np.ndarray:
        """The log-likelihood of all the observations together: one number, or one for each draw."""
        terms = self.log_likelihood(values, self.data)
        return terms.sum(axis=-1) if self.weights is None else terms @ self.weights

    def resampled(self, n: int, rng: np.random.Generator) -> Data:
        """The arrays of n observations: the real ones if there are that many, and otherwise drawn with replacement."""
        observations = np.arange(n) if n == self.size else rng.integers(self.size, size=n)
        rows = rows_holding(observations, self.weights)
        return tuple(part[rows] for part in self.data)

    def simulate(self, values: Values, like: Data, rng: np.random.Generator) -> Data:
        """New arrays with the shapes of `like`, drawn from the model at these values."""
        drawn = self._solver.simulate(self.params(values), len(like[0]), rng)
        parts = drawn if isinstance(drawn, tuple) else (drawn,)
        return tuple(part.reshape(old.shape) for part, old in zip(parts, like, strict=True))

    def estimate(self) -> Estimate:
        """The frequentist side. Raises NoEstimate for arrays that no fit can start on, such as a single class."""
        return self._estimate_at(self._solver.fit(*self.data, weights=self.weights))

    def _estimate_at(self, params: Any) -> Estimate:
        """The estimate with its intervals and log-likelihood, given the maximum as the solver's record."""
        values = self.layout.shaped(params._asdict())
        intervals = self._solver.intervals(
            params, *self.data, weights=self.weights, level=self.request.level, **self.solver_options
        )
        return Estimate(values, intervals, float(self.total_log_likelihood(values)))

    def intervals(self, mle: Values, level: float) -> dict[str, Interval]:
        """The confidence intervals again, at another level. A regression's coefficients have their own way to that."""
        return self._solver.intervals(
            self.params(mle), *self.data, weights=self.weights, level=level, **self.solver_options
        )

    def covariance(self, mle: Values) -> np.ndarray:
        """The covariance matrix of the estimate, over the solver's parameters in their flat order."""
        return self._solver.covariance(self.params(mle), *self.data, weights=self.weights, **self.solver_options)

    @property
    def pooled_degrees(self) -> int | None:
        """If groups of rows have their own means and one variance between them, its degrees of freedom."""
        return None

    def observations_behind(self, name: str) -> int:
        """How many observations a parameter is estimated from."""
        return self.size

    @property
    def structure(self) -> tuple[Any, ...]:
        """What the PyMC model's `build` takes after the arrays."""
        return ()

    @property
    def can_scale_priors(self) -> bool:
        """False if some default prior has no rows to take its scale from, in a way that only the labels show."""
        return True

    # Whether it fits

    @property
    def is_saturated(self) -> bool:
        """Whether the model can fit any data, so that no check could fail."""
        return False

    def overdispersion(self, values: Values) -> float:
        """How many times as much the outcomes vary as the model says, if its mean decides its variance; at least 1."""
        return 1.0

    def rows_to_check(self, rng: np.random.Generator) -> Data:
        """The observations one by one, a count of 3 being three rows; a random subset of them if there are many."""
        most = checked_rows.for_width(len(self.outcomes(self.data)))
        return checked_rows.in_standard_order(self.data, checked_rows.at_random(self.size, self.weights, most, rng))

    def completed(self, data: Data, values: Values, rng: np.random.Generator) -> Data:
        """The rows, with each missing value drawn from the model, given the rest of its row.

        If the model holds, they are then like its simulated sets, even if one answer decides whether another is given.
        """
        return data

    def outcomes_by_set(self, sets: list[Data]) -> dict[Column, np.ndarray]:
        """Each outcome of several data sets, as an array (set, row)."""
        tables = [self.outcomes(data) for data in sets]
        return {column: np.array([table[column] for table in tables], dtype=float) for column in tables[0]}

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        """What the real data, `sets[0]`, are compared on with the other sets, which were simulated at `values`.

        Yield only what can fail, and not what the fit reproduces by construction, such as a mean or a class's share.
        """
        for column, outcome in self.outcomes_by_set(sets).items():
            if not column.levels:
                yield distribution(column.name, outcome)

    # What the report shows

    @property
    def derivation_steps(self) -> tuple[tuple[str, str], ...]:
        """The derivation, with any steps that this request adds."""
        return self.derivation

    @property
    def robust_stand_in(self) -> str | None:
        """For a model with no robust intervals: a sentence on another that has them, and answers the same question."""
        return None

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        """`draws` holds arrays (draw, …), and `scales` what the priors took from the data. Each may be missing."""
        return Extras()

    @property
    def loo_note(self) -> str | None:
        """What a reader must know of what LOO leaves out, if that is not plain."""
        return None

    def likelihood_profiles(self, fits: Fits, wanted: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Some parameters' profile log-likelihoods at the wanted values, less the log-likelihood's highest value.

        One that has no meaning is left out. So are the last of `wanted`, if to find them all would take too long.
        """
        return {}

    def solver_paths(self, fits: Fits) -> list[SolverPath]:
        """The progress of each iterative solver that was run."""
        return []

    def pictured(self, origin: Origin) -> list[Column]:
        """The columns that --picture names, if any. Raises InputError unless the picture can show them."""
        typed = self.request.picture
        if not typed:
            return []
        if len(typed) > 2:
            raise InputError(f"--picture takes one or two columns, not {len(typed)}.")
        choices = {column.name: column for column in self._can_picture(origin)}
        if not choices:
            raise InputError("This fit has no column for --picture to choose; leave that option out.")
        names = [resolve(name, list(choices), "column to picture called") for name in typed]
        return [choices[name] for name in dict.fromkeys(names)]

    def _can_picture(self, origin: Origin) -> list[Column]:
        return [column for column in origin.predictors if not column.levels]

    @abstractmethod
    def draw(self, sheet: "Sheet", fits: Fits, origin: Origin) -> None:
        """Fill the sheet with both fits over the data. Import the figures here, since Matplotlib is slow to load."""


def adapter_class(model: str) -> type[Adapter]:
    """The adapter of a model in the catalogue, or of a variant of one."""
    return catalogue.module("reports.models", model).Model


def information_criteria(model: Adapter, log_likelihood: float) -> tuple[float, float]:
    """AIC and BIC."""
    k = model.free_parameters
    return 2 * k - 2 * log_likelihood, k * math.log(model.size) - 2 * log_likelihood
