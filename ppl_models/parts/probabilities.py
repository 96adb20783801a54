"""Probabilities that sum to one, with Dirichlet priors."""

from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from ppl_models.arrays import Array, Tensor
from ppl_models.parts.declaration import Declaration, Start, arrange, declare
from ppl_models.priors import PriorError, Priors


def table_of_level(levels: Sequence[int]) -> Array:
    """Tables of these sizes lie end to end: which one does each position belong to?"""
    return np.repeat(np.arange(len(levels)), levels)


def table_sums(values: Array, table: Array) -> Array:
    """At each position along the last axis, the sum over its own table."""
    if not len(table):
        return values
    return np.add.reduceat(values, np.flatnonzero(np.diff(table, prepend=-1)), axis=-1)[..., table]


def concentration(name: str, levels: Sequence[int], priors: Priors, stack: tuple[int, ...] = ()) -> Array:
    """The Dirichlet parameters. Every prior on offer is a Dirichlet, so a choice of prior changes only this array."""
    table = table_of_level(levels)
    alpha = np.full((*stack, len(table)), {"default": priors.smoothing, "flat": 1.0, "jeffreys": 0.5}[priors.preset])
    if whole := priors.group(name):
        given = whole.arguments.get("a", list(whole.arguments.values())[::-1])
        listed = isinstance(given, list)
        if whole.family not in ("Dirichlet", "Beta") or (listed and not _lists_each_level(given, levels)):
            sizes = " or ".join(map(str, sorted(set(levels))))
            raise PriorError(
                f"{whole} does not fit {name}, a table of {sizes} probabilities: "
                "write Dirichlet(a) with one number, or with a list of one number for each level."
            )
        alpha[...] = np.tile(given, len(levels)) if listed else given
    done = set()
    for position, prior in priors.single(name).items():
        *group, level = np.unravel_index(position, alpha.shape)
        if prior.family != "Beta" or (*group, table[level]) in done:
            raise PriorError(f"{prior} does not fit {name}: one probability in each table may have a prior, a Beta.")
        done.add((*group, table[level]))
        alpha[(*group, table == table[level])] = prior.arguments["beta"] / (levels[table[level]] - 1)
        alpha.flat[position] = prior.arguments["alpha"]
    return alpha


def _lists_each_level(given: list, levels: Sequence[int]) -> bool:
    return {len(given)} == set(levels) and not any(isinstance(item, list) for item in given)


def _in_words(alpha: Array, table: Array) -> Array:
    others = table_sums(alpha, table) - alpha
    if np.ptp(alpha) == 0:
        return np.full(alpha.shape, f"Dirichlet({alpha.flat[0]:g})", dtype=object)
    return np.vectorize(lambda a, b: f"Beta({a:g}, {b:g}), within a Dirichlet", "O")(alpha, others)


class StickBreaking(Transform):
    """Probabilities as the log-odds of the share that each takes of what remains. Under a Dirichlet these are
    independent, which PyMC's usual coordinates are far from in a large table."""

    name, ndim_supp = "sticks", 1

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return pt.log(value[..., :-1]) - pt.log(value[..., ::-1].cumsum(axis=-1)[..., -2::-1])

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return pt.exp(self._log_probabilities(value))

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return self._log_probabilities(value).sum(axis=-1)

    @staticmethod
    def _log_probabilities(value: Tensor) -> Tensor:
        zero = pt.zeros((*tuple(value.shape)[:-1], 1))
        log_taken, log_remaining = -pt.softplus(-value), -pt.softplus(value).cumsum(axis=-1)
        return pt.concatenate([log_taken, zero], axis=-1) + pt.concatenate([zero, log_remaining], axis=-1)


def dirichlet(name: str, alpha: Tensor) -> Tensor:
    """One table."""
    single = len(alpha.get_value()) == 1  # a lone component has weight 1, and nothing to infer
    declaration = Declaration(
        (alpha,),
        start=lambda value, _: {name: Start(value)},
        describe=lambda known: _in_words(known, np.zeros(len(known), dtype=int)),
        probability=True,
    )
    p = pt.ones_like(alpha) if single else pm.Dirichlet(name, alpha, default_transform=StickBreaking())
    return declare(name, p, declaration)


def dirichlet_tables(name: str, alpha: Tensor, table: Tensor) -> Tensor:
    """For each row of alpha, independent Dirichlet tables of any sizes, end to end. Returns log probabilities.

    Each table is a stick broken from the left: level j takes a Beta(αⱼ, Σ later α) share of what remains, and the
    last level takes the rest. That is a Dirichlet, and a thousand tables need no more variables than one.
    """
    first, last = pt.searchsorted(table, table), pt.searchsorted(table, table, side="right") - 1
    breaks = (pt.arange(table.shape[0]) < last).astype("int64")
    at = breaks.nonzero()[0]
    running = alpha.cumsum(axis=1)
    share = pm.Beta(f"{name}_shares", alpha[:, at], (running[:, last] - running)[:, at])

    order, zero = breaks.cumsum() * breaks, pt.zeros((alpha.shape[0], 1))
    log_taken, log_left = arrange([zero, pt.log(share)], order), arrange([zero, pt.log1p(-share)], order)
    before = log_left.cumsum(axis=1) - log_left
    log_remaining = before - before[:, first]
    log_p = log_taken + log_remaining

    def start(value: Array, last: Array, at: Array, *_: Array) -> dict[str, Start]:
        total = value.cumsum(axis=1)
        return {f"{name}_shares": Start(value[:, at] / (total[:, last] - total + value)[:, at])}

    def describe(_last: Array, _at: Array, alpha: Array, table: Array) -> Array:
        return _in_words(alpha, table)

    log_jacobian = log_remaining[:, at].sum()
    declaration = Declaration((last, at, alpha, table), start, describe, log_jacobian, log_jacobian, probability=True)
    declare(name, pt.exp(log_p), declaration)
    return log_p


def indicators(codes: Array, levels: Sequence[int]) -> Array:
    """One column for each level of each table, holding 1 where the row has that level."""
    marks = np.zeros((len(codes), sum(levels)))
    np.put_along_axis(marks, codes.astype(int) + np.cumsum([0, *levels])[:-1], 1.0, axis=1)
    return marks


def indicator_draws(rng: np.random.Generator, log_p: Array, table: Array) -> Array:
    """For each row of log_p, one level from each table: the one whose log p plus Gumbel noise is largest."""
    noisy = log_p + rng.gumbel(size=log_p.shape)
    best = np.maximum.reduceat(noisy, np.flatnonzero(np.diff(table, prepend=-1)), axis=-1)
    return (noisy == best[..., table]).astype(float)
