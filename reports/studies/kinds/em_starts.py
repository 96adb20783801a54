"""Plain and accelerated EM from the same starts: how many end on the best maximum, and so how many a fit needs."""

import math
from collections.abc import Sequence

import numpy as np

from mle_reference import em
from reports.models.capabilities import HasComponents
from reports.studies import replicate_fits
from reports.studies.conclusions.em_starts_conclusion import conclusion
from reports.studies.experiment import Experiment, Measurements, Replicate
from reports.studies.kinds.em_maxima import CLOSE, distinct_maxima, ending, maxima_of
from reports.studies.monte_carlo import average
from reports.studies.records.em_starts_records import ENDINGS, Method, StartPaths, StartsResults, StartsRow

METHODS: tuple[Method, ...] = ("plain-em", "accelerated-em")
STARTS = 32
FEWER_STARTS = (1, 2, 4, 8, 16, 32)  # each has a row
ITERATIONS = 100  # from each start that are kept for the figure


class EmStarts(Experiment):
    """A replicate measures each of the METHODS, along the first axis of its arrays.

    "paths" holds the log-likelihoods as (method, start, iteration), and "endings" positions in ENDINGS.
    """

    default_replicates = (5, 100)

    def numbers_per_replicate(self) -> int:
        return len(METHODS) * STARTS * (ITERATIONS + 2)

    def default_sizes(self) -> list[int]:
        return [max(self.base_size // 8, 3 * self.model.free_parameters), self.base_size]

    def seconds_per_replicate(self, n: int) -> float:
        return 0.3 + 1e-4 * n * len(self.model.layout.names)

    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Replicate:
        model = self.source.real_or_simulated(n, rng)
        assert isinstance(model, HasComponents)
        usual_fit = replicate_fits.frequentist(model)  # its search is wider, and may find a higher maximum
        if usual_fit is None or math.isnan(usual_fit.log_likelihood):
            return {
                "best": np.nan,
                "endings": np.full((len(METHODS), STARTS), np.nan),
                "optima": np.full(len(METHODS), np.nan),
                "iterations": np.full(len(METHODS), np.nan),
                "paths": [_padded([]) for _ in METHODS],
            }
        seed = replicate_fits.draw_seed(rng)
        by_method = [model.each_start(STARTS, seed, accelerate=method == "accelerated-em") for method in METHODS]
        ends = [run.log_likelihood for runs in by_method for run in runs if run.status != "discarded"]
        best = max([usual_fit.log_likelihood, *ends])
        return {
            "best": best,
            "endings": [[ENDINGS.index(ending(run, best)) for run in runs] for runs in by_method],
            "optima": [len(distinct_maxima(runs)) for runs in by_method],
            "iterations": [np.median([len(run.history) - 1 for run in runs]) for runs in by_method],
            "paths": [_padded([run.history for run in runs]) for runs in by_method],
        }

    def summarise(self, by_size: dict[int, Measurements]) -> StartsResults:
        rows = []
        paths = []
        for n, measured in by_size.items():
            for method in METHODS:
                rows += [self._row(n, method, starts, measured) for starts in FEWER_STARTS]
                if not np.isnan(measured["best"]).all():
                    paths.append(_first_paths(n, method, measured))
        seed = replicate_fits.draw_seed(self.generator(self.base_size, 0))  # the first replicate's starts
        maxima = maxima_of(self.model, self.base_size, STARTS, seed)
        return StartsResults(conclusion(rows, self.sizes, self.nearest_size), self._notes(), rows, paths, maxima)

    def _notes(self) -> list[str]:
        return [
            self.source.real_or_simulated_note,
            "An iteration of plain EM is one E-step and one M-step. An iteration of accelerated EM, which fit uses, is "
            f"{em.STEPS_IN_ITERATION} such pairs and an extrapolation along their path (SQUAREM). In each replicate, "
            f"both run from the same {STARTS} fresh starts, for at most {em.MAX_ITERATIONS:,} pairs of steps.",
            f"A start finds the best maximum known if its log-likelihood ends within {CLOSE} of it. “Chance of best” "
            "is the chance that at least one start does, out of the number in that row. A start is discarded if a "
            f"component collapses onto a few rows. “Optima” counts the different maxima that all {STARTS} starts end "
            "on. A failure is a data set with no maximum.",
        ]

    def _row(self, n: int, method: Method, starts: int, measured: Measurements) -> StartsRow:
        position = METHODS.index(method)
        endings = measured["endings"][~np.isnan(measured["best"]), position]
        reached = (endings == ENDINGS.index("best")).sum(axis=1)
        chance = average(np.array([_chance_of_best(starts, hits) for hits in reached]))
        discarded = average((endings == ENDINGS.index("discarded")).sum(axis=1) / STARTS)
        optima = average(measured["optima"][:, position])
        iterations = average(measured["iterations"][:, position])
        return StartsRow(
            n=n,
            method=method,
            starts=starts,
            chance_of_best=chance.mean,
            chance_of_best_mcse=chance.mcse,
            discarded=discarded.mean,
            discarded_mcse=discarded.mcse,
            optima=optima.mean,
            optima_mcse=optima.mcse,
            iterations=iterations.mean,
            iterations_mcse=iterations.mcse,
            failures=self.replicates - len(reached),
            replicates=self.replicates,
        )


def _chance_of_best(starts: int, hits: int) -> float:
    """Return the chance that a random choice of `starts` among the STARTS holds one of the `hits` that end best."""
    return 1 - math.comb(STARTS - hits, starts) / math.comb(STARTS, starts)


def _padded(histories: Sequence[np.ndarray]) -> np.ndarray:
    """Return the first log-likelihoods from each start as (start, iteration), with NaN after a start's last."""
    paths = np.full((STARTS, ITERATIONS + 1), np.nan)
    for path, history in zip(paths, histories, strict=False):
        kept = history[: ITERATIONS + 1]
        path[: len(kept)] = kept
    return paths


def _first_paths(n: int, method: Method, measured: Measurements) -> StartPaths:
    """Return the paths of the first replicate that has a maximum."""
    first = np.isnan(measured["best"]).argmin()
    position = METHODS.index(method)
    endings = [ENDINGS[int(code)] for code in measured["endings"][first, position]]
    return StartPaths(n, measured["best"][first], measured["paths"][first, position].tolist(), method, endings)
