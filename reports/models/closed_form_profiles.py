"""Profile likelihoods for the models that are made of normal samples, exponential times and tables of counts."""

from collections.abc import Mapping

import numpy as np

from mle_reference.profiles import closed_form
from reports.core.parameters import Values
from reports.core.results import ParameterRow
from reports.models.adapter import Adapter
from reports.models.fits import Fits


class ClosedFormProfiles(Adapter):
    """Each parameter's profile has a formula, which follows from its kind and the number of observations behind it."""

    def likelihood_profiles(self, fits: Fits, wanted: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        found = {name: self._profile(fits.rows[name], fits.mle, values) for name, values in wanted.items()}
        return {name: profile for name, profile in found.items() if profile is not None}

    def _profile(self, row: ParameterRow, mle: Values, values: np.ndarray) -> np.ndarray | None:
        """The profile at these values; None if the likelihood has no upper bound, or does not involve the parameter."""
        block = self.layout.block_of(row.name)
        n = self.observations_behind(row.name)
        if row.mle is None:
            return None
        if block.kind == "probability":
            return closed_form.probability(values, row.mle, n)
        if not row.se or self._has_singular_covariance(row.name, mle):
            return None
        if block.kind == "rate":
            return closed_form.rate(values, row.mle, self._events)
        if block.kind in ("location", "coefficient"):
            return closed_form.mean(values, row.mle, row.se, *self._rows_behind_error(row.name))
        if block.kind == "scale":
            return closed_form.variance((values / row.mle) ** 2, 1.0, n)
        if block.kind == "derived":
            return closed_form.correlation(values, row.mle, n)
        *group, i, j = self.layout.index_of(row.name)
        if i == j:
            return closed_form.variance(values, row.mle, n)
        return closed_form.covariance(values, mle[block.name][*group][np.ix_([i, j], [i, j])], n)

    def _has_singular_covariance(self, name: str, mle: Values) -> bool:
        """Whether the parameter belongs to a multivariate normal whose covariance has no estimate."""
        if "cov" not in self.layout.blocks:
            return False
        return "cov" not in mle or bool(np.isnan(mle["cov"][self.layout.group_of(name)]).any())

    @property
    def _events(self) -> float:
        """How many waits were seen to end."""
        return self.size

    def _rows_behind_error(self, name: str) -> tuple[int, int]:
        """The observations that a mean's standard error is estimated from, and their degrees of freedom."""
        if self.pooled_degrees is not None:
            return self.size, self.pooled_degrees
        n = self.observations_behind(name)
        return n, n - 1
