"""Exponential waiting times, of which some are censored. Frequentist twin: mle_reference.censored_exponential.

λ ~ Gamma(shape ½, mean 5 × events / total time)
x ~ Exponential(λ), or the time when watching stopped if that came first
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ppl_models.arrays import Array, Named, Tensor, row_weights
from ppl_models.parts import containers, positive, weighted
from ppl_models.preparation.requirements import require_scale
from ppl_models.priors import DEFAULT, Priors
from ppl_models.problem import Hooks


def build(
    x: Array, seen: Array, *, weights: Array | None = None, priors: Priors = DEFAULT, scales: Named | None = None
) -> pm.Model:
    """The PyMC model of times x. `seen` is 1 where the event was seen, and 0 where x is censored."""
    x, seen = np.asarray(x, dtype=float), np.asarray(seen)
    scales = scales or prior_scales(x, seen, weights=row_weights(weights, len(x)), priors=priors)
    with pm.Model() as model:
        data = containers(x=x, limit=np.where(seen, np.inf, x), **scales)
        rate = positive("rate", pm.Gamma, 0.5, 0.1 * data.mean, priors=priors, jeffreys=-1)
        # This is pm.Censored("x", pm.Exponential.dist(rate), upper=limit), whose tail is 1 − cdf and so can round to 0.
        pm.CustomDist("x", rate, data.limit, logp=_logp, random=_draw, observed=data.x)
    return weighted(model, weights)


def _logp(x: Tensor, rate: Tensor, limit: Tensor) -> Tensor:
    """Every row lasted until x. One that ended before its limit had its event there too."""
    return -rate * x + pt.switch(x < limit, pt.log(rate), 0.0)


def _draw(rate: Array, limit: Array, rng: np.random.Generator, size: tuple[int, ...] | None) -> Array:
    return np.minimum(rng.exponential(1 / rate, size or np.shape(limit)), limit)


def prior_scales(x: Array, seen: Array, *, weights: Array, priors: Priors) -> Named:
    """The total time for each event, which estimates the mean wait."""
    total, events = weights @ x, weights @ seen
    require_scale(np.array([total, events]))
    return {"mean": total / events}


def compress(x: Array, seen: Array, *, weights: Array) -> Named:
    """Two weighted rows at the mean time, an event and a censored one. Only the events and the total time matter."""
    mean = np.average(x, weights=weights)
    return {"x": [mean, mean], "limit": [np.inf, mean], "weights": [weights @ seen, weights @ (1 - seen)]}


def starts(rows: Named, scales: Named) -> list[Named]:
    events = rows["weights"][0]
    return [{"rate": max(events, 0.5) / (rows["weights"] @ rows["x"])}]


HOOKS = Hooks(prior_scales, starts, compress)
