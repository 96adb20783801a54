"""Softmax regression. Frequentist twin: mle_reference.softmax.

    the difference of two classes' β ~ as in `logistic`, with one width of the Student t for all classes
    the first class's β              = 0
    y                                ~ Categorical(softmax(X β))

`beta` has a row for each class but the first. `preparation.class_coefficients` makes the prior.
Jeffreys' prior is the root of the determinant of the information. Its MAP is Firth's estimate.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Named, Tensor, as_columns, row_weights
from ppl_models.parts import MvNormal, MvStudentT, coefficients, containers, weighted
from ppl_models.preparation import propriety
from ppl_models.preparation.class_coefficients import class_scales
from ppl_models.preparation.compression import rows_to_keep
from ppl_models.preparation.log_odds import JEFFREYS
from ppl_models.preparation.near_maximum import near_maximum
from ppl_models.preparation.propriety import Improper
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks
from ppl_models.summaries import families


def build(
    X: Array,
    y: Array,
    classes: int,
    *,
    weights: Array | None = None,
    priors: Priors = DEFAULT,
    scales: Named | None = None,
) -> pm.Model:
    """The PyMC model of classes y, numbered from 0, given a design X (n, p) that includes any intercept."""
    X = as_columns(X)
    y = np.asarray(y, dtype=int)
    scales = scales or prior_scales(X, y, classes, weights=row_weights(weights, len(y)), priors=priors)
    with pm.Model() as model:
        data = containers(X=X, y=y, **scales)
        terms = MvNormal(data.beta_root), MvStudentT(3.0, data.beta_t_root)  # intercepts and levels; slopes
        shape = (classes - 1, -1)
        beta = coefficients("beta", data.beta_mean, *terms, data=data, priors=priors, jeffreys=JEFFREYS, shape=shape)
        if priors.preset == "jeffreys":
            pm.Potential("jeffreys", _log_det_information(beta @ data.design.T, data.orthogonal, classes) / 2)
        # This is pm.Categorical("y", logit_p=…) with a first logit of 0. It is quicker, and rounds no probability to 0.
        log_odds = (beta @ data.X.T).T
        pm.CustomDist("y", log_odds, logp=_logp, random=_draw, signature="(k)->()", dtype="int64", observed=data.y)
    return weighted(model, weights)


def _log_total(eta: Tensor) -> Tensor:
    """log(1 + Σ exp η) for each row, from the log odds (class but the first, row), in a form that cannot overflow."""
    largest = pt.maximum(eta.max(axis=0), 0)
    return largest + pt.log(pt.exp(-largest) + pt.exp(eta - largest).sum(axis=0))


def _logp(y: Tensor, log_odds: Tensor) -> Tensor:
    eta = log_odds.T
    is_class = pt.eq(1 + pt.arange(eta.shape[0])[:, None], y).astype("float64")
    return (is_class * eta).sum(axis=0) - _log_total(eta)


def _draw(log_odds: Array, rng: np.random.Generator, size: tuple[int, ...] | None) -> Array:
    """The class whose logit is largest once Gumbel noise is added, which is a draw from the softmax."""
    logits = np.insert(log_odds, 0, 0.0, axis=-1)
    shape = logits.shape if size is None else (*size, logits.shape[-1])
    return (logits + rng.gumbel(size=shape)).argmax(axis=-1)


def _log_det_information(eta: Tensor, orthogonal: Tensor, classes: int) -> Tensor:
    """log det H, up to a constant. H has the block Σ pₖ xxᵀ for each class on its diagonal, less Σ pₖpⱼ xxᵀ in all."""
    p = pt.exp(eta - _log_total(eta))
    size = (classes - 1) * orthogonal.shape[1]
    p_times_x = (p[:, None] * orthogonal.T).reshape((size, -1))
    of_class = pt.arange(size) // orthogonal.shape[1]
    on_diagonal = pt.eq(of_class[:, None], of_class) * (p_times_x @ pt.tile(orthogonal, (1, classes - 1)))
    return pt.log(pt.linalg.det(classes * (on_diagonal - p_times_x @ p_times_x.T)))


def prior_scales(X: Array, y: Array, classes: int, *, weights: Array, priors: Priors) -> Named:
    return class_scales(X, weights, classes, priors)


def compress(X: Array, y: Array, classes: int, *, weights: Array) -> Named:
    """The distinct rows, each with its total weight."""
    y = np.asarray(y, dtype=int)
    rows, totals = rows_to_keep(X, y, weights)
    return {"X": X[rows], "y": y[rows], "weights": totals}


def starts(rows: Named, scales: Named) -> list[Named]:
    zeros = np.zeros(len(scales["beta_mean"]))
    if not scales["beta_carry"].size:
        return [{"beta": zeros}]
    X, y, weights = rows["X"], rows["y"], rows["weights"]  # the user's priors may be in conflict with these
    start = zeros.reshape(-1, X.shape[1])
    return [{"beta": near_maximum(families.categorical, X, y, weights=weights, start=start)}]


def improper(rows: Named, scales: Named, priors: Priors) -> Improper | None:
    """It is improper if flat coefficients can grow so that no row's class loses log odds against any other."""
    flat, one_sided = propriety.flat_coefficients(scales, priors)
    if not flat:
        return None
    X, y = rows["X"], rows["y"]
    unit = np.eye(len(scales["beta_mean"]) // X.shape[1] + 1)[:, 1:]
    row, other = np.nonzero(y[:, None] != np.arange(len(unit)))
    of_class, column = np.divmod(flat, X.shape[1])
    margins = (unit[y[row]] - unit[other])[:, of_class] * X[np.ix_(row, column)]
    if propriety.separable(margins, np.ones(len(row)), one_sided):
        return Improper("the classes are separated along coefficients whose prior is flat", has_mode=False)
    return None


HOOKS = Hooks(prior_scales, starts, compress, improper, family=families.categorical, is_concave=True)
