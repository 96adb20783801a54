"""What is said of a solver that the user chose: where it stopped, and why that is not the maximum."""

import numpy as np

from mle_reference.regression.solvers import Fit
from reports.core.numbers import count
from reports.core.request import Request
from reports.core.results import Finding, SolverSummary
from reports.core.wording import listed

MOST_NAMED = 12  # coefficients


def algorithm_name(solver: str, learning_rate: float | None) -> str:
    """The name of what the solver runs, which depends on whether it is given a learning rate."""
    if solver == "newton":
        return "Newton's method"
    name = "gradient descent" if solver == "gd" else "SGD"
    return f"adaptive {name}" if learning_rate is None else f"plain {name}"


def solver_name(solver: str, learning_rate: float | None) -> str:
    """That name, with the rate if there is one."""
    name = algorithm_name(solver, learning_rate)
    return name if learning_rate is None else f"{name} at rate {learning_rate:g}"


def statement(request: Request, summary: SolverSummary, names: list[str]) -> str:
    """Where the solver stopped, with enough digits to check a step by hand."""
    position = np.array(summary.stopped_at, dtype=float)
    coefficients = listed([f"{name} = {value:.6g}" for name, value in zip(names, position, strict=True)], MOST_NAMED)
    loss = "too large to compute" if summary.loss is None else f"{summary.loss:.6g}"
    return (
        f"After {count(summary.iterations, 'epoch')} ({count(summary.updates or 0, 'update')}), "
        f"{solver_name(request.solver, request.learning_rate)} has reached {coefficients}. "
        f"The mean log loss there is {loss}."
    )


def findings(request: Request, chosen: Fit, best: Fit) -> list[Finding]:
    """A finding if the chosen solver did not reach the maximum that Newton's method found."""
    if chosen.status in ("converged", "no-maximum"):
        return []
    distance = f"{chosen.distance:.3g} standard errors" if np.isfinite(chosen.distance) else "very far"
    message = (
        f"The solver stopped {distance} from the maximum, where the mean log loss is {best.losses[-1]:.6g}. "
        f"{_cause_and_remedy(request, chosen)} The tables show the maximum itself, from Newton's method."
    )
    has_diverged = chosen.status == "diverged" and request.learning_rate is not None
    return [Finding("solver-diverged" if has_diverged else "solver-stopped-short", message)]


def _cause_and_remedy(request: Request, chosen: Fit) -> str:
    if request.learning_rate is None:
        return "It needs more --epochs."
    if chosen.status == "diverged":
        return f"Its loss is higher than the {chosen.losses[0]:.6g} that it began with: lower --learning-rate."
    if chosen.status == "oscillating" and request.solver == "gd":
        return "Its steps overshoot, so its loss goes up and down: lower --learning-rate."
    if chosen.status == "oscillating":
        return "At a fixed rate, SGD's loss goes up and down by chance: lower --learning-rate, and give more --epochs."
    return "Its loss was still falling: give more --epochs, or standardise the predictors with scale(x)."
