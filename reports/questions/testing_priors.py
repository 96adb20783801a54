"""The default testing prior for a regression's coefficients: a Cauchy, scaled as in R's BayesFactor.

Effects of levels are measured in `units`, and slopes in units for each standard deviation of the predictor, given the
other predictors. The unit is the standard deviation of the noise or, on the log odds, of the logistic distribution.
"""

from functools import cached_property

import numpy as np

from mle_reference.hypotheses.coefficients import Coefficients
from mle_reference.numerics import design
from mle_reference.numerics.arrays import row_weights
from ppl_models.summaries.bayes_factors import DIFFERENCE_SCALE, LEVEL_SCALE, SLOPE_SCALE, of_cauchy
from reports.inputs.terms import TermColumns
from reports.questions.evidence import Evidence
from reports.questions.sides import Sides

LOGISTIC_SD = np.pi / np.sqrt(3)


class TestingPrior:
    def __init__(self, sides: Sides) -> None:
        model, origin = sides.regression, sides.formula_origin
        self.sides, self.model, self.design = sides, model, origin.design
        self.X = model.data[0]
        self.weights = row_weights(model.averaging_weights, len(self.X))
        # With several classes each has the same prior, the reference included, and β holds their differences from it.
        classes = len(sides.coefficients.estimate) // self.X.shape[1]
        self.class_root = np.linalg.cholesky((np.eye(classes) + 1) / 2)

    @cached_property
    def unit(self) -> float:
        if self.model.link != "identity":
            return 1.0 if self.model.link == "log" else LOGISTIC_SD
        residuals = self.model.data[1] - self.X @ self.sides.coefficients.estimate
        return np.sqrt(self.weights @ residuals**2 / (self.model.size - self.X.shape[1]))

    def _in_words(self, scale: float) -> str:
        if self.model.link == "identity":
            return f"Cauchy(0, {scale:.3g} residual sd)"
        return f"Cauchy(0, {scale * self.unit:.3g}) in log {'rate' if self.model.link == 'log' else 'odds'}"

    @cached_property
    def _of_slopes(self) -> Coefficients:
        """The covariance (XᵀX/n)⁻¹, which Zellner and Siow's prior is a multiple of."""
        root = design.invert_triangular(design.factorise(self.X, self.weights).root) * np.sqrt(self.weights.sum())
        return Coefficients(np.zeros(len(root)), root, np.inf, "")

    def _step(self, column: int) -> float | None:
        """The distance between a column's values, if it marks levels or has only two values; 1 for the intercept."""
        x = self.X[:, column]
        if np.ptp(x) and ((x == x.min()) | (x == x.max())).all():  # under sum coding, two levels are 2 apart
            return float(np.ptp(x))
        return 1.0 if all(part.is_level for part in self.design.products[column]) else None

    def scale_for(self, function: np.ndarray) -> tuple[float, str]:
        """The scale of the prior on aᵀβ, in units; and that prior in words."""
        by_class = self.class_root.T @ function.reshape(len(self.class_root), -1)
        used = np.flatnonzero(by_class.any(axis=0))
        steps = [self._step(j) for j in used.tolist()]
        if all(steps):
            scale = DIFFERENCE_SCALE * (np.linalg.norm(by_class[:, used], axis=0) / np.array(steps, dtype=float)).max()
            prior = f"{self._in_words(DIFFERENCE_SCALE)} on the difference"
        else:
            scale = SLOPE_SCALE * np.linalg.norm(by_class @ self._of_slopes.root)
            prior = f"{self._in_words(SLOPE_SCALE)} for each sd of the predictor (Zellner-Siow)"
        return scale, prior

    def against_value(self, function: np.ndarray, t: float, se: float, df: float) -> Evidence:
        """The evidence against one value of aᵀβ, from the t statistic of its estimate."""
        scale, prior = self.scale_for(function)
        return Evidence(
            of_cauchy(np.array([t]), np.array([[scale * self.unit / se]]), df), f"the testing prior {prior}"
        )

    def against_term(self, term: TermColumns, to_t: np.ndarray, t: np.ndarray, df: float) -> Evidence:
        """The evidence for a term. `to_t` turns its coefficients into the means of the statistics t."""
        products = [self.design.products[j] for j in term.columns]
        if len(products) == 1 and not products[0][0].is_level and (step := self._step(term.columns[0])):
            root = np.array([[DIFFERENCE_SCALE / step]])
            prior = f"{self._in_words(DIFFERENCE_SCALE)} on the difference"
        elif (precision := self._precision_of_levels(term)) is not None:
            root = LEVEL_SCALE * design.invert_triangular(np.linalg.cholesky(precision).T)
            prior = f"{self._in_words(LEVEL_SCALE)} on each level's effect"
        else:
            root = SLOPE_SCALE * np.linalg.inv(self._of_slopes.type_two(term.columns, term.containing)[:, term.columns])
            prior = f"{self._in_words(SLOPE_SCALE)} for each sd of the predictor (Zellner-Siow)"
        return Evidence(
            of_cauchy(t, self.unit * to_t @ np.kron(self.class_root, root), df), f"the testing prior {prior}"
        )

    def _precision_of_levels(self, term: TermColumns) -> np.ndarray | None:
        """The precision of the term's coefficients, if its cells have independent standard effects, less any that the
        lower terms can fit. None unless the term is of categories alone, each of which is in all its columns."""
        products = [self.design.products[j] for j in term.columns]
        if len(set(map(len, products))) > 1 or not all(part.is_level for parts in products for part in parts):
            return None
        precision = np.ones((len(products), len(products)))
        for parts in zip(*products, strict=True):
            levels = np.arange(len(self.design.levels(parts[0].factor)))
            coding = np.array([part.of(levels) for part in parts], dtype=float)
            if len(set(parts)) < len(levels):
                coding -= coding.mean(axis=1, keepdims=True)
            precision *= coding @ coding.T
        return precision
