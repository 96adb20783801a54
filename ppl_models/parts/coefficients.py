"""Regression coefficients with one joint prior, of which the user may replace any part.

    β = mean + Σ root @ z + carry @ (the coefficients that have priors of their own)

Each term of the sum is a multivariate normal or Student t, written as a matrix times a spherical variable z. Sampling
z and not β keeps that accurate when the predictors are nearly collinear. `carry` puts the user's coefficients in their
places, and adjusts the intercept for their predictors' means. `preparation.regression` makes the arrays.
"""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Tensor
from ppl_models.parts.custom import custom_priors, remaining, with_custom_texts
from ppl_models.parts.declaration import Declaration, Start, declare, spell
from ppl_models.priors import Priors


@dataclass(frozen=True)
class MvNormal:
    """Normal(0, covariance root rootᵀ)."""

    root: Tensor
    suffix: ClassVar = "z"

    def spherical(self, name: str) -> Tensor:
        return pm.Normal(name, shape=self.root.shape[1])

    def in_words(self, mean: Array, scale: Array) -> Array:
        return spell("Normal", mean, scale)


@dataclass(frozen=True)
class MvStudentT:
    """StudentT(nu, 0, scale matrix root rootᵀ): a normal whose overall width is learnt from the data."""

    nu: float
    root: Tensor
    suffix: ClassVar = "t"

    def spherical(self, name: str) -> Tensor:
        # This is pm.MvStudentT(name, nu, scale=the identity), without solving a system by that identity at each point.
        zeros = pt.zeros(self.root.shape[1])
        return pm.CustomDist(name, zeros, self.nu, logp=_student_logp, random=_student_draw, signature="(p),()->(p)")

    def in_words(self, mean: Array, scale: Array) -> Array:
        return spell("StudentT", self.nu, mean, scale)


def _student_logp(z: Tensor, zeros: Tensor, nu: Tensor) -> Tensor:
    size = zeros.shape[-1].astype("float64")
    constant = pt.gammaln((nu + size) / 2) - pt.gammaln(nu / 2) - size / 2 * pt.log(nu * np.pi)
    return constant - (nu + size) / 2 * pt.log1p(pt.sqr(z).sum(axis=-1) / nu)


def _student_draw(zeros: Array, nu: Array, rng: np.random.Generator, size: tuple[int, ...] | None) -> Array:
    shape = () if size is None else tuple(size)
    return rng.standard_normal((*shape, zeros.shape[-1])) / np.sqrt(rng.chisquare(nu, (*shape, 1)) / nu)


def coefficients(
    name: str,
    mean: Tensor,
    *terms: MvNormal | MvStudentT,
    data: SimpleNamespace,
    priors: Priors,
    jeffreys: str = "Flat",
    shape: tuple[int, int] | None = None,
) -> Tensor:
    """β = mean + the sum of the terms. `data` holds the containers made by `preparation.regression`.

    Both objective presets start from a flat prior. A model that adds a potential to make Jeffreys' prior describes
    it in `jeffreys`. β is a vector, unless it is given another `shape`.
    """
    customs = custom_priors(name, priors, data.slopes.get_value())
    used = {f"{name}_{term.suffix}": term for term in terms if term.root.get_value().size}
    beta = mean
    for label, term in used.items():
        z = term.spherical(label) if priors.preset == "default" else pm.Flat(label, shape=term.root.shape[1])
        beta = beta + term.root @ z
    if customs:
        beta = beta + data.beta_carry @ pm.math.concatenate([custom.variable() for custom in customs])

    def start(value: Array, mean: Array, carry: Array, unit: Array, *roots: Array) -> dict[str, Start]:
        value = value.ravel()
        starts = {custom.name: custom.start(value, unit) for custom in customs}
        if not roots:
            return starts
        own = np.concatenate([np.zeros(0), *(start.value for start in starts.values())])
        rest = remaining(len(value), customs)
        z = np.linalg.solve(np.hstack(roots)[rest], (value - mean - carry @ own)[rest])
        pieces = np.split(z, np.cumsum([root.shape[1] for root in roots])[:-1])
        return starts | {label: Start(piece) for label, piece in zip(used, pieces, strict=True)}

    def describe(mean: Array, carry: Array, unit: Array, *roots: Array) -> Array:
        texts = np.full(len(mean), jeffreys if priors.preset == "jeffreys" else "Flat", dtype=object)
        if priors.preset == "default":
            described = np.zeros(len(mean), dtype=bool)
            for term, root in zip(used.values(), roots, strict=True):
                here = root.any(axis=1)
                words = term.in_words(np.where(described, 0.0, mean), np.linalg.norm(root, axis=1))
                texts[here] = np.where(described, texts + " + " + words, words)[here]
                described |= here
            texts[carry.any(axis=1)] += " with the predictors that have priors of their own at their means"
        return with_custom_texts(texts, customs)

    inputs = (mean, data.beta_carry, data.beta_unit, *(term.root for term in used.values()))
    return declare(name, beta.reshape(shape) if shape else beta, Declaration(inputs, start, describe))
