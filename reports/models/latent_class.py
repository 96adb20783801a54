"""Adapter for latent class analysis."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mle_reference import em, latent_class
from mle_reference.profiles import mixtures
from reports.checks.columns import pairs
from reports.checks.statistic import Statistic
from reports.core.errors import InputError
from reports.core.parameters import Block, Values
from reports.core.results import Finding
from reports.core.wording import listed
from reports.inputs import Rows
from reports.models.capabilities import Components
from reports.models.categories import Categories
from reports.models.fits import Estimate, Fits
from reports.models.mixture import Mixture
from reports.models.origin import Data, Origin

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet


class Model(Mixture, Categories):
    skips_missing = True
    derivation = (
        (
            "Answers are independent within a class. The class is hidden, so a row's probability is a sum "
            "over the classes:",
            r"\ell = \sum_i \log \sum_k \pi_k \prod_j p_{kj}(x_{ij})",
        ),
        (
            "The E-step uses Bayes' rule to find the responsibilities, which are the probabilities that a row "
            "came from each class:",
            r"r_{ik} \propto \pi_k \prod_j p_{kj}(x_{ij})",
        ),
        (
            "The M-step counts the answers with the responsibilities as weights. This never lowers the likelihood:",
            r"p_{kj}(v) = \frac{\sum_i r_{ik} [x_{ij} = v]}{\sum_i r_{ik}}",
        ),
    )

    def check(self, rows: Rows) -> None:
        super().check(rows)
        if self.size < len(self.classes):
            raise InputError(
                f"Too few rows: {self.size} cannot fill {len(self.classes)} components; use fewer.{rows.loss}"
            )

    def blocks(self) -> list[Block]:
        return [self._weight_block(), self._table_block()]

    @property
    def structure(self) -> tuple[int, tuple[int, ...]]:
        return len(self.classes), self.levels

    def params(self, values: Values) -> latent_class.Params:
        return latent_class.Params(values["weight"], values["p"], self.levels)

    def each_start(self, starts: int, seed: int, accelerate: bool) -> list[em.Run]:
        (X,) = self.data
        return latent_class.each_start(
            X, len(self.classes), self.weights, levels=self.levels, seed=seed, starts=starts, accelerate=accelerate
        )

    def components(self, params: latent_class.Params) -> Components:
        return Components(self._cells(" = "), params.weight, params.p, None)

    def estimate(self) -> Estimate:
        (X,) = self.data
        found = self._estimate_by_em(latent_class.fit(X, len(self.classes), self.weights, levels=self.levels))
        if found.exists and not self._is_identified(found):
            message = (
                f"These {len(self.names)} columns cannot identify {len(self.classes)} classes: many values of the "
                "parameters fit equally well, so the estimates shown are one choice among them, and only the prior "
                "tells them apart. Use fewer components or more columns."
            )
            return replace(found, intervals={}, exists=False, findings=[Finding("unidentified", message)])
        if zero := [name for block in self.layout.blocks for name in self.layout.zeros_in(block, found.values)]:
            message = f"The MLE is on a boundary ({listed(zero)} = 0), where it has no standard error or interval."
            return replace(found, findings=[*found.findings, Finding("boundary", message)])
        return found

    def _is_identified(self, found: Estimate) -> bool:
        """Missing answers can leave the maximum flat even where complete rows would identify the classes."""
        is_flat = np.isnan(self.data[0]).any() and all(np.isnan(one.se).all() for one in found.intervals.values())
        return latent_class.identifiable(self.params(found.values)) and not is_flat

    @property
    def is_saturated(self) -> bool:
        """So it is with two classes on three binary columns, which have as many parameters as the table has."""
        return self.free_parameters >= math.prod(self.levels) - 1

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        return pairs(self.outcomes_by_set(sets))

    def _profiles_by_em(self, mle: Values, wanted: list[mixtures.Wanted]) -> list[np.ndarray | None]:
        return mixtures.latent_class(mle["weight"], mle["p"], self.data[0], self.weights, self.levels, wanted)

    def draw(self, sheet: "Sheet", fits: Fits, origin: Origin) -> None:
        from reports.figures import probabilities

        overall = latent_class.m_step(np.ones((len(self.data[0]), 1)), self.data[0], self.weights, levels=self.levels)
        shares = np.tile(overall.p, (len(self.classes), 1))
        sheet.sentences.append(
            "The probability of each answer in each hidden class. Each bar is that answer's share in the whole data."
        )
        if fits.mle and not fits.result.frequentist.exists:
            sheet.sentences.append("The MLE drawn is one of many that fit equally well.")
        estimates = fits.estimates_of(self.layout.positions_of("p"))
        titles = [f"class {k}" for k in self.classes]
        probabilities.draw(sheet, estimates, self._cells(" = "), titles, shares, "share of all answers")
        self._draw_responsibilities(sheet, fits, titles)
