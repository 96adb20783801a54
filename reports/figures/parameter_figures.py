"""Figures of the parameters and of the computation. `draws` maps a parameter's name to an array (chain, draw)."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from reports.core.results import ParameterRow
from reports.figures.canvas import DATA, MLE, POSTERIOR, PRIOR
from reports.figures.labels import label
from reports.figures.panels import Panel, arviz_on, dataset, panel, small_axes

type Draws = Mapping[str, np.ndarray]

RANK_DRAWS = 500  # of each chain
BARE = {"title": False, "remove_axis": False, "point_estimate_text": False}


def intervals(rows: Sequence[ParameterRow], draws: Draws, level: float) -> list[Panel]:
    """Each parameter on its own axis: the confidence interval, under the credible interval and the density."""
    axes = {row.name: small_axes(1.05 if draws else 0.7) for row in rows}
    if sampled := [name for name in axes if name in draws]:
        from arviz_plots import plot_dist

        data = dataset([draws[name] for name in sampled], "chain", "draw")
        line, point = {"color": POSTERIOR, "width": 2.2, "alpha": 1}, {"color": POSTERIOR, "size": 32}
        visuals = BARE | {"dist": False, "credible_interval": line, "point_estimate": point}
        with arviz_on([axes[name] for name in sampled], data) as on:
            plot_dist(data, ci_prob=level, ci_kind="eti", point_estimate="mean", visuals=visuals, **on)
    for row in rows:
        one = axes[row.name]
        _confidence_interval(one, row)
        if row.name in draws:
            _density(one, draws[row.name].ravel(), level)
        if row.robust_low is not None and row.robust_high is not None:
            one.plot([row.robust_low, row.robust_high], [-0.85] * 2, "|-", color="black", linewidth=1.4)
        one.set_ylim(-0.8 if row.robust_low is None else -1.2, 1.05 if draws else -0.1)
        if one.dataLim.x0 < 0 < one.dataLim.x1:
            one.axvline(0, color=DATA, linewidth=0.6, linestyle=":", zorder=0)
    return [panel(name, one) for name, one in axes.items()]


def _confidence_interval(axes: Axes, row: ParameterRow) -> None:
    if row.ci_low is not None and row.ci_high is not None:
        axes.plot([row.ci_low, row.ci_high], [-0.42] * 2, "|--", color=MLE, linewidth=1.8)
    if row.mle is not None:
        axes.plot(row.mle, -0.42, "D", color=MLE, markersize=5.5)
    elif row.firth is not None:
        axes.plot(row.firth, -0.42, "D", color=MLE, markersize=5.5, markerfacecolor="white")


def _density(axes: Axes, draws: np.ndarray, level: float) -> None:
    """Draw the posterior's density. Its far tails are left out, or a few draws would set the scale."""
    from arviz_stats.base import array_stats

    lowest, cri_low, cri_high, highest = np.quantile(draws, [0.002, (1 - level) / 2, (1 + level) / 2, 0.998])
    half_width = (cri_high - cri_low) / 2
    low, high = max(lowest, cri_low - half_width), min(highest, cri_high + half_width)
    kept = draws[(draws >= low) & (draws <= high)]
    if len(np.unique(kept)) > 10:
        grid, density, _ = array_stats.kde((kept - low) / (high - low), grid_len=128, bw="scott")
        axes.fill_between(low + grid * (high - low), density / density.max(), color=POSTERIOR, alpha=0.2, linewidth=0)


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


def prior_against_posterior(prior: Draws, draws: Draws) -> list[Panel]:
    """A panel for each parameter, with both distribution functions. They stay readable when one is far the wider."""
    from arviz_plots import plot_dist

    axes = [small_axes(1.6, y="cumulative") for _ in prior]
    windows = [_window(values, draws[name]) for name, values in prior.items()]
    for source, style in ((prior, {"color": PRIOR, "linestyle": "-."}), (draws, {"color": POSTERIOR})):
        arrays = [source[name].clip(*beyond(window)) for name, window in zip(prior, windows, strict=True)]
        data = dataset(arrays, "chain", "draw")
        visuals = BARE | {"dist": style, "credible_interval": False, "point_estimate": False}
        with arviz_on(axes, data) as on:
            plot_dist(data, kind="ecdf", visuals=visuals, **on)
    for one, (low, high) in zip(axes, windows, strict=True):
        one.set(xlim=(low - 0.02 * (high - low), high + 0.02 * (high - low)), ylim=(0, 1.03))
    return [panel(name, one) for name, one in zip(prior, axes, strict=True)]


def _window(prior: np.ndarray, posterior: np.ndarray) -> tuple[float, float]:
    """The range to show: the posterior, the prior's median, and as much of the prior's bulk as leaves room for both."""
    low, high = np.quantile(posterior, [0.002, 0.998])
    prior_low, median, prior_high = np.quantile(prior, [0.05, 0.5, 0.95])
    room = 10 * (high - low)
    return min(low, median, max(prior_low, low - room)), max(high, median, min(prior_high, high + room))


def beyond(window: tuple[float, float]) -> tuple[float, float]:
    """Limits just out of sight. Clipping to them leaves a distribution function unchanged within the window."""
    low, high = window
    return low - 0.05 * (high - low), high + 0.05 * (high - low)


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
