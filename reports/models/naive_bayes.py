"""Adapter for naive Bayes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mle_reference import naive_bayes
from mle_reference.numerics import normal_densities
from reports.core.parameters import Block, Values
from reports.core.wording import listed
from reports.models.adapter import Data, Estimate, Finding
from reports.models.classifier import Classifier

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet

DRAWS_AT_ONCE = 100


class Model(Classifier):
    derivation = (
        ("Within a class, the columns are taken to be independent:", r"p(x, k) = \pi_k \prod_j p(x_j \mid k)"),
        (
            "So each class and column is fitted alone: a number by its mean and spread, and a level by its share.",
            r"\hat{p}(x_j = v \mid k) = \frac{n_{kjv}}{n_k}",
        ),
        ("Bayes' rule then classifies a new row:", r"P(k \mid x) = \frac{p(x, k)}{\sum_l p(x, l)}"),
    )

    feature_kind = "either"
    skips_missing = True

    def blocks(self) -> list[Block]:
        groups: dict[str, Any] = {"class": self.classes}
        numeric = {**groups, "column": list(self.numbers)}
        return [Block("weight", groups), self.table_block(groups), Block("mu", numeric), Block("sigma", numeric)]

    @property
    def structure(self) -> tuple[Any, ...]:
        return (self.levels,)

    def params(self, values: Values) -> naive_bayes.Params:
        p, mu, sigma = (values.get(name, np.empty((*np.shape(values["weight"]), 0))) for name in ("p", "mu", "sigma"))
        return naive_bayes.Params(values["weight"], p, mu, sigma, self.levels)

    def log_joints(self, X: np.ndarray, draws: Values) -> Iterator[np.ndarray]:
        for first in range(0, len(draws["weight"]), DRAWS_AT_ONCE):
            some = self.params({name: values[first : first + DRAWS_AT_ONCE] for name, values in draws.items()})
            yield _log_joints(some, X)

    def log_likelihoods(self, draws: Values, data: Data) -> np.ndarray:
        """A row needs only its own class's parameters."""
        X, y = data
        terms = np.empty((len(draws["weight"]), len(y)))
        for k in np.unique(y):
            own = {name: values[:, k : k + 1] for name, values in draws.items()}
            terms[:, y == k] = np.concatenate(list(self.log_joints(X[y == k], own)))[:, 0]
        return terms

    def estimate(self) -> Estimate:
        X, y = self.data
        fit = partial(naive_bayes.fit, X, y, self.weights, self.levels, class_prior=self.fixed.get("weight"))
        found = self.estimate_at(fit())
        zero = [self.layout.names[i] for i in np.flatnonzero(self.layout.flatten(found.values) == 0)]
        findings = []
        if unseen := [name for name in zero if name.startswith("p[")]:
            effect = "so the MLE rules that class out whenever the level appears; smoothing and the posterior do not"
            findings.append(Finding("zero-count", f"No row falls in {listed(unseen)}, {effect}."))
        if constant := [name for name in zero if name.startswith("sigma[")]:
            message = f"A column is constant within a class ({listed(constant)} = 0), so the likelihood has no maximum."
            findings.append(Finding("singular-covariance", message))
        if any(self.levels):
            smoothed = fit(smoothing=self.request.smoothing).p
            found = replace(found, fields={"smoothed": {"p": smoothed}}, state={"smoothed": smoothed})
        return self.classified(replace(found, exists=not constant, findings=findings))

    def draw(self, sheet: "Sheet") -> None:
        from reports.figures import normals, probabilities

        if self.numbers:
            normals.draw(sheet, self.numbers, self.classes, self.data[1])
        if any(self.levels):
            sheet.sentences.append("Each level's probability is within its class.")
            probabilities.draw(sheet, self.cells(" = "), self.classes, sheet.mle["p"][0], "share of the class")


def _log_joints(draws: naive_bayes.Params, X: np.ndarray) -> np.ndarray:
    """log p(x, k) is linear in the levels' indicators and in (1, x, x²), so many draws are a few matrix products.

    x is measured from the class's own mean, so that nothing cancels. A missing feature has zeros throughout.
    """
    levels = np.array(draws.levels)
    numbers, codes = X.T[levels == 0], np.concatenate([np.arange(size) for size in levels])
    marks, known = X.T.repeat(levels, axis=0) == codes[:, None], ~np.isnan(numbers)
    impossible, gaps = draws.p == 0, ~known.all(axis=1)
    result = np.log(draws.weight)[..., None] + np.tensordot(np.log(np.where(impossible, 1, draws.p)), marks, 1)
    if impossible.any():  # set apart, because −∞ times a zero indicator is NaN
        result[np.tensordot(1.0 * impossible, marks, 1) > 0] = -np.inf
    for k, (mu, sigma) in enumerate(zip(draws.mu.swapaxes(0, 1), draws.sigma.swapaxes(0, 1), strict=True)):
        x, precision = np.where(known, numbers - mu[0, :, None], 0), sigma**-2
        constants = normal_densities.univariate(mu[0], mu, sigma)
        coefficients = np.hstack([constants[:, gaps], (mu - mu[0]) * precision, -precision / 2])
        result[:, k] += constants[:, ~gaps].sum(axis=1, keepdims=True)
        result[:, k] += coefficients @ np.vstack([known[gaps], x, x * x])
    return result
