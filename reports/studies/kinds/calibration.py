"""Simulation-based calibration: is the posterior that the sampler returns the true one?

Draw θ from the prior and rows y from the likelihood. Given y, θ is a draw from the posterior, so for any quantity f
its rank among the sampler's draws is uniform:

    u = (#{f(draw) < f(θ)} + Uniform(0, 1)) / (draws + 1)  ~  Uniform(0, 1).

That holds for each y, so leaving out data sets that a sampler declines does not spoil it. The rows come from the
frequentist twin and the draws from PyMC, so a wrong likelihood on either side shows. The log-likelihood is ranked
along with the parameters, because it also catches a posterior that ignores the data.
"""

import math
from typing import Any

import numpy as np

from ppl_models.priors import PriorError
from reports.analysis.bayesian import Bayesian, pooled, problem_of
from reports.core.errors import InputError
from reports.core.parameters import Values, one_draw, thinned
from reports.models.adapter import Adapter
from reports.studies import fits
from reports.studies.experiment import FALSE_ALARMS, Experiment, Outcome, Row
from reports.studies.request import StudyRequest
from reports.studies.source import Source

SAMPLERS = {"independence": "Independence Metropolis", "nuts": "NUTS"}
RANKED_DRAWS = 100  # no more than the least effective sample size, so that they are nearly independent
LEAST_RANKS = 10


class Calibration(Experiment):
    """An outcome holds, for each sampler, u for each quantity and whether the sampler declined the data."""

    largest_default = 50
    needs_truth = False

    def __init__(self, source: Source, request: StudyRequest) -> None:
        super().__init__(source, request)
        problem = problem_of(self.model)
        try:
            drawn = problem.prior_draws(self.replicates, self.seed)
        except PriorError as error:
            raise InputError(str(error)) from None
        if drawn is None:
            raise InputError(
                "Calibration draws the truth from the prior, and this run's prior has infinite mass; "
                "fit it again with the default priors, or with proper ones of your own."
            )
        self.scales, self.truths = problem.scales, self.model.layout.shaped(drawn, leading=1)

    def default_sizes(self) -> list[int]:
        return [max(self.own_size, 3 * self.least_size)]

    def seconds(self, n: int) -> float:
        return 0.12 + (7 if self.model.exchangeable else 3) * fits.seconds(self.model, n)

    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Outcome:
        truth = one_draw(self.truths, index)
        model, seed = self.source.simulated(n, rng, truth), fits.draw_seed(rng)
        first = fits.bayesian(model, seed, "independence", self.scales)
        declined = bool(first and first.raw.sample and first.raw.sample.chains.sampler == "nuts")
        nuts = first if declined else fits.bayesian(model, seed, "nuts", self.scales)
        return {
            "independence": self._ranks(model, truth, None if declined else first, rng),
            "nuts": self._ranks(model, truth, nuts, rng),
            "declined": declined,
        }

    def _ranks(self, model: Adapter, truth: Values, fit: Bayesian | None, rng: np.random.Generator) -> np.ndarray:
        draws = pooled(fits.converged_draws(fit))
        if draws is None:
            return np.full(len(model.layout.names) + 1, np.nan)
        some = thinned(draws, RANKED_DRAWS)
        true, *drawn = _quantities(model, {name: np.concatenate([[truth[name]], some[name]]) for name in some})
        below, tied = np.sum(drawn < true, axis=0), np.sum(drawn == true, axis=0)
        return (below + (tied + 1) * rng.random(len(true))) / (len(drawn) + 1)

    def summarise(self, outcomes: dict[int, Outcome]) -> dict[str, Any]:
        names = [*self.estimated, (-1, "log-likelihood")]
        ranks: list[Row] = [
            {"n": n, "method": sampler, "parameter": name, "u": u[~np.isnan(u)]}
            for n, found in outcomes.items()
            for sampler in SAMPLERS
            for j, name in names
            for u in [found[sampler][:, j]]
        ]
        rows = [self._row(ranked, outcomes[ranked["n"]], FALSE_ALARMS / len(ranks)) for ranked in ranks]
        summary = [_summary(rows[first : first + len(names)]) for first in range(0, len(rows), len(names))]
        sections = {"alarm_below": FALSE_ALARMS / len(ranks), "summary": summary, "rows": rows, "ranks": ranks}
        return {"conclusion": _conclusion(summary), "notes": self._notes(len(ranks)), **sections}

    def _row(self, ranked: Row, found: Outcome, threshold: float) -> Row:
        from arviz_stats.base import array_stats

        u, declined = ranked["u"], int(found["declined"].sum()) * (ranked["method"] == "independence")
        p_value = float(array_stats.uniformity_test(u)[0]) if len(u) >= LEAST_RANKS else math.nan
        return {
            **{field: ranked[field] for field in ("n", "parameter", "method")},
            **{"p_value": p_value, "calibrated": None if math.isnan(p_value) else p_value >= threshold},
            **{"ranked": len(u), "declined": declined, "failures": self.replicates - len(u) - declined},
            "replicates": self.replicates,
        }

    def _notes(self, tests: int) -> list[str]:
        notes = [
            "Each replicate draws its truth from the prior, frozen at the scales that the real rows gave it.",
            f"{fits.RULE} A failure is a replicate that did not converge, or whose design was collinear. Independence "
            "Metropolis declines a posterior that it cannot sample well, and in a fit NUTS then takes over.",
            f"The truth is ranked among {RANKED_DRAWS} draws, and the ranks are tested for uniformity with ArviZ. "
            f"Each of the {tests:,} tests is held to {FALSE_ALARMS:.0%} divided by their number.",
        ]
        numbering = "Components have no names of their own, so here they are numbered by increasing weight."
        return notes + [numbering] * self.model.exchangeable


def _quantities(model: Adapter, draws: Values) -> np.ndarray:
    """The parameters and the log-likelihood of each draw. Matching components to the truth would favour the truth,
    so they are sorted instead, which treats it like any other draw."""
    draws = draws | {name: np.broadcast_to(value, draws[name].shape) for name, value in model.fixed.items()}
    if model.exchangeable:
        order = draws["weight"].argsort(axis=1)
        draws = {name: values[np.arange(len(order))[:, None], order] for name, values in draws.items()}
    heights = model.log_likelihoods(draws, model.data).sum(axis=1)
    return np.column_stack([model.layout.flatten(draws, leading=1), heights])


def _summary(rows: list[Row]) -> Row:
    worst = min(rows, key=lambda row: row["p_value"])
    return {
        **{field: worst[field] for field in ("n", "method", "calibrated")},
        **{"least_p_value": worst["p_value"], "lowest_for": worst["parameter"] if worst["p_value"] >= 0 else None},
        **{field: worst[field] for field in ("ranked", "declined", "failures", "replicates")},
    }


def _conclusion(summary: list[Row]) -> list[str]:
    tested = [row for row in summary if row["calibrated"] is not None]
    if not tested:
        verdict = f"Nothing could be tested: no sampler gave {LEAST_RANKS} converged replicates."
    elif all(row["calibrated"] for row in tested):
        verdict = "No miscalibration was found: the truth's ranks among the posterior draws look uniform."
    else:
        verdict = "The posterior is miscalibrated: the truth's ranks among the posterior draws are not uniform."
    return [verdict, *map(_of_sampler, summary)]


def _of_sampler(row: Row) -> str:
    outcome = {True: "passes", False: "fails", None: "is untested"}[row["calibrated"]]
    text = f"{SAMPLERS[row['method']]} {outcome} at n = {row['n']:,}, on {row['ranked']:,} replicates"
    if row["calibrated"] is not None:
        text += f"; the least p-value is {row['least_p_value']:.2g}, for {row['lowest_for']}"
    lost = [
        f"{verb} {row[field]:,}" for field, verb in (("declined", "declined"), ("failures", "failed on")) if row[field]
    ]
    return text + (f". It {' and '.join(lost)} more." if lost else ".")


plan = Calibration
