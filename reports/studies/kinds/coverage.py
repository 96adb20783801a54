"""Coverage: make rows with a known truth, fit both ways, and see how close each school comes and how often it is right.

Over R replicates, with error e = estimate − truth:

    bias       mean(e)                          ± sd(e)/√R
    RMSE       √mean(e²)                        ± sd(e²)/(2 RMSE √R)
    coverage   c = mean(low ≤ truth ≤ high)     ± √(c(1 − c)/R)
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from reports.models.capabilities import CountsSuccesses, HasComponents
from reports.models.design_capabilities import HasSandwich
from reports.studies import replicate_fits, truths
from reports.studies.conclusions import coverage_conclusion, coverage_summary
from reports.studies.experiment import Experiment, Measurements, Replicate
from reports.studies.kinds import coverage_methods
from reports.studies.kinds.coverage_methods import ESTIMATE, LOW, Scoring
from reports.studies.monte_carlo import Average, average
from reports.studies.records.coverage_records import CoverageResults, CoverageRow, MeanGap
from reports.studies.replicate_fits import ALTERNATIVES
from reports.studies.source import Source
from reports.studies.study_request import StudyRequest

METHODS_NOTE = (
    "The method “mle” is the maximum likelihood estimate with the confidence interval that a fit prints. “wald” is "
    "that estimate ± z standard errors. “map” is the posterior mode, and “posterior” is the posterior mean with the "
    "credible interval."
)
COLUMNS_NOTE = (
    "Coverage is the share of replicates whose interval holds the true value; an estimate with no interval counts as "
    "a miss. “Lowest” is the lowest coverage of any parameter. “Parameters short” counts those whose coverage is "
    "clearly below the promised level. RMSE is the root mean squared error. A failure is a replicate with no "
    "estimate or no convergence, and the other numbers leave failures out."
)


class Coverage(Experiment):
    """A replicate measures what `coverage_methods.answers` returns."""

    needs_truth = False  # the population finds its own

    def __init__(self, source: Source, request: StudyRequest) -> None:
        super().__init__(source, request)
        self.population = truths.population(source, request.truth, self.replicates, self.seed)
        self.truth_words = self.population.words
        in_doubt = source.misfit or source.origin.clusters is not None
        wanted = in_doubt or self.model.request.robust or isinstance(self.population, truths.RealRows)
        self.compares_robust = isinstance(self.model, HasSandwich) and wanted

    def numbers_per_replicate(self) -> int:
        return 20 * len(self.model.layout.names)

    def default_sizes(self) -> list[int]:
        base = self.base_size
        small = max(base // 8, 3 * self.model.free_parameters, 5)
        if 2 * small <= base:
            return [small, base, 4 * base]
        return [base, 4 * base, 16 * base]

    def seconds_per_replicate(self, n: int) -> float:
        return replicate_fits.seconds_for_both(self.model, n)

    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Replicate:
        model, truth, clusters = self.population.sample(n, index, rng)
        scales = self.population.prior_scales
        estimate = replicate_fits.frequentist(model)
        posterior = replicate_fits.bayesian(model, replicate_fits.draw_seed(rng), scales=scales)
        answers = coverage_methods.answers(Scoring(model, truth, self._truth_is_a_draw), estimate, posterior)
        if self.compares_robust and isinstance(model, HasSandwich):
            answers["robust"] = coverage_methods.robust_answer(model, estimate, clusters)
        return answers

    @property
    def _truth_is_a_draw(self) -> bool:
        return isinstance(self.population, truths.Prior)

    def summarise(self, by_size: dict[int, Measurements]) -> CoverageResults:
        level, population = self.model.request.level, self.population
        rows = list(self._rows(by_size))
        summary = coverage_summary.summary(rows, self._mean_coverage_mcse(by_size), level)
        gaps = [self._mean_gap(n, measured) for n, measured in by_size.items()]
        with_robust = {row.parameter for row in rows if row.method == "robust"}
        coefficients = coverage_summary.summary([row for row in rows if row.parameter in with_robust], {}, level)
        advice, *evidence = coverage_conclusion.conclusion(
            summary, gaps, self.nearest_size, level, self.model.fallback, coefficients
        )
        if population.warning:
            advice += f" {population.warning}"
        return CoverageResults(
            conclusion=[advice, population.note, *evidence],
            notes=self._notes(has_reported=any(row.method == "reported" for row in summary)),
            rows=rows,
            summary=summary,
            truth=population.record,
            gaps=gaps,
        )

    def _rows(self, by_size: dict[int, Measurements]) -> Iterator[CoverageRow]:
        everything = list(by_size.values())
        frequentist = ["mle", "reported", "wald"] if _reports_without_mle(everything) else ["mle", "wald"]
        optional = ("robust", *ALTERNATIVES) if self.compares_robust else ALTERNATIVES
        offered = {name: _ever_estimated(everything, name) for name in optional}
        for n, measured in by_size.items():
            for name, j in self.population.scored.items():
                others = [method for method in optional if offered[method][j]]
                for method in (*frequentist, *others, "map", "posterior"):
                    yield performance(n, name, method, measured[method][..., j], measured["truth"][:, j])

    def _mean_gap(self, n: int, measured: Measurements) -> MeanGap:
        gaps = measured["gap"][:, list(self.population.scored.values())]
        return MeanGap(n, *average(_mean_over_parameters(gaps)))

    def _mean_coverage_mcse(self, by_size: dict[int, Measurements]) -> dict[tuple[int, str], float]:
        """Return the error of the mean coverage, by (n, method).

        One replicate's intervals tend to miss together, so the error comes from each replicate's share of hits.
        """
        positions = list(self.population.scored.values())
        mcse = {}
        for n, measured in by_size.items():
            truth = measured["truth"][:, positions]
            for method in coverage_conclusion.INTERVALS.keys() & measured.keys():
                estimate, low, high = measured[method][..., positions].swapaxes(0, 1)
                hits = np.where(np.isfinite(estimate), (low <= truth) & (truth <= high), np.nan)
                mcse[n, method] = average(_mean_over_parameters(hits)).mcse
        return mcse

    def _notes(self, has_reported: bool) -> list[str]:
        methods = [METHODS_NOTE]
        if has_reported:
            methods.append(
                "“reported” is the same as “mle” if the MLE exists, and otherwise what a fit prints instead."
            )
        if self.compares_robust:
            methods.append("“robust” is the MLE with a robust (sandwich) interval, which only coefficients have.")
        caveat = self.population.caveat
        if isinstance(self.model, CountsSuccesses):
            caveat += " n counts rows, not trials: each row has as many trials as one of the real rows."
        notes = [caveat, " ".join(methods), COLUMNS_NOTE, replicate_fits.CONVERGENCE_NOTE]
        if not self._truth_is_a_draw:
            notes.append("Each replicate scales its default priors to its own rows.")
        if self._truth_is_a_draw and isinstance(self.model, HasComponents):
            notes.append(replicate_fits.ORDER_OF_SIZE_NOTE)
        return notes


def performance(n: int, parameter: str, method: str, answers: np.ndarray, truth: ArrayLike) -> CoverageRow:
    """Return one method's row for one parameter.

    `answers` has a row for each replicate: the estimate and, if the method has an interval, its two ends.
    `truth` is one number, or one for each replicate.
    """
    has_estimate = np.isfinite(answers[:, ESTIMATE])
    answered = answers[has_estimate]
    truth = np.broadcast_to(truth, len(answers))[has_estimate]
    errors = answered[:, ESTIMATE] - truth
    bias = average(errors)
    squared_error = average(errors**2)
    rmse = math.sqrt(squared_error.mean)
    coverage = width = Average(math.nan, math.nan)
    no_interval = None
    if answers.shape[1] > 1 and len(answered):
        _, low, high = answered.T
        share = np.mean((low <= truth) & (truth <= high))
        coverage = Average(share, math.sqrt(share * (1 - share) / len(answered)))
        width = average(high - low)
        no_interval = int(np.isnan(high - low).sum())
    return CoverageRow(
        n=n,
        parameter=parameter,
        method=method,
        bias=bias.mean,
        bias_mcse=bias.mcse,
        rmse=rmse,
        rmse_mcse=squared_error.mcse / (2 * rmse) if rmse else 0.0,
        coverage=coverage.mean,
        coverage_mcse=coverage.mcse,
        width=width.mean,
        width_mcse=width.mcse,
        no_interval=no_interval,
        failures=len(answers) - len(answered),
        replicates=len(answers),
    )


def _reports_without_mle(everything: list[Measurements]) -> bool:
    """Return whether some replicate, at any size, has an interval for a parameter that has no MLE."""
    return any(
        np.any(np.isnan(measured["mle"][:, ESTIMATE]) & ~np.isnan(measured["reported"][:, LOW]))
        for measured in everything
    )


def _ever_estimated(everything: list[Measurements], method: str) -> np.ndarray:
    """Return, for each parameter, whether the method estimates it in some replicate at any size."""
    estimates = np.concatenate([measured[method][:, ESTIMATE] for measured in everything])
    return ~np.isnan(estimates).all(axis=0)


def _mean_over_parameters(values: np.ndarray) -> np.ndarray:
    """Return each replicate's mean of its finite values, or NaN if it has none, from (replicate, parameter)."""
    return np.ma.masked_invalid(values).mean(axis=1).filled(np.nan)
