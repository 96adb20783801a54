"""What new rows say really happened: their responses, counts and clusters, and which of them cannot be scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations

import numpy as np

from reports.analysis.measures import Sample
from reports.analysis.prediction import has_column
from reports.analysis.run import Run
from reports.analysis.scores import SIDES
from reports.core.errors import InputError
from reports.core.numbers import count
from reports.inputs import Column, Rows, Table, select_like
from reports.inputs.levels import read_labels
from reports.inputs.new_rows import UNSEEN
from reports.models.capabilities import Classifies
from reports.models.totals import is_not_count


@dataclass
class HeldOut:
    """The rows of a table with these line numbers, while those that cannot be scored are set aside."""

    run: Run
    table: Table
    lines: np.ndarray
    values: dict[str, np.ndarray] = field(default_factory=dict)  # the columns that have been read
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)  # sentences that the conclusion must not go without

    def __post_init__(self) -> None:
        self.kept = np.ones(len(self.lines), bool)

    def leave_out(self, rows: np.ndarray, cause: str) -> None:
        """Set these rows aside, and note how many that is. `cause` is a clause about each of them."""
        lost = np.flatnonzero(rows & self.kept)
        if len(lost):
            self.kept[lost] = False
            first = "row" if len(lost) == 1 else "the first is row"
            self.notes.append(f"Not scored: {count(len(lost), 'row')} where {cause} ({first} {self.lines[lost[0]]}).")

    def require_rows(self) -> None:
        if not self.kept.any():
            raise InputError(" ".join(["No row can be scored.", *self.notes]))

    def read(self, columns: Sequence[Column]) -> Rows:
        """These columns, encoded as the fitted ones were. A row that lacks one of them is set aside."""
        found, causes = select_like(self.table, columns)
        positions, is_found = self._positions_in(found.lines)
        values = {name: np.where(is_found, column[positions], np.nan) for name, column in found.values.items()}
        is_unseen = np.zeros(len(found), bool)
        is_unseen[[position for position, cause in causes.items() if cause.endswith(UNSEEN)]] = True
        for column in columns:
            lacks = np.isnan(values[column.name])
            if column.levels:
                self.leave_out(lacks & is_unseen[positions], f"{column.name!r} has a level that the fit never saw")
            self.leave_out(lacks, f"{column.name!r} is missing")
        self.values = self.values | values
        return Rows(tuple(columns), values, None, self.lines, len(self.lines), {})

    def _positions_in(self, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's position among these line numbers, and whether it is there at all.

        A frame's numbers are its index, in any order, but it never loses a row. A sheet may, and its numbers ascend.
        """
        if np.array_equal(lines, self.lines):
            return np.arange(len(lines)), np.ones(len(lines), bool)
        positions = np.searchsorted(lines, self.lines).clip(max=len(lines) - 1)
        return positions, lines[positions] == self.lines

    def are_the_fitted_rows(self) -> bool:
        """Whether the rows that are kept are those that the run was fitted to, in any order."""
        fitted = self.run.origin.rows
        if np.count_nonzero(self.kept) != len(fitted):
            return False
        names = [column.name for column in fitted.columns if column.name in self.values]
        counts = self.values.get(self.run.model.request.counts or "")
        values = {name: self.values[name][self.kept] for name in names}
        kept = replace(fitted, values=values, weights=None if counts is None else counts[self.kept])
        return kept.digest(names) == fitted.digest(names)

    def response(self) -> np.ndarray:
        """Each row's response as the formula has it or, for a classifier, the number of its class."""
        origin, model = self.run.origin, self.run.model
        y, levels = origin.response(self.read(origin.response_columns))
        self.leave_out(~np.isfinite(y), "the response has no finite value")
        if not isinstance(model, Classifies):
            return y
        values, codes = np.unique(np.where(self.kept, y, 0), return_inverse=True)
        labels = [levels[int(value)] if levels else f"{value:.15g}" for value in values]
        numbers = {name: k for k, name in enumerate(model.classes)}
        classes = np.array([numbers.get(label, -1) for label in labels])[codes]
        self.leave_out(classes < 0, f"{model.names[-1]!r} has a level that the fit never saw")
        return classes

    def of_role(self, option: str | None) -> np.ndarray | None:
        """Each row's value in the column that an option such as "exposure" names; None if the run has none."""
        role = self.run.origin.role(option) if option else None
        return None if role is None else self.read(role[:1]).values[role[0].name]

    def weights(self) -> np.ndarray:
        """How many observations each row stands for."""
        name = self.run.model.request.counts
        if name is None:
            return np.ones(len(self.lines))
        if not has_column(self.table, name):
            self.notes.append(f"There is no column {name!r} of counts, so each row counts once.")
            return np.ones(len(self.lines))
        counts = self.read([Column(name)]).values[name]
        self.leave_out(is_not_count(counts), f"{name!r} is not a count")
        self.kept &= counts > 0
        return counts

    def clusters(self) -> np.ndarray | None:
        """A code for each row's group or cluster, seen by the fit or not; None if the rows are independent."""
        roles = self.run.origin.roles
        name = roles.get("group", roles.get("cluster"))
        if name is None:
            return None
        if not has_column(self.table, name):
            self.notes.append(f"There is no column {name!r}, so the standard errors take the rows as independent.")
            return None
        self.notes.append(f"The standard errors allow for rows that share a value of {name!r}.")
        own_name = self.table.resolve(name)
        cells = next(cells for cells in self.table.load([own_name]) if cells.name == own_name)
        codes = read_labels(cells, self.table.reading.keep_na).codes[self._positions_in(cells.lines)[0]]
        return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)

    def answered(self, answers: dict[str, np.ndarray]) -> tuple[list[str], Sample]:
        """The sides that answer at least half of the rows, and the sample of the rows that they all answer."""
        weights = self.weights()
        gaps = {side: np.isnan(np.atleast_2d(values)).any(axis=0) for side, values in answers.items()}
        self.leave_out(np.all([np.ones_like(self.kept), *gaps.values()], axis=0), "there is no prediction")
        self.require_rows()
        unanswered = {side: np.count_nonzero(has_gap[self.kept]) for side, has_gap in gaps.items()}
        sides = [side for side in gaps if 2 * unanswered[side] <= np.count_nonzero(self.kept)]
        for side in gaps.keys() - sides:
            rows = count(int(unanswered[side]), "row")
            self.notes.append(f"There are no scores for {SIDES[side]}, which has no prediction for {rows}.")
        for side, other in permutations(sides, 2):
            if unanswered[side]:
                rows = count(int(unanswered[side]), "row")
                self.caveats.append(f"That leaves out {rows} that only {SIDES[other]} can predict.")
        for side in sides:
            self.leave_out(gaps[side], f"{SIDES[side]} has no prediction, so that the sides cannot be compared")
        self.require_rows()
        clusters = self.clusters()
        return sides, Sample(weights[self.kept], None if clusters is None else clusters[self.kept])
