"""Simulation-based calibration: is the posterior that the sampler returns the true one?

Draw θ from the prior and rows y from the likelihood. Given y, θ is a draw from the posterior, so for any quantity f
its rank among the sampler's draws is uniform:

    u = (#{f(draw) < f(θ)} + Uniform(0, 1)) / (draws + 1)  ~  Uniform(0, 1).

That holds for each y, so it does no harm to leave out the data sets that a sampler hands over to another. The rows
come from mle_reference and the draws from PyMC, so a wrong likelihood on either side shows. The log-likelihood is
ranked along with the parameters, because it also catches a posterior that ignores the data.
"""

from collections.abc import Iterator

import numpy as np

from reports.analysis.bayesian import Bayesian
from reports.core.json_numbers import finite
from reports.core.parameters import Values, one_draw, thinned
from reports.models.adapter import Adapter
from reports.models.capabilities import HasComponents
from reports.studies import replicate_fits
from reports.studies.conclusions import calibration_conclusion
from reports.studies.experiment import Experiment, Measurements, Replicate
from reports.studies.monte_carlo import FALSE_ALARMS
from reports.studies.records.calibration_records import SAMPLER_NAMES, CalibrationResults, CalibrationRow, Ranks
from reports.studies.source import FROM_THE_PRIOR, Source
from reports.studies.study_request import StudyRequest

RANKED_DRAWS = 100  # no more than the least effective sample size, so that they are nearly independent


class Calibration(Experiment):
    """A replicate measures u for each quantity under each sampler, and whether that sampler handed over."""

    largest_default = 50
    needs_truth = False

    def __init__(self, source: Source, request: StudyRequest) -> None:
        super().__init__(source, request)
        self.truths, self.prior_scales = source.drawn_from_prior(self.replicates, self.seed)

    def default_sizes(self) -> list[int]:
        return [max(self.base_size, 3 * self.least_size)]

    def seconds_per_replicate(self, n: int) -> float:
        cost_in_fits = 7 if isinstance(self.model, HasComponents) else 3
        return 0.12 + cost_in_fits * replicate_fits.seconds_for_both(self.model, n)

    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Replicate:
        truth = one_draw(self.truths, index)
        model = self.source.simulated(n, rng, truth)
        seed = replicate_fits.draw_seed(rng)
        measured: dict[str, np.ndarray | bool] = {}
        for sampler in SAMPLER_NAMES:
            fit = replicate_fits.bayesian(model, seed, sampler, self.prior_scales)
            handed_over = _was_handed_over(sampler, fit)
            measured[sampler] = fractional_ranks(model, truth, None if handed_over else fit, rng)
            measured[f"handed-over.{sampler}"] = handed_over
        return measured

    def summarise(self, by_size: dict[int, Measurements]) -> CalibrationResults:
        ranks = list(self._ranks(by_size))
        alarm_below = FALSE_ALARMS / len(ranks)
        rows = [self._test(one, by_size[one.n], alarm_below) for one in ranks]
        summary = calibration_conclusion.summary(rows)
        return CalibrationResults(
            conclusion=calibration_conclusion.conclusion(summary),
            notes=self._notes(tests=len(ranks)),
            rows=rows,
            summary=summary,
            ranks=ranks,
            alarm_below=alarm_below,
        )

    def _ranks(self, by_size: dict[int, Measurements]) -> Iterator[Ranks]:
        positions = self.source.estimated | {"log-likelihood": -1}
        for n, measured in by_size.items():
            for sampler in SAMPLER_NAMES:
                for name, j in positions.items():
                    u = measured[sampler][:, j]
                    yield Ranks(n, sampler, name, u[~np.isnan(u)].tolist())

    def _test(self, ranks: Ranks, measured: Measurements, alarm_below: float) -> CalibrationRow:
        """Return the row that says whether these ranks are uniform."""
        from arviz_stats.base import array_stats

        p_value = None
        if len(ranks.u) >= calibration_conclusion.LEAST_RANKS:
            p_value = finite(array_stats.uniformity_test(np.array(ranks.u))[0])
        handed_over = int(measured[f"handed-over.{ranks.method}"].sum())
        return CalibrationRow(
            n=ranks.n,
            parameter=ranks.parameter,
            method=ranks.method,
            p_value=p_value,
            calibrated=None if p_value is None else p_value >= alarm_below,
            ranked=len(ranks.u),
            declined=handed_over,
            failures=self.replicates - len(ranks.u) - handed_over,
            replicates=self.replicates,
        )

    def _notes(self, tests: int) -> list[str]:
        notes = [
            FROM_THE_PRIOR,
            f"{replicate_fits.CONVERGENCE_NOTE} "
            "A failure is a replicate that did not converge, or whose predictors were collinear.",
            "The method auto is whichever sampler a fit would choose. The other two, independence Metropolis and "
            "NUTS (the No-U-Turn Sampler), hand a posterior over to another sampler if they cannot sample it well. "
            "Such replicates are counted, but not ranked.",
            f"The true value is ranked among {RANKED_DRAWS} posterior draws. If the posterior is right, every rank is "
            f"equally likely, and ArviZ tests that. There are {tests:,} tests, so one fails only if its p-value is "
            f"under {FALSE_ALARMS:.0%} divided by {tests:,}.",
        ]
        if isinstance(self.model, HasComponents):
            notes.append(replicate_fits.ORDER_OF_SIZE_NOTE)
        return notes


def _was_handed_over(sampler: str, fit: Bayesian | None) -> bool:
    """Return whether a sampler that was asked for by name handed the posterior to another."""
    if sampler == "auto" or fit is None or fit.raw.sample is None:
        return False
    return fit.raw.sample.chains.sampler != sampler


def fractional_ranks(model: Adapter, truth: Values, fit: Bayesian | None, rng: np.random.Generator) -> np.ndarray:
    """Return u for each parameter and then the log-likelihood, or NaN unless the sampler converged."""
    draws = replicate_fits.converged_draws(fit)
    if draws is None:
        return np.full(len(model.layout.names) + 1, np.nan)
    draws = thinned(draws, RANKED_DRAWS)
    truth_and_draws = {name: np.concatenate([[truth[name]], draws[name]]) for name in draws}
    values = quantities(model, truth_and_draws)
    true = values[0]
    drawn = values[1:]
    below = np.sum(drawn < true, axis=0)
    tied = np.sum(drawn == true, axis=0)
    return (below + (tied + 1) * rng.random(len(true))) / (len(drawn) + 1)


def quantities(model: Adapter, draws: Values) -> np.ndarray:
    """Return each draw's parameters and then its log-likelihood, as (draw, quantity).

    A mixture's components are sorted by size. Matching them to the true ones would favour the truth, where sorting
    treats it like any other draw.
    """
    draws = draws | {name: np.broadcast_to(value, draws[name].shape) for name, value in model.fixed.items()}
    draws = replicate_fits.in_order_of_size(model, draws)
    log_likelihoods = model.total_log_likelihood(draws)
    return np.column_stack([model.layout.flatten(draws, leading=1), log_likelihoods])
