"""Both fits of one replicate. A fit that has no answer gives None, which every study counts as a failure."""

from dataclasses import replace

import numpy as np

from ppl_models.engine.sampling import Settings
from reports.analysis.bayesian import Bayesian, fit_bayesian, problem_of
from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.models.adapter import Adapter, Estimate

# A report needs each interval to be precise. A study averages over many, so it needs them only to be unbiased.
SETTINGS = Settings(draws=500, chains=2, most_r_hat=1.05, least_ess=100)
RULE = (
    f"Each posterior has {SETTINGS.chains} chains of {SETTINGS.draws} draws. It has converged if R-hat is at most "
    f"{SETTINGS.most_r_hat}, the effective sample size is at least {SETTINGS.least_ess:.0f} and no transition diverged."
)
REPAIRS = ("firth", "smoothed")  # frequentist estimates that exist where the MLE is infinite or zero


def frequentist(model: Adapter) -> Estimate | None:
    try:
        return model.estimate()
    except ValueError:  # one class, a collinear design, too few rows
        return None


def maximum(estimate: Estimate | None) -> Estimate | None:
    """The estimate, if it is a maximum that the solver reached."""
    return estimate if estimate and estimate.exists and estimate.solver.get("converged", True) else None


def repaired(estimate: Estimate | None, repair: str) -> Values | None:
    return estimate.values | estimate.fields[repair] if estimate and repair in estimate.fields else None


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))


def bayesian(model: Adapter, seed: int, sampler: str | None = None, frozen: Values | None = None) -> Bayesian | None:
    """Priors are scaled to the model's own rows, as in a user's fit, unless `frozen` holds their scales."""
    if _is_collinear(model) or (frozen is None and not np.all(getattr(model, "class_sizes", 1))):
        return None  # there is nothing to scale some prior to
    settings = replace(SETTINGS, sampler=sampler or model.request.sampler, seed=seed)
    try:
        return fit_bayesian(model, problem_of(model, frozen), settings, None)
    except InputError:  # a prior that does not suit the model, whatever the rows
        raise
    except (ValueError, RuntimeError):  # nutpie raises the latter if it finds no finite density to start from
        return None


def converged_draws(fit: Bayesian | None) -> Values | None:
    """Arrays (chain, draw, …)."""
    return fit.draws if fit and fit.raw.sample and not fit.raw.sample.diagnostics.problems else None


def _is_collinear(model: Adapter) -> bool:
    if not hasattr(model, "design"):
        return False
    X = model.data[0]
    lengths = np.linalg.norm(X, axis=0)
    return not lengths.all() or np.linalg.matrix_rank(X / lengths) < X.shape[1]


def seconds(model: Adapter, n: int) -> float:
    """A guess at the cost of both fits, from timings of the demos. Mixtures often need NUTS."""
    size = len(model.layout.names)
    return (0.005 + 2e-4 * size * min(size, 50)) * (4 if model.exchangeable else 1) + 4e-6 * n * size
