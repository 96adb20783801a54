"""The likelihood as a function of γ = τ²/σ² alone, and the search for its maximum.

Given γ, a rotated row has variance σ²/w, with w = 1/(1 + Pγ). So weighted least squares gives β̂, with residuals e,
RSS = Σ w e², and the factor R of the weighted X. Up to a constant,

    ℓ(γ, σ) = −m log σ − RSS/2σ² − D/2          ML:    m = n,        D = −Σ log w                   (1)
                                                REML:  m = n − p,    D = −Σ log w + 2 log |R|
    σ̂²      = RSS/m, or 1 with known standard errors                                                (2)
    dℓ/dγ   = ½ Σ P w (w e²/σ̂² − 1), where REML adds each row's leverage inside the brackets        (3)

(1) can have more than one maximum, so (3) is scanned for every change of sign. D rises with γ, and RSS never falls
below its value within the groups. That bounds ℓ at all larger γ, and says when the scan may stop.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Array, Matrix, Vector
from mle_reference.numerics.blocks import row_blocks
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.normal_densities import LOG_ROOT_2PI
from mle_reference.optimize import one_dimension
from mle_reference.random_effects.grouped_rows import Rotated

FIRST_STEP = 0.01  # the scan's first γ above 0, times the largest P
DOUBLINGS = 2.0 ** np.arange(1, 13)  # the scan's next values of γ, as multiples of its last


class TooFewGroups(NoEstimate):
    """The coefficients can fit every group's mean, so nothing is left from which to estimate τ."""


class NoReplication(NoEstimate):
    """The coefficients can fit every difference within the groups, so σ cannot be told from τ."""


class NoNoise(NoEstimate):
    """Nothing is left over within the groups, so the likelihood grows without limit as σ falls to 0."""


class Points(NamedTuple):
    """The fits at several values of γ, which is the first axis of each field."""

    ratio: Vector  # γ
    beta: Matrix
    sigma: Vector  # (2)
    log_likelihood: Vector  # (1), with its constant
    slope: Vector  # (3)
    bound: Vector  # on the log-likelihood at any larger γ


class Degrees(NamedTuple):
    """The degrees of freedom that the coefficients leave, and the least RSS at any γ."""

    between: float
    within: float
    within_rss: float


def degrees_of_freedom(rows: Rotated) -> Degrees:
    """The degrees of freedom for τ and σ. Raises `NoEstimate` if either has none, or if X is collinear."""
    p = rows.X.shape[1]
    whole = design.factorise(rows.X, np.ones(len(rows.y)), rows.y)
    dependence = design.first_dependence(whole)
    if dependence and dependence.column < p:
        raise dependence
    is_contrast = rows.precision == 0
    contrasts = design.Factor(np.column_stack([rows.X, rows.y])[is_contrast], whole.noise)
    varying, _ = design.independent_columns(contrasts)
    within_coefficients = np.count_nonzero(varying < p)
    groups = round(rows.counts[~is_contrast].sum())
    between = groups - (p - within_coefficients)
    within = rows.n - groups - within_coefficients
    if between < 1 or groups < 2:
        raise TooFewGroups(
            f"{groups} groups leave nothing from which to estimate tau, once the coefficients are fitted"
        )
    if within <= 0 and not rows.known_noise:
        raise NoReplication("the groups have too few rows each to tell sigma from tau")
    if p not in varying and not rows.known_noise:
        raise NoNoise("y is fitted exactly within every group, so sigma would be 0")
    within_rss = contrasts.select(varying).root[-1, -1] ** 2 if p in varying else 0.0
    return Degrees(between, within, within_rss)


@dataclass(frozen=True)
class Profile:
    """(1), maximised over β and σ. If it is `restricted`, that is REML's."""

    rows: Rotated
    degrees: Degrees
    restricted: bool = False

    @property
    def m(self) -> float:
        return self.rows.n - self.rows.X.shape[1] if self.restricted else self.rows.n

    def at(self, ratios: Vector | list[float]) -> Points:
        """The fits at these values of γ."""
        ratios = np.asarray(ratios, dtype=float)
        blocks = row_blocks(len(ratios), self.rows.X.size, numbers=10**6, least=1)
        return _joined([self._at(ratios[block]) for block in blocks])

    def _at(self, ratios: Vector) -> Points:
        X, y, precision, counts, _, known_noise = self.rows
        w = 1 / (1 + np.outer(ratios, precision))
        weighted = np.sqrt(w)[..., None] * np.column_stack([X, y])
        factor = np.linalg.qr(weighted, mode="r")
        R = factor[:, :-1, :-1]
        beta = np.linalg.solve(R, factor[:, :-1, -1:])[..., 0]
        rss = factor[:, -1, -1] ** 2
        variance = np.ones(len(ratios)) if known_noise else rss / self.m
        D = -np.log(w) @ counts
        excess = w * (y - beta @ X.T) ** 2 / variance[:, None] - counts
        if self.restricted:
            D += 2 * np.log(np.abs(np.linalg.diagonal(R))).sum(axis=1)
            excess += np.square(weighted[..., :-1] @ np.linalg.inv(R)).sum(axis=-1)
        slope = (w * excess) @ precision / 2
        bound = self._log_likelihood(self.degrees.within_rss, D)
        return Points(ratios, beta, np.sqrt(variance), self._log_likelihood(rss, D), slope, bound)

    def _log_likelihood(self, rss: Array | float, D: Array) -> Array:
        """The log-likelihood (1), with σ at its best value (2)."""
        misfit = rss if self.rows.known_noise else self.m * (np.log(rss / self.m) + 1)
        return -self.m * LOG_ROOT_2PI - self.rows.log_se - (misfit + D) / 2

    def scan(self, depth: float = 0.0) -> Points:
        """The fits at γ = 0 and at doubling values, until no larger γ can come within `depth` of the best."""
        points = self.at([0, FIRST_STEP / self.rows.precision.max()])
        while points.bound[-1] >= points.log_likelihood.max() - depth or points.slope[-1] > 0:
            points = _joined([points, self.at(points.ratio[-1] * DOUBLINGS)])
        return points

    @cached_property
    def peaks(self) -> Points:
        """Every local maximum, the highest first. γ = 0 is one if ℓ falls from there."""
        scan = self.scan()
        rises = scan.slope > 0
        ratios = [] if rises[0] else [0.0]
        for k in np.flatnonzero(rises[:-1] & ~rises[1:]):
            ratios.append(one_dimension.root(lambda ratio: self.at([ratio]).slope[0], *scan.ratio[k : k + 2]))
        found = self.at(ratios)
        order = np.argsort(-found.log_likelihood)
        return Points(*(field[order] for field in found))


def _joined(parts: list[Points]) -> Points:
    return Points(*map(np.concatenate, zip(*parts, strict=True)))
