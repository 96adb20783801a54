"""What the regressions that Newton's method solves share: profile intervals, separation, and Firth's estimate."""

from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np
from msgspec.structs import replace

from mle_reference.numerics.one_thread import one_thread
from mle_reference.profiles import coefficients
from mle_reference.regression import equally_good, limit_fit
from mle_reference.regression.limits import Separation
from mle_reference.regression.solvers import Fit
from mle_reference.uncertainty import profile_likelihood
from reports.core.counts import weighted_sum
from reports.core.json_numbers import finite
from reports.core.numbers import count
from reports.core.parameters import Values
from reports.core.results import Finding, SolverSummary
from reports.core.wording import listed
from reports.models import descent_report
from reports.models.adapter import SolverPath
from reports.models.design_capabilities import HasSandwich
from reports.models.fits import Estimate, Fits
from reports.models.regression import Regression

MOST_NAMED = 12  # coefficients, in a finding


class Generalised(Regression, HasSandwich):
    """Its solver has `fit`, `surface` and `firth`, as `mle_reference.logistic` has."""

    fallback = "firth"

    @cached_property
    def _newton_fit(self) -> Fit:
        """The fit by Newton's method. If the coefficients are unidentified it holds NaN, and so predicts NaN."""
        if not self.is_unidentified:
            return self._fit_by_newton()
        return Fit.without_estimate(self.layout.blocks["beta"].shape)

    def _fit_by_newton(self) -> Fit:
        return self._solver.fit(*self.data, weights=self.weights)

    @one_thread()
    def estimate(self) -> Estimate:
        if self.is_unidentified:
            return self._no_estimate("newton")
        solver, data, weights, request = self._solver, self.data, self.weights, self.request
        fit = chosen = self._newton_fit
        state = {"covariance": fit.covariance, "losses": fit.losses}
        findings = [self._separation_finding(fit.separation)] if fit.separation else []
        if request.solver != "newton" or request.epochs is not None:
            chosen = solver.fit(
                *data,
                weights=weights,
                solver=request.solver,
                learning_rate=request.learning_rate,
                epochs=request.epochs,
                seed=request.seed,
            )
            state["solver_losses"] = chosen.losses
            findings += descent_report.findings(request, chosen, fit)
        surface, to_beta = solver.surface(fit, *data, weights=weights)
        shape = fit.params.beta.shape
        # Under separation, the surface is Firth's likelihood about its maximum.
        firth = to_beta @ surface.mode if fit.separation else solver.firth(*data, weights=weights).beta
        return Estimate(
            values=fit.params._asdict(),
            intervals=limit_fit.intervals(fit, surface, to_beta, request.level),
            log_likelihood=fit.log_likelihood,
            exists=fit.separation is None,
            findings=findings,
            solver=self._solver_summary(chosen),
            training_errors=self._training_errors(fit),
            alternatives={"firth": {"beta": firth.reshape(shape)}},
            p_values={"beta": profile_likelihood.p_values(surface, to_beta).reshape(shape)},
            state=state,
        )

    def _solver_summary(self, chosen: Fit) -> SolverSummary:
        summary = SolverSummary(
            solver=self.request.solver,
            converged=bool(chosen.converged),
            iterations=int(chosen.iterations),
            gradient_norm=finite(chosen.gradient_norm),
            distance=finite(chosen.distance),
        )
        steps_were_chosen = self.request.learning_rate is not None or self.request.epochs is not None
        if not steps_were_chosen or np.isnan(chosen.params.beta).any():
            return summary
        stopped_at = [finite(value) for value in chosen.params.beta]
        return replace(summary, stopped_at=stopped_at, loss=finite(chosen.losses[-1]), updates=int(chosen.updates[-1]))

    def _solver_statements(self, estimate: Estimate) -> list[str]:
        if estimate.solver.stopped_at is None:
            return []
        return [descent_report.statement(self.request, estimate.solver, self.layout.names)]

    def _training_errors(self, fit: Fit) -> int | None:
        """How many observations the fitted rule misclassifies, if the model is one of classes."""
        return None

    def _separation_finding(self, separation: Separation) -> Finding:
        names = listed([self.layout.names[j] for j in np.flatnonzero(separation.infinite)], MOST_NAMED)
        return Finding(
            "separation",
            f"{self._what_is_separated(separation)}, so there is no finite estimate of {names}. "
            "The intervals are Firth's penalised profile intervals.",
        )

    def _what_is_separated(self, separation: Separation) -> str:
        """The clause that begins the finding."""
        if separation.complete:
            return "Complete separation: every row is predicted perfectly"
        rows, is_one = self._separated_rows(separation)
        return f"Quasi-complete separation: {rows} {'is' if is_one else 'are'} predicted perfectly"

    def _separated_rows(self, separation: Separation) -> tuple[str, bool]:
        """Their number in words, and whether it is 1."""
        size = round(weighted_sum(separation.rows, self.weights))
        return count(size, "row" if self.weights is None else "observation"), size == 1

    def likelihood_profiles(self, fits: Fits, wanted: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        if self.is_unidentified:
            return {}
        beta = fits.mle["beta"].ravel()
        by_position = {}
        for name, values in wanted.items():
            j = self.layout.elements[name][1]
            row = fits.rows[name]
            ends = np.array([row.ci_low, row.ci_high], dtype=float)
            interval = ends if fits.result.frequentist.exists and np.isfinite(ends).all() else None
            by_position[j] = coefficients.Wanted(values, beta[j], row.se or np.nan, interval)
        prepare = partial(self._solver.prepared, *self.data, weights=self.weights)
        found = coefficients.profiles(prepare, beta, by_position, self.request.level)
        return {self.layout.names[j]: profile for j, profile in found.items()}

    def equally_good_fits(self, count: int) -> Values:
        separation = self._newton_fit.separation
        assert separation is not None
        beta = equally_good.coefficients(separation.limit, count, np.random.default_rng(0))
        return self.layout.shaped({"beta": beta}, leading=1)

    def solver_paths(self, fits: Fits) -> list[SolverPath]:
        if self.is_unidentified:
            return []
        losses = {"newton": fits.state["losses"]}
        if "solver_losses" in fits.state and self.request.solver != "newton":
            losses[self.request.solver] = fits.state["solver_losses"]
        best = np.concatenate(list(losses.values())).min(initial=np.inf)
        return [SolverPath(f"Excess loss: {name}", "epoch", path - best) for name, path in losses.items()]
