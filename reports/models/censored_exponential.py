"""Adapter for waiting times with --status."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

import numpy as np

from mle_reference import censored_exponential
from reports.checks.censored import hazard_statistics
from reports.checks.statistic import Statistic
from reports.core.counts import weighted_sum
from reports.core.errors import InputError
from reports.core.numbers import count
from reports.core.parameters import Values
from reports.core.request import Request
from reports.inputs import Column, Rows
from reports.inputs.expressions import find_level
from reports.inputs.names import fold, listing
from reports.models import exponential
from reports.models.fits import Estimate, Extras, Fits
from reports.models.origin import Data, Origin

if TYPE_CHECKING:
    from reports.figures.sheet import Sheet

CENSORED = "censored"
YES = ("1", "true", "yes")
NO_EVENT = ("censored", "alive", "living", "survived", "running", "working", "ongoing", "open", "active", "suspended")


class Model(exponential.Model):
    """The data are the times, and 1 where the event was seen. The second level of the status is the event."""

    derivation = (
        (
            "A wait that ended adds its log density. A censored wait adds the log probability of lasting at "
            "least that long. With d events, the log-likelihood is",
            r"\ell(\lambda) = d \log \lambda - \lambda \sum_i x_i",
        ),
        (
            "It is concave, and its slope is zero at the number of events divided by the total time:",
            r"\hat{\lambda} = \frac{d}{\sum_i x_i}",
        ),
        (
            "The interval holds every rate that a likelihood-ratio test accepts:",
            r"2 (\ell(\hat{\lambda}) - \ell(\lambda)) \leq z^2",
        ),
    )

    @classmethod
    def from_origin(cls, request: Request, origin: Origin) -> Self:
        (time,), (X,) = origin.arrays()
        status = origin.role("status")
        assert status is not None
        column, values = status
        distinct, codes = np.unique(values, return_inverse=True)
        levels = column.levels or tuple(f"{value:.15g}" for value in distinct)
        event = _event(Column(column.name, levels), request.event)
        seen = (values if column.levels else codes) == event
        others = [level for level in levels if level != levels[event]]
        labelled = Column(column.name, (others[0] if len(others) == 1 else CENSORED, levels[event]))
        return cls(request, (time, labelled), (X[:, 0], seen.astype(float)), origin.rows.weights)

    def data_of(self, origin: Origin) -> Data:
        """The event is the fitted one, whichever statuses these rows have."""
        _, (X,) = origin.arrays()
        status = origin.role("status")
        assert status is not None
        column, values = status
        event = (self.columns[1].levels or ())[1]
        seen = values == (column.levels.index(event) if column.levels else float(event))
        return X[:, 0], seen.astype(float)

    @property
    def event(self) -> str:
        status = self.columns[1]
        return f"{status.name} = {(status.levels or ())[1]}"

    @property
    def subject(self) -> str:
        return f"{self.names[0]} until {self.event}"

    @property
    def _events(self) -> float:
        return weighted_sum(self.data[1], self.weights)

    def check(self, rows: Rows) -> None:
        x, seen = self.data
        if not seen.any():
            raise InputError(f"No row used has {self.event}, and exponential needs at least one event.{rows.loss}")
        if not x.any():
            raise InputError(f"Column {self.names[0]!r} is 0 in every row used, so the rate has no finite estimate.")
        self._refuse_negative(rows)

    @property
    def robust_stand_in(self) -> None:
        """Censored times have no plain mean, so linear cannot stand in."""
        return None

    def extras(self, estimate: Estimate, draws: Values | None, scales: Values | None) -> Extras:
        events = round(self._events)
        statement = f"The event is {self.event}: it was seen in {count(events, 'wait')} of {self.size:,}"
        return Extras(statements=[statement + (", and the rest are censored." if events < self.size else ".")])

    def simulate(self, values: Values, like: Data, rng: np.random.Generator) -> Data:
        """New waits, which are censored as those of `like` were, or might have been."""
        x, seen = like
        limits = censored_exponential.censoring_times(x, seen, rng)
        return censored_exponential.simulate(self.params(values), limits, rng)

    def check_statistics(self, sets: list[Data], values: Values) -> Iterator[Statistic]:
        times, seen = np.array(sets).swapaxes(0, 1)
        return hazard_statistics(self.names[0], times, seen)

    def draw(self, sheet: "Sheet", fits: Fits, origin: Origin) -> None:
        from reports.figures import survival

        def lasting(draws: Values, grid: np.ndarray) -> np.ndarray:
            return np.exp(self.log_likelihood(draws, (grid, np.zeros(len(grid)))))

        x, seen = self.data
        steps = censored_exponential.kaplan_meier(x, seen, self.weights)
        survival.draw(sheet, self.names[0], steps, x[seen == 0], lasting)


def _event(status: Column, named: str | None) -> int:
    """Which level is the event: the one named or else the last, unless that is unclear."""
    if named is not None:
        return find_level(status, named)
    levels = status.levels or ()
    last = levels[-1]
    if len(levels) == 1 and fold(last) not in YES:
        raise InputError(
            f"Column {status.name!r} is {last!r} in every row used, and exponential needs at least one event; "
            f"if {last!r} is the event, say so with --event."
        )
    if len(levels) > 2 or fold(last) in NO_EVENT or (CENSORED in fold(status.name).replace(f"un{CENSORED}", "")):
        raise InputError(
            f"Column {status.name!r} holds {listing(levels)}, and it is not clear which means that the event was "
            "seen; name that one with --event, and any other counts as censored."
        )
    return len(levels) - 1
