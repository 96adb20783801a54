"""A hypothesis about the probabilities of a table: one proportion, or the difference or ratio of two."""

from dataclasses import dataclass

import numpy as np

from mle_reference.hypotheses import rates
from mle_reference.hypotheses.binomial_tests import Binomial, SameRows, TwoSamples
from mle_reference.hypotheses.pivots import Pivot, Several
from ppl_models.summaries import bayes_factors
from ppl_models.summaries.running_posteriors import Beta, OnLogOdds, Posterior, Rescaled
from reports.questions.arrival.hypothesis import Hypothesis
from reports.questions.arrival.stream import Totals


@dataclass(frozen=True, kw_only=True)
class OfProportions(Hypothesis):
    alpha: np.ndarray  # each arm's Beta prior, as (arm, success or failure)
    tests_equality: bool  # whether the hypothesis is that two proportions are equal

    def _binomials(self, totals: Totals) -> list[Binomial]:
        return [Binomial(k, n) for k, n in zip(totals.events, totals.n, strict=True)]

    def _counts(self, totals: Totals) -> np.ndarray:
        """An array (arm, success or failure, look)."""
        return np.stack([totals.events, totals.n - totals.events], axis=1)


class OneProportion(OfProportions):
    @property
    def seconds_per_look(self) -> float:
        return 2e-5

    def estimate(self, totals: Totals) -> np.ndarray:
        return totals.mean[0]

    def pivot(self, totals: Totals) -> Pivot:
        return self._binomials(totals)[0]

    def posterior(self, totals: Totals) -> Posterior:
        return Beta(*(self._counts(totals)[0] + self.alpha[0, :, None]))

    def log_bayes_factor(self, totals: Totals, value: float) -> np.ndarray:
        return bayes_factors.of_proportion(self._counts(totals)[0], self.alpha[0], value, widths=1.0)

    def arm_means(self, value: float, last_arm: float) -> np.ndarray:
        return np.array([value])


class Lead(OneProportion):
    """One proportion less its complement, 2p − 1, as in `p[heads] = p[tails]`."""

    def estimate(self, totals: Totals) -> np.ndarray:
        return 2 * totals.mean[0] - 1

    def pivot(self, totals: Totals) -> Pivot:
        (first,) = self._binomials(totals)
        return SameRows(first, Binomial(first.n - first.k, first.n))

    def posterior(self, totals: Totals) -> Posterior:
        return Rescaled(super().posterior(totals), factor=2, offset=-1)

    def log_bayes_factor(self, totals: Totals, value: float) -> np.ndarray:
        return super().log_bayes_factor(totals, (value + 1) / 2)

    def arm_means(self, value: float, last_arm: float) -> np.ndarray:
        return np.array([(value + 1) / 2])


class Difference(OfProportions):
    """The first arm's proportion less the second's."""

    @property
    def seconds_per_look(self) -> float:
        return 2e-3 if self.has_bayes_factor and not self.tests_equality else 3e-4

    def quantity(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return first - second

    def estimate(self, totals: Totals) -> np.ndarray:
        return self.quantity(*totals.mean)

    def pivot(self, totals: Totals) -> Pivot:
        return TwoSamples(*self._binomials(totals))

    def posterior(self, totals: Totals) -> Posterior:
        updated = self._counts(totals) + self.alpha[..., None]
        return OnLogOdds(updated[:, 0], updated[:, 1], quantity=self.quantity)

    def log_bayes_factor(self, totals: Totals, value: float) -> np.ndarray:
        return bayes_factors.of_two_proportions_for_each(self._counts(totals), self.alpha, value)

    def arm_means(self, value: float, last_arm: float) -> np.ndarray:
        return np.array([last_arm + value, last_arm])


class Ratio(Difference):
    """The first arm's proportion over the second's. It has a Bayes factor only against 1."""

    @property
    def seconds_per_look(self) -> float:
        return 1e-3

    def quantity(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return first / second

    def pivot(self, totals: Totals) -> Pivot:
        looks = zip(totals.events.T.tolist(), totals.n.T.tolist(), strict=True)
        return Several([rates.Ratio(*map(Binomial, events, n)) for events, n in looks])

    def log_bayes_factor(self, totals: Totals, value: float) -> np.ndarray:
        return super().log_bayes_factor(totals, 0.0)

    def arm_means(self, value: float, last_arm: float) -> np.ndarray:
        return np.array([last_arm * value, last_arm])
