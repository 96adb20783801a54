"""`means`, `effect` and `terms` for an outcome by arm.

With several arm columns, the levels of the others make strata. A level's mean is then its rate in each stratum,
averaged with the strata's shares of all the observations, so that every level is judged on the same mix of them.
"""

import itertools

import numpy as np
from msgspec.structs import replace
from scipy import special

from mle_reference.hypotheses import tukey
from mle_reference.hypotheses.binomial_tests import Binomial, TwoSamples
from mle_reference.hypotheses.rates import Combination
from mle_reference.uncertainty.independence import independence_test
from ppl_models.summaries.best_arm import log_factor_for_a_difference
from reports.core.answer_records import Answer
from reports.core.json_numbers import finite
from reports.inputs import Column
from reports.models.capabilities import HasArms
from reports.models.column_origins import ArmOrigin
from reports.questions import evidence
from reports.questions.of_columns import NOT_ESTIMABLE
from reports.questions.parsing import AtLevels
from reports.questions.sides import Sides

FEW_ROWS = 5  # in an arm, for the score test of an average over strata
TESTS = {"chi-square": "likelihood ratio", "exact": "exact likelihood ratio", "simulated": "simulated likelihood ratio"}


class Strata:
    """The arms, sorted by their level of one column and by their stratum."""

    def __init__(self, sides: Sides, column: Column) -> None:
        model, origin = sides.run.model, sides.run.origin
        assert isinstance(model, HasArms)
        assert isinstance(origin, ArmOrigin)
        self.sides, self.model = sides, model
        position = origin.predictors.index(column)
        self.level = origin.arms[:, position]
        self.stratum = np.unique(np.delete(origin.arms, position, axis=1), axis=0, return_inverse=True)[1].ravel()
        self.sizes = model.counts.sum(axis=1)
        self.shares = np.bincount(self.stratum, self.sizes) / self.sizes.sum()

    def factors(self, level: int) -> np.ndarray:
        """How much each arm counts in the level's mean. They are NaN if the level lacks some stratum."""
        is_of_level = self.level == level
        if np.count_nonzero(is_of_level) < len(self.shares):
            return np.full(len(self.level), np.nan)
        return np.where(is_of_level, self.shares[self.stratum], 0)

    def answer(self, text: str, label: str, factors: np.ndarray, outcome: int, compares: bool) -> Answer:
        """The answer about Σ factor × the outcome's probability, over the arms."""
        if np.isnan(factors).any():
            return Answer(question=text, label=label, notes=[NOT_ESTIMABLE])
        used = np.flatnonzero(factors)
        used = used[np.argsort(-factors[used])]
        k, n = self.model.counts[used, outcome], self.sizes[used]
        pivot: Combination | TwoSamples = Combination(k, n, factors[used])
        if compares and len(used) == 2:
            pivot = TwoSamples(Binomial(round(k[0]), round(n[0])), Binomial(round(k[1]), round(n[1])))
        draws = self.sides.run.draws["p"][:, used, outcome] @ factors[used] if self.sides.run.draws else None
        low, high = map(finite, pivot.interval(self.sides.level))
        notes = []
        if len(self.shares) > 1 and n.min() < FEW_ROWS:
            notes.append(
                "Some arms have very few rows, so both intervals are rough; logistic would share information "
                "between the strata."
            )
        return Answer(
            question=text,
            label=label,
            mle=finite(pivot.estimate),
            se=finite(pivot.se),
            ci_low=low,
            ci_high=high,
            p_value=finite(pivot.p_value(0)) if compares else None,
            method=pivot.method,
            **self.sides.posterior_fields(draws),
            probability=float(np.mean(draws > 0)) if compares and draws is not None else None,
            notes=notes,
        )


def at_levels(question: AtLevels, sides: Sides) -> list[Answer]:
    """A row for each level or pair of levels. With more than two outcomes, there is one for each outcome too."""
    strata = Strata(sides, question.column)
    means = [(label, strata.factors(level)) for level, label in enumerate(question.labels)]
    settings = means
    if question.compares:
        settings = [(f"{b} - {a}", later - earlier) for (a, earlier), (b, later) in itertools.combinations(means, 2)]
    names = strata.model.outcome.levels or ()
    outcomes = {strata.model.event: ""} if len(names) == 2 else {j: f": {name}" for j, name in enumerate(names)}
    rows = [
        strata.answer(question.text, label + suffix, factors, outcome, question.compares)
        for label, factors in settings
        for outcome, suffix in outcomes.items()
    ]
    compared = sum(not np.isnan(factors).any() for _, factors in means)
    return _adjusted(rows, compared) if question.compares and compared > 1 else rows


def _adjusted(rows: list[Answer], compared: int) -> list[Answer]:
    """The rows with Tukey's adjustment, of the normal statistic that has each one's p-value."""
    p_values = np.array([row.p_value for row in rows], dtype=float)
    if compared > 2:
        z = -special.ndtri(p_values.clip(min=1e-300) / 2)
        p_values = tukey.adjusted_p_values(z, np.full(len(z), np.inf), compared)
    return [replace(row, p_adjusted=finite(p)) for row, p in zip(rows, p_values, strict=True)]


def terms(text: str, sides: Sides) -> list[Answer]:
    """For each arm column, the tests that it has no effect in any stratum."""
    return [_term(text, column, Strata(sides, column)) for column in sides.run.origin.predictors]


def _term(text: str, column: Column, strata: Strata) -> Answer:
    counts, names = strata.model.counts, strata.model.layout.names
    table = np.zeros((len(column.levels or ()), counts.shape[1], len(strata.shares)))
    table[strata.level, :, strata.stratum] = counts
    test = independence_test(table)
    log_factor = None
    if strata.sides.run.draws:
        alpha = np.reshape([evidence.pseudo_counts([name], strata.sides) for name in names], counts.shape)
        members = (strata.stratum == stratum for stratum in range(len(strata.shares)))
        log_factor = finite(sum(log_factor_for_a_difference(counts[arms], alpha[arms]) for arms in members))
    return Answer(
        question=text,
        label=column.name,
        p_value=finite(test.p_value),
        method=TESTS[test.method],
        statistic=finite(test.g),
        df=test.df,
        log_bayes_factor=log_factor,
        prior=None if log_factor is None else "the arms' own priors",
        notes=["Here a column is tested together with its interactions."] if len(strata.shares) > 1 else [],
    )
