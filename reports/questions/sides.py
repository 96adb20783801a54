"""What each school knows of a run's parameters, in the form that questions need."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mle_reference.hypotheses.coefficients import Coefficients
from mle_reference.numerics import flat
from mle_reference.numerics.errors import NoEstimate
from reports.analysis import remedies
from reports.analysis.run import Run
from reports.core.parameters import Values, median_and_interval
from reports.core.results import ParameterRow
from reports.models.design_capabilities import HasDesign
from reports.models.formula_origins import FormulaOrigin

MOST_COVARIED = 5000  # parameters, for the covariance matrix of them all
STEP = 1e-4  # in standard errors, for the derivatives of a derived parameter


@dataclass(frozen=True, eq=False)
class Sides:
    run: Run
    is_robust: bool = False  # whether the coefficients' uncertainty is to be found without trusting the model

    @property
    def level(self) -> float:
        return self.run.result.request.level

    @property
    def rows(self) -> dict[str, ParameterRow]:
        return self.run.rows

    @property
    def regression(self) -> HasDesign:
        """The model, for a question that only a regression is asked."""
        assert isinstance(self.run.model, HasDesign)
        return self.run.model

    @property
    def formula_origin(self) -> FormulaOrigin:
        assert isinstance(self.run.origin, FormulaOrigin)
        return self.run.origin

    def are_coefficients(self, names: Iterable[str]) -> bool:
        return all(self.run.model.layout.block_of(name).kind == "coefficient" for name in names)

    # The frequentist side

    @property
    def uses_firth(self) -> bool:
        return self.run.uses_firth

    @property
    def is_unidentified(self) -> bool:
        """Whether the run is a regression whose coefficients only the posterior can decide."""
        return isinstance(self.run.model, HasDesign) and self.run.model.is_unidentified

    @cached_property
    def mle(self) -> dict[str, float]:
        return {name: np.float64(row.mle) for name, row in self.rows.items()}

    @cached_property
    def centre(self) -> dict[str, float]:
        """The estimate that the intervals are about: the MLE, or else Firth's."""
        return {name: np.float64(row.firth) for name, row in self.rows.items()} if self.uses_firth else self.mle

    @cached_property
    def usual_coefficients(self) -> Coefficients:
        """A regression's coefficients, with their covariance under the model."""
        return remedies.usual_coefficients(self.run)

    @cached_property
    def coefficients(self) -> Coefficients:
        """The same, with the covariance that the answers are to use."""
        if self.is_robust and (robust := remedies.robust_coefficients(self.run)):
            return robust
        return self.usual_coefficients

    def function_of_coefficients(self, factors: dict[str, float]) -> np.ndarray:
        """The vector a in aᵀβ."""
        function = np.zeros(len(self.coefficients.estimate))
        for name, factor in factors.items():
            function[self.run.model.layout.elements[name][1]] = factor
        return function

    @cached_property
    def _covariance(self) -> np.ndarray | None:
        """That of all the solver's parameters, in its order; None if there is none, or it would be too large."""
        model = self.run.model
        if not self.run.result.frequentist.exists or len(model.layout.names) > MOST_COVARIED:
            return None
        try:
            return model.covariance(self.run.mle)
        except NoEstimate:
            return None

    def covariance_of(self, names: list[str]) -> np.ndarray:
        """The covariance matrix of these parameters' estimates, under the model. NaN where it is not known."""
        if len(names) == 1:
            return np.full((1, 1), self.rows[names[0]].se, dtype=float) ** 2
        if self._covariance is None:
            return np.full((len(names), len(names)), np.nan)
        jacobian = self._jacobian(names, np.sqrt(self._covariance.diagonal()))
        used = jacobian.any(axis=0)
        return jacobian[:, used] @ self._covariance[np.ix_(used, used)] @ jacobian[:, used].T

    def _jacobian(self, names: list[str], se: np.ndarray) -> np.ndarray:
        """The derivatives of the named parameters in the solver's. All but a derived one are among those."""
        model, layout = self.run.model, self.run.model.layout
        params = model.params(self.run.mle)
        estimate = flat.flatten(params)

        def named(vector: np.ndarray, derives: bool) -> np.ndarray:
            values = layout.shaped(flat.parameters(flat.unflatten(vector, params)))
            everything = layout.flatten(model.with_derived(values) if derives else values)
            return everything[[layout.names.index(name) for name in names]]

        positions = named(np.arange(len(estimate), dtype=float), derives=False)
        jacobian = (positions[:, None] == np.arange(len(estimate))).astype(float)
        if (is_derived := np.isnan(positions)).any():
            for j in np.flatnonzero(se > 0):
                step = STEP * se[j] * (np.arange(len(estimate)) == j)
                change = named(estimate + step, derives=True) - named(estimate - step, derives=True)
                jacobian[is_derived, j] = change[is_derived] / (2 * step[j])
        return jacobian

    # The Bayesian side

    @property
    def uses_bootstrap(self) -> bool:
        """Whether the Bayesian bootstrap stands in for the posterior."""
        return self.is_robust and remedies.can_use_bootstrap(self.run)

    @cached_property
    def coefficient_draws(self) -> np.ndarray | None:
        """The draws of `beta`, as an array (draw, …)."""
        if self.uses_bootstrap:
            return remedies.bootstrap_draws(self.run)
        return None if self.run.draws is None else self.run.draws["beta"]

    def draws_of(self, names: list[str]) -> dict[str, np.ndarray] | None:
        if self.run.draws is None:
            return None
        draws: Values = {"beta": self.coefficient_draws} if self.are_coefficients(names) else self.run.draws
        places = {name: self.run.model.layout.elements[name] for name in names}
        return {name: np.reshape(draws[block], (len(draws[block]), -1))[:, j] for name, (block, j) in places.items()}

    def posterior_fields(self, draws: np.ndarray | None) -> dict[str, Any]:
        """The median and the credible interval, as fields of an answer."""
        if draws is None:
            return {}
        median, low, high = median_and_interval(draws, self.level)
        return {"median": median, "cri_low": low, "cri_high": high}

    # What a reader must know of both

    @property
    def notes(self) -> list[str]:
        """On how an answer about the coefficients was found, if not in the usual way."""
        if self.is_unidentified:
            return [
                "The data do not determine the coefficients, so only the posterior has an answer, and it depends "
                "on the prior."
            ]
        if self.uses_firth:
            return ["Some coefficient has no MLE, so the interval and the test come from Firth's penalised fit."]
        if not self.is_robust:
            return []
        note = "As advised, the interval and the test use the robust covariance"
        if self.uses_bootstrap:
            return [f"{note}, and the Bayesian numbers are the Bayesian bootstrap's."]
        return [f"{note}; the posterior, with your prior, still assumes the model." if self.run.draws else f"{note}."]
