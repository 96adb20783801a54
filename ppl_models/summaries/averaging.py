"""How far a conjugate posterior's mean lies from its mode. Each function returns mean − mode, or None for no mean."""


def shift_of_covariance(mode: float, n: float, columns: int) -> float | None:
    """Under a flat prior the mode divides the sum of squares by n, and the mean by n − 2 columns − 3."""
    degrees = n - (2 * columns + 3)
    return mode * (n / degrees - 1) if degrees > 0 else None


def shift_of_standard_deviation(mode: float, n: float, means: int) -> float | None:
    """The mode divides the sum of squares by n, and the mean by about n − means − 2.5, for so many fitted means."""
    degrees = n - (means + 2.5)
    return mode * ((n / degrees) ** 0.5 - 1) if degrees > 0 else None


def shift_of_probability(mode: float, counts: float, cells: int) -> float:
    """For a Dirichlet whose parameters sum to `counts`. Its mean has one more count in each cell than its mode."""
    return (1 - cells * mode) / counts
