"""EM from many starts: how many end on the best maximum, and so how many starts a fit needs."""

import math
from collections.abc import Sequence

import numpy as np

from mle_reference import em
from reports.models.capabilities import HasComponents
from reports.studies import replicate_fits
from reports.studies.conclusions.em_starts_conclusion import conclusion
from reports.studies.experiment import Experiment, Measurements, Replicate
from reports.studies.monte_carlo import average
from reports.studies.records.em_starts_records import StartPaths, StartsResults, StartsRow

STARTS = 32
FEWER_STARTS = (1, 2, 4, 8, 16, 32)  # each has a row
ITERATIONS = 40  # from each start that are kept for the figure


class EmStarts(Experiment):
    """A replicate measures where its starts end, and under "climbs" their log-likelihoods as (start, iteration)."""

    default_replicates = (5, 100)

    def numbers_per_replicate(self) -> int:
        return STARTS * (ITERATIONS + 1)

    def default_sizes(self) -> list[int]:
        return [max(self.base_size // 8, 3 * self.model.free_parameters), self.base_size]

    def seconds_per_replicate(self, n: int) -> float:
        return 0.1 + 2e-5 * min(n, 5000) * len(self.model.layout.names)

    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Replicate:
        model = self.source.real_or_simulated(n, rng)
        assert isinstance(model, HasComponents)
        usual_fit = replicate_fits.frequentist(model)  # its search is wider, and may find a higher maximum
        if usual_fit is None or math.isnan(usual_fit.log_likelihood):
            no_answer = dict.fromkeys(("best", "reached", "discarded", "optima", "iterations"), np.array(np.nan))
            return no_answer | {"climbs": _padded([])}
        fit = model.run_em(STARTS, replicate_fits.draw_seed(rng))
        best = np.fmax(usual_fit.log_likelihood, fit.log_likelihood)
        best_optima = [optimum for optimum in fit.optima if best - optimum.log_likelihood < em.SAME_OPTIMUM * n]
        return {
            "best": best,
            "reached": sum(optimum.starts for optimum in best_optima),
            "discarded": fit.discarded,
            "optima": len(fit.optima),
            "iterations": np.median([len(history) - 1 for history in fit.climbs]),
            "climbs": _padded(fit.climbs),
        }

    def summarise(self, by_size: dict[int, Measurements]) -> StartsResults:
        rows = [self._row(n, starts, measured) for n, measured in by_size.items() for starts in FEWER_STARTS]
        notes = [
            "The real size uses the real rows, and other sizes simulated ones. " + self.source.truth_note,
            f"Each replicate climbs from {STARTS} fresh starts. The chance of the best is that of a random choice "
            "of so many of them holding one that ends on the best maximum known, which also takes in a fit's own "
            "search. A start is discarded if a component collapses. A failure is a data set with no maximum.",
        ]
        paths = [_first_paths(n, measured) for n, measured in by_size.items()]
        return StartsResults(conclusion(rows, self.sizes, self.nearest_size), notes, rows, paths)

    def _row(self, n: int, starts: int, measured: Measurements) -> StartsRow:
        reached = measured["reached"][~np.isnan(measured["reached"])].astype(int).clip(max=STARTS)
        chance = average(np.array([_chance_of_best(starts, hits) for hits in reached]))
        discarded = average(measured["discarded"] / STARTS)
        optima = average(measured["optima"])
        iterations = average(measured["iterations"])
        return StartsRow(
            n=n,
            method="em",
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


def _first_paths(n: int, measured: Measurements) -> StartPaths:
    """Return the paths of the first replicate that has a maximum."""
    first = np.isnan(measured["best"]).argmin()
    return StartPaths(n, measured["best"][first], measured["climbs"][first].tolist())
