"""Coverage: simulate from known values, fit both ways, and see how close each school comes and how often it is right.

Over R replicates, with error e = estimate − truth:

    bias       mean(e)                          ± sd(e)/√R
    RMSE       √mean(e²)                        ± sd(e²)/(2 RMSE √R)
    coverage   c = mean(low ≤ truth ≤ high)     ± √(c(1 − c)/R)
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import ndtri

from reports.analysis.bayesian import Bayesian, pooled
from reports.core.parameters import Values
from reports.models.adapter import Adapter, Estimate
from reports.studies import coverage_verdict, fits
from reports.studies.experiment import Experiment, Outcome, Row, average


class Coverage(Experiment):
    """An outcome holds, for each method, the estimates and then the interval ends, if it has intervals."""

    @property
    def tail(self) -> float:
        return (1 - self.model.request.level) / 2

    def default_sizes(self) -> Iterable[int]:
        small = max(self.own_size // 8, 3 * self.model.free_parameters, 5)
        return [small if 2 * small <= self.own_size else 16 * self.own_size, self.own_size, 4 * self.own_size]

    def seconds(self, n: int) -> float:
        return fits.seconds(self.model, n)

    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Outcome:
        model = self.source.simulated(n, rng)
        estimate, posterior = fits.frequentist(model), fits.bayesian(model, fits.draw_seed(rng))
        outcome = self._of_maximum(model, fits.maximum(estimate)) | self._of_posterior(model, posterior)
        outcome["reported"] = outcome["mle"] if fits.maximum(estimate) else self._of_no_maximum(model, estimate)
        for repair in fits.REPAIRS:
            outcome[repair] = self._flat(model, estimate.fields.get(repair) if estimate else None)
        return outcome | {"gap": np.abs(outcome["posterior"][0] - outcome["mle"][0]) / outcome.pop("sd")}

    def _of_maximum(self, model: Adapter, estimate: Estimate | None) -> Outcome:
        intervals = estimate.intervals if estimate else {}
        parts = ({name: interval[i] for name, interval in intervals.items()} for i in range(3))
        mle, se, low, high = self._flat(model, estimate.values if estimate else None, *parts)
        se = np.where(np.isnan(se) & np.isin(mle, (0, 1)), 0, se)  # Wald's √(p(1 − p)/n) on a boundary
        margin = -ndtri(self.tail) * se
        return {"mle": [mle, low, high], "wald": [mle, mle - margin, mle + margin]}

    def _of_no_maximum(self, model: Adapter, estimate: Estimate | None) -> np.ndarray:
        """What `fit` still prints: Firth's estimate under separation, and otherwise whatever has a finite limit."""
        firth = fits.repaired(estimate, "firth")
        return self._of_maximum(model, replace(estimate, values=firth) if estimate and firth else estimate)["mle"]

    def _of_posterior(self, model: Adapter, fit: Bayesian | None) -> Outcome:
        """The truth falls below the k-th of N exact draws with probability k/(N + 1). Weibull's quantiles use those
        positions, so that having few draws does not shorten the interval."""
        draws, tail = pooled(fits.converged_draws(fit)) or {}, self.tail
        ends = {name: np.quantile(v, [tail, 1 - tail], axis=0, method="weibull") for name, v in draws.items()}
        mean, sd = ({name: f(v, axis=0) for name, v in draws.items()} for f in (np.mean, np.std))
        *posterior, spread = self._flat(model, mean, *({name: v[i] for name, v in ends.items()} for i in (0, 1)), sd)
        return {"map": self._flat(model, fit.map if fit else None), "posterior": posterior, "sd": spread}

    def _flat(self, model: Any, centre: Values | None, *others: Values) -> np.ndarray:
        """One row for each argument. A mixture's components take the numbers of the true ones whose rows they hold."""
        if not centre:
            return np.full((1 + len(others), len(model.layout.names)), np.nan)
        parts = [centre, *others]
        if model.exchangeable:
            true, found = (model.class_probabilities(model.data[0], v) for v in (self.truth, centre))
            order = linear_sum_assignment(np.nan_to_num(true.T @ found), maximize=True)[1]
            parts = [{name: values[order] for name, values in part.items()} for part in parts]
        return np.array([model.layout.flatten(part) for part in parts])

    def summarise(self, outcomes: dict[int, Outcome]) -> dict[str, Any]:
        rows = list(self._rows(outcomes))
        columns = [j for j, _ in self.estimated]
        gaps = [{"n": n, **average("gap", _row_means(found["gap"][:, columns]))} for n, found in outcomes.items()]
        summary = coverage_verdict.summary(rows, self._mean_coverage_errors(outcomes), self.model.request.level)
        notes = [
            "Simulated rows follow the model exactly, so all of this holds only if the model is right.",
            "Each replicate scales its default priors to its own rows. " + fits.RULE,
            "A failure is a replicate with no estimate or no convergence; the other numbers are over the rest. "
            "An estimate that has no interval counts as a miss.",
        ]
        if any(row["method"] == "reported" for row in summary):
            notes.append("The method reported is mle where that exists, and elsewhere what a fit prints in its place.")
        advice, *details = coverage_verdict.conclusion(summary, gaps, self.nearest_size, self.model.request.level)
        conclusion = [f"{advice} {self.source.tilt}".strip(), self.source.truth_note, *details]
        sections = {"truth": self.source.truth_section(), "gaps": gaps, "summary": summary, "rows": rows}
        return {"conclusion": conclusion, "notes": notes, **sections}

    def _rows(self, outcomes: dict[int, Outcome]) -> Iterator[Row]:
        truth = self.model.layout.flatten(self.truth)
        offered = {r: np.any([~np.isnan(o[r]).all(axis=(0, 1)) for o in outcomes.values()], 0) for r in fits.REPAIRS}
        stands_in = any((np.isnan(o["mle"][:, 0]) & ~np.isnan(o["reported"][:, 1])).any() for o in outcomes.values())
        frequentist = ["mle", *["reported"] * stands_in, "wald"]
        for n, found in outcomes.items():
            for j, name in self.estimated:
                for method in (*frequentist, *(r for r in fits.REPAIRS if offered[r][j]), "map", "posterior"):
                    yield {"n": n, "parameter": name, "method": method} | performance(found[method][..., j], truth[j])

    def _mean_coverage_errors(self, outcomes: dict[int, Outcome]) -> dict[tuple[int, str], float]:
        """One replicate's intervals tend to miss together, so the error comes from each replicate's share of hits."""
        columns, errors = [j for j, _ in self.estimated], {}
        truth = self.model.layout.flatten(self.truth)[columns]
        for n, found in outcomes.items():
            for method in coverage_verdict.INTERVALS:
                centre, low, high = found[method][..., columns].swapaxes(0, 1)
                hits = np.where(np.isfinite(centre), (low <= truth) & (truth <= high), np.nan)
                errors[n, method] = average("hits", _row_means(hits))["hits_mcse"]
        return errors


def _row_means(values: np.ndarray) -> np.ndarray:
    return np.ma.masked_invalid(values).mean(axis=1).filled(np.nan)


def performance(answers: np.ndarray, truth: float) -> Row:
    """From one row for each replicate: the estimate and, if the method has an interval, its two ends."""
    answered = answers[np.isfinite(answers[:, 0])]
    errors = answered[:, 0] - truth
    square, square_mcse = average("square", errors**2).values()
    rmse = math.sqrt(square)
    row = average("bias", errors) | {"rmse": rmse, "rmse_mcse": square_mcse / (2 * rmse) if rmse else 0.0}
    row |= dict.fromkeys(("coverage", "coverage_mcse", "width", "width_mcse", "no_interval"), math.nan)
    if answers.shape[1] > 1 and len(answered):
        _, low, high = answered.T
        coverage = np.mean((low <= truth) & (truth <= high))
        row |= {"coverage": coverage, "coverage_mcse": math.sqrt(coverage * (1 - coverage) / len(answered))}
        row |= average("width", high - low) | {"no_interval": np.isnan(high - low).sum()}
    return row | {"failures": len(answers) - len(answered), "replicates": len(answers)}


plan = Coverage
