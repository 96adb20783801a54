"""The arms of an experiment: each one's rate, beside its difference from the control."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from reports.core.answer_records import Arm
from reports.figures.canvas import DATA
from reports.figures.labels import label
from reports.figures.sheet import MLE, POSTERIOR, Sheet, whiskers

MOST_ARMS = 28


def draw(sheet: Sheet, arms: Sequence[Arm], rate_name: str) -> None:
    """Two panels with a line for each arm. Of too many, they show the control and the arms that differ most clearly."""
    if len(arms) > MOST_ARMS:
        sheet.sentences.append(f"Of {len(arms):,} arms, these are the control and those with the smallest p-values.")
        arms = sorted(arms, key=lambda arm: arm.versus.p_value if arm.versus else -1)[:MOST_ARMS]
    rates = [arm.rate for arm in arms]
    names = [label(rate.level, 28) for rate in rates]
    of_rates, of_differences = sheet.panels(2, 0.9 + 0.3 * max(len(arms), 3), names)
    numbers = [[(one.mle, one.ci_low, one.ci_high), (one.mean, one.cri_low, one.cri_high)] for one in rates]
    _both_fits(sheet, of_rates, np.arange(len(arms)), numbers)
    of_rates.set_yticks(range(len(arms)), names)
    of_rates.set_xlabel(label(rate_name, 28))

    differences = {a: arm.versus.difference for a, arm in enumerate(arms) if arm.versus}
    numbers = [[(d.mle, d.ci_low, d.ci_high), (d.median, d.cri_low, d.cri_high)] for d in differences.values()]
    _both_fits(sheet, of_differences, np.array(list(differences)), numbers)
    of_differences.axvline(0, color=DATA, linewidth=0.8, linestyle=":", zorder=0)
    of_differences.set(yticks=[], xlabel="difference from the control")
    for axes in (of_rates, of_differences):
        axes.set_ylim(len(arms) - 0.4, -0.6)
        axes.locator_params("x", nbins=4)
    sheet.sentences.append(f"Lines through the marks are {sheet.percent} intervals, each for one arm at a time.")


def _both_fits(sheet: Sheet, axes: Axes, at: np.ndarray, numbers: Sequence[Sequence[Sequence[float | None]]]) -> None:
    """`numbers` is (arm, side, 3): each side's estimate and interval."""
    frequentist, bayesian = np.moveaxis(np.array(numbers, dtype=float), 0, -1)
    if sheet.has_mle(frequentist):
        whiskers(axes, at - 0.14 if sheet.draws else at, frequentist, MLE, upright=False)
    if sheet.draws:
        whiskers(axes, at + 0.14, bayesian, POSTERIOR, upright=False)
