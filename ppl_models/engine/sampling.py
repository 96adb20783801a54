"""What is asked of a sampler, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ppl_models.arrays import Array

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
    sampler: str
    points: Array  # (chain, draw, unconstrained value)
    terms: Array  # (chain, draw, 3): log-likelihood, log prior, Jacobian term
    diverging: Array  # (chain, draw)
    details: dict[str, float]
