"""What an experiment found, in a few sentences."""

from reports.core import numbers
from reports.core.answer_records import Arm, Rate, Versus
from reports.core.numbers import percent, probability
from reports.core.results import Result
from reports.output.arm_tables import as_row, interval_of, loss_of, scale_of


def conclusion(result: Result) -> list[str]:
    """The clearest difference from the control, and the best arm; no sentence if the run has no arms."""
    if not result.arms:
        return []
    arms = result.arms.arms
    control = next(arm.rate for arm in arms if arm.versus is None)
    others = [(arm.rate, arm.versus) for arm in arms if arm.versus]
    rate, versus = min(others, key=lambda pair: pair[1].p_value)
    which = f", which has the smallest p-value of the {len(others):,} other arms" if len(others) > 1 else ""
    sentences = [
        f"The rate {result.arms.rate} is {_seen(control)} in the control arm, “{control.level}”, and {_seen(rate)} in "
        f"“{rate.level}”{which}.",
        _about_the_difference(versus, result.request.level, is_one_of_several=len(others) > 1),
        *_about_the_best(arms, result.request.lower_is_better),
    ]
    if result.has_finding("prior-sensitive"):
        sentences.append("That depends on the priors, and not on the data alone.")
    if result.misfit:
        sentences.append("But the model does not fit, so these numbers overstate what is known.")
    return sentences


def _about_the_difference(versus: Versus, level: float, is_one_of_several: bool) -> str:
    difference = versus.difference
    adjusted = "adjusted " if is_one_of_several else ""
    p_value = numbers.p_value(versus.p_adjusted)
    parts = [
        f"{adjusted}{percent(level)} confidence interval {interval_of(difference, 'adjusted' if adjusted else 'ci')}",
        f"{adjusted}p {p_value}" if p_value[0] in "<>" else f"{adjusted}p = {p_value}",
    ]
    if difference.median is not None:
        parts.append(f"{percent(level)} credible interval {interval_of(difference, 'cri')}")
    return f"The difference is {numbers.show_in(as_row(difference), difference.mle)} ({'; '.join(parts)})."


def _about_the_best(arms: list[Arm], lower_is_better: bool) -> list[str]:
    best = max(arms, key=lambda arm: arm.probability_best or 0)
    if best.probability_best is None:
        return []
    premise = "As a lower rate is better" if lower_is_better else "If a higher rate is better"
    return [
        f"{premise}, the arm most likely to be best is “{best.rate.level}” (probability "
        f"{probability(best.probability_best)}, expected loss {loss_of(best)})."
    ]


def _seen(rate: Rate) -> str:
    return f"{numbers.show(rate.mle, scale_of(rate))} ({rate.events:,} of {rate.size:,})"
