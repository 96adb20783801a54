"""Are the MLE and the posterior on different optima of the likelihood? Then the prior's pull is not the cause.

A prior that only pulls leads downhill from the MLE all the way. Two optima have a valley between them instead.
"""

import numpy as np

from reports.analysis.run import Run
from reports.core.parameters import Values, mean_of
from reports.core.results import Finding

DEPTH = 2  # in log-likelihood
POINTS = 9  # along the line between the two


def optima_finding(run: Run, mode: Values | None) -> Finding | None:
    """The finding, for a solver that searches among optima. `mode` is the MAP, if there is one."""
    result = run.result
    if not (result.frequentist.searches and result.verdict == "differ" and run.draws):
        return None
    for name, point in (("mode", mode), ("mean", mean_of(run.draws))):
        if not point:
            continue
        path = _log_likelihoods_between(run, run.mle, point)
        gain = path[-1] - path[0]
        if gain > DEPTH:
            return Finding(
                "different-optima",
                f"The log-likelihood is higher at the posterior's {name} than at the MLE, by {gain:.3g}. The "
                "posterior is at a peak that EM either missed, or discarded because one component there has "
                "too few rows.",
            )
        if min(path[0], path[-1]) - path.min() > DEPTH:
            return Finding(
                "different-optima",
                f"A valley in the likelihood lies between the MLE and the posterior's {name}, where the log-likelihood "
                f"is {abs(gain):.3g} {'higher' if gain > 0 else 'lower'}. The two sides group the rows differently.",
            )
    return None


def _log_likelihoods_between(run: Run, start: Values, end: Values) -> np.ndarray:
    """The log-likelihood along a straight line. Probabilities and covariances stay valid on it."""
    model = run.model
    points = ({name: (1 - t) * start[name] + t * end[name] for name in start} for t in np.linspace(0, 1, POINTS))
    with np.errstate(all="ignore"):
        return np.array([model.total_log_likelihood(point) for point in points])
