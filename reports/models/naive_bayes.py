"""Adapter for naive Bayes."""

from dataclasses import replace
from typing import Any

import numpy as np

from mle_reference import naive_bayes
from reports.models.adapter import Estimate, Finding
from reports.models.classes import Classifier, listed
from reports.parameters import Block, Values


class Model(Classifier):
    feature_kind = "either"

    def blocks(self) -> list[Block]:
        groups: dict[str, Any] = {"class": self.classes}
        numeric = {**groups, "column": [column.name for column in self.predictors if column.levels is None]}
        return [Block("weight", groups), self.table_block(groups), Block("mu", numeric), Block("sigma", numeric)]

    @property
    def structure(self) -> tuple[Any, ...]:
        return (self.levels,)

    def params(self, values: Values) -> naive_bayes.Params:
        p, mu, sigma = (values.get(name, np.empty((len(self.classes), 0))) for name in ("p", "mu", "sigma"))
        return naive_bayes.Params(values["weight"], p, mu, sigma, self.levels)

    def estimate(self) -> Estimate:
        options = {"weights": self.weights, "levels": self.levels, "class_prior": self.fixed.get("weight")}
        found = self.estimate_at(naive_bayes.fit(*self.data, **options))
        zero = [self.layout.names[i] for i in np.flatnonzero(self.layout.flatten(found.values) == 0)]
        findings = []
        if unseen := [name for name in zero if name.startswith("p[")]:
            effect = "so the MLE rules that class out whenever the level appears; smoothing and the posterior do not"
            findings.append(Finding("zero-count", f"No row falls in {listed(unseen)}, {effect}."))
        if constant := [name for name in zero if name.startswith("sigma[")]:
            message = f"A column is constant within a class ({listed(constant)} = 0), so the likelihood has no maximum."
            findings.append(Finding("singular-covariance", message))
        if any(self.levels):
            smoothed = naive_bayes.fit(*self.data, smoothing=self.request.smoothing, **options).p
            found = replace(found, fields={"smoothed": {"p": smoothed}}, state={"smoothed": smoothed})
        return self.classified(replace(found, exists=not constant, findings=findings))
