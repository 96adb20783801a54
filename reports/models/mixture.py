"""What the mixtures share: each row's group is hidden, and EM finds the maximum."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mle_reference import em
from mle_reference.numerics.probabilities import normalise_logs
from mle_reference.profiles import mixtures
from reports.core.errors import InputError
from reports.core.json_numbers import finite
from reports.core.numbers import count
from reports.core.parameters import COUNTED_AS_FULL, Values, thinned
from reports.core.results import Finding, Optimum, SolverSummary
from reports.inputs import Column, Rows
from reports.models.adapter import SolverPath
from reports.models.capabilities import HasComponents
from reports.models.decisions import decisions
from reports.models.fits import Estimate, Extras, Fits, Remedy
from reports.models.grouped import Grouped

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet

PICTURED_DRAWS = 200
MOST_MIXTURE_PARAMETERS = 3000  # their observed information is one dense matrix
MOST_OPTIMA_NAMED = 5
HELD_AS: dict[str, mixtures.Kind] = {"location": "mean", "covariance": "variance", "probability": "probability"}


class Mixture(Grouped, HasComponents):
    group_axis = "component"

    @property
    def features(self) -> tuple[Column, ...]:
        return self.columns

    @property
    def subject(self) -> str:
        return f"{super().subject}, in {count(len(self.classes), 'component')}"

    def check(self, rows: Rows) -> None:
        super().check(rows)
        if self._parameters_held > MOST_MIXTURE_PARAMETERS:
            as_full = COUNTED_AS_FULL if self._parameters_held > self.free_parameters else ""
            raise InputError(
                f"This mixture would have {self._parameters_held:,} parameters{as_full}, and the limit is "
                f"{MOST_MIXTURE_PARAMETERS:,}; use fewer columns or components."
            )

    @property
    def _parameters_held(self) -> int:
        """The free parameters, counting any that the computation holds although they are copies or zeros."""
        return self.free_parameters

    def group_sizes(self, mle: Values) -> np.ndarray:
        return self.size * mle["weight"]

    def _estimate_by_em(self, fit: em.Fit) -> Estimate:
        solver = SolverSummary(
            solver="em",
            converged=bool(fit.converged),
            iterations=int(fit.iterations),
            starts=len(fit.climbs),
            discarded=int(fit.discarded),
            optima=[Optimum(finite(optimum.log_likelihood), int(optimum.starts)) for optimum in fit.optima],
        )
        if fit.params is None:
            return Estimate({}, {}, np.nan, exists=False, solver=solver)
        findings = []
        if not fit.converged:
            findings.append(Finding("unconverged", f"EM had not converged after {fit.iterations:,} iterations."))
        return replace(self._estimate_at(fit.params), solver=solver, state={"history": fit.history}, findings=findings)

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        solver = estimate.solver
        if not (estimate.exists and solver.optima):
            return Extras()
        made = f"EM made {count(solver.starts or 0, 'start')}"
        if solver.discarded:
            made += (
                f"; {solver.discarded} {'was' if solver.discarded == 1 else 'were'} discarded because a "
                "component had collapsed onto very few rows"
            )
        return Extras([f"{made}. Besides the highest maximum, it found {_other_optima(solver.optima)}."])

    def predict(self, X: np.ndarray, fits: Fits, remedy: Remedy | None) -> dict[str, np.ndarray]:
        """Each component's responsibility for a row, and the log density of the row itself."""
        no_answer = np.full((len(self.classes), len(X)), np.nan)
        log_joints = {"mle": no_answer if self._lacks_a_value(fits.mle) else self.log_joint(X, fits.mle)}
        if fits.draws:
            log_joints["posterior"] = self._predictive_log_joint(X, fits.draws)
        columns: dict[str, np.ndarray] = {}
        for side, logs in log_joints.items():
            responsibilities, log_density = normalise_logs(logs)
            columns |= decisions(side, self.classes, responsibilities.T)
            columns[f"{side}_log_density"] = log_density
        return columns

    def _responsibilities(self, fits: Fits, rows: np.ndarray) -> dict[str, np.ndarray]:
        """An array (row, component) for these rows, under the name of each fit that has one."""
        X = self.data[0][rows]
        by_fit = {"maximum likelihood": self.class_probabilities(X, fits.mle)}
        if fits.draws:
            by_fit["posterior"] = self.predictive_probabilities(X, thinned(fits.draws, PICTURED_DRAWS))
        return {name: r for name, r in by_fit.items() if len(self.classes) > 1 and np.isfinite(r).all()}

    def _draw_responsibilities(self, sheet: "Sheet", fits: Fits, names: list[str]) -> None:
        from reports.figures import responsibilities

        if len(self.classes) > 1 and (by_fit := self._responsibilities(fits, sheet.sample())):
            responsibilities.draw(sheet, by_fit, names)

    def likelihood_profiles(self, fits: Fits, wanted: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        searches = {name: one for name, values in wanted.items() if (one := self._profile_search(fits, name, values))}
        if not searches:
            return {}
        found = self._profiles_by_em(fits.mle, list(searches.values()))
        return {name: profile for name, profile in zip(searches, found, strict=True) if profile is not None}

    def _profile_search(self, fits: Fits, name: str, values: np.ndarray) -> mixtures.Wanted | None:
        """The parameter as EM holds it; None if it has no estimate, or is the covariance of two columns."""
        estimate = fits.rows[name].mle
        component, *columns = self.layout.index_of(name)
        if estimate is None or len(set(columns)) > 1:
            return None
        kind = HELD_AS[self.layout.block_of(name).kind] if columns else "weight"
        return mixtures.Wanted(kind, component, columns[0] if columns else 0, estimate, values)

    @abstractmethod
    def _profiles_by_em(self, mle: Values, wanted: list[mixtures.Wanted]) -> list[np.ndarray | None]:
        """Each wanted profile, or None where it could not be found."""

    def solver_paths(self, fits: Fits) -> list[SolverPath]:
        history = fits.state.get("history")
        if history is None:
            return []
        return [SolverPath("Shortfall in log-likelihood: EM", "iteration", history.max() - history)]


def _other_optima(optima: list[Optimum]) -> str:
    best, *others = np.array([optimum.log_likelihood for optimum in optima], dtype=float)
    if not others:
        return "no other"
    gaps = [f"{best - other:.3g}" for other in others[:MOST_OPTIMA_NAMED]]
    if len(others) > MOST_OPTIMA_NAMED:
        gaps.append("…")
    return f"{len(others)} lower (by {', '.join(gaps)} in log-likelihood)"
