"""The Bayes factor against one value of a function of the parameters, and which prior it is under."""

import numpy as np
from scipy import special

from mle_reference.hypotheses.binomial_tests import SameRows
from mle_reference.hypotheses.pivots import Correlation, Fieller, Gamma, OnScale, Pivot, Student
from mle_reference.hypotheses.profile_pivots import Inverted
from ppl_models.priors import Prior
from ppl_models.summaries import bayes_factors, densities, integrated_likelihood
from ppl_models.summaries.bayes_factors import DIFFERENCE_SCALE
from ppl_models.summaries.densities import Density
from ppl_models.summaries.integrated_likelihood import Likelihood
from reports.models.capabilities import HasComponents
from reports.questions import evidence, trees
from reports.questions.choice_of_pivot import by_group
from reports.questions.evidence import Evidence, none_because
from reports.questions.expressions import is_positive
from reports.questions.proportions import Proportion, as_binomial, proportions_in
from reports.questions.sides import Sides
from reports.questions.testing_priors import TestingPrior
from reports.questions.trees import Call, Tree

PRIOR_DRAWS = 400_000
ONE_SE = special.erf(np.sqrt(0.5))  # the level of an interval that reaches a standard error each way


def evidence_against(core: Tree, value: float, pivot: Pivot, sides: Sides) -> Evidence:
    names = trees.names_in(core)
    if lack := evidence.ruled_out(names, sides):
        return lack
    if isinstance(sides.run.model, HasComponents):
        return none_because("a mixture's likelihood has many peaks, and the method needs a single one")
    own = evidence.own_priors(sides)
    if all(sides.run.model.layout.block_of(name).kind == "probability" for name in names):
        found = _of_probabilities(core, value, pivot, sides)
    elif all(name in own for name in names):
        found = _under_own_priors(core, value, pivot, own, sides)
    elif any(name in own for name in names):
        found = none_because("only some of its parameters have a prior of yours; give one to all of them, or to none")
    else:
        found = _under_testing_prior(core, value, pivot, sides)
    return found if found.notes or found.fields() else none_because("it cannot be computed at that value")


def _of_probabilities(core: Tree, value: float, pivot: Pivot, sides: Sides) -> Evidence:
    """Under the Beta priors that the run's own Dirichlet implies. Pseudo-counts are not too wide to test with."""
    if isinstance(core, Call) and core.operation == "/" and value == 1 and not proportions_in(core, sides):
        core, value = Call("-", core.arguments), 0.0
    proportions = proportions_in(core, sides)
    if len(proportions) == 2 and proportions[0].cells == proportions[1].cells:
        if value != 0:
            return none_because("for two cells of one table it can test only that they are equal")
        proportions, value = [Proportion(proportions[0].successes, proportions[1].successes)], 0.5
    if not proportions:
        return none_because("it is neither a proportion nor the difference of two")
    binomials = [as_binomial(one, sides) for one in proportions]
    counts = np.array([(one.k, one.n - one.k) for one in binomials])
    alpha = evidence.beta_priors(proportions, sides)
    priors = " and ".join(f"Beta({a:g}, {b:g})" for a, b in alpha)
    if len(proportions) == 2:
        return Evidence(
            bayes_factors.of_two_proportions(counts, alpha, value), f"the priors {priors} on the two proportions"
        )
    subject = "the first cell's share of the two" if isinstance(pivot, SameRows | OnScale) else "the proportion"
    return Evidence(bayes_factors.of_proportion(counts[0], alpha[0], value), f"the prior {priors} on {subject}")


def _under_testing_prior(core: Tree, value: float, pivot: Pivot, sides: Sides) -> Evidence:
    linear = trees.as_linear(core)
    if sides.are_coefficients(trees.names_in(core)):
        if ratio := trees.as_ratio(core):  # a/b = c is the linear hypothesis a − cb = 0
            linear, value = ratio[0].plus(ratio[1], -value), 0.0
        if linear and linear.factors:
            function = sides.function_of_coefficients(linear.factors)
            student = sides.coefficients.student(function, linear.offset)
            curve = pivot.log_likelihood(value) if pivot.method == "profile" else None
            t = student.statistic(value) if curve is None else np.sqrt(-2 * curve(np.array([value]))[0])
            return (
                TestingPrior(sides).against_value(function, t, student.se, student.df) if np.isfinite(t) else Evidence()
            )
    elif linear and isinstance(pivot, Student) and pivot.method in ("t", "welch"):
        return _of_means(linear, pivot, value, sides)
    elif isinstance(pivot, Fieller) and (ratio := trees.as_ratio(core)):
        difference = ratio[0].plus(ratio[1], -value)
        return _of_means(difference, pivot.student([1, -value]), 0.0, sides) if difference.factors else Evidence()
    elif isinstance(pivot, Correlation) and abs(value) < 1:
        likelihood = _likelihood(pivot, value, np.arctanh, np.tanh)
        by_width = integrated_likelihood.log_bayes_factors(
            likelihood, densities.of_uniform_correlation(), np.arctanh(value)
        )
        return Evidence(by_width, "a uniform testing prior on the correlation")
    elif (isinstance(pivot, Gamma) or (isinstance(pivot, Inverted) and pivot.least == 0)) and value > 0:
        prior = densities.cauchy(np.log(value), DIFFERENCE_SCALE)
        by_width = integrated_likelihood.log_bayes_factors(
            _likelihood(pivot, value, np.log, np.exp), prior, np.log(value)
        )
        return Evidence(by_width, f"the testing prior Cauchy(0, {DIFFERENCE_SCALE:.3g}) on its log ratio to that value")
    return none_because(
        "there is no conventional testing prior for this quantity; give each of its parameters a prior with --prior"
    )


def _of_means(linear: trees.Linear, pivot: Student, value: float, sides: Sides) -> Evidence:
    """The one-sample, paired or two-sample t test's factor."""
    groups = by_group(linear, sides)
    largest = np.array([max(map(abs, factors.values())) for factors in groups])
    sizes = np.array([sides.run.model.observations_behind(next(iter(factors))) for factors in groups])
    effective_size = 1 / ((largest / largest.max()) ** 2 / sizes).sum()
    prior_root = np.array([[DIFFERENCE_SCALE * np.sqrt(effective_size)]])
    by_width = bayes_factors.of_cauchy(np.array([pivot.statistic(value)]), prior_root, pivot.df)
    return Evidence(by_width, f"the testing prior Cauchy(0, {DIFFERENCE_SCALE:.3g} sd) on the difference")


def _likelihood(pivot: Pivot, value: float, to_scale: np.ufunc, from_scale: np.ufunc) -> Likelihood:
    """The pivot's likelihood, as a function of the quantity on another scale. It is NaN if the pivot has none."""
    curve = pivot.log_likelihood(value) or (lambda values: np.full(len(values), np.nan))
    low, high = to_scale(pivot.interval(ONE_SE))
    low = low if np.isfinite(low) else high - 2  # an estimate of 0, on the log scale
    return Likelihood(lambda x: curve(from_scale(x)), (low + high) / 2, (high - low) / 2)


def _under_own_priors(core: Tree, value: float, pivot: Pivot, own: dict[str, Prior], sides: Sides) -> Evidence:
    names, layout = trees.names_in(core), sides.run.model.layout
    prior = _density_of(core, own)
    if prior is None or pivot.log_likelihood(value) is None:
        return none_because("your prior gives this quantity no density that can be integrated against its likelihood")
    on_log_scale = value > 0 and trees.is_positive(core, lambda name: is_positive(name, layout))
    to_scale, from_scale = (np.log, np.exp) if on_log_scale else (np.positive, np.positive)
    prior = prior.of_logarithm() if on_log_scale else prior
    likelihood, error = _likelihood(pivot, value, to_scale, from_scale), None
    if not likelihood.spread > 0:
        return Evidence()
    if exact := _with_sigma_integrated(core, pivot, own, sides):
        likelihood = exact
    elif not sides.is_robust and len(layout.names) > 1:
        draws = to_scale(trees.evaluate(core, sides.draws_of(names) or {}))
        likelihood = integrated_likelihood.matched_to_draws(likelihood, prior, draws)
        error = integrated_likelihood.sampling_error(draws, to_scale(value), evidence.effective_draws(sides))
    words = ", ".join(f"{name} ~ {own[name]}" for name in names)
    by_width = integrated_likelihood.log_bayes_factors(likelihood, prior, to_scale(value))
    return Evidence(by_width, f"your prior {words}", error)


def _density_of(core: Tree, own: dict[str, Prior]) -> Density | None:
    """The function's prior, which follows from its parameters' independent ones."""
    found = {name: density for name in trees.names_in(core) if (density := densities.of_prior(*own[name]))}
    if len(found) < len(trees.names_in(core)):
        return None
    if isinstance(core, str):
        return found[core]
    rng = np.random.default_rng(0)
    draws = trees.evaluate(core, {name: density.draws(PRIOR_DRAWS, rng) for name, density in found.items()})
    return densities.of_draws(draws) if np.isfinite(draws).all() else None


def _with_sigma_integrated(core: Tree, pivot: Pivot, own: dict[str, Prior], sides: Sides) -> Likelihood | None:
    """The exact likelihood of a normal mean or a coefficient, if no other but σ has a prior of the user's."""
    model = sides.run.model
    spreads = [
        name for name in model.layout.names if model.layout.block_of(name).kind not in ("location", "coefficient")
    ]
    if not (isinstance(pivot, Student) and pivot.method == "t" and len(spreads) == 1):
        return None
    if set(own) - {*spreads, *trees.names_in(core)} or not isinstance(core, str):
        return None
    log_prior = densities.of_sigma(evidence.recorded_prior(spreads[0], sides))
    residual_sd = sides.mle[spreads[0]] * np.sqrt(model.size / pivot.df)
    return integrated_likelihood.of_normal_mean(pivot.estimate, pivot.se, pivot.df, residual_sd, log_prior)
