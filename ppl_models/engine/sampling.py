"""What is asked of a sampler, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ppl_models.arrays import Array, Named

SAMPLERS = ("auto", "nuts", "independence")
MOST_RETRIES = 2  # the samplers have settings for three attempts
NOTABLE_SHARE = 0.002  # of the posterior's mass, from which a second mode is reported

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
    retries: int = MOST_RETRIES

    def __post_init__(self) -> None:
        if self.sampler not in SAMPLERS:
            raise ValueError(f"sampler must be one of {', '.join(SAMPLERS)}, not {self.sampler!r}")
        if not 0 <= self.retries <= MOST_RETRIES:
            raise ValueError(f"retries must be from 0 to {MOST_RETRIES}, not {self.retries!r}")

    def draws_at(self, attempt: int) -> int:
        """The draws in each chain: as requested at first, and then twice as many each time, and enough to pass."""
        if attempt == 0:
            return self.draws
        return 2**attempt * max(self.draws, int(2 * self.least_ess / self.chains))


class Chains(NamedTuple):
    """One run of any sampler. Every array begins with the axes (chain, draw)."""

    sampler: str
    draws: Named  # of the reported parameters
    log_likelihood: Array  # of all the rows: the first of `Density.terms`
    log_prior: Array  # as power-scaling takes it, up to a constant: the second of `Density.terms`
    diverging: Array
    details: dict[str, float]  # the sampler's own measurements
    other_modes: tuple[float, ...] = ()  # how far each other mode lies below the highest, in log density


class Unsuitable(NamedTuple):
    """What a sampler returns in place of draws, if it cannot sample this posterior well."""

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


class FactorDraws(NamedTuple):
    """Independent draws of some of the parameters, with their part of the two terms in `Chains`."""

    draws: Named  # arrays (draw, …)
    log_likelihood: Array
    log_prior: Array
    other_modes: tuple[float, ...] = ()


class Factor(Protocol):
    """The posterior of some parameters, which are independent of the others, in a form that can be drawn from."""

    def draw(self, count: int, rng: np.random.Generator) -> FactorDraws | None:
        """Independent draws, or None if they cannot be made accurately."""

    def mode(self) -> Map | None:
        """The joint mode of these parameters, or None if their density has no maximum."""
