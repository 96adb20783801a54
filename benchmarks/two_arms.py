"""The coverage and the false alarms of the comparison of two arms, summed exactly over every pair of counts.

python -m benchmarks.two_arms
"""

import itertools

import numpy as np
from scipy import stats

from mle_reference.hypotheses.binomial_tests import Binomial, TwoSamples
from mle_reference.hypotheses.rates import Ratio

DESIGNS = [(10, 10, 0.1), (20, 20, 0.5), (50, 50, 0.05), (10, 1000, 0.01), (100, 100, 0.2), (2000, 2000, 0.002)]
RATIO = 1.5  # of the first arm's rate to the second's, for the coverage


def samples(n1: int, n2: int, p1: float, p2: float) -> list[tuple[float, Binomial, Binomial]]:
    """Every pair of counts that is not negligible, with its probability."""
    first, second = (stats.binom.pmf(np.arange(n + 1), n, p) for n, p in ((n1, p1), (n2, p2)))
    likely = itertools.product(np.flatnonzero(first > 1e-7).tolist(), np.flatnonzero(second > 1e-7).tolist())
    return [(first[k1] * second[k2], Binomial(k1, n1), Binomial(k2, n2)) for k1, k2 in likely]


def holds(ends: tuple[float, float], truth: float) -> bool:
    return bool(ends[0] <= truth <= ends[1])


def wald_interval(first: Binomial, second: Binomial) -> tuple[float, float]:
    difference = TwoSamples(first, second)
    half_width = 1.959964 * np.nan_to_num(difference.se)
    return difference.estimate - half_width, difference.estimate + half_width


def main() -> None:
    print("| Rows in the arms | Control's rate | Our p ≤ 0.05 | Wald's difference | Our difference | Our ratio |")
    print("| --- | --- | --- | --- | --- | --- |")
    for n1, n2, p in DESIGNS:
        alarms = sum(chance for chance, *pair in samples(n1, n2, p, p) if TwoSamples(*pair).p_value(0) <= 0.05)
        coverage = np.zeros(3)
        for chance, *pair in samples(n1, n2, RATIO * p, p):
            of_differences = [wald_interval(*pair), TwoSamples(*pair).interval(0.95)]
            hits = [holds(ends, (RATIO - 1) * p) for ends in of_differences]
            coverage += chance * np.array([*hits, holds(Ratio(*pair).interval(0.95), RATIO)])
        print(f"| {n1:,} and {n2:,} | {p:g} | " + " | ".join(f"{share:.1%}" for share in (alarms, *coverage)) + " |")


if __name__ == "__main__":
    main()
