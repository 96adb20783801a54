"""How far a conjugate posterior's mean lies from its mode, by which the page tests a cause before naming it."""

from typing import Literal, NamedTuple


class Expected(NamedTuple):
    cause: Literal["degrees-of-freedom", "pseudo-counts"]
    shift: float  # mean − mode, in the parameter's unit


def of_spread(mode: float, n: float, lost: float, power: float) -> Expected | None:
    """A variance's mode divides the squares by n, and its mean by n − lost. `power` is ½ for its square root."""
    return Expected("degrees-of-freedom", mode * ((n / (n - lost)) ** power - 1)) if n > lost else None


def of_probability(mode: float, counts: float, cells: int) -> Expected:
    """Of a Dirichlet whose parameters sum to `counts`: one more count in each cell is a step towards 1 / cells."""
    return Expected("pseudo-counts", (1 - cells * mode) / counts)
