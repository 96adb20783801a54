"""Does the model fit? The real data are checked against data simulated from the fit."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mle_reference.numerics.one_thread import one_thread
from reports.analysis.replicates import replicate, spaced
from reports.checks.statistic import DISTRIBUTION, MILDEST_FIRST, SHAPE
from reports.checks.verdicts import Check, judge
from reports.core.parameters import Values, mean_of
from reports.models.adapter import Adapter
from reports.models.origin import Data

FEWEST_SETS = 199
MOST_SETS = 399
NUMBERS_SIMULATED = 400_000  # a small table gets more sets, and so a steadier p-value
GENERAL_ASPECTS = (SHAPE.name, DISTRIBUTION.name)  # such a check says that something is wrong, but not what


@dataclass(frozen=True)
class ModelChecks:
    real: Data  # the observations that were checked
    checks: list[Check]  # the most extreme first; none if the model can fit any data, as a saturated one can
    source: Literal["MLE", "posterior"] | None = None  # of the simulated sets; None if neither is a distribution
    sets: int = 0

    @property
    def failed(self) -> list[Check]:
        """The checks that found misfit, the gravest first, and those that name a symptom before those that do not."""
        return [check for check in self.suspected if check.failed]

    @property
    def suspected(self) -> list[Check]:
        """The same, with the checks that only hint at misfit."""
        return sorted((check for check in self.checks if check.suspected), key=_order)


def _order(check: Check) -> tuple[int, bool]:
    return -MILDEST_FIRST.index(check.undermines), check.aspect in GENERAL_ASPECTS


def check_model(model: Adapter, mle: Values | None, draws: Values | None) -> ModelChecks:
    """The checks of a fit. They depend on the request's seed, and on nothing else that is random.

    The sets are simulated from the MLE, so that no prior can cause misfit. With no `mle`, the `draws` serve.
    """
    (rng,) = np.random.default_rng(model.request.seed).spawn(1)  # the seed's own stream may have made the data
    with one_thread(), np.errstate(all="ignore"):
        real = model.rows_to_check(rng)
        cells = len(real[0]) * len(model.outcomes(real))
        count = min(MOST_SETS, max(FEWEST_SETS, NUMBERS_SIMULATED // cells - 1))
        values = model.as_sampled(mle) if mle else mean_of(model.as_sampled(draws or {}))
        if values:
            real = model.completed(real, values, rng)
        if model.is_saturated:
            return ModelChecks(real, [], "MLE")
        if mle:
            sets = replicate(model, real, [values] * count, rng)
        elif draws:
            sets = replicate(model, real, spaced(model.as_sampled(draws), count), rng)
        else:
            return ModelChecks(real, [])
        return ModelChecks(real, judge(model.check_statistics(sets, values)), "MLE" if mle else "posterior", count)
