"""Learning curves: train each classifier on n of the real rows, and score it on rows that it has not seen.

The cost of a held-out row is −log₂ P(its class | its features). A plug-in rule takes P from one estimate, and the
posterior predictive averages over the draws. A level that no training row of a class had gives the MLE P = 0, and so
an infinite cost. Everything is computed in logarithms, so that a small probability is never mistaken for zero.
"""

import math
from typing import Any

import numpy as np
from scipy.special import logsumexp

from reports.analysis.bayesian import pooled
from reports.core.errors import InputError
from reports.core.parameters import thinned
from reports.studies import fits
from reports.studies.experiment import Experiment, Outcome, Row, average
from reports.studies.request import StudyRequest
from reports.studies.rivals import rivals
from reports.studies.source import Source

METHODS = ("mle", *fits.REPAIRS, "posterior")
HELD_OUT, PREDICTIVE_DRAWS = 500, 250  # at most


class Classifiers(Experiment):
    """An outcome holds, for each classifier, an array (method, score): the error rate, and bits for each row."""

    usual_replicates = (10, 200)
    needs_truth = False

    def __init__(self, source: Source, request: StudyRequest) -> None:
        model: Any = source.model
        if not model.classifies or not model.predictors:
            raise InputError(
                f"{model.request.model} here does not predict a class from features; this study takes "
                "naive-bayes, bayes-classifier, or logistic with at least one predictor."
            )
        self.rivals, self.classes = rivals(model), len(model.classes)
        super().__init__(source, request)
        if self.sizes[-1] >= model.size:
            raise InputError(
                f"Training on {self.sizes[-1]:,} of {model.size:,} observations leaves none to hold out; "
                f"give --sizes below {model.size:,}."
            )

    def numbers(self) -> int:
        return 2 * len(METHODS) * len(self.rivals)

    def default_sizes(self) -> list[int]:
        largest = 2 * self.own_size // 3
        return (
            np.geomspace(min(max(6 * self.classes, 2 * self.least_size), largest), largest, 4)
            .round()
            .astype(int)
            .tolist()
        )

    def seconds(self, n: int) -> float:
        return sum(fits.seconds(rival.model, n) + 0.02 * self.classes for rival in self.rivals)

    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Outcome:
        total = self.model.size
        train, test = np.split(self.source.rows_of(rng.choice(total, min(n + HELD_OUT, total), replace=False)), [n])
        labels, seed = self.model.data[1][test].astype(int), fits.draw_seed(rng)
        return {
            r.name: [score(logs, labels) for logs in self._predict(r.model, train, test, seed)] for r in self.rivals
        }

    def _predict(self, model: Any, train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        """Log probabilities (method, class, row), up to a constant for each row."""
        X, y = model.data
        if len(model.classes) == self.classes:
            return _log_probabilities(model.with_data((X[train], y[train])), X[test], seed)
        against_rest = (model.with_data((X[train], (y[train] == k).astype(int))) for k in range(self.classes))
        return np.stack([_log_probabilities(one, X[test], seed)[:, 1] for one in against_rest], axis=1)

    def summarise(self, outcomes: dict[int, Outcome]) -> dict[str, Any]:
        rows = [
            {"n": n, "classifier": rival.name, "method": method} | _performance(*found[rival.name][:, i].T)
            for n, found in outcomes.items()
            for rival in self.rivals
            for i, method in enumerate(METHODS)
            if method not in fits.REPAIRS or any(not np.isnan(o[rival.name][:, i]).all() for o in outcomes.values())
        ]
        notes = [
            f"Each replicate trains on n of the real rows, chosen at random, and scores up to {HELD_OUT} others.",
            "The method mle plugs in the maximum likelihood estimate, smoothed adds pseudo-counts first, firth plugs "
            "in Firth's estimate, and posterior averages over the draws. Infinite counts the replicates in which a "
            "held-out row's class was given probability zero. A failure is a training set with no estimate (a class "
            "absent, separation, a singular covariance) or no convergence; the scores are over the rest.",
            f"{fits.RULE} The replicates share their rows, so Monte Carlo errors say how well these rows' curves are "
            "known, and not how they would differ on other data.",
            *(rival.note for rival in self.rivals if rival.note),
            *["The Bayes classifier is left out: its table would have too many cells."] * (len(self.rivals) < 3),
        ]
        return {"conclusion": _conclusion(rows, self.sizes), "notes": notes, "rows": rows}


def _log_probabilities(model: Any, X: np.ndarray, seed: int) -> np.ndarray:
    """For each method, log p(class, x) or log p(class | x), whichever the likelihood is. NaN for no answer."""
    complete = np.all(getattr(model, "class_sizes", 1))
    estimate = fits.frequentist(model) if complete else None
    top, draws = fits.maximum(estimate), pooled(fits.converged_draws(fits.bayesian(model, seed)))
    points = [top.values if top else None, *(fits.repaired(estimate, repair) for repair in fits.REPAIRS)]
    logs = np.full((len(METHODS), len(model.classes), len(X)), np.nan)
    for k in range(len(model.classes)):
        data = X, np.full(len(X), k)
        for i, point in enumerate(points):
            if point:
                logs[i, k] = model.log_likelihood(point, data)
        if draws:
            terms = model.log_likelihoods(thinned(draws, PREDICTIVE_DRAWS), data)
            logs[-1, k] = logsumexp(terms, axis=0) - math.log(len(terms))
    return logs


def score(logs: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """From (class, row). Ties are broken at random, on average. A row that no class allows is a miss."""
    if np.isnan(logs).any():
        return math.nan, math.nan
    own, best = logs[labels, np.arange(len(labels))], logs.max(axis=0)
    right = (np.isfinite(own) & (own == best)) / np.sum(logs == best, axis=0)
    nats = np.where(np.isfinite(own), logsumexp(logs, axis=0) - own, np.inf)
    return 1 - right.mean(), nats.mean() / math.log(2)


def _performance(errors: np.ndarray, bits: np.ndarray) -> Row:
    counts = {"infinite": np.isinf(bits).sum(), "failures": np.isnan(errors).sum(), "replicates": len(errors)}
    return average("error_rate", errors) | average("bits", bits) | counts


def _conclusion(rows: list[Row], sizes: tuple[int, ...]) -> list[str]:
    sentences = [_best([row for row in rows if row["n"] == n], n) for n in dict.fromkeys((sizes[-1], sizes[0]))]
    small = {(row["classifier"], row["method"]): row for row in rows if row["n"] == sizes[0]}
    for name in dict.fromkeys(name for name, _ in small):
        costs = f"{_cost(small[name, 'mle'])} with the MLE plugged in, and {_cost(small[name, 'posterior'])}"
        sentences.append(f"At n = {sizes[0]:,}, {name} has {costs} with the posterior predictive.")
    return sentences


def _best(rows: list[Row], n: int) -> str:
    """Among the rules that answered most often, since a rule that skips the hard training sets is flattered."""
    fewest = min(row["failures"] for row in rows)
    fair = [row for row in rows if row["failures"] <= fewest + row["replicates"] // 20 and row["bits"] < math.inf]
    if not fair:
        return f"With {n:,} training rows, no classifier has a finite cost."
    best = min(fair, key=lambda row: row["bits"])
    near = [r for r in fair if r["bits"] - best["bits"] < 2 * math.hypot(r["bits_mcse"], best["bits_mcse"])]
    others = ", ".join(f"{row['classifier']} ({row['method']})" for row in near if row is not best)
    return (
        f"With {n:,} training rows, {best['classifier']} ({best['method']}) costs least: {best['bits']:.3g} bits a "
        f"row, with {best['error_rate']:.1%} errors." + f" Within Monte Carlo error of it: {others}." * bool(others)
    )


def _cost(row: Row) -> str:
    of = f"of {row['replicates']:,} replicates"
    if row["failures"] == row["replicates"]:
        return "no answer"
    text = f"an infinite cost in {row['infinite']:,} {of}" if row["infinite"] else f"a cost of {row['bits']:.3g} bits"
    return text + f" (no answer in {row['failures']:,} {of})" * bool(row["failures"])


plan = Classifiers
