"""The conclusion of a stopping study, and the notes on how it was done."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from reports.core.numbers import count, percent, show
from reports.studies.records.common import StoppingPlan
from reports.studies.records.stopping_records import Rule, StoppingRow


class Setting(NamedTuple):
    """What the sentences need besides the rows. Arrays have an entry for each arm."""

    plan: StoppingPlan
    alpha: float
    is_two_sided: bool
    pocock_level: float
    in_theory: float  # the false alarms of testing at every look, for a normal statistic
    tested: float  # the value of the question's quantity with no effect
    effect_is_default: bool
    shares: np.ndarray
    means_if_null: np.ndarray
    means_if_effect: np.ndarray
    sds: np.ndarray | None  # None for a yes or no
    remarks: tuple[str, ...]


def conclusion(rows: Mapping[Rule, StoppingRow], setting: Setting) -> list[str]:
    """Return sentences on each rule at one size."""
    once, peeking, pocock = rows["p-at-end"], rows["p-any-look"], rows["pocock"]
    sentences = [
        f"With {count(setting.plan.looks, 'look')} in {once.n:,} observations, stopping at the first p < "
        f"{setting.alpha:g} gives {_alarms(peeking)} false alarms, against {_alarms(once)} for one test at the end.",
        f"If the effect is {setting.plan.effect:g}, one test at the end has {once.power:.0%} power.",
        f"Pocock's stricter rule stops at the first p < {setting.pocock_level:.2g}. It gives {_summary(pocock)}.",
    ]
    if posterior := rows.get("posterior"):
        sentences.append(f"Stopping once {_posterior_rule(setting)} gives {_summary(posterior)}.")
        if posterior.false_alarms - 2 * (posterior.false_alarms_mcse or 1) > setting.alpha:
            sentences[-1] += " Peeking does not change a posterior, but a posterior does not limit false alarms."
    if "bayes-factor" in rows:
        sentences += _of_bayes_factors(rows["bayes-factor"], rows["bayes-factor-or-null"], setting)
        if rows["bayes-factor"].power < once.power / 2:
            sentences.append(
                "A Bayes factor has little power if its prior expects much larger effects than the true one; you can "
                "give the fit a narrower prior with --prior."
            )
    return sentences


def _of_bayes_factors(one_way: StoppingRow, both_ways: StoppingRow, setting: Setting) -> list[str]:
    threshold = setting.plan.threshold
    bound = f"In theory its rate of false alarms stays under 1/{threshold:g}, however often you look"
    if len(setting.shares) == 2 and setting.sds is None:
        bound += ", on average over the rates that the arms might share"
    also = f"Also stopping at 1/{threshold:g}, to conclude that there is no effect,"
    also_for_null = (
        f"{also} uses {both_ways.size_if_null:,.0f} observations on average if there is no effect, against "
        f"{one_way.size_if_null:,.0f}, and has {both_ways.power:.0%} power."
    )
    if both_ways.size_if_null > 0.99 * one_way.size_if_null:
        also_for_null = f"{also} saves almost no observations with these looks."
    return [f"Stopping at a Bayes factor of {threshold:g} gives {_summary(one_way)}. {bound}.", also_for_null]


def _alarms(row: StoppingRow) -> str:
    """Return the rate with its error. A rate of 0 has none, so it is given as a count."""
    if not row.false_alarms_mcse:
        return f"{round(row.false_alarms * row.replicates):,} in {row.replicates:,}"
    return f"{row.false_alarms:.1%} ± {row.false_alarms_mcse:.1%}"


def _summary(row: StoppingRow) -> str:
    return (
        f"{_alarms(row)} false alarms and {row.power:.0%} power, and with the effect it uses "
        f"{row.size_if_effect:,.0f} observations on average"
    )


def _posterior_rule(setting: Setting) -> str:
    level = percent(1 - setting.alpha)
    if setting.is_two_sided:
        return f"the {level} credible interval leaves out {setting.tested:.10g}"
    return f"the claim's posterior probability is above {level}"


def notes(rows: Mapping[Rule, StoppingRow], setting: Setting) -> list[str]:
    """Return what was tested and taken as true, what each rule is, and how the rows were simulated."""
    plan = setting.plan
    truth = f"The question is “{plan.ask}”. With no effect its quantity is {setting.tested:.10g}, and with the effect "
    truth += f"{setting.tested + plan.effect:.10g}."
    if setting.effect_is_default:
        truth += " That effect was chosen for a power near 80%; give the one that matters to you with --effect."
    rules = [
        f"“p-at-end” tests once. “p-any-look” stops at the first p < {setting.alpha:g}, which for a normal statistic "
        f"gives {setting.in_theory:.1%} false alarms. “pocock” stops at the first p < {setting.pocock_level:.3g}, the "
        f"level that brings those back to {percent(setting.alpha)}."
    ]
    if "posterior" in rows:
        rules.append(f"“posterior” stops once {_posterior_rule(setting)}.")
    if "bayes-factor" in rows:
        rules.append(
            f"“bayes-factor” stops once the data are {plan.threshold:g} times as probable with an effect as without "
            "one. “bayes-factor-or-null” also stops once the reverse is true."
        )
    elif not setting.remarks:
        rules.append("There is no Bayes factor for a one-sided question, or under an improper prior.")
    columns = (
        "A false alarm is a claim of an effect when there is none. Power is the share of replicates that claim an "
        "effect when there is one, in either direction if the question is two-sided. A size is the mean number of "
        "observations used. A rule that never stops uses them all, and claims nothing. An estimate made on stopping "
        "early tends to overstate the effect, under any rule."
    )
    return [truth, " ".join(rules), columns, _simulation(setting), *setting.remarks]


def _simulation(setting: Setting) -> str:
    def shown(values: np.ndarray) -> str:
        scale = np.abs(setting.means_if_effect - setting.means_if_null).max() / 10
        return " and ".join(show(value, scale) for value in values)

    is_one = len(setting.shares) == 1
    noun = "rate" if setting.sds is None else "mean"
    subject = f"The true {noun} is" if is_one else f"The true {noun}s are"
    sentences = [
        f"{subject} {shown(setting.means_if_null)} with no effect, and {shown(setting.means_if_effect)} with it."
    ]
    if setting.sds is not None:
        sds = " and ".join(dict.fromkeys(f"{sd:.4g}" for sd in setting.sds))
        sentences.append(f"The observations are normal, with the real rows' standard deviation, {sds}.")
    if not is_one:
        shares = " and ".join(f"{share:.0%}" for share in setting.shares)
        sentences.append(
            f"The arms have {shares} of the observations at every look. The effect changes only the first."
        )
    sentences.append("The looks are equally spaced. The tests and the priors are those of the run's report.")
    return " ".join(sentences)
