"""Adapter for a multivariate normal sample."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mle_reference import mvnormal
from reports.core.parameters import Block, Values
from reports.models.adapter import Adapter, Data, Estimate, Finding

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet


class Model(Adapter):
    derivation = (
        (
            "The rows enter through their scatter about the mean:",
            r"S(\mu) = \frac{1}{n} \sum_i (x_i - \mu)(x_i - \mu)^\top",
        ),
        (
            "Up to a constant, the log-likelihood is",
            r"\ell = -\frac{n}{2} [\log \det \Sigma + \mathrm{tr}(\Sigma^{-1} S)]",
        ),
        (
            "If the scatter is not singular, the only maximum is",
            r"\hat{\mu} = \bar{x}, \quad \hat{\Sigma} = S(\bar{x})",
        ),
    )

    def blocks(self) -> list[Block]:
        mu, cov = normal_blocks(self.names, {})
        return [mu, cov, *[Block("corr", cov.axes, triangle=1)] * (len(self.names) > 1)]

    @property
    def free_parameters(self) -> int:
        return len(self.names) * (len(self.names) + 3) // 2

    def estimate(self) -> Estimate:
        params = mvnormal.fit(self.data[0], weights=self.weights)
        found = self.estimate_at(params)
        if not mvnormal.is_singular(params.cov):
            values = found.values | {"corr": mvnormal.correlation(params.cov)}
            return Estimate(values, found.intervals, found.log_likelihood)
        finding = singular_finding("The covariance", params.cov, self.size, self.names)
        return Estimate({"mu": params.mu}, {"mu": found.intervals["mu"]}, np.nan, exists=False, findings=[finding])

    def log_likelihoods(self, draws: Values, data: Data) -> np.ndarray:
        return mvnormal.log_likelihood(self.params(draws), data[0])

    def draw(self, sheet: "Sheet") -> None:
        from reports.figures import normals

        normals.draw(sheet, self.rows.values)


def normal_blocks(columns: Sequence[str], groups: Mapping[str, Sequence[str]]) -> list[Block]:
    axes = {**groups, "column": columns}
    return [Block("mu", axes), Block("cov", {**axes, "other_column": columns}, triangle=0)]


def singular_finding(what: str, cov: np.ndarray, rows: float, columns: Sequence[str]) -> Finding:
    if rows <= len(columns):
        cause = f"{rows:g} rows cannot span {len(columns)} columns"
    else:
        last = next(j for j in range(len(columns)) if mvnormal.is_singular(cov[: j + 1, : j + 1]))
        cause = f"{columns[last]!r} is {'a combination of the columns before it' if cov[last, last] else 'constant'}"
    return Finding("singular-covariance", f"{what} is singular, because {cause}, so the likelihood has no maximum.")
