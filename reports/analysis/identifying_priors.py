"""Whether the user's priors give a posterior to a regression whose rows leave its coefficients undecided."""

import numpy as np

from reports.analysis.user_priors import priors_of
from reports.core.errors import InputError
from reports.models.adapter import Adapter
from reports.models.origin import Origin
from reports.models.regression import Regression


def require_identifying_priors(model: Adapter, origin: Origin) -> None:
    """Raise InputError if a regression has no unique MLE, and the priors do not make up for that.

    The preset priors take their scales from the columns. So those left to a preset, or given a flat prior, must be
    independent of each other, and fewer than the rows.
    """
    if not (isinstance(model, Regression) and model.is_unidentified):
        return
    block = model.layout.blocks["beta"]
    X = model.data[0]
    is_intercept = (np.ptp(X, axis=0) == 0) & (X[0] != 0)
    is_slope = np.broadcast_to(~is_intercept, block.shape)
    own = priors_of(model).own("beta", np.flatnonzero(is_slope))
    has_prior = np.zeros(block.shape, dtype=bool)
    has_prior.flat[[position for position, prior in own.items() if not prior.improper]] = True
    is_covered = np.atleast_2d(has_prior & is_slope).all(axis=0)  # in every class
    left = np.flatnonzero(~is_covered)
    if model.size < len(left) + model.spare_rows:
        raise InputError(model.too_few_rows(origin.rows))
    if dependence := model.dependence_among(left):
        raise model.refusal(dependence, origin)
