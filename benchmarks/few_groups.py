"""How often `multilevel`'s 95% confidence intervals hold the truth: python -m benchmarks.few_groups [REPLICATES].

Beside each coefficient's stands the usual interval: the MLE ± 1.96 standard errors, with tau and sigma taken as known.
"""

import sys

import numpy as np

from mle_reference import multilevel

SPREADS = (0.3, 1.0)  # tau, where sigma is 1
DESIGNS = {
    "3 groups of 10": {"sizes": [10] * 3},
    "6 groups of 5": {"sizes": [5] * 6},
    "6 groups of 2 to 40": {"sizes": [2, 3, 5, 8, 15, 40]},
    "20 groups of 1 to 10": {"sizes": [*range(1, 11)] * 2},
    "5 studies, se 0.1 to 1": {"se": [0.1, 0.5, 0.6, 0.8, 1.0]},
    "12 studies, se 0.3 to 0.8": {"se": np.linspace(0.3, 0.8, 12)},
}


def coverage(design: dict, tau: float, replicates: int, rng: np.random.Generator) -> np.ndarray:
    """The shares of hits: ours and the usual for the mean of all groups, ours for tau, and for a row of a new group."""
    se = np.array(design["se"]) if "se" in design else None
    sizes = design.get("sizes") or [1] * len(design["se"])
    group = np.repeat(np.arange(len(sizes)), sizes)
    X = np.ones((len(group), 1))
    hits = []
    for _ in range(replicates):
        y = multilevel.simulate(multilevel.Params(np.zeros(1), tau), X, group, rng, 1.0 if se is None else se)
        fit = multilevel.fit(X, y, group, se)
        found = multilevel.intervals(fit)
        usual_se = np.sum(1 / (fit.params.tau**2 + fit.params.sigma**2 / fit.groups.precision)) ** -0.5
        _, low, high = multilevel.prediction_interval(fit, X[:1], [-1])
        new_row = rng.normal(0, tau if se is not None else np.hypot(tau, 1))
        hits.append(
            [
                found["beta"].low[0] <= 0 <= found["beta"].high[0],
                abs(fit.params.beta[0]) <= 1.96 * usual_se,
                found["tau"].low <= tau <= found["tau"].high,
                low[0] <= new_row <= high[0],
            ]
        )
    return np.mean(hits, axis=0)


def main(replicates: int = 500) -> None:
    rng = np.random.default_rng(0)
    print("| Design | tau | The mean: ours | The mean: usual | tau | A new group |\n" + "| --- " * 6 + "|")
    for name, design in DESIGNS.items():
        for tau in SPREADS:
            shares = " | ".join(f"{share:.1%}" for share in coverage(design, tau, replicates, rng))
            print(f"| {name} | {tau:g} | {shares} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
