"""A Bayes factor with the prior behind it, and the priors that a run has for the parameters that are tested."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ppl_models.priors import Prior, PriorError, parse
from ppl_models.summaries.bayes_factors import STATED
from reports.analysis.user_priors import priors_of
from reports.core.json_numbers import finite
from reports.questions.proportions import Proportion
from reports.questions.sides import Sides


class Evidence(NamedTuple):
    by_width: np.ndarray | None = None  # the log Bayes factor at each of `bayes_factors.WIDTHS`
    prior: str | None = None
    error: float | None = None  # its Monte Carlo error, if draws enter it
    notes: Sequence[str] = ()

    def fields(self) -> dict[str, Any]:
        """As fields of an answer."""
        if self.by_width is None or not np.isfinite(self.by_width[STATED]):
            return {}
        return {
            "log_bayes_factor": float(self.by_width[STATED]),
            "prior": self.prior,
            "log_bayes_factor_by_width": list(map(finite, self.by_width)),
            "mcse_log_bayes_factor": finite(self.error),
        }


def none_because(reason: str) -> Evidence:
    return Evidence(notes=[f"There is no Bayes factor, because {reason}."])


def ruled_out(names: Iterable[str], sides: Sides) -> Evidence | None:
    """The lack of evidence, if the run has no posterior or one of these parameters has an improper prior."""
    if sides.run.result.bayesian is None:
        return Evidence()
    if sides.run.draws is None:
        return none_because("the posterior is improper")
    if sides.is_unidentified:
        return none_because(
            "the data do not determine the coefficients, and the method needs a likelihood with a single peak"
        )
    if any(_is_improper(name, sides) for name in names):
        return none_because("an improper prior can be multiplied by any constant, which would change the factor")
    return None


def _is_improper(name: str, sides: Sides) -> bool:
    if own := own_priors(sides).get(name):
        return own.improper
    is_probability = sides.run.model.layout.block_of(name).kind == "probability"  # its prior is always a Dirichlet
    return sides.run.result.request.priors != "default" and not is_probability


def own_priors(sides: Sides) -> dict[str, Prior]:
    """The user's prior for each parameter that has one. A prior on all the coefficients leaves out the intercept."""
    layout, custom = sides.run.model.layout, priors_of(sides.run.model).custom
    found = {}
    for name, (block, position) in layout.elements.items() if custom else ():
        is_intercept = layout.blocks[block].kind == "coefficient" and name.endswith(("[Intercept]", ", Intercept]"))
        if text := custom.get((block, position)) or (None if is_intercept else custom.get(block)):
            found[name] = parse(text)
    return found


def recorded_prior(name: str, sides: Sides) -> Prior | None:
    """The prior that the run was fitted with, if its description is one that a user could have typed."""
    try:
        return parse((sides.rows[name].prior or "").removesuffix(", within a Dirichlet"))
    except PriorError:
        return None


def pseudo_counts(names: Iterable[str], sides: Sides) -> float:
    """The sum of these probabilities' parameters in their Dirichlet prior; NaN if one was given, and has none."""
    priors = [recorded_prior(name, sides) for name in names]
    return sum(next(iter(prior.arguments.values())) if prior else np.nan for prior in priors)


def beta_priors(proportions: Iterable[Proportion], sides: Sides) -> np.ndarray:
    """The parameters of each proportion's Beta prior, as an array (proportion, success or failure)."""
    return np.array([[pseudo_counts(cells, sides) for cells in one] for one in proportions])


def effective_draws(sides: Sides) -> float:
    return min((row.ess_bulk for row in sides.rows.values() if row.ess_bulk), default=1.0)
