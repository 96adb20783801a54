"""Adapter for a mixture of normals."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mle_reference import bayes_classifier, gaussian_mixture, mvnormal
from reports.core.errors import InputError
from reports.core.parameters import Block, Values
from reports.models.adapter import Estimate, Finding
from reports.models.mixture import Mixture
from reports.models.mvnormal import normal_blocks, singular_finding

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet


class Model(Mixture):
    derivation = (
        (
            "Each row's component is hidden, so it is summed out:",
            r"\ell = \sum_i \log \sum_k \pi_k \, N(x_i \mid \mu_k, \Sigma_k)",
        ),
        (
            "The E-step shares each row among the components, by Bayes' rule:",
            r"r_{ik} \propto \pi_k \, N(x_i \mid \mu_k, \Sigma_k)",
        ),
        (
            "The M-step fits each normal with those shares as weights, which never lowers the likelihood:",
            r"\pi_k = \frac{\sum_i r_{ik}}{n}, \quad \mu_k = \frac{\sum_i r_{ik} x_i}{\sum_i r_{ik}}",
        ),
    )

    def check(self) -> None:
        super().check()
        needed = len(self.classes) * (len(self.names) + 1)
        if self.size < needed:
            raise InputError(
                f"Too few rows: {len(self.classes)} components over {', '.join(map(repr, self.names))} need at least "
                f"{needed}, and there are {self.size}; use fewer components."
            )

    def blocks(self) -> list[Block]:
        groups = {"component": self.classes}
        return [Block("weight", groups), *normal_blocks(self.names, groups)]

    @property
    def structure(self) -> tuple[Any, ...]:
        return (len(self.classes),)

    def log_joint(self, X: np.ndarray, values: Values) -> np.ndarray:
        return bayes_classifier.log_joint(self.params(values), X)

    def estimate(self) -> Estimate:
        (X,), weights = self.data, self.weights
        if mvnormal.is_singular(cov := mvnormal.fit(X, weights).cov):
            finding = singular_finding("The covariance of all the rows", cov, self.size, self.names)
            return Estimate({}, {}, np.nan, exists=False, findings=[finding], solver={"solver": "em"})
        found = self.estimate_by_em(gaussian_mixture.fit(X, len(self.classes), weights))
        message = (
            "In every start of EM a component shrank onto repeated or nearly equal rows, "
            "where the likelihood grows without limit. Look for repeated values, or try fewer components."
        )
        return found if found.exists else replace(found, findings=[Finding("collapsed-component", message)])

    def draw(self, sheet: "Sheet") -> None:
        from reports.figures import normals

        normals.draw(sheet, self.numbers, self.classes)
