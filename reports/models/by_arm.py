"""What the models of an outcome by arm share, whether a row is one observation or a total."""

import re
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mle_reference import categorical
from reports.core.answer_records import ArmsSummary
from reports.core.errors import InputError
from reports.core.parameters import Block, Values
from reports.inputs import Column, Rows
from reports.inputs.expressions import find_level
from reports.models.arm_comparison import compared
from reports.models.capabilities import HasArms
from reports.models.categories import MOST_CELLS, empty_cell_findings
from reports.models.closed_form_profiles import ClosedFormProfiles
from reports.models.fits import Estimate, Extras, Fits
from reports.models.independence import tests_of_arms
from reports.models.origin import Origin
from reports.models.rates import rates

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet

MOST_ARMS = 1000


class ByArm(HasArms, ClosedFormProfiles):
    """The data are each row's arm, as a matrix of one column, and then its outcome."""

    @property
    def arms(self) -> tuple[str, ...]:
        return self.columns[0].levels or ()

    @property
    def levels(self) -> tuple[int, int]:
        return len(self.arms), len(self.outcome.levels or ())

    @cached_property
    def counts(self) -> np.ndarray:
        return self._solver.counts(*self.data, weights=self.weights, levels=self.levels)

    @cached_property
    def control(self) -> int:
        """The position of the arm that the others are compared with."""
        typed = self.request.control
        if typed is None:
            return 0
        is_of_several = len(self.columns[0].variables) > 1 and typed not in self.arms
        return find_level(self.columns[0], re.sub(r"\s*,\s*", ", ", typed) if is_of_several else typed)

    def check(self, rows: Rows) -> None:
        arms, outcomes = self.levels
        name = self.columns[0].name
        if arms < 2:
            raise InputError(
                f"Every row used is in the arm {self.arms[0]!r} of {name!r}, so there is nothing to compare it with; "
                f"add another arm's rows, or leave out --target.{rows.loss}"
            )
        if arms > MOST_ARMS or arms * outcomes > MOST_CELLS:
            raise InputError(
                f"{name} has {arms:,} arms with {outcomes:,} outcomes each, and the limits are {MOST_ARMS:,} arms and "
                f"{MOST_CELLS:,} probabilities; use fewer columns or merge levels."
            )
        _ = self.control, self.event  # a level that does not exist is refused here, before any work

    # The parameters

    def blocks(self) -> list[Block]:
        axes = {"arm": self.arms, "outcome": self.outcome.levels or ()}
        return [Block("p", "probability", axes, tables=(self.levels[1],), per_group=True)]

    @property
    def other_names(self) -> dict[str, tuple[str, int]]:
        return {f"p[{arm}]": ("p", a * self.levels[1] + self.event) for a, arm in enumerate(self.arms)}

    @property
    def free_parameters(self) -> int:
        arms, outcomes = self.levels
        return arms * (outcomes - 1)

    @property
    def discrete(self) -> bool:
        return True

    def outcomes(self, data: tuple[np.ndarray, ...]) -> dict[Column, np.ndarray]:
        return {self.columns[1]: data[1]}

    @property
    def usual_hypothesis(self) -> str:
        """That the first arm other than the control has the control's rate."""
        arm = 1 if self.control == 0 else 0
        first, second = (self.layout.names[a * self.levels[1] + self.event] for a in (arm, self.control))
        return f"{first} - {second} = 0"

    def observations_behind(self, name: str) -> int:
        return round(self.counts[self.layout.group_of(name)].sum())

    def estimate(self) -> Estimate:
        found = self._estimate_at(self._solver.fit(*self.data, weights=self.weights, levels=self.levels))
        smoothed = categorical.conditional(categorical.with_pseudo_counts(self.counts, self.request.smoothing), 0)
        return replace(
            found, findings=empty_cell_findings(self.layout, found.values), alternatives={"smoothed": {"p": smoothed}}
        )

    # What the report shows

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        request, arm = self.request, self.columns[0]
        p = draws["p"] if draws else None
        alpha = None if scales is None else scales["alpha"]
        every_outcome = range(self.levels[1])
        arms = compared(
            rates(arm, self.outcome, [self.event], self.counts, p, request.level),
            self.control,
            None if p is None else p[..., self.event],
            None if alpha is None else self._event_or_not(alpha),
            request.level,
            request.lower_is_better,
        )
        # Two arms with two outcomes have one difference, and its test is the whole table's.
        statements, test = ([], None) if self.levels == (2, 2) else tests_of_arms(self.names, self.counts, alpha)
        return Extras(
            statements,
            event=self.rate_name if self.levels[1] == 2 else f"the probability of each level of {self.outcome.name}",
            independence=test,
            arms=ArmsSummary(self.rate_name, self.arms[self.control], arms),
            rates=rates(arm, self.outcome, every_outcome, self.counts, p, request.level) if self.levels[1] > 2 else [],
        )

    def _event_or_not(self, table: np.ndarray) -> np.ndarray:
        """An array (arm, outcome) as (arm, 2): the event's column, and the sum of the others."""
        return np.column_stack([table[:, self.event], np.delete(table, self.event, axis=1).sum(axis=1)])

    @property
    def rate_name(self) -> str:
        """The probability that the arms are compared on, in words."""
        return f"P({self.outcome.name} = {(self.outcome.levels or ())[self.event]})"

    def draw(self, sheet: "Sheet", fits: Fits, origin: Origin) -> None:
        from reports.figures import arms, probabilities

        assert fits.result.arms is not None
        sheet.sentences.append(f"Each arm's rate, and its difference from that of “{self.arms[self.control]}”.")
        arms.draw(sheet, fits.result.arms.arms, self.rate_name)
        if self.levels[1] > 2:
            sheet.sentences.append("Below is every outcome's probability in each arm.")
            estimates = fits.estimates_of(self.layout.positions_of("p"))
            shares = categorical.conditional(self.counts, given=0)
            titles = [f"{self.names[0]} = {arm}" for arm in self.arms]
            probabilities.draw(sheet, estimates, self.outcome.levels or (), titles, shares, "share of the arm")

    # Predictions

    @staticmethod
    def of_arms(X: np.ndarray, table: np.ndarray) -> np.ndarray:
        """Each row's entry of a table whose first axis is the arm. It is NaN for a row with no arm."""
        with_unknown = np.concatenate([table, np.full((1, *table.shape[1:]), np.nan)])
        return with_unknown[np.nan_to_num(X[:, 0], nan=-1).astype(int)]

    def limits_of_arms(self, X: np.ndarray, fits: Fits) -> np.ndarray:
        """The confidence and the credible limits of each row's probabilities, as (side, 2, outcome, row)."""
        ends = fits.estimates_of(self.layout.positions_of("p"))[:, 1:].reshape(2, 2, *self.levels)
        return np.moveaxis(self.of_arms(X, np.moveaxis(ends, 2, 0)), 0, -1)

    def why_no_plug_in(self, X: np.ndarray, mle: Values) -> str:
        return "the fit had no rows in its arm"
