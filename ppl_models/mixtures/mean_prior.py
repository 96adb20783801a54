"""The prior on each element of a normal component's mean, in the data's units."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array
from ppl_models.engine import element_priors
from ppl_models.parts.custom import custom_priors, prior_quartiles
from ppl_models.parts.declaration import ElementPrior
from ppl_models.priors import Priors


class MeanPrior(NamedTuple):
    centre: Array  # for each column; exact if the prior is normal, and otherwise rough
    sd: Array
    is_normal: bool
    log_density: Callable[[Array], Array]  # of each element, up to a constant
    lower: float = -np.inf
    upper: float = np.inf

    def moved_inside(self, mu: Array) -> Array:
        """The nearest values that are just inside the prior's support."""
        return np.clip(mu, self.lower + 1e-6 * self.sd, self.upper - 1e-6 * self.sd)


def mean_prior(centre: Array, sd: Array, priors: Priors) -> MeanPrior:
    """The user's prior on `mu` if there is a proper one, and otherwise Normal(centre, sd)."""
    own = next((custom.prior for custom in custom_priors("mu", priors, np.arange(1))), None)
    if own is None or own.improper:
        return _normal(centre, sd)
    each = np.ones(len(centre))
    if own.family == "Normal":
        return _normal(own.arguments["mu"] * each, own.arguments["sigma"] * each)
    low, median, high = prior_quartiles(str(own))
    of_one_element = [ElementPrior(own, np.arange(1))]

    def log_density(mu: Array) -> Array:
        return element_priors.log_density(of_one_element, mu.reshape(1, -1)).reshape(mu.shape)

    return MeanPrior(median * each, (high - low) * each, False, log_density, own.lower, own.upper)


def _normal(centre: Array, sd: Array) -> MeanPrior:
    return MeanPrior(centre, sd, True, lambda mu: -(((mu - centre) / sd) ** 2) / 2)
