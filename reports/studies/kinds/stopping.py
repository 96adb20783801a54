"""Optional stopping: what looking at the data as they arrive does to each school's rule.

A replicate runs the user's experiment twice, with no effect and with one. Every rule sees the same rows, and the same
tests and priors as the report, and stops at the first look that satisfies it.
"""

import math
from collections.abc import Iterator

import numpy as np

from mle_reference.hypotheses.repeated_looks import false_alarm_rate, pocock_level
from reports import fitting
from reports.core.errors import InputError
from reports.questions.arrival.rules import BAYES_FACTOR
from reports.questions.arrival.stream import Totals
from reports.questions.expressions import Expression
from reports.studies.conclusions import stopping_conclusion
from reports.studies.conclusions.stopping_conclusion import Setting
from reports.studies.experiment import Experiment, Measurements, Replicate
from reports.studies.kinds.stopping_design import Design, followed_in
from reports.studies.monte_carlo import average
from reports.studies.records.common import StoppingPlan
from reports.studies.records.stopping_records import RULES, Rule, StoppingCurve, StoppingResults, StoppingRow
from reports.studies.source import Source
from reports.studies.study_request import StudyRequest

LOOKS = 5


class Stopping(Experiment):
    """A replicate measures the "look" at which each rule stops, and whether it "claims" an effect, as (truth, rule)."""

    default_replicates = (100, 10_000)
    largest_default = 1_000_000
    needs_truth = False
    stopping_plan: StoppingPlan

    def __init__(self, source: Source, request: StudyRequest) -> None:
        run = fitting.fit_both(source.model, source.origin).run  # for today's priors and advice
        with np.errstate(all="ignore"):
            followed = followed_in(run, request.ask)
            self.design = Design.of(followed, run)
            self.alpha = round(1 - source.model.request.level, 12)
            self.threshold = request.threshold or BAYES_FACTOR
            self.looks = request.looks or LOOKS
            super().__init__(source, request)
            self.effect, self.value_with_effect = self._effect(followed.question, request.effect)
        self.effect_is_default = request.effect is None
        self.tested_as_asked = float(followed.question.peeled.from_core(self.design.tested))
        self.pocock_level = pocock_level(self.alpha, self.looks, is_two_sided=not self.design.side)
        self.stopping_plan = StoppingPlan(self.design.question, self.looks, self.threshold, self.effect)

    def _effect(self, question: Expression, given: float | None) -> tuple[float, float]:
        """Return the effect in the question's own units, and the value that it gives the question's core.

        The core is what is left inside any monotone functions: beta[x] in exp(beta[x]) = 1.
        """
        design, peeled = self.design, question.peeled
        tested = peeled.from_core(design.tested)
        if given is None:
            exact = peeled.from_core(design.detectable(self.nearest_size, self.alpha)) - tested
            effect = float(f"{exact:.2g}")
            effect = effect if design.is_possible(peeled.to_core(tested + effect)) else float(exact)
        else:
            effect = given
        value = peeled.to_core(tested + effect)
        if not (math.isfinite(value) and design.is_possible(value)):
            raise InputError(
                f"--effect is how far the truth lies from {tested:g}, and the quantity in {question.text!r} cannot be "
                f"{tested + effect:g} with these rows; give a smaller one."
            )
        if design.side * (value - design.tested) < 0:
            raise InputError(f"--effect {effect:g} would make {question.text!r} false; give it the other sign.")
        return effect, value

    # Sizes

    @property
    def real_size(self) -> int:
        return self.design.observations

    @property
    def least_size(self) -> int:
        """Every look must add an observation, and the first needs enough in each arm."""
        return self.design.fewest() + self.looks - 1

    def _looks_up_to(self, n: int) -> np.ndarray:
        """Return the equally spaced numbers of observations. The first may have to wait until the arms have enough."""
        first = max(n / self.looks, self.design.fewest())
        return np.floor(np.linspace(n, first, self.looks)[::-1] + 0.5)

    def numbers_per_replicate(self) -> int:
        return 4 * len(RULES)

    def seconds_per_replicate(self, n: int) -> float:
        return 2e-3 + 2 * self.looks * self.design.hypothesis.seconds_per_look

    # One replicate

    @property
    def rules(self) -> list[Rule]:
        hypothesis = self.design.hypothesis
        lacking = [] if hypothesis.has_posterior else ["posterior"]
        if self.design.side or not hypothesis.has_bayes_factor:
            lacking += ["bayes-factor", "bayes-factor-or-null"]
        return [rule for rule in RULES if rule not in lacking]

    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Replicate:
        looks = self._looks_up_to(n)
        both = [self.design.simulated(value, looks, rng) for value in (self.design.tested, self.value_with_effect)]
        verdicts = self._verdicts(Totals(*np.concatenate(both, axis=-1)))
        by_look = np.stack([verdicts[rule] for rule in self.rules], axis=1)  # (truth, rule, look)
        stops = by_look != 0
        stops[..., -1] = True
        look = stops.argmax(axis=-1)
        return {"look": look, "claims": np.take_along_axis(by_look, look[..., None], axis=-1)[..., 0] > 0}

    def _verdicts(self, totals: Totals) -> dict[Rule, np.ndarray]:
        """Return what each rule says, as (truth, look): 1 for an effect, −1 for none, and 0 to go on."""
        hypothesis, tested, side = self.design.hypothesis, self.design.tested, self.design.side
        pivot = hypothesis.pivot(totals)
        p = np.reshape(pivot.tails(tested)[side > 0] if side else pivot.p_value(tested), (2, -1))
        is_last = np.arange(self.looks) == self.looks - 1
        verdicts: dict[Rule, np.ndarray] = {
            "p-at-end": (p < self.alpha) & is_last,
            "p-any-look": p < self.alpha,
            "pocock": p < self.pocock_level,
        }
        if "posterior" in self.rules:
            below = hypothesis.posterior(totals).below(tested).reshape(2, -1)
            tail = {1: below, -1: 1 - below, 0: 2 * np.minimum(below, 1 - below)}[side]
            verdicts["posterior"] = tail < self.alpha
        if "bayes-factor" in self.rules:
            log_factor = hypothesis.log_bayes_factor(totals, tested).reshape(2, -1)
            for_effect = log_factor >= math.log(self.threshold)
            for_none = log_factor <= -math.log(self.threshold)
            verdicts["bayes-factor"] = for_effect
            verdicts["bayes-factor-or-null"] = np.select([for_effect, for_none], [1, -1])
        return verdicts

    # The records

    def summarise(self, by_size: dict[int, Measurements]) -> StoppingResults:
        rows = [row for n, measured in by_size.items() for row in self._rows(n, measured)]
        curves = [curve for n, measured in by_size.items() for curve in self._curves(n, measured)]
        design = self.design
        setting = Setting(
            plan=self.stopping_plan,
            alpha=self.alpha,
            is_two_sided=not design.side,
            pocock_level=self.pocock_level,
            in_theory=false_alarm_rate(self.alpha, self.looks, is_two_sided=not design.side),
            tested=self.tested_as_asked,
            effect_is_default=self.effect_is_default,
            shares=design.shares,
            means_if_null=design.means(design.tested),
            means_if_effect=design.means(self.value_with_effect),
            sds=None if design.hypothesis.is_binary else design.sds,
            remarks=design.hypothesis.notes,
        )
        nearest = {row.method: row for row in rows if row.n == self.nearest_size}
        conclusion = stopping_conclusion.conclusion(nearest, setting)
        return StoppingResults(conclusion, stopping_conclusion.notes(nearest, setting), rows, curves, self.pocock_level)

    def _rows(self, n: int, measured: Measurements) -> Iterator[StoppingRow]:
        used = self._looks_up_to(n)[measured["look"].astype(int)]
        for j, rule in enumerate(self.rules):
            false_alarms, power = (average(measured["claims"][:, truth, j]) for truth in (0, 1))
            if_null, if_effect = (average(used[:, truth, j]) for truth in (0, 1))
            yield StoppingRow(n, rule, *false_alarms, *power, *if_null, *if_effect, self.replicates)

    def _curves(self, n: int, measured: Measurements) -> Iterator[StoppingCurve]:
        looks = self._looks_up_to(n).astype(int).tolist()
        for j, rule in enumerate(self.rules):
            false_alarms, power = (
                np.bincount(measured["look"][:, truth, j].astype(int), measured["claims"][:, truth, j], self.looks)
                for truth in (0, 1)
            )
            shares = ((claims.cumsum() / self.replicates).tolist() for claims in (false_alarms, power))
            yield StoppingCurve(n, rule, looks, *shares)
