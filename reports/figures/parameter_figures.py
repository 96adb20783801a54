"""Figures of the parameters and of the computation. `draws` maps a parameter's name to an array (chain, draw)."""

from collections.abc import Mapping, Sequence

import numpy as np

from reports.figures.canvas import DATA, MLE, POSTERIOR, PRIOR
from reports.figures.labels import label
from reports.figures.panels import Panel, arviz_on, dataset, panel, small_axes

type Draws = Mapping[str, np.ndarray]

RANK_DRAWS = 500  # of each chain


def gap_bars(names: Sequence[str], pull: np.ndarray, averaging: np.ndarray, error: np.ndarray) -> Panel:
    """Each parameter's way from the MLE to the posterior mean, and the Monte Carlo error of its end."""
    axes = small_axes(0.55 + 0.48 * len(names), "posterior standard deviations", width=4.4)
    total = pull + averaging
    y = -np.arange(len(names))
    axes.barh(y + 0.11, pull, 0.2, color=PRIOR)
    axes.barh(y - 0.11, averaging, 0.2, left=pull, color=POSTERIOR)
    axes.errorbar(total, y - 0.11, xerr=2 * error, fmt="o", color="black", markersize=3.5, linewidth=1)
    axes.vlines(np.zeros(len(y)), y - 0.3, y + 0.27, color=DATA, linewidth=0.8)
    for height, name in zip(y, names, strict=True):
        axes.text(0, height + 0.33, label(name, 52), transform=axes.get_yaxis_transform(), fontsize=9)
    limit = 1.1 * max(0.25, np.abs(pull).max(), (np.abs(total) + 2 * error).max())
    axes.set(xlim=(-limit, limit), ylim=(y[-1] - 0.4, 0.7))
    return panel("", axes)


def ranks(draws: Draws) -> list[Panel]:
    """A rank plot for each parameter."""
    from arviz_plots import plot_rank

    # A lone chain is compared with itself, half against half.
    chains = [d if len(d) > 1 else d[:, : d.size // 2 * 2].reshape(2, -1) for d in draws.values()]
    chains = [d[:8, :: -(-d.shape[1] // RANK_DRAWS)] for d in chains]
    data = dataset(chains, "chain", "draw")
    axes = [small_axes(1.6, "fractional rank", "Δ ECDF") for _ in chains]
    colours = ["#08306b", POSTERIOR, "#56B4E9", "#888888"]
    visuals = {"title": False, "xlabel": False, "remove_axis": False, "ecdf_lines": {"width": 1}}
    with arviz_on(axes, data, aes={"color": ["chain"], "overlay": ["chain"]}, color=colours) as on:
        plot_rank(data, thin=False, envelope_prob=0.999, visuals=visuals, **on)
    for text in [text for one in axes for text in one.texts]:
        text.remove()  # a p-value to two decimals, which ArviZ has no switch for
    return [panel(name, one) for name, one in zip(draws, axes, strict=True)]


def solver_path(title: str, step: str, shortfall: np.ndarray) -> Panel:
    """How far a solver was from the best value after each step, on a logarithmic scale."""
    axes = small_axes(1.8, step, "log10")
    steps = np.flatnonzero(shortfall > 0)
    axes.plot(steps, np.log10(shortfall[steps]), "o--" if len(steps) < 40 else "--", color=MLE, markersize=3.5)
    axes.locator_params(axis="x", integer=True, min_n_ticks=2)
    return panel(title, axes)
