"""Covariance matrices: an inverse Wishart, built from its Bartlett factors.

Let Ψ = L Lᵀ, and let A be lower triangular with Aᵢᵢ² = cᵢ ~ χ²(ν − i + 1) and standard normals below the diagonal. Then

    Σ⁻¹ = Tᵀ T,    T = Aᵀ L⁻¹,    gives    Σ ~ InverseWishart(ν, Ψ),

and log |∂Σ / ∂(c, normals)| = −Σᵢ (d + 2 + i) log(cᵢ) / 2 + constant. It is proper if ν > d − 1.
The density vanishes at singular matrices, and the likelihood needs only T, so nothing is inverted while sampling.
"""

from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Named, Tensor
from ppl_models.parts.declaration import Declaration, Start, arrange, declare, spell
from ppl_models.priors import PriorError, Priors


class Covariance(NamedTuple):
    matrix: Tensor  # Σ
    whitener: Tensor  # T
    log_det: Tensor  # log |T|


def covariance_scales(scale: Array, priors: Priors, nu: Array | None = None) -> Named:
    """ν and Ψ for one matrix or a stack of them: `nu` (by default d + 2) and `scale`, or the user's own."""
    d = scale.shape[-1]
    prior = priors.group("cov")
    if priors.single("cov") or (prior and prior.family != "InverseWishart"):
        raise PriorError("A covariance matrix takes one prior as a whole: write cov=InverseWishart(nu, scale).")
    if prior is None:
        return {"cov_nu": d + 2.0 if nu is None else nu, "cov_scale": scale}
    try:
        given = np.array(prior.arguments["scale"], dtype=float)
        given = given if given.ndim == 2 else np.diag(np.broadcast_to(given, d))
        fits = given.shape == (d, d) and (given == given.T).all() and np.linalg.cholesky(given).any()
    except ValueError:
        fits = False
    if not fits or prior.arguments["nu"] <= d - 1:
        raise PriorError(
            f"{prior} does not fit cov: nu must be above {d - 1}, and scale must be a positive number, "
            f"a list of {d} variances or a positive definite {d} × {d} matrix."
        )
    return {"cov_nu": prior.arguments["nu"], "cov_scale": np.broadcast_to(given, scale.shape).copy()}


def inverse_wishart(name: str, nu: Tensor, scale: Tensor, priors: Priors) -> Covariance:
    """A d × d covariance Σ ~ InverseWishart(nu, scale), or a stack of them. `nu` may then be one for each.

    The flat prior is constant in Σ's entries, and Jeffreys' prior is |Σ|^(−(d + 1)/2).
    """
    covariance, declaration = _bartlett(name, nu, scale, priors)
    return covariance._replace(matrix=declare(name, covariance.matrix, declaration))


def shared_inverse_wishart(name: str, nu: Tensor, scale: Tensor, priors: Priors) -> Covariance:
    """One Σ ~ InverseWishart(nu, scale[0]), repeated to make a stack with the shape of `scale`."""
    one, of_one = _bartlett(name, nu, scale[0], priors)
    declaration = of_one._replace(
        inputs=(nu, scale),
        start=lambda value, nu, scale: of_one.start(value[0], nu, scale[0]),
        describe=lambda nu, scale: np.broadcast_to(of_one.describe(nu, scale[0]), scale.shape),
    )
    ones = pt.ones_like(scale)
    matrix = declare(name, one.matrix * ones, declaration)
    return Covariance(matrix, one.whitener * ones, one.log_det * ones[:, 0, 0])


def inverse_gammas(name: str, nu: Tensor, scale: Tensor, priors: Priors) -> Covariance:
    """A stack of diagonal covariances. Each variance is InverseGamma(ν/2, Ψⱼⱼ/2): the inverse Wishart of one column."""
    preset = "default" if priors.group(name) else priors.preset
    psi = pt.diagonal(scale, axis1=-2, axis2=-1)
    if preset == "default":
        variance = pm.InverseGamma(f"{name}_variances", nu / 2, psi / 2)
    else:
        variance = pm.HalfFlat(f"{name}_variances", shape=psi.shape)
    if preset == "jeffreys":
        pm.Potential(f"{name}_jeffreys", -pt.log(variance).sum())

    def start(value: Array, nu: Array, scale: Array) -> dict[str, Start]:
        return {f"{name}_variances": Start(np.diagonal(value, axis1=-2, axis2=-1))}

    def describe(nu: Array, scale: Array) -> Array:
        if preset == "default":
            return spell("InverseGamma", nu[..., None] / 2, scale / 2)
        return np.full(scale.shape, "Flat" if preset == "flat" else f"Jeffreys: {name}^-1", dtype=object)

    log_base = -2 * pt.log(variance).sum() if preset == "default" else 0.0  # as for an inverse Wishart with d = 1
    identity = pt.eye(scale.shape[-1])
    matrix = declare(name, variance[..., None] * identity, Declaration((nu, scale), start, describe, log_base=log_base))
    return Covariance(matrix, identity / pt.sqrt(variance)[..., None], -pt.log(variance).sum(axis=-1) / 2)


def _bartlett(name: str, nu: Tensor, scale: Tensor, priors: Priors) -> tuple[Covariance, Declaration]:
    """The free variables of `inverse_wishart`, the covariance that they make, and its declaration."""
    preset = "default" if priors.group(name) else priors.preset
    stack = tuple(scale.shape)[:-2]
    d = scale.shape[-1]
    i = pt.arange(d)
    diagonal, below = (*stack, d), (*stack, d * (d - 1) // 2)
    if preset == "default":
        c = pm.Gamma(f"{name}_chi2", (nu[..., None] - i) / 2, 0.5, shape=diagonal)  # χ²(ν − i), as i counts from 0 here
        normals = pm.Normal(f"{name}_normals", shape=below)
    else:
        c = pm.HalfFlat(f"{name}_chi2", shape=diagonal)
        normals = pm.Flat(f"{name}_normals", shape=below)
    log_jacobian = -((d + 3 + i) / 2 * pt.log(c)).sum()
    if preset == "flat":
        pm.Potential(f"{name}_flat", log_jacobian)
    elif preset == "jeffreys":
        pm.Potential(f"{name}_jeffreys", log_jacobian + (d + 1) / 2 * pt.log(c).sum())

    row, column = i[:, None], i[None, :]
    order = pt.where(row > column, 1 + d + row * (row - 1) // 2 + column, pt.where(pt.eq(row, column), 1 + row, 0))
    A = arrange([pt.zeros((*stack, 1)), pt.sqrt(c), normals], order)
    L = pt.linalg.cholesky(scale)
    sd = pt.diagonal(L, axis1=-2, axis2=-1)
    whitener = A.mT @ (pt.linalg.inv(L / sd[..., None]) / sd[..., None, :])
    root = L @ pt.linalg.inv(A).mT
    log_det = pt.log(c).sum(axis=-1) / 2 - pt.log(sd).sum(axis=-1)

    def start(value: Array, nu: Array, scale: Array) -> dict[str, Start]:
        standard = np.linalg.solve(np.linalg.cholesky(value), np.linalg.cholesky(scale))
        factor = np.linalg.cholesky(standard.mT @ standard)
        rows, columns = np.tril_indices(scale.shape[-1], -1)
        chi2 = np.diagonal(factor, axis1=-2, axis2=-1) ** 2
        return {f"{name}_chi2": Start(chi2), f"{name}_normals": Start(factor[..., rows, columns])}

    def describe(nu: Array, scale: Array) -> Array:
        words = {"flat": "Flat", "jeffreys": f"Jeffreys: det({name})^(-{(scale.shape[-1] + 1) / 2:g})"}
        spelt = np.vectorize(lambda degrees, entry: f"InverseWishart({degrees:g}), scale entry {entry:.4g}", "O")
        return (
            np.full(scale.shape, words[preset], dtype=object) if preset in words else spelt(nu[..., None, None], scale)
        )

    # The check of prior sensitivity raises the prior to a power (power-scaling), but leaves this part alone. The rest
    # is the likelihood of ν − d − 1 imagined rows, so the power changes their number.
    log_base = ((d - 1 - i) / 2 * pt.log(c)).sum() if preset == "default" else log_jacobian
    declaration = Declaration((nu, scale), start, describe, log_jacobian, log_base)
    return Covariance(root @ root.mT, whitener, log_det), declaration
