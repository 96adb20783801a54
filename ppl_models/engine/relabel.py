"""A mixture's posterior is the same under any numbering of its components. Give all draws one numbering.

Each number stands for a place in parameter space: a centre and a spread for every parameter. A draw's components are
assigned to the numbers so that, together, they are as close as can be. Draws hold arrays (draw, component, …).
"""

from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array, Named

BLOCK_SIZE = 2**18  # distances computed at once
MOST_DRAWS_FITTED = 400
MOST_ROUNDS = 8


class Numbering(NamedTuple):
    centre: Array  # (number, parameter)
    spread: Array

    def orders(self, draws: Named) -> Array:
        """An array (draw, number): which of each draw's components takes each number."""
        return self._orders(_side_by_side(draws))

    def apply(self, draws: Named) -> Named:
        """The draws, each with its components in this numbering."""
        return reordered(draws, self.orders(draws))

    def _orders(self, values: Array) -> Array:
        from scipy.optimize import linear_sum_assignment  # slow to import, and only mixtures need it

        step = max(1, BLOCK_SIZE // (len(self.centre) * self.centre.size))
        costs = np.concatenate([self._costs(values[i : i + step]) for i in range(0, len(values), step)])
        orders = costs.argmin(axis=2)
        contested = (np.sort(orders, axis=1) != np.arange(len(self.centre))).any(axis=1)
        for draw in np.flatnonzero(contested):
            orders[draw] = linear_sum_assignment(costs[draw])[1]
        return orders

    def _costs(self, values: Array) -> Array:
        """An array (draw, number, component). The cost grows as a logarithm, so no one parameter can dominate it."""
        distance = (values[:, None] - self.centre[:, None]) / self.spread[:, None]
        return np.log(1 + np.fmin(distance**2 / 9, 1e30).astype(np.float32)).sum(axis=-1)


def relabel(draws: Named, reference: Named) -> Named:
    """The draws in the numbering that the draws of `reference` already share."""
    return _summarise(_side_by_side(reference)).apply(draws)


def learn_numbering(draws: Named, example: int) -> Numbering:
    """A numbering that suits draws in any order. As in k-means, assigning and summarising take turns.

    It starts from the components of the draw at position `example`.
    """
    values = _side_by_side(draws)
    some = values[:: -(-len(values) // MOST_DRAWS_FITTED)]
    of_all_components = _summarise(some.reshape(-1, 1, some.shape[-1])).spread
    numbering = Numbering(values[example], np.broadcast_to(of_all_components / 3, values[example].shape))
    for round_ in range(MOST_ROUNDS):
        orders = numbering._orders(some)
        some = np.take_along_axis(some, orders[..., None], axis=1)
        numbering = _summarise(some)
        if round_ and np.mean(orders != np.arange(orders.shape[1])) < 0.01:
            break
    return numbering


def reordered(draws: Named, orders: Array) -> Named:
    """The draws, each with its components in its own row of `orders`."""
    return {name: values[np.arange(len(orders))[:, None], orders] for name, values in draws.items()}


def _summarise(values: Array) -> Numbering:
    centre = np.median(values, axis=0)
    spread = np.median(np.abs(values - centre), axis=0)
    return Numbering(centre, np.where(spread > 0, spread, np.inf))


def _side_by_side(draws: Named) -> Array:
    """All the parameters as one array (draw, component, parameter)."""
    return np.concatenate([values.reshape(*values.shape[:2], -1) for values in draws.values()], axis=-1)
