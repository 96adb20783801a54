"""Newton's method, gradient descent and SGD from the same start, the last two both adaptive and plain.

Progress is the shortfall: how far the log-likelihood is below its maximum. A shortfall of s means that no coefficient
is more than about √(2s) standard errors from the MLE.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from reports.models.capabilities import Descends
from reports.models.descent_report import algorithm_name
from reports.studies import replicate_fits
from reports.studies.conclusions.descent_conclusion import conclusion
from reports.studies.experiment import Experiment, Measurements, Replicate
from reports.studies.monte_carlo import average
from reports.studies.records.descent_records import DescentCurve, DescentResults, DescentRow


class Optimizer(NamedTuple):
    solver: str
    learning_rate: float | None  # None for Newton's method and the adaptive solvers

    @property
    def algorithm(self) -> str:
        return algorithm_name(self.solver, self.learning_rate)


# The plain solvers' learning rates, as multiples of one that is safe for gradient descent on the real rows.
MULTIPLES = {"gd": (0.1, 1, 10), "sgd": (0.01, 0.1, 1)}
TRACES = ("shortfall", "updates", "seconds")
EPOCHS = 100
CLOSE = 0.005  # the shortfall at a tenth of a standard error


class Descent(Experiment):
    """A replicate measures each of the TRACES as an array (optimizer, epoch)."""

    default_replicates = (5, 50)
    largest_default = 100_000

    @cached_property
    def optimizers(self) -> list[Optimizer]:
        """Newton's method; then gradient descent and SGD, each adaptive and at three fixed rates."""
        assert isinstance(self.model, Descends)
        safe_rate = self.model.safe_learning_rate()
        optimizers = [Optimizer("newton", None)]
        for solver, multiples in MULTIPLES.items():
            optimizers.append(Optimizer(solver, None))
            optimizers += [Optimizer(solver, _rounded_down(multiple * safe_rate)) for multiple in multiples]
        return optimizers

    def numbers_per_replicate(self) -> int:
        return len(TRACES) * len(self.optimizers) * (EPOCHS + 1)

    def default_sizes(self) -> list[int]:
        return [self.base_size, max(self.base_size, 10_000)]

    def seconds_per_replicate(self, n: int) -> float:
        return 0.2 + 2e-5 * n * len(self.model.layout.names)

    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Replicate:
        real_rows_have_maximum = self.source.mle is not None
        model = self.source.real_or_simulated(n, rng) if real_rows_have_maximum else self.source.simulated(n, rng)
        assert isinstance(model, Descends)
        seed = replicate_fits.draw_seed(rng)
        maximum = replicate_fits.maximum(replicate_fits.frequentist(model))
        if maximum is None:
            return dict.fromkeys(TRACES, np.full((len(self.optimizers), EPOCHS + 1), np.nan))
        for rate in None, self.optimizers[-1].learning_rate:
            model.descend("sgd", rate, epochs=1, seed=seed)  # so that compiling its loops is not timed
        traces = np.array([_traces(model, optimizer, maximum.log_likelihood, seed) for optimizer in self.optimizers])
        return dict(zip(TRACES, traces.swapaxes(0, 1), strict=True))

    def summarise(self, by_size: dict[int, Measurements]) -> DescentResults:
        seconds_by_row = {}  # times differ from run to run, so they are kept out of the rows
        curves = []
        for n, measured in by_size.items():
            has_maximum = ~np.isnan(measured["shortfall"][:, 0, 0])
            for i, optimizer in enumerate(self.optimizers):
                shortfall, updates, seconds = (measured[name][has_maximum, i] for name in TRACES)
                row = self._row(n, optimizer, shortfall, updates)
                seconds_by_row[row] = _median_cost(shortfall, seconds)
                medians = {name: _median(measured[name][has_maximum, i]).tolist() for name in TRACES}
                curves.append(
                    DescentCurve(n, optimizer.solver, optimizer.learning_rate, algorithm=optimizer.algorithm, **medians)
                )
        return DescentResults(
            conclusion=conclusion(seconds_by_row, self.nearest_size, EPOCHS),
            notes=self._notes(),
            rows=list(seconds_by_row),
            curves=curves,
            close=CLOSE,
        )

    def _row(self, n: int, optimizer: Optimizer, shortfall: np.ndarray, updates: np.ndarray) -> DescentRow:
        """Return one optimizer's row, from its traces (replicate, epoch) in the replicates that have a maximum."""
        epochs = np.broadcast_to(np.arange(EPOCHS + 1), shortfall.shape)
        reached = (shortfall < CLOSE).any(axis=1)
        return DescentRow(
            n=n,
            method=optimizer.solver,
            algorithm=optimizer.algorithm,
            learning_rate=optimizer.learning_rate,
            reached=average(reached.astype(float)).mean,
            epochs=_median_cost(shortfall, epochs),
            updates=_median_cost(shortfall, updates),
            shortfall=float(_median(shortfall[:, -1])),
            failures=self.replicates - len(shortfall),
            replicates=self.replicates,
        )

    def _notes(self) -> list[str]:
        return [
            self.source.real_or_simulated_note if self.source.mle else self.source.truth_note,
            "An epoch is one pass over the rows, and the shortfall is how far the log-likelihood is below its maximum. "
            f"A solver has reached the maximum once the shortfall is under {CLOSE}, which puts every coefficient "
            f"within about a tenth of a standard error of the MLE. It has {EPOCHS} epochs to get there.",
            "The table gives medians over the replicates: of the epochs and updates needed, and of the shortfall at "
            "the end. A failure is a data set with no maximum. Replicates on the real rows differ only in the order "
            "in which SGD visits the rows.",
            "The plain solvers take the textbook's steps on the columns as they are, as with fit --learning-rate. "
            "Gradient descent's middle rate is small enough that no step on the real rows can raise the loss. "
            "If the columns have large means or very different scales, no rate does well: write scale(x) for x.",
            "The adaptive solvers first make the columns uncorrelated and of equal scale, and choose their own "
            "rates. Gradient descent chooses each rate from how the gradient changed in the last step (Barzilai and "
            "Borwein's rule). SGD lowers its rate as it goes, and reports an average of the points that it visited.",
        ]


def _rounded_down(rate: float) -> float:
    """Return the rate with only its first digit, so that it is easy to type."""
    digits, exponent = f"{rate:.9e}".split("e")
    return float(f"{digits[0]}e{exponent}")


def _traces(model: Descends, optimizer: Optimizer, maximum: float, seed: int) -> np.ndarray:
    """Run one optimizer, and return the TRACES as (trace, epoch). One that ends early stays where it ended."""
    path = model.descend(optimizer.solver, optimizer.learning_rate, EPOCHS, seed)
    shortfall = np.nan_to_num(maximum - path.log_likelihoods, nan=np.inf).clip(min=0)
    epochs_left = EPOCHS + 1 - len(shortfall)
    return np.pad([shortfall, path.updates, path.seconds], [(0, 0), (0, epochs_left)], mode="edge")


def _median(values: np.ndarray) -> np.ndarray:
    """Return the lower median over the replicates, which are along the first axis. NaN if there are none."""
    if len(values) == 0:
        return np.full(values.shape[1:], np.nan)
    return np.quantile(values, 0.5, axis=0, method="lower")


def _median_cost(shortfall: np.ndarray, cost: np.ndarray) -> float:
    """Return the median cost of first coming close, from arrays (replicate, epoch). Never doing so costs infinity."""
    is_close = shortfall < CLOSE
    cost_when_first_close = cost[np.arange(len(cost)), is_close.argmax(axis=1)]
    return float(_median(np.where(is_close.any(axis=1), cost_when_first_close, np.inf)))
