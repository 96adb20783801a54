"""Adapter for a table of counts."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from mle_reference import categorical, information
from reports.core.errors import InputError
from reports.core.parameters import Block, Values
from reports.core.results import DerivedRow
from reports.inputs import Rows
from reports.models.capabilities import CountsCells
from reports.models.categories import MOST_CELLS, Categories, empty_cell_findings
from reports.models.closed_form_profiles import ClosedFormProfiles
from reports.models.fits import Estimate, Extras, Fits, derived
from reports.models.independence import both_tests
from reports.models.origin import Origin
from reports.models.rates import rates_of_table

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet

MOST_CONTRASTS = 12


class Model(Categories, ClosedFormProfiles, CountsCells):
    derivation = (
        ("Only the count in each cell matters:", r"\ell(p) = \sum_j n_j \log p_j"),
        ("The probabilities sum to 1, and a Lagrange multiplier gives", r"\hat{p}_j = \frac{n_j}{n}"),
        (
            "A Dirichlet(α) prior on J cells adds α to each count, so its posterior mean is Laplace's estimate:",
            r"\mathrm{E}[p_j \mid \mathrm{data}] = \frac{n_j + \alpha}{n + J \alpha}",
        ),
    )

    def check(self, rows: Rows) -> None:
        super().check(rows)
        if math.prod(self.levels) > MOST_CELLS:
            raise InputError(
                f"The table of {self.subject} would have {math.prod(self.levels):,} cells, and the limit is "
                f"{MOST_CELLS:,}; use fewer columns or merge levels."
            )

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(len(column.levels or ()) for column in self.columns)

    @cached_property
    def counts(self) -> np.ndarray:
        """The table of counts, with an axis for each column."""
        return categorical.counts(self.data[0], weights=self.weights, levels=self.levels)

    def observations_in(self, cells: list[int]) -> np.ndarray:
        return np.isin(np.ravel_multi_index(tuple(self.data[0].T), self.levels), cells)

    @property
    def usual_hypothesis(self) -> str | None:
        """That a level has an equal share; or in a 2 × 2 table, that the first column does not change the second."""
        names = self.layout.names
        if len(self.levels) == 1:
            return f"{names[-1]} = " + ("0.5" if len(names) == 2 else f"1/{len(names)}")
        if self.levels != (2, 2):
            return None
        return f"{names[3]} / ({names[2]} + {names[3]}) = {names[1]} / ({names[0]} + {names[1]})"

    def blocks(self) -> list[Block]:
        axes = {f"level_{j + 1}": column.levels or () for j, column in enumerate(self.columns)}
        return [Block("p", "probability", axes)]

    @property
    def free_parameters(self) -> int:
        return math.prod(self.levels) - 1

    @property
    def is_saturated(self) -> bool:
        return True

    @property
    def subject(self) -> str:
        return " × ".join(self.names)

    @property
    def structure(self) -> tuple[tuple[int, ...]]:
        return (self.levels,)

    def estimate(self) -> Estimate:
        found = self._estimate_at(categorical.fit(self.data[0], weights=self.weights, levels=self.levels))
        smoothed = {"p": categorical.smoothed(self.counts, self.request.smoothing)}
        return replace(
            found, findings=empty_cell_findings(self.layout, found.values), alternatives={"smoothed": smoothed}
        )

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        p = estimate.values["p"]
        drawn = draws["p"] if draws else None

        def measured(name: str, measure: Callable[[np.ndarray], np.ndarray]) -> DerivedRow:
            values = None if drawn is None else measure(drawn)
            return derived(name, float(measure(p)), draws=values, level=self.request.level)

        entropy = measured("entropy (bits)", partial(information.entropy, axis=tuple(range(-p.ndim, 0))))
        if p.ndim == 2:
            shared = measured("mutual information (bits)", information.mutual_information)
            rows = [*self._contrasts(drawn), entropy, shared]
        elif p.ndim == 3 and self.request.given is not None:
            shared = measured("conditional mutual information (bits)", information.conditional_mutual_information)
            rows = [entropy, shared]
        else:
            return Extras(derived=[entropy])
        alpha = None if scales is None else scales["alpha"]
        statements, test = both_tests(self.names, self.counts, alpha, own_prior=bool(self.request.prior))
        rates = rates_of_table(self.columns, self.counts, drawn, self.request.level) if p.ndim == 2 else []
        return Extras(statements, rows, independence=test, rates=rates)

    def draw(self, sheet: "Sheet", fits: Fits, origin: Origin) -> None:
        from reports.figures import probabilities

        cells = [", ".join(cell) for cell in itertools.product(*(column.levels or () for column in self.columns))]
        shares = self.counts.reshape(1, -1) / self.size
        estimates = fits.estimates_of(self.layout.positions_of("p"))
        sheet.sentences.append(
            f"The probability of each cell of {self.subject}. Each bar is that cell's share of the rows."
        )
        probabilities.draw(sheet, estimates, cells, [self.subject], shares, "share of the rows")

    def _contrasts(self, drawn: np.ndarray | None) -> list[DerivedRow]:
        """The A/B question, for each two-level column: its last level's share in each group, against the first."""
        rows, level = [], self.request.level
        for axis in (1, 0):
            outcome, group = self.columns[axis], self.columns[1 - axis]
            events, names = outcome.levels or (), group.levels or ()
            if len(events) != 2 or len(names) > MOST_CONTRASTS:
                continue
            counts = np.moveaxis(self.counts, axis, -1)
            tables = None if drawn is None else np.moveaxis(drawn, axis + 1, -1)
            shares = None if tables is None else tables[..., 1] / tables.sum(axis=-1)
            first, *others = np.flatnonzero(counts.any(axis=1))  # a declared level may have no rows
            for k in others:
                pair = counts[[k, first]]
                difference, *ends = categorical.difference_of_proportions(pair[:, 1], pair.sum(axis=1), level)
                name = f"P({outcome.name} = {events[1]} | {group.name} = {names[k]}) − P(… | {names[first]})"
                differences = None if shares is None else shares[:, k] - shares[:, first]
                rows.append(derived(name, difference, ends, draws=differences, level=level, signed=True))
        return rows
