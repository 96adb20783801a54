"""The Bayesian side of a comparison: the user's priors in, draws under the adapter's labels out."""

import difflib
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ppl_models.engine.sampling import Progress, Settings, silent
from ppl_models.priors import PriorError, Priors, parse
from reports.core import catalogue
from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.models.adapter import Adapter, Estimate

if TYPE_CHECKING:
    from ppl_models.inference import Posterior
    from ppl_models.problem import Problem

MOST_NUMBERS = 10**8  # in all the draws together: 0.8 GB


def priors_of(model: Adapter) -> Priors:
    """Turn each NAME=Dist(args) into a prior on a block, or on a position in one."""
    request, layout = model.request, model.layout
    targets: dict[str, Any] = {**layout.elements, **{name: name for name in layout.blocks}}
    loose = {_loosely(name): target for name, target in targets.items()}
    custom = {}
    for text in request.prior:
        end = text.rfind("]=") + 1 or text.rfind("] =") + 2
        name, equals, prior = (text[:end], "=", text[end + 1 :]) if end > 1 else text.partition("=")
        if not equals or "(" in name.partition("[")[0]:
            raise InputError(f"Cannot read the prior {text!r}; write NAME=Dist(args), as in 'sigma=HalfNormal(2)'.")
        target = targets.get(name.strip(), loose.get(_loosely(name)))
        if target is None:
            close = difflib.get_close_matches(name.strip(), targets, n=1, cutoff=0)
            raise InputError(
                f"This model has no parameter {name.strip()!r} to put a prior on; did you mean {close[0]}?"
            )
        if target in custom or (target if isinstance(target, str) else target[0]) in model.fixed:
            raise InputError(f"{name.strip()} is given twice; keep one prior for it.")
        try:
            custom[target] = str(parse(prior))
        except PriorError as error:
            raise InputError(f"Prior for {name.strip()}: {error}") from None
    return Priors(request.priors, request.smoothing, custom)


def _loosely(name: str) -> str:
    return "".join(name.split()).casefold()


def problem_of(model: Adapter, frozen: Values | None = None) -> "Problem":
    from ppl_models.problem import Problem

    twin = catalogue.module("ppl_models", model.request.model)
    return Problem(twin, (*model.data, *model.structure), model.weights, priors_of(model), frozen)


def settings_of(model: Adapter) -> Settings:
    request = model.request
    numbers = request.draws * request.chains * len(model.layout.names)
    if numbers > MOST_NUMBERS:
        raise InputError(
            f"{request.chains} chains of {request.draws:,} draws of {len(model.layout.names):,} parameters are "
            f"{numbers:,} numbers, and the limit is {MOST_NUMBERS:,}; ask for fewer --draws."
        )
    return Settings(request.sampler, request.draws, request.chains, request.seed)


@dataclass(frozen=True)
class Bayesian:
    """A posterior with its arrays in the adapter's shapes, and its components in the MLE's order."""

    raw: "Posterior"
    map: Values | None
    draws: Values | None  # arrays (chain, draw, …)
    diagnostics: dict[str, Values]

    def matched(self, model: Adapter, reference: Values) -> "Bayesian":
        """One assignment over all the parameters, of the posterior's components to those of `reference`."""
        if not model.exchangeable or not reference or not (self.draws or self.map):
            return self
        from scipy.optimize import linear_sum_assignment

        cost = 0.0
        for name, values in reference.items():
            if self.draws:
                mine, scale = np.median(self.draws[name], axis=(0, 1)), self.draws[name].std(axis=(0, 1))
            else:
                mine, scale = (self.map or {})[name], np.ptp(values, axis=0)
            with np.errstate(invalid="ignore", divide="ignore"):
                distance = np.nan_to_num(np.log1p(((values[:, None] - mine) / scale) ** 2), posinf=0)
            cost = cost + distance.reshape(len(values), len(values), -1).sum(axis=-1)
        order = linear_sum_assignment(cost)[1]

        def ordered(values: Values | None, axis: int = 0) -> Any:
            return values and {name: value.take(order, axis) for name, value in values.items()}

        diagnostics = {name: ordered(values) for name, values in self.diagnostics.items()}
        return replace(self, map=ordered(self.map), draws=ordered(self.draws, 2), diagnostics=diagnostics)


def fit_bayesian(
    model: Adapter, problem: "Problem", settings: Settings, estimate: Estimate | None, progress: Progress = silent
) -> Bayesian:
    """The estimate serves only to number the components afterwards: the sampler never sees it."""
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


def pooled(draws: Values | None) -> Values | None:
    """From arrays (chain, draw, …) to arrays (draw, …)."""
    return draws and {name: values.reshape(-1, *values.shape[2:]) for name, values in draws.items()}
