"""The posterior's mode, the coordinates in which it looks like a standard normal, and the verified MAP."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ppl_models.arrays import Array
from ppl_models.engine import kinks
from ppl_models.engine.density import Density
from ppl_models.engine.lbfgs import maximize

DENSE_UP_TO = 1200  # with more parameters than this, each is only rescaled
MOST_FURTHER = 6  # modes, beyond those that the model's own starts lead to, from which the MAP is sought
PROBE = 0.01  # a finite difference, in posterior standard deviations


class Whitening(NamedTuple):
    """Whitened coordinates z, in which a point is centre + root @ z."""

    centre: Array
    root: Array  # a matrix, or its diagonal

    def offset(self, z: Array) -> Array:
        """root @ z, for a vector or for each row."""
        return z @ self.root.T if self.root.ndim == 2 else z * self.root

    def point(self, z: Array) -> Array:
        """The unconstrained point at z, or one for each row of z."""
        return self.centre + self.offset(z)

    def standardise(self, points: Array) -> Array:
        """The z of each row of `points`. The root must be `triangular`."""
        if self.root.ndim == 1:
            return (points - self.centre) / self.root
        return solve_triangular(self.root, (points - self.centre).T, lower=True, check_finite=False).T

    def triangular(self) -> "Whitening":
        """The same normal approximation, with its Cholesky factor as the root."""
        if self.root.ndim == 1:
            return self
        factor = np.linalg.qr(self.root.T, mode="r").T
        return Whitening(self.centre, factor * np.sign(np.diag(factor)))

    @property
    def sd(self) -> Array:
        """Each coordinate's standard deviation under the normal approximation."""
        return np.linalg.norm(self.root, axis=1) if self.root.ndim == 2 else self.root

    @property
    def log_det(self) -> float:
        """log |det root|."""
        return float(np.linalg.slogdet(self.root)[1] if self.root.ndim == 2 else np.log(self.root).sum())

    def gradient(self, gradient: Array) -> Array:
        """The gradient with respect to z, from that with respect to the point."""
        return gradient @ self.root if self.root.ndim == 2 else gradient * self.root


class Mode(NamedTuple):
    whitening: Whitening  # centred on the mode
    log_density: float
    gradient_norm: float  # the largest component of the whitened gradient

    @property
    def log_mass(self) -> float:
        """Laplace's approximation to the log of the mass about this mode, up to a constant."""
        return self.log_density + self.whitening.log_det


def find_modes(density: Density, jacobian: bool = True) -> list[Mode]:
    """The mode that each of the density's starts leads to."""
    return [find_mode(density, first_whitening(start, density.units), jacobian) for start in density.starts]


def first_whitening(centre: Array, units: Array) -> Whitening:
    """A first guess, which only rescales each coordinate."""
    return Whitening(centre, np.diag(units) if len(units) <= DENSE_UP_TO else units)


def widened(density: Density, mode: Mode) -> Mode:
    """The mode, whitened by the mean curvature within a standard deviation of it.

    The curvature at the mode itself misleads at the kink of a Laplace prior, or on a very flat top.
    """
    whitening = mode.whitening
    gradient = density.gradient_near(whitening.centre, jacobian=True)
    for _ in range(6):
        curvature = _curvature(gradient, whitening, probe=1.0)
        if curvature is None:
            break
        whitening, eigenvalues = _divided_by(whitening, curvature, least=1 / 16)
        if eigenvalues.min() > 0.6 and eigenvalues.max() < 1.6:
            break
    return mode._replace(whitening=whitening)


def find_mode(density: Density, whitening: Whitening, jacobian: bool = True) -> Mode:
    """The mode that the whitening's centre leads to. Whitens and optimises in turn, until the point stays put."""
    reached = -np.inf
    for _ in range(12):
        mode, distance = _optimize(density, _whiten(density, whitening, jacobian), jacobian, tolerance=1e-3)
        whitening = mode.whitening
        if not distance > 0.2 or (density.has_kinks and mode.log_density < reached + 0.01):
            break
        reached = mode.log_density
    return mode


def find_map(density: Density, modes: list[Mode]) -> Mode | None:
    """The highest maximum of the reported parameters' density, or None if none can be verified.

    That density lacks the Jacobian terms, so starts that led to one mode may lead to different maxima here.
    """
    further = sorted(modes[len(density.starts) :], key=lambda mode: -mode.log_density)[:MOST_FURTHER]
    starts = [mode.whitening for mode in modes[: len(density.starts)] + further]
    if len(density.starts) > 1:
        for i, start in enumerate(density.starts):
            starts[i] = Whitening(start, starts[i].root)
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
    """Where the optimiser ends, and how far that is from the start in whitened coordinates.

    That is L-BFGS, unless the density has kinks and the method for those succeeds.
    """
    if density.has_kinks and start.root.shape == (density.size, density.size):
        found = kinks.maximum(density, start.centre, start.root, jacobian)
        if found:
            distance = np.abs(np.linalg.lstsq(start.root, found.point - start.centre)[0]).max()
            return Mode(Whitening(found.point, start.root), found.log_density, found.gradient_norm), distance

    def objective(z: Array) -> tuple[float, Array]:
        value, gradient = density.gradients(start.point(z)[None], jacobian)
        return value[0], start.gradient(gradient[0])

    least_gain = tolerance if density.has_kinks else -np.inf
    with np.errstate(all="ignore"):
        z, value, gradient = maximize(objective, np.zeros(start.root.shape[-1]), tolerance, least_gain)
    log_density = value if np.isfinite(value) else -np.inf
    return Mode(Whitening(start.point(z), start.root), log_density, np.abs(gradient).max()), np.abs(z).max()


def _directions(whitening: Whitening) -> Array:
    """The axes or, where there are too many, random signs: these give the Hessian's diagonal on average."""
    size = whitening.root.shape[-1]
    if whitening.root.ndim == 2:
        return np.eye(size)
    return np.random.default_rng(0).choice([-1.0, 1.0], size=(64, size))


def _whiten(density: Density, whitening: Whitening, jacobian: bool) -> Whitening:
    """Coordinates with the same centre, in which the Hessian there is minus the identity.

    The Hessian comes from differences of the gradient. Repeating the step resolves any ill-conditioning.
    """
    probe = 1.0 if density.has_kinks else PROBE  # a short difference across a kink would find an enormous curvature
    gradient = density.gradient_near(whitening.centre, jacobian)
    for _ in range(8):
        curvature = _curvature(gradient, whitening, probe)
        if curvature is None:
            whitening = Whitening(whitening.centre, whitening.root / 100)
            continue
        whitening, eigenvalues = _divided_by(whitening, curvature, least=1e-6)
        if eigenvalues.min() > 1e-3 and eigenvalues.max() < 1e3:
            break
    return whitening


def _curvature(gradient: Callable[[Array], Array], whitening: Whitening, probe: float) -> Array | None:
    """Minus the Hessian in whitened coordinates, or its diagonal, by central differences. None if it is not finite."""
    directions = _directions(whitening)
    gradients = gradient(whitening.point(probe * np.vstack([directions, -directions])))
    if not np.isfinite(gradients).all():
        return None
    ahead, behind = np.split(whitening.gradient(gradients), 2)
    change = (behind - ahead) / (2 * probe)
    return (change + change.T) / 2 if whitening.root.ndim == 2 else (change * directions).mean(axis=0)


def _divided_by(whitening: Whitening, curvature: Array, least: float) -> tuple[Whitening, Array]:
    """The whitening with this curvature divided out, and the sizes of its eigenvalues, raised to at least `least`."""
    if whitening.root.ndim == 1:
        eigenvalues = np.abs(curvature).clip(min=least)
        return Whitening(whitening.centre, whitening.root / np.sqrt(eigenvalues)), eigenvalues
    eigenvalues, axes = np.linalg.eigh(curvature)
    eigenvalues = np.abs(eigenvalues).clip(min=max(least, 1e-10 * np.abs(eigenvalues).max()))
    return Whitening(whitening.centre, whitening.root @ (axes / np.sqrt(eigenvalues)) @ axes.T), eigenvalues
