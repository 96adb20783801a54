"""EM from many starts: how many end on the best maximum, and so how many starts a fit needs."""

import math
from typing import Any

import numpy as np

from mle_reference import em
from reports.studies import fits
from reports.studies.experiment import Experiment, Outcome, Row, average

STARTS = 32
TRIED = (1, 2, 4, 8, 16, 32)
ITERATIONS = 40  # of each climb that are kept for the figure


class EmStarts(Experiment):
    usual_replicates = (5, 100)

    def numbers(self) -> int:
        return STARTS * (ITERATIONS + 1)

    def default_sizes(self) -> list[int]:
        return [max(self.own_size // 8, 3 * self.model.free_parameters), self.own_size]

    def seconds(self, n: int) -> float:
        return 0.1 + 2e-5 * min(n, 5000) * len(self.model.layout.names)

    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Outcome:
        """The best maximum known is the higher of these starts' and that of a fit's own, wider search."""
        model = self.source.real_or_simulated(n, rng)
        searched = fits.frequentist(model)
        outcome: Outcome = dict.fromkeys(("best", "reached", "discarded", "optima", "iterations"), math.nan)
        climbs = np.full((STARTS, ITERATIONS + 1), np.nan)
        if searched is None or math.isnan(searched.log_likelihood):
            return outcome | {"climbs": climbs}
        structure = dict(zip(("components", "levels"), model.structure, strict=False))
        fit = model.solver.fit(*model.data, weights=model.weights, seed=fits.draw_seed(rng), starts=STARTS, **structure)
        best = np.fmax(searched.log_likelihood, fit.log_likelihood)
        for row, history in zip(climbs, fit.climbs, strict=False):
            row[: len(history)] = history[: len(row)]
        return {
            "best": best,
            "reached": sum(top.starts for top in fit.optima if best - top.log_likelihood < em.SAME_HEIGHT * n),
            **{"discarded": fit.discarded, "optima": len(fit.optima), "climbs": climbs},
            "iterations": np.median([len(history) - 1 for history in fit.climbs]),
        }

    def summarise(self, outcomes: dict[int, Outcome]) -> dict[str, Any]:
        rows = [self._row(n, starts, found) for n, found in outcomes.items() for starts in TRIED]
        first = {n: int(np.isnan(found["best"]).argmin()) for n, found in outcomes.items()}
        climbs = [{"n": n, "best": o["best"][first[n]], "paths": o["climbs"][first[n]]} for n, o in outcomes.items()]
        notes = [
            "The real size uses the real rows, and other sizes simulated ones. " + self.source.truth_note,
            f"Each replicate climbs from {STARTS} fresh starts. The chance of the best is that of a random choice "
            "of so many of them holding one that ends on the best maximum known, which also takes in a fit's own "
            "search. A start is discarded if a component collapses. A failure is a data set with no maximum.",
        ]
        sentences = [_of_size([row for row in rows if row["n"] == n]) for n in self.sizes]
        sentences.insert(0, sentences.pop(self.sizes.index(self.nearest_size)))
        return {"conclusion": sentences, "notes": notes, "rows": rows, "climbs": climbs}

    def _row(self, n: int, starts: int, found: Outcome) -> Row:
        reached = found["reached"][~np.isnan(found["reached"])].astype(int).clip(max=STARTS)
        misses = np.array([math.comb(STARTS - hits, starts) / math.comb(STARTS, starts) for hits in reached])
        return {
            **{"n": n, "method": "em", "starts": starts, **average("chance_of_best", 1 - misses)},
            **average("discarded", found["discarded"] / STARTS),
            **average("optima", found["optima"]),
            **average("iterations", found["iterations"]),
            **{"failures": self.replicates - len(reached), "replicates": self.replicates},
        }


def _of_size(rows: list[Row]) -> str:
    one, most = rows[0], rows[-1]
    if one["failures"] == one["replicates"]:
        return f"At n = {one['n']:,}, no data set had a maximum."
    enough = next((row["starts"] for row in rows if row["chance_of_best"] >= 0.99), None)
    more = f", and {enough} starts 99% or more" if enough else f", and {STARTS} starts {most['chance_of_best']:.0%}"
    return (
        f"At n = {one['n']:,}, one start of EM finds the best maximum {one['chance_of_best']:.0%} of the time"
        f"{more * (enough != 1)}. The {STARTS} starts end on {one['optima']:.1f} distinct maxima on average, and "
        f"{one['discarded']:.0%} of them are discarded."
    )
