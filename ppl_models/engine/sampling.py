"""What is asked of a sampler, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ppl_models.arrays import Array, Named

SAMPLERS = ("auto", "nuts", "independence")

type Progress = Callable[[str, float], None]  # what is being done, and the share of it that is finished


def silent(task: str, done: float) -> None:
    """Show no progress."""


@dataclass(frozen=True)
class Settings:
    sampler: str = "auto"
    draws: int = 1000
    chains: int = 4
    seed: int = 1
    most_r_hat: float = 1.01
    least_ess: float = 400
    retries: int = 2


class Chains(NamedTuple):
    """One run of any sampler. Every array begins with the axes (chain, draw)."""

    sampler: str
    draws: Named  # of the reported parameters
    log_likelihood: Array  # of all the rows: the first of `Density.terms`
    log_prior: Array  # as power-scaling takes it, up to a constant: the second of `Density.terms`
    diverging: Array
    details: dict[str, float]  # the sampler's own measurements
    other_modes: tuple[float, ...] = ()  # how far each other mode lies below the highest, in log density


class Declined(NamedTuple):
    """A sampler's finding that it does not suit this posterior."""

    sampler: str
    reason: str


class Trace(NamedTuple):
    """One run of a sampler that moves unconstrained points."""

    points: Array  # (chain, draw, unconstrained value)
    terms: Array  # (chain, draw, 3): log-likelihood, log prior, Jacobian term
    diverging: Array  # (chain, draw)
    details: dict[str, float]


class Map(NamedTuple):
    """The joint mode of the reported parameters."""

    values: Named
    gradient_norm: float  # there, in posterior standard deviations
