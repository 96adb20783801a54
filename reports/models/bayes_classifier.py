"""Adapter for the classifier with a multivariate normal for each class."""

import numpy as np

from mle_reference import bayes_classifier, mvnormal
from reports.models.adapter import Estimate
from reports.models.classes import Classifier, without
from reports.models.mvnormal import normal_blocks, singular_finding
from reports.parameters import Block


class Model(Classifier):
    def blocks(self) -> list[Block]:
        groups = {"class": self.classes}
        return [Block("weight", groups), *normal_blocks(self.names[:-1], groups)]

    def estimate(self) -> Estimate:
        params = bayes_classifier.fit(*self.data, weights=self.weights, class_prior=self.fixed.get("weight"))
        found = self.estimate_at(params)
        singular = np.array([mvnormal.is_singular(cov) for cov in params.cov])
        if not singular.any():
            return self.classified(found)
        findings = [
            singular_finding(f"The covariance of class {name!r}", params.cov[k], self.class_sizes[k], self.names[:-1])
            for k, name in enumerate(self.classes)
            if singular[k]
        ]
        missing = singular[:, None, None]
        values = found.values | {"cov": np.where(missing, np.nan, params.cov)}
        intervals = found.intervals | {"cov": without(found.intervals["cov"], missing)}
        return self.classified(Estimate(values, intervals, np.nan, exists=False, findings=findings))
