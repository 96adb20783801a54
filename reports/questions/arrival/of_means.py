"""A hypothesis about a normal mean, or about the difference of two with one variance: the t tests."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mle_reference.hypotheses.pivots import Student
from mle_reference.uncertainty import rare_levels
from ppl_models.priors import Prior
from ppl_models.summaries import bayes_factors, densities, integrated_likelihood
from ppl_models.summaries.densities import Density
from ppl_models.summaries.integrated_likelihood import Likelihood
from ppl_models.summaries.running_posteriors import Posterior, StudentT, Tabulated
from reports.questions.arrival.hypothesis import Hypothesis
from reports.questions.arrival.stream import Totals

SIGMA_KNOTS = 20


@dataclass(frozen=True, kw_only=True)
class OfMeans(Hypothesis):
    """The quantity is Σ factor × the arm's mean. Of two arms, the factors add up to 0."""

    is_binary = False
    least_in_arm = 2

    factors: np.ndarray
    testing_scale: float  # of the Cauchy testing prior, in residual standard deviations
    own_prior: Prior | None  # the user's for the quantity; any other is so wide that it counts as flat
    sigma_prior: Prior | None  # None stands for Jeffreys' 1/σ
    sigma_prior_is_own: bool
    is_robust: bool = False  # whether each arm has a variance of its own, as in the sandwich
    uses_bootstrap: bool = False

    @property
    def seconds_per_look(self) -> float:
        return 8e-3 if self.own_prior or self.sigma_prior_is_own else 5e-5

    def estimate(self, totals: Totals) -> np.ndarray:
        return self.factors @ totals.mean

    def _degrees(self, totals: Totals) -> np.ndarray:
        return (totals.n - 1).sum(axis=0)

    def _residual_sd(self, totals: Totals) -> np.ndarray:
        return np.sqrt(totals.squares.sum(axis=0) / self._degrees(totals))

    def _usual(self, totals: Totals) -> Student:
        se = self._residual_sd(totals) * np.sqrt(self.factors**2 @ (1 / totals.n))
        return Student(self.estimate(totals), se, self._degrees(totals), "t")

    def pivot(self, totals: Totals) -> Student:
        if not self.is_robust:
            return self._usual(totals)
        squared_factors = self.factors[:, None] ** 2
        robust = squared_factors * totals.squares / (totals.n - 1) ** 2  # HC3, as a row's leverage is 1/n
        usual = squared_factors * self._residual_sd(totals) ** 2 / totals.n
        variance, df = rare_levels.for_arms(robust, usual, totals.n, self._degrees(totals))
        return Student(self.estimate(totals), np.sqrt(variance), df, "robust")

    def posterior(self, totals: Totals) -> Posterior:
        usual = self._usual(totals)
        if self.own_prior or self.sigma_prior_is_own:
            unknown = np.full(1, np.nan), np.full(1, np.nan)
            looks = self._likelihoods_and_priors(totals, usual)
            return Tabulated([integrated_likelihood.distribution_function(*one) if one else unknown for one in looks])
        if self.uses_bootstrap:  # the normal with the Bayesian bootstrap's mean and variance
            variance = self.factors**2 @ (totals.squares / (totals.n * (totals.n + 1)))
            return StudentT(usual.estimate, np.sqrt(variance), np.full(len(variance), np.inf))
        sd = self._residual_sd(totals)
        return StudentT.of_normal_mean(usual.estimate, usual.se, usual.df, sd, densities.of_sigma(self.sigma_prior))

    def log_bayes_factor(self, totals: Totals, value: float) -> np.ndarray:
        pivot = self.pivot(totals)
        if self.own_prior is None:
            scale = self.testing_scale * self._residual_sd(totals) / pivot.se
            return bayes_factors.of_cauchy_for_each(pivot.statistic(value), scale, pivot.df)
        looks, stated = self._likelihoods_and_priors(totals, pivot), np.ones(1)
        factors = [integrated_likelihood.log_bayes_factors(*one, value, stated)[0] if one else np.nan for one in looks]
        return np.array(factors)

    def _likelihoods_and_priors(self, totals: Totals, pivot: Student) -> Iterator[tuple[Likelihood, Density] | None]:
        """Those of the quantity at each look, with σ integrated out; None until the rows vary."""
        own = self.own_prior and densities.of_prior_once(*self.own_prior)
        prior_of_sigma = densities.of_sigma(self.sigma_prior if pivot.method == "t" else None)
        for estimate, se, df, sd in zip(pivot.estimate, pivot.se, pivot.df, self._residual_sd(totals), strict=True):
            if se > 0:
                likelihood = integrated_likelihood.of_normal_mean(estimate, se, df, sd, prior_of_sigma, SIGMA_KNOTS)
                yield likelihood, own or densities.cauchy(estimate, 1e3 * se)  # which is as good as flat
            else:
                yield None

    def sds(self, totals: Totals) -> np.ndarray:
        if self.is_robust:
            return np.sqrt(totals.squares / (totals.n - 1))
        return np.broadcast_to(self._residual_sd(totals), totals.n.shape)

    def arm_means(self, value: float, last_arm: float) -> np.ndarray:
        first = value / self.factors[0]
        return np.array([first] if len(self.factors) == 1 else [last_arm + first, last_arm])
