"""Regression coefficients: independent normal priors on the orthogonalised design.

If X / √n = Q R, the coefficients of the orthonormal columns Q are R β. Giving each of those a N(0, s) prior makes

    β = mean + root @ z,    z ~ N(0, I),    root = s R⁻¹,    cov(β) = s² (XᵀX / n)⁻¹.

With an intercept this says that the slopes have covariance s² cov(predictors)⁻¹, and that the centred intercept is
independent of them with standard deviation s. So the prior is as weak along year² as along year.
"""

import numpy as np
import pymc as pm
from scipy.linalg import solve_triangular

from ppl_models.arrays import Array, Named, Tensor
from ppl_models.parts.custom import custom_priors, relabel, remaining
from ppl_models.parts.declaration import Declaration, Start, declare, spell
from ppl_models.preparation.compression import triangular_root
from ppl_models.preparation.requirements import require_independent_columns
from ppl_models.priors import Priors


def intercept_column(X: Array) -> int | None:
    suspects = np.flatnonzero((X[:64] == X[0]).all(axis=0) & (X[0] != 0))
    return next((int(j) for j in suspects if (X[:, j] == X[0, j]).all()), None)


def coefficient_scales(X: Array, weights: Array, centre: float, spread: float, priors: Priors) -> Named:
    """The prior of β as `mean + root @ z + carry @ (the coefficients that have priors of their own)`."""
    p, intercept = X.shape[1], intercept_column(X)
    slopes = np.array([j for j in range(p) if j != intercept], dtype=int)
    own = [j for custom in custom_priors("beta", priors, slopes) for j in custom.positions]
    R = triangular_root([X], weights) / np.sqrt(weights.sum())
    require_independent_columns(R)
    anchor = [] if intercept is None else [intercept]
    free = anchor + [j for j in slopes if j not in own]
    mean, root, carry = np.zeros(p), np.zeros((p, len(free))), np.eye(p)[:, own]
    if free:
        factor = np.linalg.qr(R[:, free], mode="r")
        root[free] = spread * solve_triangular(factor * np.sign(np.diag(factor))[:, None], np.eye(len(free)))
    if intercept in own:
        root[intercept] = 0
        root = root[:, 1:]
    elif intercept is not None:
        mean[intercept] = centre / X[0, intercept]
        carry[intercept] = -(weights @ X[:, own]) / weights.sum() / X[0, intercept]
    unit = spread / np.linalg.norm(R, axis=0)
    return {"beta_mean": mean, "beta_root": root, "beta_carry": carry, "beta_unit": unit, "slopes": slopes}


def coefficients(name: str, d: Tensor, priors: Priors, jeffreys: str = "Flat") -> Tensor:
    """β, from the data containers made of `coefficient_scales`. Both objective presets start from a flat prior;
    a model that adds a potential to make Jeffreys' says what it is."""
    customs = custom_priors(name, priors, d.slopes.get_value())
    family = pm.Normal if priors.preset == "default" else pm.Flat
    beta = d.beta_mean
    if d.beta_root.get_value().size:
        beta = beta + d.beta_root @ family(f"{name}_z", shape=d.beta_root.shape[1])
    if customs:
        beta = beta + d.beta_carry @ pm.math.concatenate([custom.variable() for custom in customs])

    def start(value: Array, mean: Array, root: Array, carry: Array, unit: Array) -> dict[str, Start]:
        starts = {custom.name: custom.start(value, unit) for custom in customs}
        own = np.concatenate([np.zeros(0), *(start.value for start in starts.values())])
        rest = remaining(len(value), customs)
        return starts | {f"{name}_z": Start(np.linalg.solve(root[rest], (value - mean - carry @ own)[rest]))}

    def describe(mean: Array, root: Array, carry: Array, unit: Array) -> Array:
        texts = spell("Normal", mean, np.linalg.norm(root, axis=1))
        if (centred := carry.any(axis=1)).any():
            texts[centred] += " with the predictors that have priors of their own at their means"
        objective = {"flat": "Flat", "jeffreys": jeffreys}.get(priors.preset)
        return relabel(np.full(len(mean), objective) if objective else texts, customs)

    return declare(name, beta, Declaration((d.beta_mean, d.beta_root, d.beta_carry, d.beta_unit), start, describe))
