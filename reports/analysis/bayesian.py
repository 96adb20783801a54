"""The Bayesian side of a comparison: the user's priors in, draws under the adapter's labels out."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from msgspec import UNSET

from ppl_models.engine.sampling import Progress, Settings, silent
from ppl_models.priors import PriorError
from reports.analysis.run import Run
from reports.analysis.user_priors import priors_of
from reports.core import catalogue
from reports.core.errors import InputError
from reports.core.parameters import Values, draw_count
from reports.models.adapter import Adapter
from reports.models.capabilities import HasComponents
from reports.models.fits import Estimate

if TYPE_CHECKING:
    from ppl_models.inference import Posterior
    from ppl_models.problem import Problem

MOST_NUMBERS = 10**8  # in all the draws together: 0.8 GB
PRIOR_DRAWS = 500


def problem_of(model: Adapter, frozen: Values | None = None) -> "Problem":
    """The PyMC twin on the model's arrays. Its priors take their scales from those, unless `frozen` holds them."""
    from ppl_models.problem import Problem

    twin = catalogue.module("ppl_models", model.request.variant)
    return Problem(twin, (*model.data, *model.structure), model.weights, priors_of(model), frozen)


def with_half_the_pseudo_counts(model: Adapter, problem: "Problem", draws: Values) -> Values | None:
    """Pooled draws with every table of probabilities drawn again under half its pseudo-counts.

    None if the model has no table that can be drawn exactly.
    """
    from ppl_models.samplers.tables import with_scaled_pseudo_counts

    tables = with_scaled_pseudo_counts(problem.factors or [], 0.5, draw_count(draws), model.request.seed)
    redrawn = {name: values for name, values in tables.items() if name not in model.fixed}
    return draws | model.layout.shaped(redrawn, leading=1) if redrawn else None


def settings_of(model: Adapter) -> Settings:
    """What is asked of the sampler. Raises InputError if the draws would not fit in memory."""
    request = model.request
    numbers = request.draws * request.chains * len(model.layout.names)
    if numbers > MOST_NUMBERS:
        raise InputError(
            f"{request.chains} chains of {request.draws:,} draws of {len(model.layout.names):,} parameters are "
            f"{numbers:,} numbers, and the limit is {MOST_NUMBERS:,}; ask for fewer --draws."
        )
    return Settings(request.sampler, request.draws, request.chains, request.seed)


def has_earlier_priors(run: Run) -> bool:
    """Whether the run was read from a folder, and records other priors than its request would be given today."""
    if run.result.fingerprint is UNSET or run.result.bayesian is None:
        return False
    from ppl_models.engine.graph import without_c_compiler

    with without_c_compiler():
        todays = priors_in_words(run.model, problem_of(run.model).density.priors_in_words())
    return todays.tolist() != [row.prior for row in run.result.parameters]


def priors_in_words(model: Adapter, declared: Values) -> np.ndarray:
    """Each parameter's prior as text, in the layout's order, from the twin's descriptions."""
    return model.layout.flatten(declared | dict.fromkeys(model.fixed, "given"), fill="implied")


def prior_draws(run: Run) -> Values | None:
    """Draws from the run's prior as arrays (draw, …).

    None if it has no posterior, if a prior has infinite mass, or if its priors are the defaults of an earlier version.
    """
    if not run.chains or has_earlier_priors(run):
        return None
    model = run.model
    drawn = problem_of(model).prior_draws(PRIOR_DRAWS, model.request.seed)
    if not drawn:
        return None
    fixed = {name: np.tile(value, (PRIOR_DRAWS, 1)) for name, value in model.fixed.items()}
    return model.layout.shaped(drawn, leading=1) | fixed


@dataclass(frozen=True)
class Bayesian:
    """A posterior with its arrays in the adapter's shapes, and its components in the MLE's order."""

    raw: "Posterior"
    map: Values | None
    draws: Values | None  # arrays (chain, draw, …)
    diagnostics: dict[str, Values]  # by the name of their field in the result

    @property
    def sample_stats(self) -> Values:
        """What is known of each draw, as arrays (chain, draw).

        None of them may be called log_likelihood, which ArviZ would take for the term of a single observation.
        """
        if self.raw.sample is None:
            return {}
        chains = self.raw.sample.chains
        return {
            "diverging": chains.diverging,
            "total_log_likelihood": chains.log_likelihood,
            "log_prior": chains.log_prior,
        }

    def matched(self, model: Adapter, reference: Values) -> "Bayesian":
        """The same posterior, with its components in the order that is closest to those of `reference`."""
        if not isinstance(model, HasComponents) or not reference or not (self.draws or self.map):
            return self
        from scipy.optimize import linear_sum_assignment

        _, order = linear_sum_assignment(sum(self._distances(name, values) for name, values in reference.items()))
        return replace(
            self,
            map=self.map and _reordered(self.map, order, axis=0),
            draws=self.draws and _reordered(self.draws, order, axis=2),
            diagnostics={name: _reordered(values, order, axis=0) for name, values in self.diagnostics.items()},
        )

    def _distances(self, name: str, reference: np.ndarray) -> np.ndarray:
        """How far one parameter of each reference component is from each of this posterior's: (reference, own)."""
        if self.draws:
            centre = np.median(self.draws[name], axis=(0, 1))
            scale = self.draws[name].std(axis=(0, 1))
        else:
            centre = (self.map or {})[name]
            scale = np.ptp(reference, axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            distance = np.nan_to_num(np.log1p(((reference[:, None] - centre) / scale) ** 2), posinf=0)
        return distance.reshape(len(reference), len(reference), -1).sum(axis=-1)


def _reordered(values: Values, order: np.ndarray, axis: int) -> Values:
    return {name: value.take(order, axis) for name, value in values.items()}


def fit_bayesian(
    model: Adapter, problem: "Problem", settings: Settings, estimate: Estimate | None, progress: Progress = silent
) -> Bayesian:
    """The MAP and the draws. The estimate serves only to number the components afterwards: no sampler sees it."""
    from ppl_models.inference import infer

    try:
        posterior = infer(problem, settings, progress)
    except PriorError as error:
        raise InputError(str(error)) from None
    layout, sample = model.layout, posterior.sample
    found = Bayesian(posterior, posterior.map and layout.shaped(posterior.map) | model.fixed, None, {})
    if sample:
        draws = layout.shaped(sample.draws, leading=2)
        draws |= {name: np.broadcast_to(value, draws[name].shape).copy() for name, value in model.fixed.items()}
        diagnostics = {
            field: {name: v for name, v in getattr(sample.diagnostics, field).items() if name not in model.fixed}
            for field in ("mcse", "mcse_sd", "r_hat", "ess_bulk", "ess_tail")
        }
        found = replace(found, draws=draws, diagnostics=diagnostics)
    return found.matched(model, estimate.values if estimate else {})
