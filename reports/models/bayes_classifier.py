"""Adapter for the classifier with a multivariate normal for each class."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mle_reference import bayes_classifier, mvnormal
from mle_reference.uncertainty.interval import Interval
from ppl_models.summaries.row_blocks import by_blocks
from reports.checks.statistic import Statistic
from reports.core.parameters import Values
from reports.core.results import Finding
from reports.models.classifier import Classifier
from reports.models.fits import Estimate, Fits
from reports.models.grouped import as_correlated_normals
from reports.models.mvnormal import singular_finding
from reports.models.normal_groups import NormalGroups
from reports.models.origin import Data, Origin

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet


class Model(NormalGroups, Classifier):
    derivation = (
        (
            "Each class has a probability, and its own normal distribution:",
            r"p(x, k) = \pi_k \, N(x \mid \mu_k, \Sigma_k)",
        ),
        (
            "The log-likelihood is a sum over classes, so each normal is fitted to the rows of its own class:",
            r"\hat{\mu}_k = \bar{x}_k, \quad \hat{\Sigma}_k = S_k",
        ),
        ("Bayes' rule then classifies a new row:", r"P(k \mid x) = \frac{p(x, k)}{\sum_l p(x, l)}"),
    )

    @property
    def structure(self) -> tuple[str]:
        return (self.request.covariance,)

    def estimate(self) -> Estimate:
        X, y = self.data
        params = bayes_classifier.fit(
            X, y, self.weights, class_prior=self.fixed.get("weight"), classes=len(self.classes), **self.solver_options
        )
        found = self._estimate_at(params)
        singular = np.array([mvnormal.is_singular(cov) for cov in params.cov])
        if not singular.any():
            return self._finished(found)
        findings = self._singular_findings(params.cov, singular)
        missing = singular[:, None, None]
        values = found.values | {"cov": np.where(missing, np.nan, params.cov)}
        intervals = found.intervals | {"cov": _without(found.intervals["cov"], missing)}
        return self._finished(Estimate(values, intervals, np.nan, exists=False, findings=findings))

    def _singular_findings(self, cov: np.ndarray, singular: np.ndarray) -> list[Finding]:
        features, structure = self.names[:-1], self.covariance_structure
        if structure.is_shared:
            least = structure.least_rows(len(self.classes), len(features))
            return [singular_finding("The covariance within the classes", cov[0], self.size, features, least)]
        least = structure.least_group(len(features))
        return [
            singular_finding(f"The covariance of class {name!r}", cov[k], self.class_sizes[k], features, least)
            for k, name in enumerate(self.classes)
            if singular[k]
        ]

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        yield from super().check_statistics(sets, values)
        yield from self._spread_statistics(sets, np.array([y for _, y in sets]))

    def _probability_interval(self, X: np.ndarray, mle: Values) -> np.ndarray:
        interval = partial(
            bayes_classifier.probability_interval,
            self.params(mle),
            self.class_sizes,
            level=self.request.level,
            structure=self.request.covariance,
            has_class_prior=bool(self.fixed),
        )
        return by_blocks(interval, X, width=4 * mle["mu"].size)

    def draw(self, sheet: "Sheet", fits: Fits, origin: Origin) -> None:
        from reports.figures import normals

        normals.draw(
            sheet, self.numbers, as_correlated_normals, self.classes, self.data[1], pictured=self.pictured(origin)
        )


def _without(interval: Interval, missing: np.ndarray) -> Interval:
    """The interval, with NaN where `missing`."""
    se, low, high = (np.where(missing, np.nan, part) for part in (interval.se, interval.low, interval.high))
    return Interval(se, low, high, interval.method)
