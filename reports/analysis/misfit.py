"""Does the model fit? The real data are checked against data simulated from the fit."""

from dataclasses import dataclass

import numpy as np

from reports.analysis.check_statistics import Check, check_fit
from reports.analysis.replicates import Replicates, replicate, sample_rows, spaced, with_groups
from reports.analysis.run import Run
from reports.core.parameters import mean_of
from reports.models.origin import Data

SETS = 199
GENERAL_ASPECTS = ("shape", "distribution")  # such a check says that something is wrong, but not what


@dataclass(frozen=True)
class ModelChecks:
    real: Data  # the observations that were checked
    replicates: Replicates | None  # None if neither fit describes a distribution to simulate from
    checks: list[Check]  # the most extreme first

    @property
    def failed(self) -> list[Check]:
        """The checks that found misfit, those that name a particular symptom first."""
        return sorted((check for check in self.checks if check.failed), key=lambda c: c.aspect in GENERAL_ASPECTS)


def check_model(run: Run) -> ModelChecks:
    """The checks of a run. They depend on its seed, and on nothing else that is random."""
    (rng,) = np.random.default_rng(run.model.request.seed).spawn(1)  # the seed's own stream may have made the data
    real = sample_rows(run.model, rng)
    with np.errstate(all="ignore"):
        replicates = _fitted_replicates(run, real, rng)
    return ModelChecks(real, replicates, check_fit(replicates) if replicates else [])


def _fitted_replicates(run: Run, real: Data, rng: np.random.Generator) -> Replicates | None:
    """Data sets from the posterior or, failing that, from the MLE."""
    model = run.model
    if run.draws:
        draws = model.as_sampled(run.draws)
        return with_groups(replicate(model, real, spaced(draws, SETS), rng), model, mean_of(draws))
    if run.result.frequentist.aic is None:
        return None
    mle = model.as_sampled(run.mle)
    return with_groups(replicate(model, real, [mle] * SETS, rng), model, mle)
