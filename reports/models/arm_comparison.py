"""Each arm against the control, by both schools, and which arm is best."""

import numpy as np
from msgspec.structs import replace

from mle_reference.hypotheses.binomial_tests import Binomial, TwoSamples
from mle_reference.hypotheses.rates import Ratio, holm
from ppl_models.summaries import best_arm
from reports.core.answer_records import Arm, Contrast, Rate, Versus
from reports.core.json_numbers import finite
from reports.core.parameters import median_and_interval


def compared(
    rates: list[Rate], control: int, draws: np.ndarray | None, priors: np.ndarray | None, level: float, lower: bool
) -> list[Arm]:
    """A record for each arm, from its rate of the event. If `lower`, a lower rate is better.

    `draws` holds the rates as (draw, arm), and `priors` their Beta parameters as (arm, event or not).
    """
    others = [a for a in range(len(rates)) if a != control]
    versus = {
        a: _versus(rates[a], rates[control], None if draws is None else draws[:, [a, control]], level, len(others))
        for a in others
    }
    adjusted = holm(np.array([one.p_value for one in versus.values()]))
    versus = {a: replace(versus[a], p_adjusted=float(p)) for a, p in zip(others, adjusted, strict=True)}
    arms = [Arm(rate=rate, versus=versus.get(a)) for a, rate in enumerate(rates)]
    return arms if priors is None else _with_posterior(arms, control, priors, lower)


def _versus(arm: Rate, control: Rate, draws: np.ndarray | None, level: float, comparisons: int) -> Versus:
    """`draws` has a column for the arm, and one for the control."""
    pair = Binomial(arm.events, arm.size), Binomial(control.events, control.size)
    difference, ratio = TwoSamples(*pair), Ratio(*pair)
    of_difference = of_ratio = None
    if draws is not None:
        of_difference = draws[:, 0] - draws[:, 1]
        of_ratio = draws[:, 0] / draws[:, 1].clip(min=np.finfo(float).tiny)
    p_value = float(difference.p_value(0))
    return Versus(
        difference=_contrast(difference, of_difference, level, comparisons),
        ratio=_contrast(ratio, of_ratio, level, comparisons),
        p_value=p_value,
        p_adjusted=p_value,
        p_method="exact" if difference.is_sparse else "score",
    )


def _contrast(pivot: TwoSamples | Ratio, draws: np.ndarray | None, level: float, comparisons: int) -> Contrast:
    ci_low, ci_high = map(finite, pivot.interval(level))
    contrast = Contrast(finite(pivot.estimate), ci_low, ci_high)
    if comparisons > 1:  # Bonferroni's intervals, which all hold together
        low, high = map(finite, pivot.interval(1 - (1 - level) / comparisons))
        contrast = replace(contrast, adjusted_low=low, adjusted_high=high)
    if draws is not None:
        median, low, high = median_and_interval(draws, level)
        contrast = replace(contrast, median=median, cri_low=low, cri_high=high)
    return contrast


def _with_posterior(arms: list[Arm], control: int, priors: np.ndarray, lower: bool) -> list[Arm]:
    """The arms, with what follows from their Beta posteriors."""
    counts = np.array([(arm.rate.events, arm.rate.size - arm.rate.events) for arm in arms])
    good, bad = (counts + priors).T[::-1] if lower else (counts + priors).T
    ranking = best_arm.ranking(good, bad)
    found = []
    for a, arm in enumerate(arms):
        pair, versus = [a, control], arm.versus
        if versus:
            of_pair = ranking if len(arms) == 2 else best_arm.ranking(good[pair], bad[pair], best_arm.POINTS_OF_A_PAIR)
            versus = replace(
                versus,
                probability_better=finite(of_pair.probability[a if len(arms) == 2 else 0]),
                log_bayes_factor=finite(best_arm.log_factor_for_a_difference(counts[pair], priors[pair])),
            )
        prior = f"Beta({priors[a, 0]:g}, {priors[a, 1]:g})"
        best, loss = finite(ranking.probability[a]), finite(ranking.expected_loss[a])
        found.append(Arm(rate=arm.rate, versus=versus, prior=prior, probability_best=best, expected_loss=loss))
    return found
