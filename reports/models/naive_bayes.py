"""Adapter for naive Bayes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mle_reference import naive_bayes, normal
from reports.models.adapter import Estimate, Finding
from reports.models.classifier import Classifier
from reports.parameters import Block, Values
from reports.wording import listed

if TYPE_CHECKING:
    from reports.pictures.sheet import Sheet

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
        from reports.pictures import normals, probabilities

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
    result = np.log(draws.weight)[..., None] + np.tensordot(np.log(draws.p.clip(min=np.finfo(float).tiny)), marks, 1)
    for k, (mu, sigma) in enumerate(zip(draws.mu.swapaxes(0, 1), draws.sigma.swapaxes(0, 1), strict=True)):
        x, precision = np.where(known, numbers - mu[0, :, None], 0), sigma**-2
        coefficients = np.hstack([normal.log_density(mu[0], mu, sigma), (mu - mu[0]) * precision, -precision / 2])
        result[:, k] += coefficients @ np.vstack([known, x, x * x])
    return result
