"""Adapter for a mixture of normals."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mle_reference import em, gaussian_mixture, mvnormal
from mle_reference.profiles import mixtures
from reports.checks.columns import normal_columns
from reports.checks.statistic import Statistic
from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.core.results import Finding, SolverSummary
from reports.inputs import Rows
from reports.models.capabilities import Components
from reports.models.fits import Estimate, Fits
from reports.models.grouped import as_correlated_normals
from reports.models.mixture import Mixture
from reports.models.mvnormal import singular_finding
from reports.models.normal_groups import NormalGroups
from reports.models.origin import Data, Origin

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet


class Model(NormalGroups, Mixture):
    derivation = (
        (
            "Each row's component is hidden, so its density is a sum over the components:",
            r"\ell = \sum_i \log \sum_k \pi_k \, N(x_i \mid \mu_k, \Sigma_k)",
        ),
        (
            "The E-step uses Bayes' rule to find the responsibilities, which are the probabilities that a row "
            "came from each component:",
            r"r_{ik} \propto \pi_k \, N(x_i \mid \mu_k, \Sigma_k)",
        ),
        (
            "The M-step fits each normal with the responsibilities as weights. This never lowers the likelihood:",
            r"\pi_k = \frac{\sum_i r_{ik}}{n}, \quad \mu_k = \frac{\sum_i r_{ik} x_i}{\sum_i r_{ik}}",
        ),
    )

    def check(self, rows: Rows) -> None:
        super().check(rows)
        needed = self.covariance_structure.least_rows(len(self.classes), len(self.names))
        if self.size < needed:
            raise InputError(
                f"Too few rows: {len(self.classes)} components over {', '.join(map(repr, self.names))} need at least "
                f"{needed}, and there are {self.size}; use fewer components.{rows.loss}"
            )

    @property
    def _parameters_held(self) -> int:
        d = len(self.names)
        return len(self.classes) * (d + 1) * (d + 2) // 2 - 1

    @property
    def structure(self) -> tuple[int, str]:
        return len(self.classes), self.request.covariance

    def each_start(self, starts: int, seed: int, accelerate: bool) -> list[em.Run]:
        (X,) = self.data
        return gaussian_mixture.each_start(
            X, len(self.classes), self.weights, seed=seed, starts=starts, accelerate=accelerate, **self.solver_options
        )

    def components(self, params: gaussian_mixture.Params) -> Components:
        return Components(self.names, params.weight, params.mu, params.cov)

    def estimate(self) -> Estimate:
        (X,) = self.data
        overall = np.where(self.covariance_structure.is_free(X.shape[1]), mvnormal.fit(X, self.weights).cov, 0.0)
        if mvnormal.is_singular(overall):
            finding = singular_finding(
                "The covariance of all the rows",
                overall,
                self.size,
                self.names,
                self.covariance_structure.least_rows(1, X.shape[1]),
            )
            return Estimate({}, {}, np.nan, exists=False, findings=[finding], solver=SolverSummary(solver="em"))
        found = self._estimate_by_em(gaussian_mixture.fit(X, len(self.classes), self.weights, **self.solver_options))
        if found.exists:
            return found
        message = (
            "In every start of EM a component shrank onto repeated or nearly equal rows, "
            "where the likelihood grows without limit. Look for repeated values, or try fewer components."
        )
        return replace(found, findings=[Finding("collapsed-component", message)])

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        """Only their shape tells the components apart, so a wrong shape undermines everything."""
        yield from super().check_statistics(sets, values)
        likeliest = self._probabilities_by_set(sets, values).argmax(axis=2)
        columns = self.outcomes_by_set(sets)
        for statistic in normal_columns(
            columns, likeliest, " within a component", fits_correlations=self.fits_correlations
        ):
            yield statistic._replace(aspect=statistic.aspect._replace(undermines="model"))
        yield from self._spread_statistics(sets, likeliest)

    def _profiles_by_em(self, mle: Values, wanted: list[mixtures.Wanted]) -> list[np.ndarray | None]:
        weight, mu, cov = self.params(mle)
        return mixtures.gaussian(weight, mu, cov, self.data[0], self.weights, self.covariance_structure, wanted)

    def draw(self, sheet: "Sheet", fits: Fits, origin: Origin) -> None:
        from reports.figures import normals

        def shares_of(rows: np.ndarray) -> np.ndarray | None:
            return next(iter(self._responsibilities(fits, rows).values()), None)

        normals.draw(
            sheet,
            self.numbers,
            as_correlated_normals,
            self.classes,
            shares_of=shares_of,
            pictured=self.pictured(origin),
        )
        self._draw_responsibilities(sheet, fits, [f"component {k}" for k in self.classes])
