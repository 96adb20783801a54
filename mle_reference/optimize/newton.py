"""Newton's method: θ ← θ + H⁻¹g, with g the score and H the information. It does not depend on the coordinates."""

from collections.abc import Iterator

import numpy as np

from mle_reference.optimize.likelihood import Likelihood, Quadratic, no_worse

MOST_HALVINGS = 60


def iterates(likelihood: Likelihood, point: Quadratic) -> Iterator[Quadratic]:
    """The given point and those after it, for the caller to stop. A step that overshoots is halved.

    The sequence ends if no step can be made.
    """
    while True:
        yield point
        step = point.newton_step
        if not np.isfinite(step).all():
            return
        for _ in range(MOST_HALVINGS):
            with np.errstate(over="ignore", invalid="ignore"):  # a step that overshoots may overflow
                trial = likelihood.quadratic(point.theta + step)
            if no_worse(trial.value, point.value) and np.isfinite(trial.covariance_root).all():
                break
            step = step / 2
        else:
            return
        point = trial
