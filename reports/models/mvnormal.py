"""Adapter for a multivariate normal sample."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mle_reference import mvnormal
from reports.checks.columns import normal_columns
from reports.checks.statistic import DEPENDENCE, Statistic
from reports.core.parameters import Block, Values
from reports.core.results import Finding
from reports.models.closed_form_profiles import ClosedFormProfiles
from reports.models.fits import Estimate, Fits
from reports.models.origin import Data, Origin

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet


class Model(ClosedFormProfiles):
    derivation = (
        (
            "The likelihood depends on the rows only through their scatter matrix about the mean:",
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
        if len(self.names) == 1:
            return [mu, cov]
        return [mu, cov, Block("corr", "derived", cov.axes, triangle=1)]

    @property
    def free_parameters(self) -> int:
        return len(self.names) * (len(self.names) + 3) // 2

    def with_derived(self, values: Values) -> Values:
        return values | {"corr": mvnormal.correlation(values["cov"])} if len(self.names) > 1 else values

    def estimate(self) -> Estimate:
        params = mvnormal.fit(self.data[0], weights=self.weights)
        found = self._estimate_at(params)
        if not mvnormal.is_singular(params.cov):
            return replace(found, values=self.with_derived(found.values))
        finding = singular_finding("The covariance", params.cov, self.size, self.names)
        return Estimate({"mu": params.mu}, {"mu": found.intervals["mu"]}, np.nan, exists=False, findings=[finding])

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        """The correlations are fitted, so any dependence that is left is a matter of shape."""
        return normal_columns(self.outcomes_by_set(sets), dependence=DEPENDENCE._replace(undermines="shape"))

    def draw(self, sheet: "Sheet", fits: Fits, origin: Origin) -> None:
        from reports.figures import normals

        def as_normals(draws: Values) -> normals.Normals:
            mu = draws["mu"][:, None]
            cov = draws["cov"][:, None] if "cov" in draws else np.full((*mu.shape, len(self.names)), np.nan)
            return normals.Normals.correlated(np.ones((len(mu), 1)), mu, cov)

        normals.draw(
            sheet, dict(zip(self.names, self.data[0].T, strict=True)), as_normals, pictured=self.pictured(origin)
        )


def normal_blocks(columns: Sequence[str], groups: Mapping[str, Sequence[str]]) -> list[Block]:
    """The mean and the covariance of these columns: one of each, or one for each label along the axis in `groups`."""
    axes = {**groups, "feature": columns}
    return [
        Block("mu", "location", axes, per_group=bool(groups)),
        Block("cov", "covariance", {**axes, "other_feature": columns}, triangle=0, per_group=bool(groups)),
    ]


def singular_finding(
    what: str, cov: np.ndarray, rows: float, columns: Sequence[str], least: int | None = None
) -> Finding:
    """The finding that a covariance is singular, with the first column that makes it so.

    `least` is the fewest rows that could give a regular one: by default, one more than the columns.
    """
    if rows < (least or len(columns) + 1):
        cause = f"{rows:g} rows are too few for {len(columns)} columns"
    else:
        last = next(j for j in range(len(columns)) if mvnormal.is_singular(cov[: j + 1, : j + 1]))
        cause = f"{columns[last]!r} is {'a combination of the columns before it' if cov[last, last] else 'constant'}"
    return Finding("singular-covariance", f"{what} is singular, because {cause}, so the likelihood has no maximum.")
