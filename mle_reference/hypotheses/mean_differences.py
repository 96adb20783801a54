"""The difference between two probabilities, or two rates, that a regression estimates.

The delta method takes the difference itself as normal. Its standard error then shrinks as a probability nears 0 or 1,
so with few events it finds effects that are not there, and its interval can pass 1. The two means are much nearer
normal on the link's scale, as log odds or logarithms u₁ and u₂. So there,

    test        t = (û₂ − û₁) / se, since the means are equal just where u₁ = u₂                           (1)
    interval    the least and the greatest difference of the means, over the ellipse of all (u₁, u₂)
                that lie within the t quantile of (û₁, û₂), in standard errors                              (2)

The ellipse meets the line u₁ = u₂ just where (1) does not reject, so the two agree. In large samples they are the
delta method's. With few events the likelihood-ratio test is better than (1), where it can be had.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from mle_reference.hypotheses.averages import Link
from mle_reference.hypotheses.log_odds import LogOdds
from mle_reference.hypotheses.pivots import Numbers, Pivot
from mle_reference.numerics.arrays import EPSILON, Array, Codes, Matrix, Vector
from mle_reference.numerics.design import row_lengths
from mle_reference.uncertainty.interval import normal_quantile

ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)  # of the points that are tried on the ellipse


class LinkedMeans(NamedTuple):
    """Pairs of means on the link's scale. The first axis holds the earlier mean and the later one."""

    link: Link
    estimates: Matrix  # (2, pair): û
    gradients: Array  # (2, pair, coefficient)

    @classmethod
    @np.errstate(divide="ignore", invalid="ignore")
    def of(cls, link: Link, means: Matrix, gradients: Array) -> "LinkedMeans":
        if link == "log":
            return cls(link, np.log(means), gradients / means[..., None])
        means = means.clip(max=1 - EPSILON)
        return cls(link, special.logit(means), gradients / (means * (1 - means))[..., None])

    @property
    def gradients_of_difference(self) -> Matrix:
        return self.gradients[1] - self.gradients[0]

    @np.errstate(divide="ignore", invalid="ignore")
    def statistics(self, roots: Array) -> Vector:
        """(1), from a root of each mean's variance, as an array like `gradients`."""
        return (self.estimates[1] - self.estimates[0]) / row_lengths(roots[1] - roots[0])

    @np.errstate(all="ignore")
    def limits(self, roots: Array, quantiles: Vector) -> Matrix:
        """(2), as (2, pair). One axis of the ellipse moves u₂ − u₁, and the other moves both alike."""
        apart = roots[1] - roots[0]
        apart /= row_lengths(apart)[:, None]
        first_axis = np.vecdot(roots, apart)
        second_axis = row_lengths(roots[0] - first_axis[0, :, None] * apart)
        moves = first_axis[..., None] * np.cos(ANGLES) + second_axis[:, None] * np.sin(ANGLES)
        ellipse = self.estimates[..., None] + quantiles[:, None] * moves
        earlier, later = np.exp(ellipse) if self.link == "log" else special.expit(ellipse)
        return np.array([(later - earlier).min(axis=1), (later - earlier).max(axis=1)])


def agreeing_with_tests(
    limits: Matrix, estimates: Vector, z: Vector, level: float, relative_limits: Callable[[Codes], Matrix]
) -> Matrix:
    """The limits (2, effect), changed to exclude zero just where the test of some coefficient ψ rejects.

    Each effect has the sign of its ψ, whose test statistic is z. Where an interval disagrees with that test, its end
    nearer to zero becomes the same multiple of the estimate as the end of ψ's own interval is. `relative_limits` gives
    ψ's limits over its estimate, for some of the effects.
    """
    disagree = np.flatnonzero((np.abs(z) > normal_quantile(level)) != (limits[0] * limits[1] > 0))
    limits = limits.copy()
    if len(disagree):
        nearer_end = (estimates[disagree] < 0).astype(int)
        limits[nearer_end, disagree] = estimates[disagree] * relative_limits(disagree).min(axis=0)
    return limits


@dataclass
class DifferenceOfTwoArms(Pivot):
    """The first arm's probability less the second's, for many samples at once. Only a difference of 0 has a test."""

    log_odds: LogOdds
    method: str = "delta, logit scale, with the likelihood-ratio test"

    @property
    def estimate(self) -> Vector:
        return np.subtract(*special.expit(self.log_odds.by_arm))

    def tails(self, value: float) -> tuple[Numbers, Numbers]:
        assert value == 0
        return self.log_odds.tails(0)

    def interval(self, level: float) -> tuple[Numbers, Numbers]:
        log_odds, p = self.log_odds, special.expit(self.log_odds.by_arm)
        roots = np.eye(2)[:, None] / np.sqrt(log_odds.n * p * (1 - p))[..., None]  # each arm has an error of its own
        linked = LinkedMeans("logit", log_odds.by_arm[::-1], roots[::-1])
        limits = linked.limits(roots[::-1], np.full(p.shape[1], normal_quantile(level)))

        def relative_limits(samples: Codes) -> Matrix:
            some = LogOdds(log_odds.k[:, samples], log_odds.n[:, samples])
            return np.array(some.interval(level)) / some.estimate

        low, high = agreeing_with_tests(limits, self.estimate, log_odds.statistic(0), level, relative_limits)
        return low, high
