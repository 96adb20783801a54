"""How much of a response's variation a regression accounts for."""

from mle_reference.numerics.arrays import Vector


def r_squared(y: Vector, fitted: Vector, w: Vector, coefficients: int, has_constant: bool) -> tuple[float, float]:
    """R², and R² adjusted for the number of coefficients. A model with no constant is measured against 0."""
    n = w.sum()
    baseline = w @ y / n if has_constant else 0.0
    unexplained = float((w @ (y - fitted) ** 2) / (w @ (y - baseline) ** 2))
    return 1 - unexplained, 1 - unexplained * (n - int(has_constant)) / (n - coefficients)
