"""What a hypothesis about one arm or two offers, given the totals at some looks."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from mle_reference.hypotheses.pivots import Pivot
from ppl_models.summaries.running_posteriors import Posterior
from reports.questions.arrival.stream import Totals


@dataclass(frozen=True, kw_only=True)
class Hypothesis(ABC):
    """Both schools' methods for one quantity, as the report has them. Each gives an entry for every look.

    The quantity is the core of a question: what is left of it without its outer monotone steps.
    """

    is_binary = True  # whether an observation is a yes or a no, rather than a number
    least_in_arm = 1  # observations that a test needs

    has_posterior: bool
    has_bayes_factor: bool
    notes: tuple[str, ...] = ()  # on anything that is left out or approximated

    @property
    def seconds_per_look(self) -> float:
        """A guess at the cost of all the methods, which decides how many looks or replicates can be afforded."""
        return 2e-4

    @abstractmethod
    def estimate(self, totals: Totals) -> np.ndarray:
        """The quantity's estimate."""

    @abstractmethod
    def pivot(self, totals: Totals) -> Pivot:
        """What gives its confidence intervals and p-values."""

    @abstractmethod
    def posterior(self, totals: Totals) -> Posterior:
        """Its posterior, under the run's priors."""

    @abstractmethod
    def log_bayes_factor(self, totals: Totals, value: float) -> np.ndarray:
        """The natural log of the Bayes factor against its having this value."""

    def sds(self, totals: Totals) -> np.ndarray:
        """The standard deviation of one observation, as the model has it: an array (arm, look)."""
        return np.sqrt(totals.mean * (1 - totals.mean))

    @abstractmethod
    def arm_means(self, value: float, last_arm: float) -> np.ndarray:
        """Each arm's mean if the quantity has this value. Of two arms, the second keeps the mean that is given."""
