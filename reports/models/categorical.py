"""Adapter for a table of counts."""

import itertools
import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mle_reference import categorical, information
from reports.analysis.summary import derived
from reports.core import catalogue
from reports.core.errors import InputError
from reports.core.parameters import Block, Values
from reports.core.request import Request
from reports.core.wording import listed
from reports.inputs import Kind
from reports.models.adapter import Adapter, Data, Estimate, Extras, Finding

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet

MOST_CELLS = 5000
MOST_CONTRASTS = 12


class Model(Adapter):
    derivation = (
        ("Only the count in each cell matters:", r"\ell(p) = \sum_j n_j \log p_j"),
        ("The probabilities sum to 1, and a Lagrange multiplier gives", r"\hat{p}_j = \frac{n_j}{n}"),
        (
            "A Dirichlet(α) prior on J cells adds α to each count, so its posterior mean is Laplace's estimate:",
            r"\mathrm{E}[p_j \mid \mathrm{data}] = \frac{n_j + \alpha}{n + J \alpha}",
        ),
    )

    @classmethod
    def wanted(cls, request: Request) -> list[tuple[str, Kind]]:
        return [
            (name, "category") for name in (*request.columns, *[request.given] * (request.given is not None)) if name
        ]

    def check(self) -> None:
        super().check()
        if math.prod(self.levels) > MOST_CELLS:
            raise InputError(
                f"The table of {self.subject} would have {math.prod(self.levels):,} cells, and the limit is "
                f"{MOST_CELLS:,}; use fewer columns or merge levels."
            )

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(len(column.levels or ()) for column in self.rows.columns)

    @cached_property
    def data(self) -> Data:
        return (self.rows.matrix(self.names).astype(int),)

    @property
    def counts(self) -> np.ndarray:
        return categorical.counts(self.data[0], weights=self.weights, levels=self.levels)

    def blocks(self) -> list[Block]:
        return [Block("p", {f"level_{j + 1}": column.levels or () for j, column in enumerate(self.rows.columns)})]

    @property
    def free_parameters(self) -> int:
        return math.prod(self.levels) - 1

    @property
    def subject(self) -> str:
        return " × ".join(self.names)

    @property
    def structure(self) -> tuple[Any, ...]:
        return (self.levels,)

    def estimate(self) -> Estimate:
        counts = self.counts
        found = self.estimate_at(categorical.fit(self.data[0], weights=self.weights, levels=self.levels))
        empty = [self.layout.names[i] for i in np.flatnonzero(counts == 0)]
        message = f"No row falls in {listed(empty)}, so the MLE calls that impossible; the posterior does not."
        smoothed = {"p": categorical.smoothed(counts, self.request.smoothing)}
        return replace(found, findings=[Finding("zero-count", message)] * bool(empty), fields={"smoothed": smoothed})

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        p, drawn, level = estimate.values["p"], draws and draws["p"], self.request.level
        measures = {"entropy (bits)": lambda table: information.entropy(table, axis=tuple(range(-p.ndim, 0)))}
        tested = p.ndim == 2 or (p.ndim == 3 and self.request.given is not None)
        if tested:
            measure = information.mutual_information if p.ndim == 2 else information.conditional_mutual_information
            measures[f"{'conditional ' * (p.ndim == 3)}mutual information (bits)"] = measure
        rows = [derived(name, [f(p)], f(drawn) if draws else None, level) for name, f in measures.items()]
        if not tested:
            return Extras(derived=rows)
        statements, test = self._independence(scales)
        return Extras(statements, (self._contrasts(drawn) if p.ndim == 2 else []) + rows, {"independence": test})

    def draw(self, sheet: "Sheet") -> None:
        from reports.figures import probabilities

        cells = [", ".join(cell) for cell in itertools.product(*(column.levels or () for column in self.rows.columns))]
        sheet.sentences.append(f"The probability of each cell of {self.subject}, over its share of the rows.")
        probabilities.draw(sheet, cells, [self.subject], self.counts.reshape(1, -1) / self.size, "share of the rows")

    def _independence(self, scales: Values | None) -> tuple[list[str], dict[str, Any]]:
        counts, (first, second, *given) = self.counts, self.names
        test = categorical.g_test(counts)
        claim = f"{first} and {second} are independent" + (f" given {given[0]}" if given else "")
        statements = [f"G-test that {claim}: G = {test.g:.4g} with df = {test.df}, p = {test.p_value:.3g}."]
        if scales is None:
            return statements, test._asdict() | {"log_bayes_factor": None}
        alpha = scales["alpha"].reshape(counts.shape)
        log_factor = catalogue.module("ppl_models", self.request.model).log_bayes_factor(counts, alpha)
        size = (
            f"{math.exp(abs(log_factor)):.3g}" if abs(log_factor) < 11 else f"10^{abs(log_factor) / math.log(10):.1f}"
        )
        prior = f"Dirichlet({alpha.flat[0]:g})" if np.ptp(alpha) == 0 else "the given Dirichlet"
        statements.append(
            f"Bayes factor: {size} to 1 for {'dependence' if log_factor > 0 else 'independence'}, with {prior} on the "
            "cells and, under independence, the priors that this implies for the margins."
        )
        return statements, test._asdict() | {"log_bayes_factor": log_factor}

    def _contrasts(self, drawn: Any) -> list[dict[str, Any]]:
        """The A/B question, for each two-level column: its last level's share in each group, against the first."""
        rows = []
        for outcome in (1, 0):
            result, group = self.rows.columns[outcome], self.rows.columns[1 - outcome]
            events, names = result.levels or (), group.levels or ()
            if len(events) != 2 or len(names) > MOST_CONTRASTS:
                continue
            counts = np.moveaxis(self.counts, outcome, -1)
            tables = None if drawn is None else np.moveaxis(drawn, outcome + 1, -1)
            shares = None if tables is None else tables[..., 1] / tables.sum(axis=-1)
            for k in range(1, len(names)):
                pair = counts[[k, 0]]
                found = categorical.difference_of_proportions(pair[:, 1], pair.sum(axis=1), self.request.level)
                name = f"P({result.name} = {events[1]} | {group.name} = {names[k]}) − P(… | {names[0]})"
                gaps = None if shares is None else shares[:, k] - shares[:, 0]
                rows.append(derived(name, found, gaps, self.request.level, signed=True))
        return rows
