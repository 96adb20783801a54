"""Learning curves: train each classifier on n of the real rows, and score it on rows that it has not seen.

The cost of a held-out row is −log₂ P(its class | its features). A plug-in rule takes P from one estimate, and the
posterior predictive averages over the draws. A level that no training row of a class had gives the MLE P = 0, and so
an infinite cost. Everything is computed in logarithms, so that a small probability is never mistaken for zero.
"""

import math

import numpy as np
from scipy.special import logsumexp

from reports.core.counts import rows_holding
from reports.core.errors import InputError
from reports.core.parameters import thinned
from reports.models.capabilities import Classifies
from reports.studies import replicate_fits
from reports.studies.conclusions.classifiers_conclusion import Rule, Scores, best_rule, conclusion, extra_bits
from reports.studies.experiment import Experiment, Measurements, Replicate
from reports.studies.kinds.rivals import Rival, rivals
from reports.studies.monte_carlo import Average, average
from reports.studies.records.classifiers_records import ClassifierResults, ClassifierRow
from reports.studies.replicate_fits import ALTERNATIVES
from reports.studies.source import Source
from reports.studies.study_request import StudyRequest

METHODS = ("mle", *ALTERNATIVES, "posterior")
HELD_OUT = 500  # rows, at most
PREDICTIVE_DRAWS = 250  # at most


class Classifiers(Experiment):
    """A replicate measures, for each classifier, an array (method, score) of the two numbers that `score` returns."""

    default_replicates = (10, 200)
    needs_truth = False

    def __init__(self, source: Source, request: StudyRequest) -> None:
        self.has_gaps = bool(source.origin.rows.gaps)
        source = source.on_complete_rows()
        model = source.model
        if not isinstance(model, Classifies) or not source.origin.predictors:
            raise InputError(
                f"{model.request.model} here does not predict a class from features; this study takes "
                "naive-bayes, bayes-classifier, logistic or softmax, with at least one predictor and no --trials."
            )
        self.rivals = rivals(model, source.origin)
        self.class_count = len(model.classes)
        super().__init__(source, request)
        if self.sizes[-1] >= model.size:
            raise InputError(
                f"Training on {self.sizes[-1]:,} of {model.size:,} observations leaves none to hold out; "
                f"give --sizes below {model.size:,}."
            )

    def numbers_per_replicate(self) -> int:
        return 2 * len(METHODS) * len(self.rivals)

    def default_sizes(self) -> list[int]:
        largest = 2 * self.base_size // 3
        smallest = min(max(6 * self.class_count, 2 * self.least_size), largest)
        return [round(size) for size in np.geomspace(smallest, largest, 4)]

    def seconds_per_replicate(self, n: int) -> float:
        return sum(replicate_fits.seconds_for_both(rival.model, n) + 0.02 * self.class_count for rival in self.rivals)

    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Replicate:
        total = self.model.size
        observations = rng.choice(total, min(n + HELD_OUT, total), replace=False)
        train, test = np.split(rows_holding(observations, self.model.weights), [n])
        labels = self.model.data[1][test].astype(int)
        seed = replicate_fits.draw_seed(rng)
        scores = {}
        for rival in self.rivals:
            scores[rival.name] = [score(logs, labels) for logs in self._predict(rival, train, test, seed)]
        return scores

    def _predict(self, rival: Rival, train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        """Return the test rows' log probabilities as (method, class, row), up to a constant for each row."""
        X, y = rival.model.data
        return _log_probabilities(rival.model.with_data((X[train], y[train])), X[test], seed)

    def summarise(self, by_size: dict[int, Measurements]) -> ClassifierResults:
        scores = self._scores(by_size)
        rows = [_row(n, rule, at_size, best_rule(at_size)) for n, at_size in scores.items() for rule in at_size]
        unseen = {rival.name: rival.unseen for rival in self.rivals}
        return ClassifierResults(conclusion(scores, unseen), self._notes(), rows)

    def _scores(self, by_size: dict[int, Measurements]) -> dict[int, Scores]:
        """Return the scores at each size, without the alternative estimators that a classifier does not have."""
        scores: dict[int, Scores] = {n: {} for n in by_size}
        for rival in self.rivals:
            for i, method in enumerate(METHODS):
                never_answers = all(np.isnan(measured[rival.name][:, i]).all() for measured in by_size.values())
                if not (method in ALTERNATIVES and never_answers):
                    for n, measured in by_size.items():
                        scores[n][Rule(rival.name, method)] = measured[rival.name][:, i]
        return scores

    def _notes(self) -> list[str]:
        notes = [
            f"Each replicate trains on n of the real rows, chosen at random, and scores up to {HELD_OUT} others.",
            "The method “mle” predicts with the maximum likelihood estimate, and “smoothed” adds pseudo-counts first. "
            "“firth” uses Firth's penalised estimate, which is finite even under separation. “posterior” averages "
            "the predictions of the posterior draws.",
            "A held-out row costs −log₂ of the probability that was given to its class, in bits. If that probability "
            "is zero the cost is infinite, and the column “infinite” counts the replicates in which that happened.",
            "A failure is a training set with no estimate (a class absent, separation, a singular covariance) or no "
            "convergence. The scores leave failures out, which makes a method that often fails look too good. So "
            "compare by “extra bits”: the cost beyond the best method's, in the replicates where both have an answer.",
            replicate_fits.CONVERGENCE_NOTE,
            "All the replicates come from the same real rows. So a Monte Carlo error says how precisely a score is "
            "known for this table, and not how much it would change with other data.",
        ]
        notes += [rival.note for rival in self.rivals if rival.note]
        if self.has_gaps:
            notes.append("Only the complete rows are used, since the other classifiers need every value.")
        if len(self.rivals) < 3:
            notes.append("The Bayes classifier is left out: its table would have too many cells.")
        return notes


def _log_probabilities(model: Classifies, X: np.ndarray, seed: int) -> np.ndarray:
    """Fit the model, and return the log-likelihoods of new rows as (method, class, row). NaN for no answer."""
    estimate = replicate_fits.frequentist(model)
    maximum = replicate_fits.maximum(estimate)
    plug_ins = [maximum.values if maximum else None]
    plug_ins += [replicate_fits.alternative_values(estimate, name) for name in ALTERNATIVES]
    draws = replicate_fits.converged_draws(replicate_fits.bayesian(model, seed))

    no_answer = np.full((len(model.classes), len(X)), np.nan)
    logs = [model.class_log_likelihoods(X, values) if values else no_answer for values in plug_ins]
    logs.append(model.class_log_predictive(X, thinned(draws, PREDICTIVE_DRAWS)) if draws else no_answer)
    return np.array(logs)


def score(logs: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Return the error rate and the mean cost in bits, from log probabilities (class, row) that need not sum to one.

    A tie among k classes that holds the right one is 1/k of a hit. A row that no class allows is a miss.
    """
    if np.isnan(logs).any():
        return math.nan, math.nan
    of_label = logs[labels, np.arange(len(labels))]
    highest = logs.max(axis=0)
    possible = np.isfinite(of_label)
    tied = np.sum(logs == highest, axis=0)
    hits = np.where(possible & (of_label == highest), 1 / tied, 0)
    nats = np.where(possible, logsumexp(logs, axis=0) - of_label, np.inf)
    return 1 - hits.mean(), nats.mean() / math.log(2)


def _row(n: int, rule: Rule, scores: Scores, best: Rule | None) -> ClassifierRow:
    """Return the means of one rule's scores."""
    error_rates, costs = scores[rule].T
    extra = extra_bits(scores, rule, best) if best else Average(math.nan, math.nan)
    error_rate = average(error_rates)
    bits = average(costs)
    return ClassifierRow(
        n=n,
        classifier=rule.classifier,
        method=rule.method,
        error_rate=error_rate.mean,
        error_rate_mcse=error_rate.mcse,
        bits=bits.mean,
        bits_mcse=bits.mcse,
        infinite=int(np.isinf(costs).sum()),
        failures=int(np.isnan(error_rates).sum()),
        replicates=len(costs),
        extra_bits=extra.mean,
        extra_bits_mcse=extra.mcse,
    )
