"""The likelihood-ratio test that a table's rows and columns are independent, within each of its strata.

    G = 2 Σ observed · log(observed/expected),    expected = row total · column total / n

With large expected counts, G follows chi-square. With small ones it runs higher, and chi-square rejects far too often.
Given the margins, though, an independent table has a distribution with no unknown in it: that of dealing the rows'
labels at random to the columns. G's tail under that distribution is a p-value that holds its level in any table.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import chdtrc, gammaln, kl_div, softmax

from mle_reference.numerics.arrays import Array

LEAST_EXPECTED = 5  # Cochran's rule
LARGEST_BIAS = 0.04  # of G, in standard deviations; that turns a level of 5% into about 5.4%
CELLS_SIMULATED = 1_000_000
FEWEST_TABLES = 999
MOST_TABLES = 9_999
LARGEST_URN = 10**9  # NumPy's limit for a hypergeometric draw
TIE = 1e-7  # values of G this close are the same but for rounding

type Method = Literal["chi-square", "exact", "simulated"]


class IndependenceTest(NamedTuple):
    g: float
    df: int
    p_value: float
    method: Method
    tables: int = 0  # how many were simulated


class Margins(NamedTuple):
    """The positive totals of one stratum, in rising order."""

    rows: tuple[float, ...]
    columns: tuple[float, ...]

    @property
    def expected(self) -> Array:
        return np.outer(self.rows, self.columns) / sum(self.rows)

    @property
    def df(self) -> int:
        return (len(self.rows) - 1) * (len(self.columns) - 1)

    @property
    def bias(self) -> float:
        """Williams's approximation to E[G] − df."""
        n = sum(self.rows)
        return (n * np.sum(1 / np.array(self.rows)) - 1) * (n * np.sum(1 / np.array(self.columns)) - 1) / (6 * n)


def independence_test(table: Array) -> IndependenceTest:
    """The test for counts (row, column, stratum). The same table always gives the same p-value, in any order.

    A stratum in which r and c levels occur has (r − 1)(c − 1) degrees of freedom. With none at all, the data cannot
    speak against independence, and the p-value is 1.
    """
    tables = [stratum for stratum in np.moveaxis(table, -1, 0) if stratum.any() and _margins(stratum).df]
    if not tables:
        return IndependenceTest(0.0, 0, 1.0, "exact")
    g = sum(map(_g, tables))
    strata = sorted(map(_margins, tables))
    df = sum(margins.df for margins in strata)
    if _chi_square_holds(strata, df) or (table % 1).any():  # fractions of a row cannot be dealt
        return IndependenceTest(g, df, float(chdtrc(df, g)), "chi-square")
    if df == 1:
        return IndependenceTest(g, df, _exact_p_value(g, strata[0]), "exact")
    cells = sum(margins.expected.size for margins in strata)
    count = min(MOST_TABLES, max(FEWEST_TABLES, CELLS_SIMULATED // cells - 1))
    rng = np.random.default_rng(0)
    simulated = sum(_simulated_g(margins, count, rng) for margins in strata)
    return IndependenceTest(g, df, (1 + int(np.sum(simulated >= g - TIE))) / (1 + count), "simulated", count)


def _g(table: Array) -> float:
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return max(2 * float(kl_div(table, expected).sum()), 0.0)


def _margins(table: Array) -> Margins:
    """The margins in a standard order, which no reordering or transposing of the table changes."""
    totals = (np.sort(table.sum(axis)) for axis in (0, 1))
    return Margins(*sorted(tuple(total[total > 0].tolist()) for total in totals))


def _chi_square_holds(strata: list[Margins], df: int) -> bool:
    """Cochran's rule is not enough, for in a table of many cells their small biases add up."""
    least = min(margins.expected.min() for margins in strata)
    bias = sum(margins.bias for margins in strata)
    return bool(least >= LEAST_EXPECTED and bias <= LARGEST_BIAS * np.sqrt(2 * df))


def _exact_p_value(g: float, margins: Margins) -> float:
    """For a 2 × 2 table. Its first cell decides the others, and the chance of a table is proportional to 1/Π cell!."""
    (row, other_row), (column, _) = margins
    first = np.arange(min(row, column) + 1)
    cells = np.array([first, row - first, column - first, other_row - column + first])
    chances = softmax(-gammaln(cells + 1).sum(axis=0))
    all_g = 2 * kl_div(cells, margins.expected.reshape(4, 1)).sum(axis=0)
    return min(float(chances[all_g >= g - TIE].sum()), 1.0)


def _simulated_g(margins: Margins, count: int, rng: np.random.Generator) -> Array:
    """G for `count` random tables with these margins, all filled together, one cell at a time."""
    g = np.zeros(count)
    undealt = np.repeat(np.array(margins.columns, dtype=np.int64)[:, None], count, axis=1)  # (column, table)
    for total, expected in zip(margins.rows, margins.expected, strict=True):
        wanted = np.full(count, int(total))
        in_later_columns = undealt.sum(axis=0)
        for column, in_column in enumerate(undealt):
            in_later_columns -= in_column
            cell = _hypergeometric(in_column, in_later_columns, wanted, rng)
            g += 2 * kl_div(cell, expected[column])
            wanted -= cell
            undealt[column] -= cell
    return g


def _hypergeometric(good: np.ndarray, bad: np.ndarray, drawn: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How many good balls are among those drawn. For a vast urn, a binomial with the same mean and variance."""
    balls = good + bad
    if balls.max() < LARGEST_URN:
        return rng.hypergeometric(good, bad, drawn)
    share, fraction = good / balls.clip(1), drawn / balls.clip(1)
    p = (1 - (1 - share) * (1 - fraction)).clip(1e-300, 1)
    trials = np.ceil(drawn * share / p - 1e-6).clip(1)
    return rng.binomial(trials.astype(np.int64), (drawn * share / trials).clip(0, 1)).clip(
        np.maximum(drawn - bad, 0), np.minimum(good, drawn)
    )
