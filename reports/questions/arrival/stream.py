"""The rows of one arm or two in the file's order, and their totals at each look."""

from typing import NamedTuple

import numpy as np

FEWEST_TO_SORT = 4  # values other than the commonest; fewer are often in order by chance


class Totals(NamedTuple):
    """All that a test needs of the rows so far. Each is an array (arm, look)."""

    n: np.ndarray  # observations
    mean: np.ndarray  # for a yes or no, the share of events
    squares: np.ndarray  # the sum of squared deviations from that mean

    @property
    def events(self) -> np.ndarray:
        return np.round(np.nan_to_num(self.n * self.mean))

    def at(self, looks: np.ndarray) -> "Totals":
        return Totals(*(part[:, looks] for part in self))

    @staticmethod
    def of_batches(n: np.ndarray, sums: np.ndarray, squares: np.ndarray, origin: np.ndarray) -> "Totals":
        """The running totals, from those of the rows between looks. Both sums are of deviations from `origin`."""
        n, sums, squares = (part.cumsum(axis=-1) for part in (n, sums, squares))
        shift = sums / np.where(n > 0, n, np.nan)
        return Totals(n, origin + shift, np.maximum(squares - sums * shift, 0))


class Stream(NamedTuple):
    """Arrays (arm, row): how many observations each row gives each arm, and their mean outcome."""

    sizes: np.ndarray
    outcomes: np.ndarray

    def totals(self, looks: np.ndarray) -> Totals:
        """The totals after these increasing numbers of rows, of which the last is all of them."""
        first = (self.sizes > 0).argmax(axis=1, keepdims=True)
        origin = np.take_along_axis(self.outcomes, first, axis=1)  # so that no digits are lost far from zero
        deviations = self.outcomes - origin
        weighted = self.sizes * deviations
        starts = np.append(0, looks[:-1])
        n, sums, squares = (np.add.reduceat(x, starts, axis=1) for x in (self.sizes, weighted, weighted * deviations))
        return Totals.of_batches(n, sums, squares, origin)

    @property
    def is_sorted_by_arm(self) -> bool:
        """Whether the arms come in two blocks, or in up to four where chance would give four times as many."""
        if len(self.sizes) == 1:
            return False
        is_first = (self.sizes[0] > 0)[self.sizes.any(axis=0)]
        changes = np.count_nonzero(np.diff(is_first))
        return bool(changes <= np.clip(_expected_changes(is_first) / 4, 1, 3))

    @property
    def is_sorted_by_outcome(self) -> bool:
        """Whether every arm's outcomes are in order, and there are too many for that to be chance."""
        by_arm = [outcomes[sizes > 0] for sizes, outcomes in zip(self.sizes, self.outcomes, strict=True)]
        if not all(map(_is_in_order, by_arm)):
            return False
        return sum(int(np.count_nonzero(x != x[len(x) // 2])) for x in by_arm if len(x)) >= FEWEST_TO_SORT


def _expected_changes(is_one_kind: np.ndarray) -> float:
    """How often a row would differ from the one before, in a random order."""
    count = np.count_nonzero(is_one_kind)
    return 2 * count * (len(is_one_kind) - count) / max(len(is_one_kind), 1)


def _is_in_order(outcomes: np.ndarray) -> bool:
    """Whether they only rise, or only fall, or are one block of a middle category within the others."""
    steps = np.diff(outcomes)
    if (steps >= 0).all() or (steps <= 0).all():
        return True
    return np.count_nonzero(steps) == 2 and _expected_changes(outcomes == outcomes[0]) >= 8
