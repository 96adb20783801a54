"""What the classifiers and the mixtures share: rows fall into groups, seen or hidden."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from mle_reference import categorical
from mle_reference.interval import Interval
from reports.errors import InputError
from reports.inputs import Column, Kind, Rows
from reports.inputs.expressions import find_level
from reports.models.adapter import Adapter, Data, Estimate, Extras, Finding
from reports.parameters import Block, Values, one_draw, thinned
from reports.request import Request

PREDICTIVE_DRAWS = 1000
MOST_MIXTURE_PARAMETERS = 3000  # their observed information is one dense matrix


class Grouped(Adapter):
    """A model of p(group) p(features | group)."""

    @property
    def classes(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def predictors(self) -> list[Column]:
        return list(self.rows.columns)

    @property
    def levels(self) -> tuple[int, ...]:
        """For each feature, its number of levels; 0 for a number."""
        return tuple(len(column.levels or ()) for column in self.predictors)

    def table_block(self, groups: dict[str, Sequence[str]]) -> Block:
        cells = [f"{column.name}, {level}" for column in self.predictors for level in column.levels or ()]
        return Block("p", {**groups, "column_level": cells})

    @property
    def free_parameters(self) -> int:
        """Each table of probabilities sums to one."""
        tables = len(self.classes) * np.count_nonzero(self.levels)
        return super().free_parameters - int(tables) - (len(self.classes) if self.fixed else 1)

    def class_probabilities(self, X: np.ndarray, values: Values) -> np.ndarray:
        """P(group | x) with the values plugged in. NaN where they do not exist."""
        if any(np.isnan(values.get(name, np.nan)).any() for name in self.layout.blocks):
            return np.full((len(X), len(self.classes)), np.nan)
        return categorical.normalise_logs(self.log_joint(X, values))[0].T

    def log_joint(self, X: np.ndarray, values: Values) -> np.ndarray:
        return self.solver.log_joint(self.params(values), X)

    def predictive_probabilities(self, X: np.ndarray, draws: Values) -> np.ndarray:
        """P(group | x, data) ∝ the posterior mean of p(x, group): x is evidence about the parameters too."""
        some = thinned(draws, PREDICTIVE_DRAWS)
        total = np.full((len(self.classes), len(X)), -np.inf)
        for first in range(0, len(some["weight"]), 20):
            count = min(20, len(some["weight"]) - first)
            joints = np.array([total, *(self.log_joint(X, one_draw(some, first + i)) for i in range(count))])
            total = categorical.normalise_logs(joints)[1]
        return categorical.normalise_logs(total)[0].T

    def predict(self, new: Rows, values: Values, state: Values, draws: Values | None) -> dict[str, np.ndarray]:
        X = new.matrix([column.name for column in self.predictors])
        with np.errstate(invalid="ignore"):
            columns = decisions("mle", self.classes, self.class_probabilities(X, values))
            if "smoothed" in state:
                smoothed = self.class_probabilities(X, values | {"p": state["smoothed"]})
                columns |= decisions("smoothed", self.classes, smoothed)
            if draws:
                columns |= decisions("posterior", self.classes, self.predictive_probabilities(X, draws))
        return columns


class Classifier(Grouped):
    """The target is read last."""

    feature_kind: Kind = "number"

    @classmethod
    def wanted(cls, request: Request) -> list[tuple[str, Kind]]:
        return [*((name, cls.feature_kind) for name in request.columns), (str(request.target), "category")]

    @property
    def classes(self) -> tuple[str, ...]:
        return self.rows.columns[-1].levels or ()

    @property
    def predictors(self) -> list[Column]:
        return list(self.rows.columns[:-1])

    @cached_property
    def data(self) -> Data:
        return self.rows.matrix(self.names[:-1]), self.rows.values[self.names[-1]]

    @property
    def subject(self) -> str:
        return f"{self.names[-1]} from {', '.join(self.names[:-1])}"

    def outcomes(self, data: Data) -> dict[Column, np.ndarray]:
        return dict(zip(self.rows.columns, [*data[0].T, data[1]], strict=True))

    @property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.data[1], self.weights, len(self.classes))

    @cached_property
    def fixed(self) -> Values:
        """--class-prior: a probability for each class, in sorted order or as CLASS=P."""
        words = [word for text in self.request.class_prior for word in ([text] if "=" in text else text.split(","))]
        if not words:
            return {}
        weight = np.full(len(self.classes), np.nan)
        try:
            for position, (name, named, number) in enumerate(word.rpartition("=") for word in words):
                weight[find_level(self.rows.columns[-1], name.strip()) if named else position] = float(number)
        except (IndexError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            weight[:] = np.nan
        if len(words) != len(weight) or not (weight > 0).all() or not math.isclose(weight.sum(), 1, abs_tol=0.011):
            example = " ".join(f"{name}={1 / len(weight):.3g}" for name in self.classes)
            raise InputError(f"--class-prior needs one positive probability for each class, summing to 1: {example}")
        return {"weight": weight / weight.sum()}

    def classified(self, found: Estimate) -> Estimate:
        """The same estimate, with its count of training rows that the plug-in rule gets wrong."""
        X, y = self.data
        p = self.class_probabilities(X, found.values) if found.exists else None
        errors = (
            None if p is None else int(np.sum((p.argmax(axis=1) != y) * (1 if self.weights is None else self.weights)))
        )
        intervals = {name: interval for name, interval in found.intervals.items() if name not in self.fixed}
        return replace(found, intervals=intervals, solver={"training_errors": errors})

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        return Extras(["The class probabilities were given, not estimated."] * bool(self.fixed))


class Mixture(Grouped):
    exchangeable = True

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(str(k + 1) for k in range(self.request.components))

    @property
    def subject(self) -> str:
        return f"{super().subject}, in {len(self.classes)} component{'s' * (len(self.classes) > 1)}"

    def check(self) -> None:
        super().check()
        if self.free_parameters > MOST_MIXTURE_PARAMETERS:
            raise InputError(
                f"This mixture would have {self.free_parameters:,} parameters, and the limit is "
                f"{MOST_MIXTURE_PARAMETERS:,}; use fewer columns or components."
            )

    def estimate_by_em(self, fit: Any) -> Estimate:
        optima = [optimum._asdict() for optimum in fit.optima]
        solver = {"solver": "em", "converged": fit.converged, "iterations": fit.iterations}
        solver |= {"starts": len(fit.climbs), "discarded": fit.discarded, "optima": optima}
        if fit.params is None:
            return Estimate({}, {}, np.nan, exists=False, solver=solver)
        lost = Finding("unconverged", f"EM was still climbing after {fit.iterations:,} iterations.")
        found = self.estimate_at(fit.params)
        return replace(found, solver=solver, state={"history": fit.history}, findings=[lost] * (not fit.converged))

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        solver = estimate.solver
        if not estimate.exists:
            return Extras()
        best, *others = solver["optima"]
        gaps = ", ".join(f"{best['log_likelihood'] - other['log_likelihood']:.3g}" for other in others[:5])
        found = (
            f"{len(others)} lower (by {gaps}{', …' * (len(others) > 5)} in log-likelihood)" if others else "no other"
        )
        dropped = f"; {solver['discarded']} were discarded as collapsed or spurious" * bool(solver["discarded"])
        return Extras([f"EM made {solver['starts']} starts{dropped}. Besides the best optimum it found {found}."])


def decisions(school: str, classes: Sequence[str], p: np.ndarray) -> dict[str, np.ndarray]:
    """Prediction columns from class probabilities: each class's, and the most probable class."""
    known = ~np.isnan(p).any(axis=1)
    choice = np.where(known, np.array(classes, dtype=object)[np.nan_to_num(p).argmax(axis=1)], np.array(None))
    return {f"{school}_p[{name}]": p[:, k] for k, name in enumerate(classes)} | {f"{school}_decision": choice}


def without(interval: Interval, missing: np.ndarray) -> Interval:
    """The interval, with NaN where `missing`."""
    se, low, high = (np.where(missing, np.nan, part) for part in interval[:3])
    return Interval(se, low, high, interval.method)


def listed(names: Sequence[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
