"""The posterior's mode, the coordinates in which it looks like a standard normal, and the verified MAP."""

from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array
from ppl_models.engine.climb import climb
from ppl_models.engine.density import Density

DENSE_UP_TO = 1200  # with more parameters than this, each is only rescaled
PROBE = 0.01  # a finite difference, in posterior standard deviations


class Frame(NamedTuple):
    """Whitened coordinates z, in which a point is centre + root @ z."""

    centre: Array
    root: Array  # a matrix, or its diagonal

    def point(self, z: Array) -> Array:
        return self.centre + (z @ self.root.T if self.root.ndim == 2 else z * self.root)

    def slope(self, gradient: Array) -> Array:
        return gradient @ self.root if self.root.ndim == 2 else gradient * self.root


class Summit(NamedTuple):
    frame: Frame
    height: float
    steepness: float  # the largest component of the whitened gradient


def find_modes(density: Density, jacobian: bool = True) -> list[Summit]:
    """One summit for each start."""
    root = np.diag(density.units) if density.size <= DENSE_UP_TO else density.units
    return [_settle(density, Frame(start, root), jacobian) for start in density.starts]


def find_map(density: Density, summits: list[Summit]) -> Summit | None:
    """The highest maximum of the reported parameters' density. Starts that share a summit may still part here."""
    frames = [summit.frame for summit in summits]
    if len(frames) > 1:
        frames = [Frame(start, frame.root) for start, frame in zip(density.starts, frames, strict=True)]
    peaks = [peak for frame in frames if (peak := _verified_peak(density, frame))]
    return max(peaks, key=lambda peak: peak.height, default=None)


def _verified_peak(density: Density, frame: Frame) -> Summit | None:
    """Climb the density of the reported parameters from the frame's centre. None if the climb ends on no maximum."""
    summit, _ = _ascend(density, frame, jacobian=False, tolerance=1e-8)
    if not np.isfinite([summit.height, summit.steepness]).all():
        return None
    if summit.steepness < 1e-5:
        return summit
    # At a kink, or where rounding drowns the gradient, check that it is downhill in every direction.
    gradient = density.gradients(summit.frame.centre[None], jacobian=False)[1][0]
    directions = np.vstack([_directions(summit.frame), summit.frame.slope(gradient) / summit.steepness])
    around = density.terms(summit.frame.point(PROBE * np.vstack([directions, -directions])), jacobian=False).sum(axis=1)
    return summit if np.isfinite(around).all() and around.max() <= summit.height + PROBE**2 else None


def _settle(density: Density, frame: Frame, jacobian: bool) -> Summit:
    """Whiten and climb in turn, until the climb stays where the whitening was done."""
    for _ in range(12):
        summit, moved = _ascend(density, _whiten(density, frame, jacobian), jacobian, tolerance=1e-3)
        frame = summit.frame
        if not moved > 0.2:
            break
    return summit


def _ascend(density: Density, frame: Frame, jacobian: bool, tolerance: float) -> tuple[Summit, float]:
    def objective(z: Array) -> tuple[float, Array]:
        value, gradient = density.gradients(frame.point(z)[None], jacobian)
        return value[0], frame.slope(gradient[0])

    with np.errstate(all="ignore"):
        z, height, gradient = climb(objective, np.zeros(density.size), tolerance)
    height = height if np.isfinite(height) else -np.inf
    return Summit(Frame(frame.point(z), frame.root), height, np.abs(gradient).max()), np.abs(z).max()


def _directions(frame: Frame) -> Array:
    """The axes or, where there are too many, random signs: these give the Hessian's diagonal on average."""
    size = len(frame.centre)
    return np.eye(size) if frame.root.ndim == 2 else np.random.default_rng(0).choice([-1.0, 1.0], size=(64, size))


def _whiten(density: Density, frame: Frame, jacobian: bool) -> Frame:
    """Divide out the Hessian, from differences of the gradient. Repeating this resolves any ill-conditioning."""
    directions = _directions(frame)
    for _ in range(8):
        gradients = density.gradients(frame.point(PROBE * np.vstack([directions, -directions])), jacobian)[1]
        if not np.isfinite(gradients).all():
            frame = Frame(frame.centre, frame.root / 100)
            continue
        ahead, behind = np.split(frame.slope(gradients), 2)
        change = (behind - ahead) / (2 * PROBE)
        if frame.root.ndim == 2:
            curvature, axes = np.linalg.eigh((change + change.T) / 2)
            curvature = np.abs(curvature).clip(min=max(1e-6, 1e-10 * np.abs(curvature).max()))
            frame = Frame(frame.centre, frame.root @ (axes / np.sqrt(curvature)) @ axes.T)
        else:
            curvature = np.abs((change * directions).mean(axis=0)).clip(min=1e-6)
            frame = Frame(frame.centre, frame.root / np.sqrt(curvature))
        if curvature.min() > 1e-3 and curvature.max() < 1e3:
            break
    return frame
