"""The prior of a softmax regression's coefficients, made from that of one logistic regression.

Give each class, the first included, coefficients γₖ of its own, all alike beforehand, and let βₖ = (γₖ − γ₀)/√2. Any
two classes are then compared under the logistic regression's prior, so it does not matter which class comes first.
"""

from dataclasses import replace

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.parts.custom import custom_priors
from ppl_models.preparation.log_odds import preset_scales
from ppl_models.preparation.regression import intercept_column
from ppl_models.priors import Priors


def class_scales(X: Array, weights: Array, classes: int, priors: Priors) -> Named:
    """The arrays of `preset_scales`, for the coefficients of every class but the first, one class after another."""
    others, columns = classes - 1, X.shape[1]
    one = preset_scales(X, weights, priors if priors.preset == "jeffreys" else _of_one_class(X, others, priors))
    slopes = (columns * np.arange(others)[:, None] + one["slopes"]).ravel()
    own = [j for custom in custom_priors("beta", priors, slopes) for j in custom.positions]

    # The user's priors replace coefficients of centred predictors, whose intercept is independent of their slopes.
    normal, student = one["beta_root"].copy(), one["beta_t_root"].copy()
    of_one_class = np.eye(columns)
    if (intercept := intercept_column(X)) is not None:
        normal[intercept, 1:] = student[intercept] = 0
        of_one_class[intercept, one["slopes"]] = -(weights @ X)[one["slopes"]] / weights.sum() / X[0, intercept]
    uncentre = np.kron(np.eye(others), of_one_class)
    uncentre[own] = np.eye(others * columns)[own]

    differences = np.linalg.cholesky((np.eye(others) + 1) / 2)
    return one | {
        "beta_mean": np.zeros(others * columns),
        "beta_root": uncentre @ _without(np.kron(differences, normal), own),
        "beta_t_root": uncentre @ _without(np.kron(differences, student), own),
        "beta_carry": uncentre[:, own],
        "beta_unit": np.tile(one["beta_unit"], others),
        "slopes": slopes,
    }


def _of_one_class(X: Array, others: int, priors: Priors) -> Priors:
    """The preset, with a prior on each slope that has a proper one in every class, and so needs no preset's."""
    columns = X.shape[1]
    intercept = intercept_column(X)
    slopes = [j for j in range(columns) if j != intercept]
    positions = columns * np.arange(others)[:, None] + np.array(slopes, dtype=int)
    proper = {j: prior for j, prior in priors.own("beta", positions.ravel()).items() if not prior.improper}
    covered = [j for j, of_slope in zip(slopes, positions.T, strict=True) if all(k in proper for k in of_slope)]
    return replace(priors, custom={("beta", j): str(proper[j]) for j in covered})


def _without(root: Array, positions: list[int]) -> Array:
    """A root, of full column rank, that gives these coefficients no variance and leaves the others' covariance."""
    if not positions:
        return root
    kept = np.setdiff1d(np.flatnonzero(root.any(axis=1)), positions)
    smaller = np.zeros((len(root), len(kept)))
    if len(kept):
        smaller[kept] = np.linalg.qr(root[kept].T, mode="r").T
    return smaller
