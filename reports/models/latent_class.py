"""Adapter for latent class analysis."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mle_reference import latent_class
from reports.core.errors import InputError
from reports.core.parameters import Block, Values
from reports.core.request import Request
from reports.core.wording import listed
from reports.inputs import Kind
from reports.models.adapter import Data, Estimate, Finding
from reports.models.mixture import Mixture

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet


class Model(Mixture):
    derivation = (
        (
            "Answers are independent within a hidden class, which is summed out:",
            r"\ell = \sum_i \log \sum_k \pi_k \prod_j p_{kj}(x_{ij})",
        ),
        (
            "The E-step shares each row among the classes, by Bayes' rule:",
            r"r_{ik} \propto \pi_k \prod_j p_{kj}(x_{ij})",
        ),
        (
            "The M-step counts with those shares as weights, which never lowers the likelihood:",
            r"p_{kj}(v) = \frac{\sum_i r_{ik} [x_{ij} = v]}{\sum_i r_{ik}}",
        ),
    )

    skips_missing = True

    @classmethod
    def wanted(cls, request: Request) -> list[tuple[str, Kind]]:
        return [(name, "category") for name in request.columns]

    def check(self) -> None:
        super().check()
        if self.size < len(self.classes):
            raise InputError(f"Too few rows: {self.size} cannot fill {len(self.classes)} components; use fewer.")

    @cached_property
    def data(self) -> Data:
        return (self.rows.matrix(self.names).astype(int),)

    def blocks(self) -> list[Block]:
        groups: dict[str, Any] = {"component": self.classes}
        return [Block("weight", groups), self.table_block(groups)]

    @property
    def structure(self) -> tuple[Any, ...]:
        return len(self.classes), self.levels

    def params(self, values: Values) -> latent_class.Params:
        return latent_class.Params(values["weight"], values["p"], self.levels)

    def estimate(self) -> Estimate:
        fit = latent_class.fit(self.data[0], len(self.classes), weights=self.weights, levels=self.levels)
        found = self.estimate_by_em(fit)
        if found.exists and not latent_class.identifiable(self.params(found.values)):
            message = (
                f"These {len(self.names)} columns cannot identify {len(self.classes)} classes: many values of the "
                "parameters fit equally well, so the estimates shown are one choice among them, and only the prior "
                "tells them apart. Use fewer components or more columns."
            )
            return replace(found, intervals={}, exists=False, findings=[Finding("unidentified", message)])
        if zero := [self.layout.names[i] for i in np.flatnonzero(self.layout.flatten(found.values) == 0)]:
            message = f"The MLE is on a boundary ({listed(zero)} = 0), where it has no standard error or interval."
            return replace(found, findings=[*found.findings, Finding("boundary", message)])
        return found

    def draw(self, sheet: "Sheet") -> None:
        from reports.figures import probabilities

        counts = [
            np.bincount(codes, self.weights, size) for codes, size in zip(self.data[0].T, self.levels, strict=True)
        ]
        shares = np.tile(np.concatenate(counts) / self.size, (len(self.classes), 1))
        sheet.sentences.append("The probability of each answer in each hidden class, over its share of all the rows.")
        if sheet.mle and not sheet.comparison.result["frequentist"]["exists"]:
            sheet.sentences.append("The MLE drawn is one of many that fit equally well.")
        probabilities.draw(sheet, self.cells(" = "), [f"class {k}" for k in self.classes], shares, "share of all rows")
