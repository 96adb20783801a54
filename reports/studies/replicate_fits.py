"""Both fits of one replicate. A side that has no answer gives None, which every study counts as a failure.

Only `NoEstimate` and `NoPosterior` mean that. Any other exception stops the study, so that a bug is never published
as a statistical result.
"""

from dataclasses import replace

import numpy as np

from mle_reference.numerics.errors import NoEstimate
from ppl_models.engine.sampling import Settings
from ppl_models.errors import NoPosterior
from reports.analysis.bayesian import Bayesian, fit_bayesian, problem_of
from reports.core.parameters import Values, pooled
from reports.core.results import ALTERNATIVE_LABELS, Alternative
from reports.models.adapter import Adapter
from reports.models.capabilities import HasComponents
from reports.models.fits import Estimate

# A report needs each interval to be precise. A study averages over many, so it needs them only to be unbiased.
SETTINGS = Settings(draws=500, chains=2, most_r_hat=1.05, least_ess=100)
CONVERGENCE_NOTE = (
    f"Each posterior has {SETTINGS.chains} chains of {SETTINGS.draws} draws. It has converged if the chains agree "
    f"(R-hat is at most {SETTINGS.most_r_hat}), the draws are worth at least {SETTINGS.least_ess:.0f} independent "
    "ones (the effective sample size), and no step of the sampler diverged."
)
ORDER_OF_SIZE_NOTE = "Components have no names of their own, so here they are numbered by increasing weight."
ALTERNATIVES = tuple(ALTERNATIVE_LABELS)


def frequentist(model: Adapter) -> Estimate | None:
    """Return the frequentist side, or None if the rows allow none: a class is absent, say, or a column is collinear."""
    try:
        return model.estimate()
    except NoEstimate:
        return None


def maximum(estimate: Estimate | None) -> Estimate | None:
    """Return the estimate if it is a maximum that the solver reached, and otherwise None."""
    if estimate and estimate.exists and estimate.solver.converged:
        return estimate
    return None


def alternative_values(estimate: Estimate | None, name: Alternative | None) -> Values | None:
    """Return every parameter by another estimator, with the MLE for those that it leaves alone. None if it has none."""
    if estimate is None or name is None or name not in estimate.alternatives:
        return None
    return estimate.values | estimate.alternatives[name]


def draw_seed(rng: np.random.Generator) -> int:
    """Return a seed for a sampler or a solver."""
    return int(rng.integers(2**62))


def bayesian(model: Adapter, seed: int, sampler: str | None = None, scales: Values | None = None) -> Bayesian | None:
    """Return the Bayesian side, or None if the rows give no posterior.

    The priors are scaled to the model's own rows, as in a user's fit, unless their `scales` are given.
    """
    if scales is None and not model.can_scale_priors:
        return None
    settings = replace(SETTINGS, sampler=sampler or model.request.sampler, seed=seed)
    try:
        return fit_bayesian(model, problem_of(model, scales), settings, None)
    except NoPosterior:
        return None


def converged_draws(fit: Bayesian | None) -> Values | None:
    """Return the draws as arrays (draw, …), or None unless the sampler converged."""
    if fit is None or fit.raw.sample is None or fit.raw.sample.diagnostics.problems:
        return None
    return pooled(fit.draws)


def in_order_of_size(model: Adapter, draws: Values) -> Values:
    """Return the draws with a mixture's components sorted by size in each. Other models' draws are unchanged."""
    if not (draws and isinstance(model, HasComponents)):
        return draws
    order = model.group_sizes(draws).argsort(axis=1)
    each_draw = np.arange(len(order))[:, None]
    return {name: values[each_draw, order] for name, values in draws.items()}


def seconds_for_both(model: Adapter, n: int) -> float:
    """Return a guess at the cost of both fits to n rows, from timings of the demos."""
    parameters = len(model.layout.names)
    sampling = 0.005 + 2e-4 * parameters * min(parameters, 50)
    if isinstance(model, HasComponents):  # a mixture searches for its modes first
        sampling *= 4
    return sampling + 4e-6 * n * parameters
