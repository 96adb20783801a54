"""What the Bayes classifier and the Gaussian mixture share: a normal for each group, and a structure of covariances."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mle_reference.mixtures import covariance_structures
from mle_reference.numerics.covariances import whitening
from ppl_models.summaries.class_probabilities import LogJoints, normal_log_joints
from reports.checks.columns import unequal_spread
from reports.checks.statistic import Statistic
from reports.core.parameters import Block, Values
from reports.models.grouped import Grouped
from reports.models.mvnormal import normal_blocks
from reports.models.origin import Data

RESTRICTIONS = {  # the derivation's step from each group's own scatter Sₖ
    "tied": (
        "All groups share one covariance, which pools their own:",
        r"\hat{\Sigma} = \frac{1}{n} \sum_k n_k S_k",
    ),
    "diagonal": (
        "The columns are independent within a group, so only the variances are kept:",
        r"\hat{\Sigma}_k = \mathrm{diag}(S_k)",
    ),
}


class NormalGroups(Grouped):
    """`cov` holds a whole matrix for each group under every structure. Only its distinct entries are reported."""

    @property
    def covariance_structure(self) -> covariance_structures.Structure:
        return covariance_structures.named(self.request.covariance)

    @property
    def solver_options(self) -> dict[str, Any]:
        return {"structure": self.request.covariance}

    @property
    def subject(self) -> str:
        name = self.request.covariance
        return f"{super().subject}, with {name} covariances" if name in RESTRICTIONS else super().subject

    @property
    def derivation_steps(self) -> tuple[tuple[str, str], ...]:
        restriction = RESTRICTIONS.get(self.request.covariance)
        return (*self.derivation, restriction) if restriction else self.derivation

    @property
    def pooled_degrees(self) -> int | None:
        return self.size - len(self.classes) if self.covariance_structure.is_shared else None

    @property
    def fits_correlations(self) -> bool:
        return bool(self.covariance_structure.is_free(len(self.features)).all())

    def _log_joints(self, draws: Values) -> LogJoints:
        return normal_log_joints(draws["weight"], draws["mu"], whitening(draws["cov"])[0])

    def blocks(self) -> list[Block]:
        mu, cov = normal_blocks([column.name for column in self.features], self._groups)
        is_shared = self.covariance_structure.is_shared
        is_diagonal = not self.fits_correlations
        return [self._weight_block(), mu, cov._replace(per_group=not is_shared, shared=is_shared, diagonal=is_diagonal)]

    def with_derived(self, values: Values) -> Values:
        """The values, with a shared covariance copied from the first group to the others."""
        block = self.layout.blocks["cov"]
        return values | {"cov": block.whole(block.distinct(values["cov"]))} if "cov" in values else values

    def _spread_statistics(self, sets: list[Data], groups: np.ndarray) -> Iterator[Statistic]:
        """Whether the groups, an array (set, row), vary alike. That can fail only if they share a covariance."""
        if self.covariance_structure.is_shared:
            outcomes = self.outcomes_by_set(sets)
            for column in self.features:
                yield unequal_spread(column.name, outcomes[column], groups)
