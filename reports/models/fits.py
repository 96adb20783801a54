"""What the fits of a model yield: the frequentist estimate, what else the model reports, and both fits together."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from mle_reference.hypotheses.coefficients import Coefficients
from mle_reference.uncertainty.interval import Interval
from reports.core.answer_records import ArmsSummary, Independence, Rate
from reports.core.json_numbers import finite
from reports.core.parameters import Values, median_and_interval, pooled
from reports.core.results import Alternative, DerivedRow, Finding, ParameterRow, Result, SolverSummary


@dataclass(frozen=True)
class Estimate:
    """The frequentist side. NaN stands for what does not exist."""

    values: Values
    intervals: dict[str, Interval]
    log_likelihood: float
    exists: bool = True  # whether the likelihood has a maximum
    findings: list[Finding] = field(default_factory=list)
    solver: SolverSummary = field(default_factory=SolverSummary)
    training_errors: int | None = None  # observations that the fitted rule misclassifies
    p_values: Values = field(default_factory=dict)  # of the test that a parameter is zero
    alternatives: dict[Alternative, Values] = field(default_factory=dict)  # other estimators' values
    state: dict[str, np.ndarray] = field(default_factory=dict)  # saved with the run, for the adapter's own use


@dataclass(frozen=True)
class Extras:
    """What a model reports besides its parameters."""

    statements: list[str] = field(default_factory=list)
    derived: list[DerivedRow] = field(default_factory=list)
    event: str | None = None  # the probability that is modelled, in words
    independence: Independence | None = None
    arms: ArmsSummary | None = None
    rates: list[Rate] = field(default_factory=list)


@dataclass(frozen=True, eq=False, repr=False)
class Fits:
    """Both finished fits of a model."""

    result: Result
    mle: Values  # NaN, or absent, where an estimate does not exist
    state: Values  # as in `Estimate`
    chains: Values | None  # the posterior's draws, as arrays (chain, draw, …)

    @cached_property
    def draws(self) -> Values | None:
        """The posterior's draws with the chains pooled, as arrays (draw, …)."""
        return pooled(self.chains)

    @cached_property
    def rows(self) -> dict[str, ParameterRow]:
        """Both sides' numbers for each parameter, by its name."""
        return {row.name: row for row in self.result.parameters}

    @property
    def has_finite_maximum(self) -> bool:
        """Whether the MLE exists and describes a distribution. That of a perfect fit, with σ = 0, does not."""
        return self.result.frequentist.aic is not None

    @property
    def uses_firth(self) -> bool:
        """Whether there is no MLE, and Firth's estimate stands in for it."""
        return not self.result.frequentist.exists and self.result.parameters[0].firth is not None

    def estimates_of(self, positions: Sequence[int]) -> np.ndarray:
        """The MLE and the posterior mean of some parameters, each with its interval, as (side, 3, parameter)."""
        rows = (self.result.parameters[j] for j in positions)
        numbers = [[(row.mle, row.ci_low, row.ci_high), (row.mean, row.cri_low, row.cri_high)] for row in rows]
        return np.moveaxis(np.array(numbers, dtype=float), 0, -1)


@dataclass(frozen=True)
class Remedy:
    """What a regression's intervals for a mean rest on, where the usual ones are not the ones to quote."""

    kind: Literal["robust", "firth"]
    coefficients: Coefficients
    bootstrap: np.ndarray | None = None  # draws of `beta` that stand in for the posterior's


def stretched(ends: np.ndarray, estimate: np.ndarray, remedy: Remedy | None) -> np.ndarray:
    """The lower and upper ends, made to reach the posterior's estimate if they are the Bayesian bootstrap's.

    The bootstrap has no prior, so where the prior has a say, its interval can lie wholly to one side of that estimate.
    """
    if remedy is None or remedy.bootstrap is None:
        return ends
    return np.array([np.minimum(ends[0], estimate), np.maximum(ends[1], estimate)])


def derived(
    name: str,
    mle: float,
    interval: Sequence[float | None] | np.ndarray = (None, None),
    *,
    draws: np.ndarray | None,
    level: float,
    signed: bool = False,
) -> DerivedRow:
    """The row of a function of the parameters. If it is `signed`, the probability that it is positive is given too."""
    median = low = high = positive = None
    if draws is not None:
        median, low, high = median_and_interval(draws, level)
        positive = np.mean(draws > 0) if signed else None
    ci_low, ci_high = interval
    return DerivedRow(name, finite(mle), finite(ci_low), finite(ci_high), median, low, high, finite(positive))
