"""Newton's method, gradient descent and SGD from the same start, with several learning rates.

Progress is the shortfall: how far the log-likelihood is below its maximum. A shortfall of s means that no coefficient
is more than about √(2s) standard errors from the MLE.
"""

import math
from typing import Any

import numpy as np

from reports.models.adapter import Adapter
from reports.studies import fits
from reports.studies.experiment import Experiment, Outcome, Row

RATES: dict[str, list[float]] = {"newton": [], "gd": [0.4, 4.0, 40.0], "sgd": [0.03, 0.3, 3.0]}
RUNS = [(solver, rate) for solver, rates in RATES.items() for rate in (None, *rates)]  # None: the solver's own rule
NAMES = {"newton": "Newton's method", "gd": "Gradient descent", "sgd": "SGD"}
TRACES = ("shortfall", "updates", "seconds")
EPOCHS = 100
CLOSE = 0.005  # the shortfall at a tenth of a standard error


class Descent(Experiment):
    """An outcome holds each trace as (run, epoch)."""

    usual_replicates = (5, 50)
    largest_default = 100_000

    def numbers(self) -> int:
        return len(TRACES) * len(RUNS) * (EPOCHS + 1)

    def default_sizes(self) -> list[int]:
        return [self.own_size, max(self.own_size, 10_000)]

    def seconds(self, n: int) -> float:
        return 0.2 + 2e-5 * n * len(self.model.layout.names)

    def replicate(self, n: int, index: int, rng: np.random.Generator) -> Outcome:
        model = self.source.real_or_simulated(n, rng) if self.source.mle else self.source.simulated(n, rng)
        seed, top = fits.draw_seed(rng), fits.maximum(fits.frequentist(model))
        if top is None:
            return dict.fromkeys(TRACES, np.full((len(RUNS), EPOCHS + 1), np.nan))
        _trace(model, top.log_likelihood, "sgd", None, seed, epochs=1)  # so that compiling its loop is not timed
        traces = np.array([_trace(model, top.log_likelihood, solver, rate, seed) for solver, rate in RUNS])
        return dict(zip(TRACES, traces.swapaxes(0, 1), strict=True))

    def summarise(self, outcomes: dict[int, Outcome]) -> dict[str, Any]:
        """Times differ from run to run, so they are kept out of the rows."""
        rows, curves, seconds = [], [], []
        for n, found in outcomes.items():
            solved = ~np.isnan(found["shortfall"][:, 0, 0])
            for i, (solver, rate) in enumerate(RUNS):
                head, traces = {"n": n, "method": solver, "learning_rate": rate}, [found[t][solved, i] for t in TRACES]
                costs = _to_get_close(*traces)
                seconds.append(costs.pop("seconds"))
                rows.append(head | costs | {"failures": np.sum(~solved), "replicates": self.replicates})
                curves.append(head | {name: _median(trace) for name, trace in zip(TRACES, traces, strict=True)})
        conclusion = _conclusion(rows, seconds, self.nearest_size)
        return {"conclusion": conclusion, "notes": self._notes(), "close": CLOSE, "rows": rows, "curves": curves}

    def _notes(self) -> list[str]:
        real = "The real size uses the real rows, and other sizes simulated ones. " if self.source.mle else ""
        return [
            real + self.source.truth_note,
            f"A run has reached the maximum once its log-likelihood is within {CLOSE} of it, which is a tenth of a "
            f"standard error; it has {EPOCHS} epochs to do so. Epochs, updates and the final shortfall are medians. "
            "A failure is a data set with no maximum. Replicates on the real rows differ only in SGD's shuffling.",
            "Learning rates apply to uncorrelated columns of mean square 1, so they have no units. SGD divides its "
            "rate by the root of the squared gradients so far. Where no rate is shown, the solver chooses its own.",
        ]


def _trace(model: Adapter, top: float, solver: str, rate: float | None, seed: int, epochs: int = EPOCHS) -> np.ndarray:
    """A run that ends early stays where it ended."""
    fit = model.solver.fit(*model.data, model.weights, solver, learning_rate=rate, epochs=epochs, seed=seed)
    shortfall = np.nan_to_num(top + model.size * fit.losses, nan=np.inf).clip(min=0)
    return np.pad([shortfall, fit.updates, fit.seconds], [(0, 0), (0, epochs + 1 - len(shortfall))], mode="edge")


def _median(values: np.ndarray) -> Any:
    return np.quantile(values, 0.5, axis=0, method="lower") if len(values) else np.full(values.shape[1:], np.nan)


def _to_get_close(shortfall: np.ndarray, updates: np.ndarray, seconds: np.ndarray) -> Row:
    """From traces (replicate, epoch). A run that never gets close has taken infinitely long."""
    close = shortfall < CLOSE
    reached, epoch = close.any(axis=1), close.argmax(axis=1)
    costs = {"epochs": epoch, "updates": updates[np.arange(len(epoch)), epoch]}
    return {
        "reached": reached.mean() if len(reached) else math.nan,
        **{name: _median(np.where(reached, cost, np.inf)) for name, cost in costs.items()},
        "shortfall": _median(shortfall[:, -1]),
        "seconds": _median(np.where(reached, seconds[np.arange(len(epoch)), epoch], np.inf)),
    }


def _conclusion(rows: list[Row], seconds: list[float], n: int) -> list[str]:
    here = [row | {"seconds": time} for row, time in zip(rows, seconds, strict=True) if row["n"] == n]
    finished = [row for row in here if math.isfinite(row["epochs"])]
    if not finished:
        return [f"At n = {n:,}, no data set had a maximum to climb to; try a larger size."]
    fewest, fastest = (min(finished, key=lambda row: row[field]) for field in ("epochs", "seconds"))
    sentences = [
        f"At n = {n:,}, the fewest epochs are taken by {_named(fewest)} ({fewest['epochs']:.0f}), and the least time "
        f"by {_named(fastest)} ({1000 * fastest['seconds']:.2g} ms)."
    ]
    for solver, name in NAMES.items():
        own, *fixed = (row for row in here if row["method"] == solver)
        rates = ", ".join(f"{_cost(row)} at rate {row['learning_rate']:g}" for row in fixed)
        updates = f" ({own['updates']:,.0f} updates)" * math.isfinite(own["updates"])
        sentences.append(
            f"{name} needs {_cost(own)} epochs{updates}" + f" by its own rule, {rates}" * bool(fixed) + "."
        )
    return sentences


def _named(row: Row) -> str:
    name = NAMES[row["method"]].replace("Gradient", "gradient")
    return name + (f" at rate {row['learning_rate']:g}" if row["learning_rate"] else "")


def _cost(row: Row) -> str:
    return f"{row['epochs']:.0f}" if math.isfinite(row["epochs"]) else f"over {EPOCHS}"
