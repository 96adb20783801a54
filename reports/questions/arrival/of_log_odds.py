"""A hypothesis about a logistic regression with no predictor, or with one of two levels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from mle_reference.hypotheses.log_odds import LogOdds
from mle_reference.hypotheses.mean_differences import DifferenceOfTwoArms
from mle_reference.hypotheses.pivots import OnScale, Pivot
from ppl_models.priors import Prior
from ppl_models.summaries import bayes_factors, densities, integrated_likelihood
from ppl_models.summaries.densities import Density
from ppl_models.summaries.integrated_likelihood import Likelihood
from ppl_models.summaries.running_posteriors import MeanPrior, OnLogOdds, Posterior, Rescaled
from reports.questions.arrival.hypothesis import Hypothesis
from reports.questions.arrival.stream import Totals


class LogOddsPriors(NamedTuple):
    """The fit's priors, in terms of the arms' log odds. One that is None is flat."""

    of_multiple: Prior | None = None  # that of multiple × ψ, which is usually a coefficient
    multiple: float = 1.0  # positive
    of_mean: MeanPrior | None = None
    pseudo_count: float = 0.0  # Jeffreys' prior adds ½ to every count


@dataclass(frozen=True, kw_only=True)
class OfLogOdds(Hypothesis):
    """The quantity is factor × ψ, where ψ is the first arm's log odds, less the second's if there is one."""

    factor: float  # positive
    testing_scale: float  # of the Cauchy testing prior, in the quantity's units
    priors: LogOddsPriors
    prior_is_own: bool

    @property
    def seconds_per_look(self) -> float:
        return 1.5e-3 if self.prior_is_own else 4e-4

    def estimate(self, totals: Totals) -> np.ndarray:
        return self.factor * _profile(totals).estimate

    def pivot(self, totals: Totals) -> Pivot:
        return OnScale(_profile(totals), lambda value: value / self.factor, lambda psi: psi * self.factor)

    def posterior(self, totals: Totals) -> Posterior:
        return Rescaled(self._on_grid(totals), self.factor)

    @property
    def _prior_of_psi(self) -> Density | None:
        prior = self.priors.of_multiple
        density = prior and densities.of_prior_once(*prior)
        return density.divided_by(self.priors.multiple) if density else None

    def _on_grid(self, totals: Totals, quantity: Callable[..., np.ndarray] | None = None) -> OnLogOdds:
        events = totals.events + self.priors.pseudo_count
        others = totals.n - totals.events + self.priors.pseudo_count
        return OnLogOdds(events, others, self._prior_of_psi, self.priors.of_mean, quantity)

    def log_bayes_factor(self, totals: Totals, value: float) -> np.ndarray:
        psi, profile = value / self.factor, _profile(totals)
        if not (self.prior_is_own and (prior := self._prior_of_psi)):
            scale = self.testing_scale / (self.factor * profile.se)
            return bayes_factors.of_cauchy_for_each(profile.statistic(psi), scale, np.inf)
        likelihoods = (_likelihood(totals.at(np.array([look]))) for look in range(totals.n.shape[1]))
        return np.concatenate(
            [integrated_likelihood.log_bayes_factors(one, prior, psi, np.ones(1)) for one in likelihoods]
        )

    def arm_means(self, value: float, last_arm: float) -> np.ndarray:
        if np.isnan(last_arm):
            return special.expit([value / self.factor])
        return special.expit(special.logit(last_arm) + np.array([value / self.factor, 0]))


class RiskDifference(OfLogOdds):
    """`effect(arm)`: the first arm's probability less the second's. It is 0 when ψ is, so it has ψ's Bayes factor."""

    def estimate(self, totals: Totals) -> np.ndarray:
        return self.pivot(totals).estimate

    def pivot(self, totals: Totals) -> DifferenceOfTwoArms:
        return DifferenceOfTwoArms(_profile(totals))

    def posterior(self, totals: Totals) -> Posterior:
        return self._on_grid(totals, np.subtract)

    def arm_means(self, value: float, last_arm: float) -> np.ndarray:
        return np.array([last_arm + value, last_arm])


def _profile(totals: Totals) -> LogOdds:
    return LogOdds(totals.events, totals.n)


def _likelihood(at_one_look: Totals) -> Likelihood:
    profile = _profile(at_one_look)
    return Likelihood(lambda psi: -profile.drop(psi), profile.estimate[0], profile.se[0])
