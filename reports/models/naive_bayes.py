"""Adapter for naive Bayes."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mle_reference import naive_bayes
from ppl_models.summaries import independent_features
from ppl_models.summaries.row_blocks import by_blocks
from reports.core.counts import weighted_sum
from reports.core.parameters import Block, Values, thinned
from reports.core.results import Finding
from reports.core.wording import listed
from reports.models.adapter import PREDICTIVE_DRAWS
from reports.models.classifier import Classifier
from reports.models.decisions import decisions
from reports.models.fits import Estimate, Fits
from reports.models.origin import Origin

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet


class Model(Classifier):
    feature_kind = "feature"
    skips_missing = True
    derivation = (
        ("Within a class, the columns are taken to be independent:", r"p(x, k) = \pi_k \prod_j p(x_j \mid k)"),
        (
            "So each column is fitted separately in each class: a numeric column by its mean and spread, and "
            "a categorical one by the share of each level.",
            r"\hat{p}(x_j = v \mid k) = \frac{n_{kjv}}{n_k}",
        ),
        ("Bayes' rule then classifies a new row:", r"P(k \mid x) = \frac{p(x, k)}{\sum_l p(x, l)}"),
    )

    def blocks(self) -> list[Block]:
        numeric = {**self._groups, "feature": list(self.numbers)}
        return [
            self._weight_block(),
            self._table_block(),
            Block("mu", "location", numeric, per_group=True),
            Block("sigma", "scale", numeric, per_group=True),
        ]

    @property
    def structure(self) -> tuple[tuple[int, ...]]:
        return (self.levels,)

    def params(self, values: Values) -> naive_bayes.Params:
        none = np.empty((*np.shape(values["weight"]), 0))  # for a table with no categories, or no numbers
        p, mu, sigma = (values.get(name, none) for name in ("p", "mu", "sigma"))
        return naive_bayes.Params(values["weight"], p, mu, sigma, self.levels)

    def estimate(self) -> Estimate:
        X, y = self.data
        given = self.fixed.get("weight")
        fit = partial(naive_bayes.fit, X, y, self.weights, self.levels, class_prior=given, classes=len(self.classes))
        found = self._estimate_at(fit())
        findings = []
        if unseen := self.layout.zeros_in("p", found.values):
            effect = "so the MLE rules that class out whenever the level appears; smoothing and the posterior do not"
            findings.append(Finding("zero-count", f"No row falls in {listed(unseen)}, {effect}."))
        if constant := self.layout.zeros_in("sigma", found.values):
            message = f"A column is constant within a class ({listed(constant)} = 0), so the likelihood has no maximum."
            findings.append(Finding("singular-covariance", message))
        flat = self.layout.flatten(found.values)
        if unknown := [name for name, value in zip(self.layout.names, flat, strict=True) if np.isnan(value)]:
            message = (
                "A column is missing in every row of a class, so only the prior gives any information about "
                f"{listed(unknown)}."
            )
            findings.append(Finding("unidentified", message))
        if any(self.levels):
            smoothed = fit(smoothing=self.request.smoothing).p
            found = replace(found, alternatives={"smoothed": {"p": smoothed}}, state={"smoothed": smoothed})
        return self._finished(replace(found, exists=not (constant or unknown), findings=findings))

    def observations_behind(self, name: str) -> int:
        """For a feature's parameter, only the rows of its class that have the feature."""
        group = self.layout.group_of(name)
        if group is None:
            return self.size
        block, position = self.layout.block_of(name), self.layout.elements[name][1]
        levels = np.array(self.levels)
        columns = np.arange(len(levels)).repeat(levels) if block.kind == "probability" else np.flatnonzero(levels == 0)
        X, y = self.data
        return round(weighted_sum((y == group) & ~np.isnan(X[:, columns[position % len(columns)]]), self.weights))

    def _probability_interval(self, X: np.ndarray, mle: Values) -> np.ndarray:
        params, level = self.params(mle), self.request.level
        seen = naive_bayes.seen_counts(params, self.data[0], self.data[1], self.weights)
        interval = partial(
            naive_bayes.probability_interval, params, seen, level=level, has_class_prior=bool(self.fixed)
        )
        return by_blocks(interval, X, width=X.shape[1] + sum(self.levels) // 4 + 2 * len(self.classes))

    def _predictive_log_joint(self, X: np.ndarray, draws: Values) -> np.ndarray:
        return independent_features.summaries(X, self.levels, thinned(draws, PREDICTIVE_DRAWS))[0]

    def _predictive_with_limits(self, X: np.ndarray, draws: Values) -> np.ndarray:
        summaries = independent_features.summaries(X, self.levels, draws)
        ends = independent_features.limits(summaries[1:], self.request.level)
        rest = np.isnan(ends).any(axis=(0, 1))
        if rest.any():
            ends[..., rest] = super()._predictive_with_limits(X[rest], draws)[1:]
        return np.concatenate([summaries[:1], ends])

    def _other_plug_ins(self, X: np.ndarray, fits: Fits) -> dict[str, np.ndarray]:
        if not any(self.levels):
            return {}
        smoothed = fits.mle | {"p": fits.state["smoothed"]}
        return decisions("smoothed", self.classes, self.class_probabilities(X, smoothed))

    def _is_degenerate(self, mle: Values) -> bool:
        return self._lacks_a_value(mle) or not self.params(mle).sigma.all()

    def draw(self, sheet: "Sheet", fits: Fits, origin: Origin) -> None:
        from reports.figures import normals, probabilities

        def as_normals(draws: Values) -> normals.Normals:
            return normals.Normals(draws["weight"], draws["mu"], draws["sigma"] ** 2)

        if self.numbers:
            normals.draw(
                sheet,
                self.numbers,
                as_normals,
                self.classes,
                self.data[1],
                other_features=any(self.levels),
                pictured=self.pictured(origin),
            )
        if any(self.levels):
            sheet.sentences.append("The probabilities of the levels are those within each class.")
            estimates = fits.estimates_of(self.layout.positions_of("p"))
            probabilities.draw(sheet, estimates, self._cells(" = "), self.classes, fits.mle["p"], "share of the class")
