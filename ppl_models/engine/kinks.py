"""The MAP under Laplace priors, with its exact zeros. For a linear regression that is the lasso.

The log density is f(x) − Σⱼ |xⱼ − μⱼ| / bⱼ, with f smooth. Its maximum often lies on a kink, xⱼ = μⱼ, which a gradient
method only circles. The proximal Newton method replaces f by its quadratic approximation, keeps the kinks as they are,
and steps to the maximum of that sum.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ppl_models.arrays import Array
from ppl_models.engine.density import Density

MOST_STEPS = 100
TOLERANCE = 1e-7  # of the gradient, in posterior standard deviations
NEAR = 1e-3  # from here each step should shrink the gradient many times over; if one does not, the rest is rounding
PROBE = 0.01  # a finite difference, in posterior standard deviations
LEAST_CURVATURE = 1e-6  # f is flat in some directions if the predictors are collinear
LARGEST_NORM = 1e5  # its square must leave several digits for the penalty


class Maximum(NamedTuple):
    point: Array
    log_density: float
    gradient_norm: float  # of the part of the gradient that the kinks do not hold back


def maximum(density: Density, start: Array, root: Array, jacobian: bool) -> Maximum | None:
    """The maximum that `start` leads to, or None if the steps do not converge.

    The columns of `root` are directions of about one posterior standard deviation.
    """
    with np.errstate(all="ignore"), suppress(ValueError, RuntimeError):  # from linear algebra, far from any mode
        return _proximal_newton(density, start, root, jacobian)
    return None


def _proximal_newton(density: Density, start: Array, root: Array, jacobian: bool) -> Maximum | None:
    point = start
    value = _log_density(density, point, jacobian)
    last_norm = np.inf
    for _ in range(MOST_STEPS):
        probes = PROBE * root.T
        gradients = _smooth_gradients(density, np.vstack([point, point + probes, point - probes]), jacobian) @ root
        if not np.isfinite(gradients).all():
            return None
        ahead, behind = np.split(gradients[1:], 2)
        root, gradient, curvatures = _narrowed(root, gradients[0], (behind - ahead) / (2 * PROBE))
        target, gradient_norm = _newton_target(density, point, root, gradient, curvatures)
        if gradient_norm < TOLERANCE or NEAR > gradient_norm > last_norm / 2:
            return Maximum(target, _log_density(density, target, jacobian), gradient_norm)
        last_norm = gradient_norm
        for _ in range(30):
            if (reached := _log_density(density, target, jacobian)) >= value - 1e-12 * abs(value):
                break
            target = (point + target) / 2
        else:
            return None
        point = target
        value = reached
    return None


def _log_density(density: Density, point: Array, jacobian: bool) -> float:
    return float(density.gradients(point[None], jacobian)[0][0])


def _smooth_gradients(density: Density, points: Array, jacobian: bool) -> Array:
    """The gradient of f at each point."""
    centre, slope = density.kinks
    return density.gradients(points, jacobian)[1] + slope * np.sign(points - centre)


def _narrowed(root: Array, g: Array, H: Array) -> tuple[Array, Array, Array]:
    """A root along the axes of the curvature H, with the gradient and the curvature along each of its columns.

    A column that is longer than a standard deviation is shortened to one. The posterior can narrow a billionfold on
    the way to its maximum, as it does when σ falls in a regression that can fit every row.
    """
    curvatures, axes = np.linalg.eigh((H + H.T) / 2)
    curvatures = np.abs(curvatures).clip(min=LEAST_CURVATURE)
    change = axes / np.sqrt(curvatures.clip(min=1))
    return root @ change, g @ change, curvatures.clip(max=1)


def _newton_target(density: Density, point: Array, root: Array, g: Array, curvatures: Array) -> tuple[Array, float]:
    """The maximum of the approximation, and the gradient that the step there removes.

    For a step of root @ d, f gains about gᵀd − ½ dᵀHd, where H has the curvatures on its diagonal. That is the log
    density of a normal d with mean H⁻¹g. So the kinked coordinates are normal too, which makes finding them a lasso
    problem. The others follow by regression.
    """
    centre, slope = density.kinks
    kinked = np.flatnonzero(slope)
    sd = curvatures**-0.5
    smooth_step = g / curvatures

    # In x = (coordinate − μ)/b, the penalty is Σ|x|, and the covariance is RᵀR.
    x_mean = (slope * (point + root @ smooth_step - centre))[kinked]
    Q, R = np.linalg.qr((slope[kinked, None] * root[kinked] * sd).T)
    whiten = solve_triangular(R, np.eye(len(R)), trans="T")
    x = _lasso(whiten, whiten @ x_mean)
    step = smooth_step + sd * (Q @ (whiten @ (x - x_mean)))

    target = point + root @ step
    target[kinked] = centre[kinked] + x / slope[kinked]
    return target, float(np.abs(curvatures * step).max())


def _lasso(A: Array, y: Array) -> Array:
    """The x that minimises ½ ‖y − Ax‖² + Σ|x|.

    Given the signs s of its elements that are not 0, those solve AᵀA x = Aᵀy − s. If y is huge, rounding would hide the
    penalty from the search for the signs. They stop changing long before that, so they are found on a smaller scale.
    """
    scale = max(float(np.linalg.norm(y)) / LARGEST_NORM, 1.0)
    signs = _signs(A / scale, y / scale)
    used = np.flatnonzero(signs)
    Q, R = np.linalg.qr(A[:, used])
    x = np.zeros(len(signs))
    x[used] = solve_triangular(R, y @ Q - solve_triangular(R, signs[used], trans="T"))
    return x


def _signs(A: Array, y: Array) -> Array:
    """The signs of the same x.

    Write x = u − v, and stack u and v as w ≥ 0. Up to a constant the objective is ½ ‖Bw‖² − hᵀw, with B = [A, −A] and
    h = Bᵀy − 1. Non-negative least squares on [B; hᵀ] w ≈ [0; 1] has the same conditions for a minimum, once its
    solution is divided by 1 − hᵀw.
    """
    from scipy.optimize import nnls

    B = np.hstack([A, -A])
    size = max(float(np.linalg.norm(y)), 1.0)  # dividing h by this keeps 1 − hᵀw away from 0
    h = (y @ B - 1) / size
    w, _ = nnls(np.vstack([B, h]), np.append(np.zeros(len(B)), 1.0), maxiter=30 * len(h))
    u, v = np.split(w, 2)
    return np.sign(u - v)
