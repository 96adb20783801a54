"""Whether a latent-class model is identifiable, and the covariance of its estimates if so."""

from collections.abc import Sequence

import numpy as np

from mle_reference.numerics import level_tables
from mle_reference.numerics.arrays import EPSILON, Codes, Matrix, Vector
from mle_reference.uncertainty import observed_information
from mle_reference.uncertainty.delta_method import Part, Reparameterised


def inverse(p: Matrix, levels: Sequence[int], codes: Codes, r: Matrix, w: Vector) -> Reparameterised:
    """The inverse of the observed information at a maximum, whose responsibilities `r` have shape (n, K).

    The free coordinates are the log-odds of each level against its column's likeliest, with scores 1[x = level] − p.
    Probabilities of 0 or 1 are held fixed. A missing answer, coded −1, has no score and adds no information.
    """
    column = level_tables.column_of_level(levels)
    same_column = column[:, None] == column
    free, jacobians = [], []
    for own_p in p:
        likeliest = np.lexsort((-own_p, column))[level_tables.first_levels(levels)]
        free.append(np.setdiff1d(np.flatnonzero(own_p), likeliest))
        slopes = np.diag(own_p) - np.where(same_column, np.outer(own_p, own_p), 0)  # of p in all the log-odds
        jacobians.append(slopes[:, free[-1]])

    def scores(k: int, rows: slice) -> Matrix:
        is_answered = codes[rows].T[column[free[k]]] >= 0
        return level_tables.indicators(codes[rows], levels)[free[k]] - np.where(is_answered, p[k, free[k], None], 0)

    answered = (r.T * w) @ (codes >= 0) / (w @ r)[:, None]  # the share of each class that answers each column
    fisher = [jacobians[k][own] * answered[k, column[own]] for k, own in enumerate(free)]
    found = observed_information.inverse(scores, fisher, r.T, w)
    of_p = [Part(own, jacobian) for own, jacobian in zip(found.components, jacobians, strict=True)]
    return Reparameterised(found.matrix, [found.weights, *of_p])


def is_identifiable(p: Matrix, levels: Sequence[int]) -> bool:
    """Whether classes with these probabilities, and positive weights, are locally identifiable.

    Columns that identify the classes identify every other column too, so the few in which the classes differ most are
    tried first.
    """
    contrast = np.add.reduceat(np.var(p, axis=0), level_tables.first_levels(levels))
    few = np.sort(np.argsort(-contrast)[: 8 * len(p)])
    p_of_few = p[:, np.isin(level_tables.column_of_level(levels), few)]
    return _has_full_rank(p_of_few, [levels[j] for j in few]) or _has_full_rank(p, levels)


def _has_full_rank(p: Matrix, levels: Sequence[int]) -> bool:
    """Whether the Jacobian of the answer patterns' probabilities has full rank. The patterns are never listed.

    The derivative for a class, column and level is an outer product of the class's probability vectors, with that
    column's replaced by a unit vector. So the inner product of two derivatives is a product over the columns.
    """
    column, first = level_tables.column_of_level(levels), level_tables.first_levels(levels)
    unit = np.sqrt(level_tables.proportions(np.square(p), levels))
    same_column = column[:, None] == column

    def inner_products(u: Vector, v: Vector) -> Matrix:
        log_cosine = np.log(np.maximum(np.add.reduceat(u * v, first), EPSILON**2))
        own = log_cosine[column]
        others = np.exp(log_cosine.sum() - own[:, None] - np.where(same_column, 0, own))
        return others * np.where(same_column, np.eye(len(u)), np.outer(v, u))

    values = np.linalg.eigvalsh(np.block([[inner_products(u, v) for v in unit] for u in unit]))
    needed = len(unit) * (1 + len(column) - len(first))  # the free parameters, and 1 for the weights' sum
    return bool(values[-needed] > values[-1] * len(values) * 16 * EPSILON)
