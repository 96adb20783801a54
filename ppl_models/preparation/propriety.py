"""When a posterior has infinite mass. Each function gives the reason, or None if the posterior is proper."""

from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.preparation.groups import Groups
from ppl_models.preparation.triangular import triangular_root
from ppl_models.priors import Priors


class Improper(NamedTuple):
    reason: str
    has_mode: bool  # whether it is still worth looking for a MAP


TOO_FEW_ROWS = Improper("there are too few rows to pin down a spread under a prior of infinite mass", has_mode=True)
# With no residual, the likelihood tends to a constant as σ falls to 0. The integral of 1/σ is infinite there.
NO_RESIDUAL = Improper(
    "no residual is left to measure sigma, so under Jeffreys' prior all of its mass runs off to 0", has_mode=False
)


def always_proper(rows: Named, scales: Named, priors: Priors) -> None:
    """The default, for a model whose posterior is proper under every prior on offer."""


def of_normal_sigma(rows: Array | float, flat_means: Array | int, priors: Priors) -> Improper | None:
    """Why the posterior of a normal's σ is improper, if it is.

    With the flat means integrated out, the likelihood falls as σ^−(rows − flat means) for large σ. Under a flat prior
    that power must exceed 1, and under Jeffreys' 1/σ it must exceed 0.
    """
    rows = np.atleast_1d(rows)
    is_improper = priors.improper("sigma", rows.size).reshape(rows.shape)
    is_jeffreys = priors.is_jeffreys("sigma", rows.size).reshape(rows.shape)
    if (is_improper & (rows - flat_means <= np.where(is_jeffreys, 0, 1))).any():
        return TOO_FEW_ROWS
    return NO_RESIDUAL if (is_jeffreys & (rows <= 1)).any() else None


def of_random_intercept(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    """Why a multilevel model's posterior is improper, if it is. `rows` come from `preparation.rotation`.

    For large τ the likelihood falls as τ^−(groups − the flat coefficients that no contrast within a group measures).
    """
    is_contrast = rows["size"] == 0
    observations = rows["weights"].sum().round(6)
    groups = rows["weights"][~is_contrast].sum().round(6)
    X = rows["X"]
    flat = priors.improper("beta", X.shape[1])
    for j in set(range(X.shape[1])) - {*scales["slopes"], *priors.single("beta")}:  # the intercept keeps the preset's
        flat[j] = priors.preset != "default"
    flat_tau = priors.improper("tau", 1)[0]
    if flat_tau and groups - (flat.sum() - _rank_within(X[:, flat], is_contrast)) <= 1:
        return Improper("there are too few groups to pin down tau under a prior of infinite mass", has_mode=True)
    if "noise" in rows:
        return None
    rank = _rank_within(X, is_contrast)
    is_exact = _rank_within(np.column_stack([X, rows["y"]]), is_contrast) == rank < observations - groups
    if is_exact and not priors.avoids_zero("sigma", 0, by_default=False):
        return Improper("the rows of each group fit exactly, so all of its mass runs off to sigma = 0", has_mode=False)
    if rank >= observations - groups and priors.is_jeffreys("sigma")[0]:
        return NO_RESIDUAL
    return of_normal_sigma(observations, flat.sum() + flat_tau, priors)


def _rank_within(columns: Array, is_contrast: Array) -> int:
    """In how many independent ways the columns vary within the groups."""
    within = np.linalg.qr(columns)[0][is_contrast]
    return int(np.count_nonzero(np.linalg.svd(within, compute_uv=False) > 1e-11))


def of_covariances(groups: Groups, priors: Priors) -> Improper | None:
    """Why the posterior of some group's covariance is improper, if it is.

    Under the objective priors, Σ is inverse Wishart with n − 1 (Jeffreys) or n − d − 2 degrees of freedom.
    """
    if priors.preset == "default" or priors.group("cov"):
        return None
    d = groups.mean.shape[1]
    needed = d + 1 if priors.preset == "jeffreys" else 2 * d + 2
    regular = bool(groups.regular.all())
    if (groups.rows.round(6) < needed).any():
        return Improper(f"under {priors.preset} priors a covariance of {d} columns needs {needed} rows", regular)
    return None if regular else Improper(f"under {priors.preset} priors a singular covariance attracts its mass", False)


def flat_coefficients(scales: Named, priors: Priors) -> tuple[list[int], Array]:
    """The positions in `beta` whose prior is flat, and which of those are held above 0."""
    own = priors.own("beta", scales["slopes"])
    positions = range(len(scales["beta_mean"]))
    flat = [j for j in positions if (own[j].improper if j in own else priors.preset == "flat")]
    return flat, np.array([j in own and own[j].lower == 0 for j in flat], dtype=bool)


def separable(X: Array, y: Array, one_sided: Array) -> bool:
    """Whether some direction b ≠ 0 has (2y − 1) x·b ≥ 0 in every row, and b ≥ 0 where `one_sided`.

    The linear programme is solved on some of the rows, adding those that its answer gets wrong.
    """
    from scipy.optimize import linprog

    basis = np.linalg.inv(triangular_root([X], np.ones(len(X))))
    margins = (2.0 * y - 1)[:, None] * (X @ basis)
    total = margins.sum(axis=0)
    constraints = np.vstack([basis[one_sided], margins])
    constraints /= np.linalg.norm(constraints, axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
    active = np.arange(min(len(constraints), 500 + 5 * X.shape[1]))
    while True:
        b = linprog(-total, A_ub=-constraints[active], b_ub=np.zeros(len(active)), bounds=(-1, 1)).x
        slack = constraints @ b
        wrong = np.setdiff1d(np.flatnonzero(slack < -1e-9), active)
        if not len(wrong):
            return bool(total @ b > 1e-6)
        active = np.append(active, wrong[np.argsort(slack[wrong])[:500]])
