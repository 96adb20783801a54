"""What the generative classifiers share: each row's group is seen."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.core.request import Request
from reports.inputs import Column, Kind
from reports.inputs.expressions import find_level
from reports.models.adapter import Data, Estimate, Extras
from reports.models.grouped import Grouped


class Classifier(Grouped):
    """The target is read last."""

    classifies = True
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

    def log_likelihoods(self, draws: Values, data: Data) -> np.ndarray:
        X, y = data
        return np.concatenate([joints[:, y, np.arange(len(y))] for joints in self.log_joints(X, draws)])

    @property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.data[1], self.weights, len(self.classes))

    def group_sizes(self, mle: Values) -> np.ndarray:
        return self.class_sizes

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
