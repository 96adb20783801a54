"""What the generative classifiers share: each row's group is seen."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from mle_reference.numerics.probabilities import normalise_logs
from ppl_models.summaries import class_probabilities
from reports.checks.columns import normal_columns, overconfidence
from reports.checks.statistic import Statistic
from reports.core.counts import weighted_sum
from reports.core.errors import InputError
from reports.core.parameters import Values, thinned
from reports.core.request import Request
from reports.inputs import Column, Kind
from reports.inputs.expressions import find_level
from reports.models.adapter import PREDICTIVE_DRAWS
from reports.models.capabilities import Classifies
from reports.models.closed_form_profiles import ClosedFormProfiles
from reports.models.decisions import class_limits, decisions
from reports.models.fits import Estimate, Extras, Fits, Remedy
from reports.models.grouped import Grouped
from reports.models.origin import Data


class Classifier(Grouped, Classifies, ClosedFormProfiles):
    group_axis = "class"
    feature_kind: Kind = "number"

    @classmethod
    def wanted(cls, request: Request) -> list[tuple[str, Kind]]:
        return [*((name, cls.feature_kind) for name in request.columns), (str(request.target), "category")]

    @property
    def features(self) -> tuple[Column, ...]:
        return self.columns[:-1]

    @property
    def subject(self) -> str:
        return f"{self.names[-1]} from {', '.join(self.names[:-1])}"

    @cached_property
    def fixed(self) -> Values:
        """The class probabilities, if --class-prior gave them."""
        texts = self.request.class_prior
        return {"weight": _class_prior(texts, self.columns[-1])} if texts else {}

    @property
    def can_scale_priors(self) -> bool:
        return bool(self.class_sizes.all())

    def as_sampled(self, values: Values) -> Values:
        if not (self.fixed and values):
            return values
        return values | {"weight": np.broadcast_to(self.class_sizes / self.size, values["weight"].shape)}

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        features = self.outcomes_by_set(sets)
        classes = features.pop(self.columns[-1]).astype(int)
        forecasts = np.take_along_axis(self._probabilities_by_set(sets, values), classes[..., None], axis=2)
        yield overconfidence(self.names[-1], forecasts[..., 0])
        yield from normal_columns(features, classes, " within a class", fits_correlations=self.fits_correlations)

    def _finished(self, found: Estimate) -> Estimate:
        """The estimate with its count of training errors, and with no interval for what the user gave."""
        X, y = self.data
        errors = None
        if found.exists:
            wrong = self.class_probabilities(X, found.values).argmax(axis=1) != y
            errors = int(weighted_sum(wrong, self.weights))
        intervals = {name: interval for name, interval in found.intervals.items() if name not in self.fixed}
        return replace(found, intervals=intervals, training_errors=errors)

    def predict(self, X: np.ndarray, fits: Fits, remedy: Remedy | None) -> dict[str, np.ndarray]:
        has_none = self._lacks_a_value(fits.mle)
        found = np.full((3, len(self.classes), len(X)), np.nan) if has_none else self._probability_interval(X, fits.mle)
        columns = decisions("mle", self.classes, found[0].T) | class_limits("mle", self.classes, found[1:])
        columns |= self._other_plug_ins(X, fits)
        if fits.draws:
            found = self._predictive_with_limits(X, thinned(fits.draws, PREDICTIVE_DRAWS))
            columns |= decisions("posterior", self.classes, normalise_logs(found[0])[0].T)
            columns |= class_limits("posterior", self.classes, found[1:])
        return columns

    @abstractmethod
    def _probability_interval(self, X: np.ndarray, mle: Values) -> np.ndarray:
        """The plug-in probabilities and their confidence limits, as (3, class, row)."""

    def _other_plug_ins(self, X: np.ndarray, fits: Fits) -> dict[str, np.ndarray]:
        """The predictions of estimators besides the MLE."""
        return {}

    def _predictive_with_limits(self, X: np.ndarray, draws: Values) -> np.ndarray:
        """log p(x, class | data), and the credible limits of P(class | x), as (3, class, row)."""
        return class_probabilities.generative_with_limits(X, self._log_joints(draws), self.request.level)

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        return Extras(["The class probabilities were given, not estimated."] if self.fixed else [])


def _class_prior(texts: tuple[str, ...], target: Column) -> np.ndarray:
    """The probability of each class, from words CLASS=P or from bare numbers in the classes' order."""
    classes = target.levels or ()
    words = [word for text in texts for word in ([text] if "=" in text else text.split(","))]
    weight = np.full(len(classes), np.nan)
    for position, word in enumerate(words):
        name, equals, number = word.rpartition("=")
        place = find_level(target, name.strip()) if equals else position
        with suppress(IndexError, ValueError):  # that leaves a NaN, or a word too many
            weight[place] = float(number)
    if len(words) != len(weight) or not (weight > 0).all() or not math.isclose(weight.sum(), 1, abs_tol=0.011):
        example = " ".join(f"{name}={1 / len(weight):.3g}" for name in classes)
        raise InputError(f"--class-prior needs one positive probability for each class, summing to 1: {example}")
    return weight / weight.sum()
