"""How often each test finds dependence in tables that are independent by construction.

python -m benchmarks.table_tests [WORD…] [--runs 200]
"""

import argparse
import time

import numpy as np
from scipy.special import chdtrc

from mle_reference.uncertainty.independence import independence_test
from ppl_models.summaries.independence import default_factor, gunel_dickey

LEVEL = 0.05
STRONG_FACTOR = 10


def even(levels: int) -> np.ndarray:
    return np.full(levels, 1 / levels)


def falling(levels: int) -> np.ndarray:
    """Zipf's law: the k-th level is 1/k as common as the first."""
    shares = 1 / np.arange(1, levels + 1)
    return shares / shares.sum()


# The shares of the rows, of the columns and of the strata, and the number of observations.
DESIGNS = {
    "2 × 2, 20 rows": (even(2), even(2), even(1), 20),
    "2 × 2, 60 rows": (even(2), even(2), even(1), 60),
    "2 × 2, 1,000 rows, 1% events": (even(2), np.array([0.99, 0.01]), even(1), 1000),
    "3 × 4, 300 rows": (even(3), falling(4), even(1), 300),
    "2 × 2 in 20 strata, 200 rows": (even(2), even(2), even(20), 200),
    "10 × 10, 200 rows": (even(10), even(10), even(1), 200),
    "10 × 10, 200 rows, uneven margins": (falling(10), falling(10), even(1), 200),
    "10 × 10, 4,000 rows": (even(10), even(10), even(1), 4000),
    "30 × 30, 2,000 rows": (even(30), even(30), even(1), 2000),
}


def measure(name: str, runs: int) -> list[str]:
    *shares, size = DESIGNS[name]
    p = np.einsum("i,j,k->ijk", *shares)
    tables = np.random.default_rng(0).multinomial(size, p.ravel(), runs).reshape(runs, *p.shape).astype(float)
    start = time.process_time()
    tests = [independence_test(table) for table in tables]
    seconds = (time.process_time() - start) / runs
    factors = [default_factor(table, test.method != "chi-square") for table, test in zip(tables, tests, strict=True)]
    shares_found = [
        np.mean([chdtrc(test.df, test.g) <= LEVEL for test in tests]),
        np.mean([test.p_value <= LEVEL for test in tests]),
        np.mean([gunel_dickey(table) > np.log(STRONG_FACTOR) for table in tables]),
        np.mean([factor.log_factor > np.log(STRONG_FACTOR) for factor in factors]),
    ]
    methods = ", ".join(sorted({test.method for test in tests}))
    return [name, *(f"{share:.1%}" for share in shares_found), methods, f"{1000 * seconds:.0f} ms"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("words", nargs="*", metavar="WORD", help="only the tables whose name holds one of these")
    arguments = parser.parse_args()
    print(
        "| table | chi-square's p ≤ 0.05 | our p ≤ 0.05 | Gunel and Dickey's over 10 | ours over 10 | method | time |"
    )
    for name in DESIGNS:
        if not arguments.words or any(word in name for word in arguments.words):
            print("|", " | ".join(measure(name, arguments.runs)), "|", flush=True)


if __name__ == "__main__":
    main()
