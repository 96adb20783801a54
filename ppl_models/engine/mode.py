"""The posterior's mode, the coordinates in which it looks like a standard normal, and the verified MAP."""

from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array
from ppl_models.engine.density import Density
from ppl_models.engine.lbfgs import maximize

DENSE_UP_TO = 1200  # with more parameters than this, each is only rescaled
PROBE = 0.01  # a finite difference, in posterior standard deviations


class Whitening(NamedTuple):
    """Whitened coordinates z, in which a point is centre + root @ z."""

    centre: Array
    root: Array  # a matrix, or its diagonal

    def point(self, z: Array) -> Array:
        """The unconstrained point at z, or one for each row of z."""
        return self.centre + (z @ self.root.T if self.root.ndim == 2 else z * self.root)

    def gradient(self, gradient: Array) -> Array:
        """The gradient with respect to z, from that with respect to the point."""
        return gradient @ self.root if self.root.ndim == 2 else gradient * self.root


class Mode(NamedTuple):
    whitening: Whitening  # centred on the mode
    log_density: float
    gradient_norm: float  # the largest component of the whitened gradient


def find_modes(density: Density, jacobian: bool = True) -> list[Mode]:
    """The mode that each of the density's starts leads to."""
    root = np.diag(density.units) if density.size <= DENSE_UP_TO else density.units
    return [find_mode(density, Whitening(start, root), jacobian) for start in density.starts]


def find_mode(density: Density, whitening: Whitening, jacobian: bool = True) -> Mode:
    """The mode that the whitening's centre leads to. Whitens and optimises in turn, until the point stays put."""
    for _ in range(12):
        mode, distance = _optimize(density, _whiten(density, whitening, jacobian), jacobian, tolerance=1e-3)
        whitening = mode.whitening
        if not distance > 0.2:
            break
    return mode


def find_map(density: Density, modes: list[Mode]) -> Mode | None:
    """The highest maximum of the reported parameters' density, or None if none can be verified.

    That density lacks the Jacobian terms, so starts that led to one mode may lead to different maxima here.
    """
    starts = [mode.whitening for mode in modes]
    if len(starts) > 1:
        starts = [Whitening(start, mode.whitening.root) for start, mode in zip(density.starts, modes, strict=True)]
    maxima = [maximum for start in starts if (maximum := verified_maximum(density, start))]
    return max(maxima, key=lambda maximum: maximum.log_density, default=None)


def verified_maximum(density: Density, start: Whitening) -> Mode | None:
    """The maximum of the reported parameters' density that `start` leads to, or None if it leads to none."""
    mode, _ = _optimize(density, start, jacobian=False, tolerance=1e-8)
    if not np.isfinite([mode.log_density, mode.gradient_norm]).all():
        return None
    if mode.gradient_norm < 1e-5:
        return mode
    # At a kink, or where rounding drowns the gradient, check that the density falls in every direction.
    whitening = mode.whitening
    gradient = density.gradients(whitening.centre[None], jacobian=False)[1][0]
    directions = np.vstack([_directions(whitening), whitening.gradient(gradient) / mode.gradient_norm])
    neighbours = whitening.point(PROBE * np.vstack([directions, -directions]))
    around = density.terms(neighbours, jacobian=False).sum(axis=1)
    return mode if np.isfinite(around).all() and around.max() <= mode.log_density + PROBE**2 else None


def _optimize(density: Density, start: Whitening, jacobian: bool, tolerance: float) -> tuple[Mode, float]:
    """Where L-BFGS ends, and how far that is from the start in whitened coordinates."""

    def objective(z: Array) -> tuple[float, Array]:
        value, gradient = density.gradients(start.point(z)[None], jacobian)
        return value[0], start.gradient(gradient[0])

    with np.errstate(all="ignore"):
        z, value, gradient = maximize(objective, np.zeros(density.size), tolerance)
    log_density = value if np.isfinite(value) else -np.inf
    return Mode(Whitening(start.point(z), start.root), log_density, np.abs(gradient).max()), np.abs(z).max()


def _directions(whitening: Whitening) -> Array:
    """The axes or, where there are too many, random signs: these give the Hessian's diagonal on average."""
    size = len(whitening.centre)
    if whitening.root.ndim == 2:
        return np.eye(size)
    return np.random.default_rng(0).choice([-1.0, 1.0], size=(64, size))


def _whiten(density: Density, whitening: Whitening, jacobian: bool) -> Whitening:
    """Coordinates with the same centre, in which the Hessian there is minus the identity.

    The Hessian comes from differences of the gradient. Repeating the step resolves any ill-conditioning.
    """
    directions = _directions(whitening)
    centre = whitening.centre
    for _ in range(8):
        gradients = density.gradients(whitening.point(PROBE * np.vstack([directions, -directions])), jacobian)[1]
        if not np.isfinite(gradients).all():
            whitening = Whitening(centre, whitening.root / 100)
            continue
        ahead, behind = np.split(whitening.gradient(gradients), 2)
        change = (behind - ahead) / (2 * PROBE)
        if whitening.root.ndim == 2:
            curvature, axes = np.linalg.eigh((change + change.T) / 2)
            curvature = np.abs(curvature).clip(min=max(1e-6, 1e-10 * np.abs(curvature).max()))
            whitening = Whitening(centre, whitening.root @ (axes / np.sqrt(curvature)) @ axes.T)
        else:
            curvature = np.abs((change * directions).mean(axis=0)).clip(min=1e-6)
            whitening = Whitening(centre, whitening.root / np.sqrt(curvature))
        if curvature.min() > 1e-3 and curvature.max() < 1e3:
            break
    return whitening
