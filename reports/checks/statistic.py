"""The statistics by which a model is checked, and what a failure of each one means."""

from typing import Literal, NamedTuple

import numpy as np

# What is unsafe if a check fails:
#   shape             the intervals of spreads and of predictions; those of means and coefficients hold in large samples
#   standard errors   the usual intervals, which a robust one repairs; the estimates stand
#   mean              the form of the mean, so that a robust interval covers only the best-fitting value
#   model             everything
type Undermines = Literal["shape", "standard errors", "mean", "model"]

MILDEST_FIRST: tuple[Undermines, ...] = ("shape", "standard errors", "mean", "model")


class Aspect(NamedTuple):
    """One way in which a model can be wrong."""

    name: str
    weight: float  # its relative share of the allowed false alarms, however many statistics it has
    undermines: Undermines


class Statistic(NamedTuple):
    """A number for each data set. It should be roughly normal, or the largest of several that are."""

    subject: str
    aspect: Aspect
    values: np.ndarray  # the real data's first, and then the simulated sets'
    high: str  # what a large value says of the subject
    low: str | None = None  # and a small one; None if that is no sign of misfit


SKEWNESS = Aspect("skewness", 1, "shape")
TAILS = Aspect("tails", 1, "shape")
SHAPE = Aspect("shape", 1, "shape")
DISTRIBUTION = Aspect("distribution", 2, "model")
DEPENDENCE = Aspect("dependence", 2, "model")
CALIBRATION = Aspect("calibration", 4, "model")
CURVATURE = Aspect("curvature", 3, "mean")
INTERACTION = Aspect("interaction", 2, "mean")
SPREAD = Aspect("constant spread", 3, "standard errors")
DISPERSION = Aspect("dispersion", 4, "standard errors")
STANDARD_ERRORS = Aspect("standard errors", 5, "standard errors")


def standardised(values: np.ndarray) -> np.ndarray:
    """The values with mean 0 and standard deviation 1 along the last axis. What is constant becomes 0."""
    centred = values - values.mean(axis=-1, keepdims=True)
    sd = np.sqrt(np.einsum("...i,...i->...", centred, centred) / values.shape[-1])[..., None]
    return centred / np.where(sd > 0, sd, 1)


def strongest(scores: np.ndarray) -> tuple[np.ndarray, int]:
    """From scores (candidate, set): each set's largest standardised score, and which candidate the real data's is.

    A candidate that is the same in every set is passed over.
    """
    varying = np.ptp(scores, axis=1, keepdims=True) > 1e-6
    z = np.where(varying, standardised(scores), -np.inf)
    return z.max(axis=0), int(z[:, 0].argmax())
