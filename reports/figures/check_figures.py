"""Figures of the real data against data simulated from the model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reports.figures.canvas import DATA, MLE
from reports.figures.labels import label
from reports.figures.panels import Panel, arviz_on, dataset, panel, small_axes
from reports.figures.parameter_figures import beyond
from reports.inputs import Column

CURVES = 15
MOST_LEVELS = 10
MOST_CLASSES = 6
BAND = 0.9
CALIBRATION_SETS = 200


def predictive(outcomes: dict[Column, np.ndarray], colour: str, kind: str) -> list[Panel]:
    """A panel for each column, from arrays (set, row) with the real data first. `kind` is "kde" or "ecdf"."""
    numeric = {column: sets[: CURVES + 1] for column, sets in outcomes.items() if not column.levels}
    curves = dict(zip(numeric, _curves(list(numeric.values()), colour, kind), strict=True)) if numeric else {}
    return [
        panel(column.name, curves[column] if column in curves else _shares(column.levels or (), sets, colour))
        for column, sets in outcomes.items()
    ]


def _curves(columns: list[np.ndarray], colour: str, kind: str) -> list[Any]:
    from arviz_plots import plot_ppc_dist
    from xarray import DataTree

    axes = [small_axes(1.6, y="cumulative" if kind == "ecdf" else None) for _ in columns]
    if kind == "ecdf":
        for i, sets in enumerate(columns):
            low, high = np.quantile(sets[1:], [0.02, 0.98])
            window = min(low, sets[0].min()), max(high, sets[0].max())
            columns[i] = sets.clip(*beyond(window))
            axes[i].set(xlim=window, ylim=(0, 1.03))
    simulated = dataset([sets[1:] for sets in columns], "draw", "row")
    tree = DataTree.from_dict({"simulated": simulated, "observed_data": dataset([sets[0] for sets in columns], "row")})
    visuals = {"title": False, "remove_axis": False, "predictive_dist": {"color": colour, "width": 0.8, "alpha": 0.4}}
    visuals |= {"observed_dist": {"color": "black", "width": 1.6}}
    estimate = {"npoints": 100} if kind == "ecdf" else {"grid_len": 128, "bw": "silverman"}
    options = {"stats": {"predictive_dist": estimate, "observed_dist": dict(estimate)}, "visuals": visuals}
    with arviz_on(axes, simulated.stack(sample=["draw"]), aes={"overlay_ppc": ["sample"]}) as on:
        plot_ppc_dist(tree, group="simulated", sample_dims=["draw"], kind=kind, num_samples=CURVES, **options, **on)
    return axes


def _shares(levels: Sequence[str], sets: np.ndarray, colour: str) -> Any:
    from arviz_stats.base import array_stats

    shares = np.array([np.bincount(codes, minlength=len(levels)) for codes in sets.astype(int)]) / sets.shape[1]
    shown = np.sort(np.argsort(-shares[0], kind="stable")[:MOST_LEVELS])
    which = f" ({len(shown)} commonest of {len(levels):,} levels)" if len(shown) < len(levels) else ""
    axes = small_axes(0.6 + 0.3 * len(shown), f"share of rows{which}")
    y = -np.arange(len(shown))
    axes.hlines(y, *array_stats.eti(shares[1:, shown].T, BAND).T, color=colour, linewidth=6, alpha=0.5)
    axes.plot(shares[0, shown], y, "o", color="black", markersize=4)
    for height, level in zip(y, shown, strict=True):
        axes.text(0, height + 0.22, label(levels[level], 40), transform=axes.get_yaxis_transform(), fontsize=8.5)
    axes.set(xlim=(0, None), ylim=(y[-1] - 0.4, 0.8))
    return axes


def residuals(name: str, fitted: np.ndarray, errors: np.ndarray) -> Panel:
    axes = small_axes(1.9, "fitted value", "residual")
    axes.plot(fitted, errors, ".", color=DATA, markersize=5, alpha=0.5, markeredgewidth=0)
    axes.axhline(0, color=MLE, linestyle="--", linewidth=1)
    return panel(f"{name}: least-squares residuals", axes)


def calibration(target: Column, y: np.ndarray, p: np.ndarray, colour: str, rng: np.random.Generator) -> list[Panel]:
    """A reliability diagram of each class against the rest, from its predicted probabilities p (row, class).

    ArviZ takes simulated outcomes in place of probabilities, so these are stratified to keep their means true.
    """
    from arviz_plots import plot_ppc_pava
    from xarray import DataTree

    classes = target.levels or ()
    shown = [1] if len(classes) == 2 else list(range(len(classes)))[:MOST_CLASSES]
    strata = rng.permuted(np.tile(np.arange(CALIBRATION_SETS)[:, None], len(p)), axis=0)
    uniform = (strata + rng.random(len(p))) / CALIBRATION_SETS
    simulated = dataset([(uniform < p[:, k])[None].astype(float) for k in shown], "chain", "draw", "row")
    observed = dataset([(y == k).astype(float) for k in shown], "row")
    tree = DataTree.from_dict({"posterior_predictive": simulated, "observed_data": observed})
    axes = [small_axes(2.3, "predicted probability", "observed frequency") for _ in shown]
    visuals: dict[str, Any] = dict.fromkeys(("title", "xlabel", "ylabel"), False)
    visuals |= {"lines": {"color": "black"}, "credible_interval": {"color": colour, "linewidth": 0}}
    with arviz_on(axes, observed) as on:
        plot_ppc_pava(tree, ci_prob=BAND, visuals=visuals, **on)
    return [panel(f"Calibration of P({target.name} = {classes[k]})", one) for k, one in zip(shown, axes, strict=True)]
