"""Statistics of a regression with a random intercept, and the whole groups that they are computed on.

A simulated set is not fitted again in full: only its coefficients are, by least squares at the fitted τ and σ.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from reports.checks.columns import moments
from reports.checks.design import FittedDesign, orthonormal
from reports.checks.regression import normal_statistics
from reports.checks.rows import at_random
from reports.checks.statistic import Aspect, Statistic, standardised, strongest

SLOPES = Aspect("equal slopes", 5, "standard errors")
BETWEEN = Aspect("within and between", 2, "mean")
EQUAL_NOISE = Aspect("equal noise", 1, "shape")
LEAST_GROUPS = 5  # to judge the shape of their effects
MOST_PREDICTORS = 20


def whole_groups(
    group: np.ndarray, weights: np.ndarray | None, size: int, least_groups: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `size` observations in randomly chosen groups, and a new code for each row's group.

    Once every group has been used, they are used again as new groups. At least `least_groups` are chosen,
    and if they hold too many observations, each loses some at random.
    """
    counts = np.ones(len(group)) if weights is None else weights
    totals = np.bincount(group, counts)
    rounds = int(np.ceil(size / totals.sum()))
    chosen = np.concatenate([rng.permutation(len(totals)) for _ in range(rounds)])
    chosen = chosen[: max(totals[chosen].cumsum().searchsorted(size) + 1, least_groups)]
    members = sparse.csr_array((counts, (group, np.arange(len(group)))))[chosen].tocoo()
    kept = at_random(round(totals[chosen].sum()), members.data, size, rng)
    return members.col[kept], np.unique(members.row[kept], return_inverse=True)[1]


@dataclass(frozen=True, eq=False)
class GroupedDesign:
    design: FittedDesign  # its variance is that of each row's noise
    name: str  # of the column of groups
    group: np.ndarray  # codes from 0, with none unused
    tau: float

    @cached_property
    def _members(self) -> sparse.csc_array:
        return sparse.csc_array((np.ones(len(self.group)), self.group, np.arange(len(self.group) + 1)))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Each group's sum, as (…, group), from an array (…, row) with one axis or two."""
        return (self._members @ values.T).T

    @cached_property
    def precision(self) -> np.ndarray:
        """The precision (1 / variance) of each group's mean."""
        return self.sums(1 / self.design.variance)

    def means(self, values: np.ndarray) -> np.ndarray:
        return self.sums(values / self.design.variance) / self.precision

    def less(self, share: np.ndarray | float, values: np.ndarray) -> np.ndarray:
        """The values, less a share of their group's mean."""
        return values - (share * self.means(values))[..., self.group]

    @cached_property
    def pooling(self) -> np.ndarray:
        """The share of each group's mean residual that is put down to noise, and not to its effect."""
        return 1 / (1 + self.precision * self.tau**2)

    def refitted(self, residuals: np.ndarray) -> np.ndarray:
        """Each set's residuals from its own coefficients. Taking 1 − √pooling of the means makes rows independent."""
        basis = orthonormal(self.design.X)[0].T
        share = 1 - np.sqrt(self.pooling)
        whitened = self.less(share, basis) / self.design.sd
        return residuals - (self.less(share, residuals) / self.design.sd) @ np.linalg.pinv(whitened) @ basis


def group_statistics(name: str, residuals: np.ndarray, grouped: GroupedDesign) -> Iterator[Statistic]:
    """All the statistics of a multilevel model, from residuals y − Xβ as (set, row)."""
    design = grouped.design
    if len(grouped.precision) == len(grouped.group):  # with one row in each group, it is a weighted regression
        total = FittedDesign(design.X, design.columns, design.linear_predictor, design.variance + grouped.tau**2)
        yield from normal_statistics(name, residuals, total)
        return
    residuals = grouped.refitted(residuals)
    noise = grouped.less(1 - grouped.pooling, residuals)
    yield from normal_statistics(name, noise, design)
    if len(grouped.precision) >= LEAST_GROUPS:
        effects = grouped.means(residuals) * np.sqrt(grouped.precision * grouped.pooling)
        yield from moments(f"the effect of {grouped.name}", standardised(effects))
    within = grouped.less(1.0, residuals) / design.sd
    scale = np.sqrt(np.mean(within**2, axis=1, keepdims=True))
    yield _equal_noise(name, within / scale, grouped)
    yield from _slopes(name, within / scale, noise / design.variance / scale, grouped)


def _equal_noise(name: str, within: np.ndarray, grouped: GroupedDesign) -> Statistic:
    """Levene's statistic: how much the groups differ in the mean size of their rows' residuals."""
    sizes = np.bincount(grouped.group)
    expected = np.sqrt(sizes * (sizes - 1))
    totals = grouped.sums(np.abs(within))
    excess = totals - np.outer(totals.sum(axis=1), expected / expected.sum())
    values = np.cbrt(excess**2 @ (1 / sizes))
    return Statistic(name, EQUAL_NOISE, values, f"varies more within some groups of {grouped.name} than within others")


def _slopes(name: str, within: np.ndarray, scores: np.ndarray, grouped: GroupedDesign) -> Iterator[Statistic]:
    """Score tests for a random slope, and for a slope that is not the same between groups as within them.

    The first measures each group's slope against its own noise, so that unequal noise is not taken for it. The second
    adds the predictor's group means to the design (Mundlak). `scores` are the residuals times V⁻¹.
    """
    design = grouped.design
    deviations = grouped.less(1.0, design.z)
    varying = np.flatnonzero(deviations.std(axis=1) > 1e-6)[:MOST_PREDICTORS]
    if not len(varying):
        return
    sizes = np.bincount(grouped.group)
    own_variance = np.maximum(grouped.sums(within**2), 1e-12) / np.maximum(sizes - 1, 1)
    relative = deviations * design.sd.mean() / design.sd
    by_group = [np.mean(grouped.sums(within * relative[j]) ** 2 / own_variance, axis=1) for j in varying]
    values, k = strongest(np.cbrt(by_group))
    symptom = f"has slopes on {design.columns[varying[k]].name} that differ between the groups of {grouped.name}"
    yield Statistic(name, SLOPES, values, symptom)
    values, k = strongest(np.abs((design.z - deviations)[varying] @ scores.T) * design.sd.mean())
    predictor = design.columns[varying[k]].name
    symptom = f"has one slope on {predictor} within the groups of {grouped.name}, and another between them"
    yield Statistic(name, BETWEEN, values, symptom)
