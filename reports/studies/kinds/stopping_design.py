"""The experiment that a stopping study repeats: the user's hypothesis and arms, with no effect and with one."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from reports.analysis.run import Run
from reports.core.errors import InputError
from reports.questions.answers import sides_of
from reports.questions.arrival.followed import Followed, NotFollowed
from reports.questions.arrival.hypothesis import Hypothesis
from reports.questions.arrival.recognition import SCOPE, recognised, usual_question
from reports.questions.arrival.series import core_limits
from reports.questions.arrival.stream import Totals
from reports.questions.expressions import Expression
from reports.questions.parsing import parse_all

USUAL_POWER = 0.8


@dataclass(frozen=True)
class Design:
    """Arrays have an entry for each arm. Values are of the question's core, such as beta[x] in exp(beta[x]) = 1."""

    question: str
    hypothesis: Hypothesis
    tested: float  # the value with no effect
    side: int  # 1 or −1 if the question claims that the core is above or below that, and 0 if it is two-sided
    estimate: float
    observations: int
    shares: np.ndarray  # of the observations
    sds: np.ndarray  # of one observation, if it is a number
    last_arm: float  # the mean of the second of two arms; NaN for one arm

    @classmethod
    def of(cls, followed: Followed, run: Run) -> Self:
        question, hypothesis, stream = followed
        if run.model.weights is not None:
            stream = stream._replace(sizes=stream.sizes * run.model.weights)
        real = stream.totals(np.array([stream.sizes.shape[1]]))
        n, means = real.n[:, 0], real.mean[:, 0]
        if n.min() < hypothesis.least_in_arm:
            raise InputError(f"An arm of {question.text!r} has too few rows to base a simulation on; add rows to it.")
        if hypothesis.is_binary:  # a rate of 0 or 1 would make every replicate the same
            means = means.clip(0.5 / (n + 1), 1 - 0.5 / (n + 1))
        tested, side = _tested(question)
        estimate = float(hypothesis.estimate(real)[0])
        last_arm = means[1] if len(n) == 2 else math.nan
        sds = hypothesis.sds(real)[:, 0]
        design = cls(question.text, hypothesis, tested, side, estimate, round(n.sum()), n / n.sum(), sds, last_arm)
        if not design.is_possible(tested):
            raise InputError(
                f"If {question.text!r} held, an arm's rate would not be between 0 and 1; test another value."
            )
        return design

    def means(self, value: float) -> np.ndarray:
        return self.hypothesis.arm_means(value, self.last_arm)

    def is_possible(self, value: float) -> bool:
        means = self.means(value)
        return bool(((means > 0) & (means < 1)).all() if self.hypothesis.is_binary else np.isfinite(means).all())

    def arm_sizes(self, looks: np.ndarray) -> np.ndarray:
        """Return each arm's observations after these numbers of them in all, as an array (arm, look)."""
        first = np.floor(self.shares[0] * looks + 0.5)
        return np.array([first, looks - first][: len(self.shares)])

    def fewest(self) -> int:
        """Return the fewest observations that give every arm enough for a test."""
        return math.ceil(self.hypothesis.least_in_arm / self.shares.min() - 1e-9)

    def simulated(self, value: float, looks: np.ndarray, rng: np.random.Generator) -> Totals:
        """Return new totals at these looks. Only the totals between two looks are drawn, so any n is as quick."""
        n = np.diff(self.arm_sizes(looks), prepend=0)
        means, sds = self.means(value)[:, None], self.sds[:, None]
        if self.hypothesis.is_binary:
            events = rng.binomial(n.astype(int), means).astype(float)
            return Totals.of_batches(n, events, events, np.zeros_like(means))
        z = np.where(n > 0, rng.standard_normal(n.shape), 0)
        chi_square = 2 * rng.standard_gamma(np.maximum(n - 1, 0) / 2)
        return Totals.of_batches(n, sds * np.sqrt(n) * z, sds**2 * (z**2 + chi_square), means)

    def detectable(self, n: int, alpha: float) -> float:
        """Return about the value that one test of n observations detects with the usual power.

        It lies on the side that the question claims, or else on the side of the estimate, if there is room there.
        """
        z = special.ndtri(USUAL_POWER) - special.ndtri(alpha if self.side else alpha / 2)
        direction = self.side or (-1 if self.estimate < self.tested else 1)
        for sign in (direction,) if self.side else (direction, -direction):
            means = self._moved(sign * z, n)
            if not np.isnan(means[0]):
                huge = np.full((len(means), 1), 1e12)  # so many observations that their estimate is the true value
                return float(self.hypothesis.estimate(Totals(huge, means[:, None], huge))[0])
        raise InputError(
            f"With {n:,} observations, no possible effect would be detected {USUAL_POWER:.0%} of the time, so there is "
            "no default; give --effect, or larger --sizes."
        )

    def _moved(self, z: float, n: int) -> np.ndarray:
        """Return the means with no effect, but the first moved by z standard errors; NaN if there is no room.

        A rate moves on the arcsine scale, where its standard error does not change on the way.
        """
        means = self.means(self.tested)
        variances = means * (1 - means) if self.hypothesis.is_binary else self.sds**2
        se = math.sqrt((variances / (n * self.shares)).sum())
        if not self.hypothesis.is_binary:
            return np.array([means[0] + z * se, *means[1:]])
        angle = math.asin(math.sqrt(means[0])) + z * se / (2 * math.sqrt(variances[0]))
        return np.array([math.sin(angle) ** 2 if 0 < angle < math.pi / 2 else math.nan, *means[1:]])


def _tested(question: Expression) -> tuple[float, int]:
    if question.equals is not None:
        return question.peeled.to_core(question.equals), 0
    low, high = core_limits(question)
    if math.isfinite(low) and math.isfinite(high):
        raise InputError(f"A stopping study tests one value, and {question.text!r} has two; --ask about one of them.")
    return (low, 1) if math.isfinite(low) else (high, -1)


def followed_in(run: Run, asked: str | None) -> Followed:
    """Return the hypothesis that was asked for; or else the run's first one, or its model's usual one."""
    sides = sides_of(run)[0]
    texts = [asked] if asked is not None else [*run.result.request.ask, *filter(None, [usual_question(sides)])]
    for question in parse_all(texts, run.model, run.origin):
        try:
            followed = recognised(question, sides)
        except NotFollowed as reason:
            raise InputError(f"This run has no stopping study, because {reason}.") from None
        is_range = followed and np.isfinite(followed.question.within or np.inf).all()
        if followed and (asked is not None or not is_range):
            return followed
    way_out = "fit such a model and give its folder, or name the hypothesis with --ask"
    raise InputError(f"A stopping study needs {SCOPE}; {way_out}.")
