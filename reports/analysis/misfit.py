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
CLOSE_CALL_FACTOR = 5  # a p-value near a threshold is found again, from this many times as many sets
SEED = 1  # not the request's: whether a model fits is a fact about the data, and must not change with --seed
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
    """The checks of a fit. The same data and model always get the same simulated sets.

    The sets are simulated from the MLE, so that no prior can cause misfit. With no `mle`, the `draws` serve.
    """
    (rng,) = np.random.default_rng(SEED).spawn(1)  # the seed's own stream may have made the data
    with one_thread(), np.errstate(all="ignore"):
        real = model.rows_to_check(rng)
        values = model.as_sampled(mle) if mle else mean_of(model.as_sampled(draws or {}))
        if values:
            real = model.completed(real, values, rng)
        if model.is_saturated:
            return ModelChecks(real, [], "MLE")
        if not values:
            return ModelChecks(real, [])

        def against(count: int) -> ModelChecks:
            sources = [values] * count if mle else spaced(model.as_sampled(draws or {}), count)
            statistics = model.check_statistics(replicate(model, real, sources, rng), values)
            return ModelChecks(real, judge(statistics), "MLE" if mle else "posterior", count)

        cells = len(real[0]) * len(model.outcomes(real))
        first = against(min(MOST_SETS, max(FEWEST_SETS, NUMBERS_SIMULATED // cells - 1)))
        if any(check.is_close_call(first.sets) for check in first.checks):
            return against(CLOSE_CALL_FACTOR * (first.sets + 1) - 1)
        return first
