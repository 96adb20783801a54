"""Simulated tables for the benchmarks."""

import numpy as np
import pandas as pd

MIXTURE_MEANS = np.array([[0.0, 0.0], [3.0, 3.0], [6.0, -1.0]])


def regression_table(model: str, rows: int, columns: int, seed: int = 0) -> tuple[pd.DataFrame, str]:
    """Correlated predictors on different scales, a response y, and the formula."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    signal = Z @ rng.normal(0, 1 / np.sqrt(columns), columns) - 0.5
    table = pd.DataFrame(Z * rng.uniform(0.5, 3, columns) + 1, columns=[f"x{j}" for j in range(columns)]).round(5)
    noisy = (signal + rng.normal(size=rows)).round(5)
    y = noisy if model == "linear" else (signal + rng.logistic(size=rows) > 0).astype(int)
    if model == "poisson":
        y = rng.poisson(np.exp(signal / 2))
    if model == "softmax":
        third = Z @ rng.normal(0, 1 / np.sqrt(columns), columns)
        y = (np.column_stack([np.zeros(rows), signal, third]) + rng.gumbel(size=(rows, 3))).argmax(axis=1)
    return table.assign(y=y), "y ~ " + " + ".join(table.columns)


def mixture_table(rows: int, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    k = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    roots = np.array([[[1, 0], [0.5, 0.8]], [[0.7, 0], [-0.3, 1]], [[1.2, 0], [0, 0.6]]])
    return pd.DataFrame(MIXTURE_MEANS[k] + (roots[k] @ rng.normal(size=(rows, 2, 1)))[..., 0], columns=["a", "b"])
