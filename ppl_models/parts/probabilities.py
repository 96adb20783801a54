"""Probabilities that sum to one, with Dirichlet priors."""

from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from ppl_models.arrays import Array, Tensor
from ppl_models.parts.declaration import Declaration, PseudoCounts, Start, arrange, declare
from ppl_models.priors import Prior, PriorError, Priors


def table_of_level(levels: Sequence[int]) -> Array:
    """The table that each position belongs to, when tables of these sizes lie end to end."""
    return np.repeat(np.arange(len(levels)), levels)


def table_starts(table: Array) -> Array:
    """The position at which each table begins."""
    return np.flatnonzero(np.diff(table, prepend=-1))


def table_sums(values: Array, table: Array) -> Array:
    """At each position along the last axis, the sum over its own table."""
    if not len(table):
        return values
    return np.add.reduceat(values, table_starts(table), axis=-1)[..., table]


def concentration(name: str, levels: Sequence[int], priors: Priors, stack: tuple[int, ...] = ()) -> Array:
    """The Dirichlet parameters. Every prior on offer is a Dirichlet, so a choice of prior changes only this array."""
    table = table_of_level(levels)
    alpha = np.full((*stack, len(table)), {"default": priors.smoothing, "flat": 1.0, "jeffreys": 0.5}[priors.preset])
    if whole := priors.group(name):
        alpha[...] = _of_whole_tables(name, whole, levels)
    done = set()
    for position, prior in priors.single(name).items():
        *group, level = np.unravel_index(position, alpha.shape)
        if prior.family != "Beta" or (*group, table[level]) in done:
            raise PriorError(f"{prior} does not fit {name}: one probability in each table may have a prior, a Beta.")
        done.add((*group, table[level]))
        alpha[(*group, table == table[level])] = prior.arguments["beta"] / (levels[table[level]] - 1)
        alpha.flat[position] = prior.arguments["alpha"]
    return alpha


def _of_whole_tables(name: str, prior: Prior, levels: Sequence[int]) -> Array | float:
    """The Dirichlet parameters that a prior on all of `name` gives. A Beta is on the second of two levels."""
    given = None
    if prior.family == "Dirichlet":
        given = prior.arguments["a"]
    elif prior.family == "Beta":
        given = [prior.arguments["beta"], prior.arguments["alpha"]]
    if isinstance(given, float):
        return given
    if given is not None and {len(given)} == set(levels) and not any(isinstance(item, list) for item in given):
        return np.tile(given, len(levels))
    sizes = " or ".join(map(str, sorted(set(levels))))
    raise PriorError(
        f"{prior} does not fit {name}, a table of {sizes} probabilities: "
        "write Dirichlet(a) with one number, or with a list of one number for each level."
    )


def _in_words(alpha: Array, table: Array) -> Array:
    """Each probability's prior, as text."""
    others = table_sums(alpha, table) - alpha
    if np.ptp(alpha) == 0:
        return np.full(alpha.shape, f"Dirichlet({alpha.flat[0]:g})", dtype=object)
    return np.vectorize(lambda a, b: f"Beta({a:g}, {b:g}), within a Dirichlet", "O")(alpha, others)


class StickBreaking(Transform):
    """Probabilities as the log-odds of the share that each takes of what remains. Under a Dirichlet these are
    independent, which PyMC's usual coordinates are far from in a large table."""

    name = "sticks"
    ndim_supp = 1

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
    """One table of probabilities p ~ Dirichlet(alpha)."""
    single = len(alpha.get_value()) == 1  # a lone component has weight 1, and nothing to infer
    declaration = Declaration(
        (alpha,),
        start=lambda value, _: {name: Start(value)},
        describe=lambda known: _in_words(known, np.zeros(len(known), dtype=int)),
        probability=True,
        pseudo_counts=lambda known: PseudoCounts(known, known.sum() - known),
    )
    p = pt.ones_like(alpha) if single else pm.Dirichlet(name, alpha, default_transform=StickBreaking())
    return declare(name, p, declaration)


def dirichlet_tables(name: str, alpha: Tensor, table: Tensor) -> Tensor:
    """The log probabilities of independent Dirichlet tables of any sizes, end to end, for each row of alpha.

    Each table is a stick broken from the left: level j takes a Beta(αⱼ, Σ later α) share of what remains, and the
    last level takes the rest. That is a Dirichlet, and a thousand tables need no more variables than one.
    """
    first, last = pt.searchsorted(table, table), pt.searchsorted(table, table, side="right") - 1
    breaks = (pt.arange(table.shape[0]) < last).astype("int64")
    at = breaks.nonzero()[0]
    running = alpha.cumsum(axis=1)
    share = pm.Beta(f"{name}_shares", alpha[:, at], (running[:, last] - running)[:, at])

    order = pt.where(breaks, breaks.cumsum(), 0)  # a table's last level has no share, and picks the zero
    zero = pt.zeros((alpha.shape[0], 1))
    log_taken = arrange([zero, pt.log(share)], order)
    log_left = arrange([zero, pt.log1p(-share)], order)
    before = log_left.cumsum(axis=1) - log_left
    log_remaining = before - before[:, first]
    log_p = log_taken + log_remaining

    def start(value: Array, last: Array, at: Array, *_: Array) -> dict[str, Start]:
        total = value.cumsum(axis=1)
        return {f"{name}_shares": Start(value[:, at] / (total[:, last] - total + value)[:, at])}

    def describe(_last: Array, _at: Array, alpha: Array, table: Array) -> Array:
        return _in_words(alpha, table)

    def pseudo_counts(_last: Array, _at: Array, alpha: Array, table: Array) -> PseudoCounts:
        return PseudoCounts(alpha, table_sums(alpha, table) - alpha)

    log_jacobian = log_remaining[:, at].sum()
    declaration = Declaration(
        (last, at, alpha, table),
        start,
        describe,
        log_jacobian,
        log_jacobian,
        probability=True,
        pseudo_counts=pseudo_counts,
    )
    declare(name, pt.exp(log_p), declaration)
    return log_p


def as_indicators(codes: Array, levels: Sequence[int]) -> Array:
    """One column for each level of each table, holding 1 where the row has that level.

    A missing answer, which is NaN or −1, has none. Its table then adds nothing to the row's log-likelihood.
    """
    columns = np.zeros((len(codes), sum(levels)))
    is_answered = codes >= 0
    positions = np.where(is_answered, codes, 0).astype(int) + np.cumsum([0, *levels])[:-1]
    np.put_along_axis(columns, positions, is_answered, axis=1)
    return columns


def indicator_draws(rng: np.random.Generator, log_p: Array, table: Array) -> Array:
    """For each row of log_p, one level from each table: the one whose log p plus Gumbel noise is largest."""
    noisy = log_p + rng.gumbel(size=log_p.shape)
    best = np.maximum.reduceat(noisy, table_starts(table), axis=-1)
    return (noisy == best[..., table]).astype(float)
