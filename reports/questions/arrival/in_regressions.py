"""The hypotheses that can be followed in a regression of one or two arms, or in a normal sample, which is one arm."""

import numpy as np

from mle_reference.numerics.arrays import row_weights
from ppl_models.priors import LOG_ODDS_INTERCEPT_SD, Prior
from ppl_models.summaries.bayes_factors import DIFFERENCE_SCALE
from ppl_models.summaries.running_posteriors import MeanPrior, priors_without_intercept
from reports.models.adapter import Adapter
from reports.models.design_capabilities import HasDesign
from reports.questions import evidence, trees
from reports.questions.arrival.followed import Followed, NotFollowed, no_difference
from reports.questions.arrival.hypothesis import Hypothesis
from reports.questions.arrival.of_log_odds import LogOddsPriors, OfLogOdds, RiskDifference
from reports.questions.arrival.of_means import OfMeans
from reports.questions.arrival.stream import Stream
from reports.questions.expressions import Expression
from reports.questions.parsing import AtLevels, Question, Terms
from reports.questions.sides import Sides
from reports.questions.testing_priors import TestingPrior
from reports.questions.trees import Call, Linear, Tree


def lone_mean(model: Adapter) -> str | None:
    """The name of the mean, if the model has only a mean and a spread."""
    kinds = [model.layout.block_of(name).kind for name in model.layout.names[:3]]
    return model.layout.names[0] if kinds == ["location", "scale"] else None


def in_sample(question: Expression, sides: Sides) -> Followed:
    (x,) = sides.run.model.data
    hypothesis = _of_means(question.peeled.core, np.ones(1), DIFFERENCE_SCALE, sides)
    return Followed(question, hypothesis, Stream(np.ones((1, len(x))), x[None]))


def _of_means(core: Tree, factors: np.ndarray, testing_scale: float, sides: Sides) -> OfMeans:
    own, sigma = evidence.own_priors(sides), sides.run.model.layout.names[-1]
    return OfMeans(
        factors=factors,
        testing_scale=testing_scale,
        own_prior=_proper(own.get(core)) if isinstance(core, str) else None,
        sigma_prior=evidence.recorded_prior(sigma, sides),
        sigma_prior_is_own=_proper(own.get(sigma)) is not None,
        is_robust=sides.is_robust,
        uses_bootstrap=sides.uses_bootstrap,
        **_what_the_priors_allow(core, sides),
    )


def _proper(prior: Prior | None) -> Prior | None:
    return None if prior is None or prior.improper else prior


def _what_the_priors_allow(core: Tree, sides: Sides) -> dict:
    """The fields of a `Hypothesis` that say which Bayesian answers it has."""
    own = evidence.own_priors(sides)
    others = [name for name in own if name != core and sides.are_coefficients([name])]
    if others and sides.run.draws is not None:
        note = f"The Bayesian side is left out, because your prior on {others[0]} would need a new fit at every look."
        return {"has_posterior": False, "has_bayes_factor": False, "notes": (note,)}
    is_ruled_out = evidence.ruled_out(trees.names_in(core), sides) is not None
    return {"has_posterior": sides.run.draws is not None, "has_bayes_factor": not is_ruled_out}


def in_regression(question: Question, sides: Sides) -> Followed | None:
    model = sides.regression
    if model.link not in ("identity", "logit") or model.dependent_groups is not None or model.is_unidentified:
        return None
    if (arms := _arms(model.data[0])) is None:
        return None
    settings, is_in_arm = arms
    is_effect = isinstance(question, AtLevels) and question.compares and len(question.values) == 2
    if isinstance(question, AtLevels) and is_effect:
        if len(sides.run.origin.predictors) > 1:  # as in y ~ a:b, where the effect of a is an average over b
            return None
        x = sides.run.origin.rows.values[question.column.name]
        earlier, later = (model.data[0][np.argmax(x == value)] for value in question.values)
        question = no_difference(question.text, _as_tree(later - earlier, model))
    elif isinstance(question, Terms) and len(settings) == 2 and (settings[:, 0] == 1).all() and not sides.uses_firth:
        question = no_difference(question.text, model.layout.names[1])
    if not isinstance(question, Expression) or not sides.are_coefficients(trees.names_in(question.tree)):
        return None
    if (linear := trees.as_linear(question.peeled.core)) is None or linear.offset:
        return None
    factors = np.linalg.solve(settings.T, sides.function_of_coefficients(linear.factors))
    if len(factors) == 2 and abs(factors.sum()) > 1e-9 * abs(factors[0]):  # it is no difference between the arms
        return None
    order = np.argsort(-factors)
    trials = model.data[2] if model.response_kind == "proportion" else 1.0
    outcomes = np.broadcast_to(model.data[1] / trials, is_in_arm.shape)
    stream = Stream(is_in_arm[order] * trials, outcomes)
    hypothesis = _of_coefficients(question.peeled.core, linear, factors[order], stream, is_effect, sides)
    return Followed(question, hypothesis, stream)


def _arms(X: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The design's distinct rows, and an array (arm, row) that marks each; None unless it has one for each column."""
    if X.shape[1] > 2:
        return None
    is_like_first = (X[0] == X).all(axis=1)
    if X.shape[1] == 1:
        return (X[:1], is_like_first[None]) if is_like_first.all() and X[0, 0] > 0 else None
    other = X[is_like_first.argmin()]
    is_in_arm = np.array([is_like_first, (other == X).all(axis=1)])
    return (np.array([X[0], other]), is_in_arm) if is_in_arm.any(axis=0).all() else None


def _as_tree(function: np.ndarray, model: HasDesign) -> Tree:
    """aᵀβ for two coefficients, as a plain name if it is one of them."""
    names = model.layout.names
    if function.tolist() == [0, 1]:
        return names[1]
    return Call("+", tuple(Call("*", (float(a), name)) for a, name in zip(function, names, strict=False)))


def _of_coefficients(
    core: Tree, linear: Linear, factors: np.ndarray, stream: Stream, is_effect: bool, sides: Sides
) -> Hypothesis:
    if sides.run.origin.clusters is not None:
        raise NotFollowed("the rows of a cluster are not independent")
    testing_prior = TestingPrior(sides)
    scale, _ = testing_prior.scale_for(sides.function_of_coefficients(linear.factors))
    if sides.regression.link == "identity":
        return _of_means(core, factors, scale, sides)
    if sides.is_robust:
        raise NotFollowed("the answer uses the robust covariance, which the arms' totals do not give")
    priors = _log_odds_priors(linear, factors[0], stream, sides)
    allowed = _what_the_priors_allow(core, sides)
    if priors is None and allowed["has_posterior"]:
        note = "There is no credible band, because with this formula the default prior would need a fit at every look."
        allowed |= {"has_posterior": False, "notes": (note,)}
    kind = RiskDifference if is_effect else OfLogOdds
    return kind(
        factor=factors[0],
        testing_scale=scale * testing_prior.unit,
        priors=priors or LogOddsPriors(),
        prior_is_own=isinstance(core, str) and core in evidence.own_priors(sides),
        **allowed,
    )


def _log_odds_priors(linear: Linear, factor: float, stream: Stream, sides: Sides) -> LogOddsPriors | None:
    """The run's priors, where the function `linear` is factor × ψ; None if the default ones have no simple form."""
    model, preset = sides.run.model, sides.run.result.request.priors
    if preset == "jeffreys":
        return LogOddsPriors(pseudo_count=0.5)
    (name, times), *others = linear.factors.items()
    recorded = None if others else evidence.recorded_prior(name, sides)
    priors = LogOddsPriors(_proper(recorded), factor / abs(times))  # `times` is 1 unless the prior is symmetric
    if preset == "flat":
        return priors
    X = model.data[0]
    if X.shape[1] == 2 and (X.sum(axis=1) == 1).all() and not X.prod(axis=1).any():  # each column marks an arm
        of_difference, of_mean = priors_without_intercept()
        return LogOddsPriors(of_difference, of_mean=of_mean)
    has_intercept = np.ptp(X[:, 0]) == 0
    if recorded is None or not has_intercept:
        return None
    if X.shape[1] == 1:
        return priors
    sizes = stream.sizes @ row_weights(model.weights, len(X))
    return priors._replace(of_mean=MeanPrior(sizes / sizes.sum(), LOG_ODDS_INTERCEPT_SD))  # the centred intercept's
