"""Normal distributions, alone or one for each group: ellipses and decision boundaries, or densities in one column."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from mle_reference import categorical, mvnormal
from mle_reference.numerics import normal_densities
from reports.core.parameters import Values, thinned
from reports.core.wording import listed
from reports.figures import density
from reports.figures.sheet import MLE, POINTS, POSTERIOR, Sheet, label, strokes, varied

# Shades and shapes for classes. Orange and blue are the two fits'.
CLASSES = [("#444444", "o"), ("#009E73", "^"), ("#CC79A7", "s"), ("#B8A000", "D"), ("#999999", "v"), ("#882255", "P")]
MOST_NAMES = 30
MOST_BOUNDED = 12  # classes, for decision boundaries
THIN_ELLIPSES = 24
GRID = 60


class Normals(NamedTuple):
    weight: np.ndarray  # (draw, group)
    mu: np.ndarray  # (draw, group, column)
    cov: np.ndarray  # (draw, group, column, column)

    @classmethod
    def of(cls, draws: Values, columns: Sequence[int]) -> "Normals":
        """The distribution of some columns alone, which for a normal is read off its mean and covariance."""
        mu = draws["mu"][..., columns]
        if "sigma" in draws:
            cov = draws["sigma"][..., columns, None] ** 2 * np.eye(len(columns))
        elif "cov" in draws:
            cov = draws["cov"][..., np.array(columns)[:, None], columns]
        else:
            cov = np.full((*mu.shape, len(columns)), np.nan)
        if "weight" in draws:
            return cls(draws["weight"], mu, cov)
        return cls(np.ones((len(mu), 1)), mu[:, None], cov[:, None])

    def log_joint(self, points: np.ndarray) -> np.ndarray:
        """(draw, group, point)."""
        return categorical.log(self.weight)[..., None] + normal_densities.multivariate(points, self.mu, self.cov)


def draw(sheet: Sheet, columns: dict[str, np.ndarray], groups: Sequence[str] = (), y: np.ndarray | None = None) -> None:
    """`y` holds each row's group, if that is seen."""
    names, known = list(columns), sheet.draws or sheet.mle
    if len(names) == 1:
        _one_column(sheet, names[0], columns[names[0]], groups)
        return
    first_pairs = list(itertools.combinations(range(min(len(names), 3)), 2))
    pairs = [_telling_pair(known)] if len(groups) > 1 else first_pairs
    rows = sheet.sample(len(pairs) + ("p" in known))  # a table of probabilities will share the sheet
    X = np.column_stack([values[rows] for values in columns.values()])
    for axes, pair in zip(sheet.panels(len(pairs), 4.2 if len(pairs) == 1 else 2.6), pairs, strict=True):
        _points(sheet, axes, X[:, pair], groups, None if y is None else y[rows])
        _ellipses(sheet, axes, pair, groups, THIN_ELLIPSES // len(pairs))
        if y is not None and len(groups) <= MOST_BOUNDED:
            _boundaries(sheet, axes, pair)
        most = 45 if len(pairs) == 1 else 24
        axes.set(xlabel=label(names[pair[0]], most), ylabel=label(names[pair[1]], most))
        axes.locator_params(nbins=8 if len(pairs) == 1 else 4)
    ellipses = [f"Each ellipse holds {sheet.percent} of a fitted normal."] * sheet.has_fit
    ellipses += ["The posterior's bold line is at its mean, and its faint lines are single draws."] * bool(sheet.draws)
    sheet.sentences[:0] = ellipses or ["The rows, two columns at a time."]
    if len(shown := {j for pair in pairs for j in pair}) < len(names):
        which = "two in which the groups' means differ most" if len(groups) > 1 and known else f"first {len(shown)}"
        sheet.sentences.append(f"Of the {len(names):,} numeric columns, these are the {which}.")


def _telling_pair(draws: Values) -> tuple[int, int]:
    """The two columns whose variance between the groups is largest, against that within them."""
    if not draws:
        return 0, 1
    weight, mu = draws["weight"].mean(axis=0), draws["mu"].mean(axis=0)
    variance = draws["sigma"] ** 2 if "sigma" in draws else draws["cov"].diagonal(axis1=-2, axis2=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = weight @ (mu - weight @ mu) ** 2 / (weight @ np.nan_to_num(variance.mean(axis=0)))
    first, second = sorted(np.argsort(-ratio, kind="stable")[:2].tolist())
    return first, second


def _one_column(sheet: Sheet, name: str, x: np.ndarray, groups: Sequence[str]) -> None:
    def curves(draws: Values, grid: np.ndarray) -> np.ndarray:
        return np.exp(Normals.of(draws, [0]).log_joint(grid[:, None]))

    known = sheet.draws or sheet.mle
    centres = Normals.of(known, [0]).mu.mean(axis=0)[:, 0] if known else None
    axes = density.draw(sheet, name, x, curves, centres)
    if centres is not None and len(groups) > 1:
        sheet.sentences.append("Thin lines are the groups, each scaled by its weight.")
        peaks = curves(known, centres).mean(axis=0).diagonal()
        _name(axes, groups, np.column_stack([centres, np.nan_to_num(peaks) / 2]))


def _points(sheet: Sheet, axes: Axes, X: np.ndarray, groups: Sequence[str], y: np.ndarray | None) -> None:
    if y is None or len(groups) > len(CLASSES):
        axes.plot(*X.T, **POINTS)
        return
    for k, (name, (colour, marker)) in enumerate(zip(groups, CLASSES, strict=False)):
        (points,) = axes.plot(*X[y == k].T, **varied(POINTS, marker=marker, color=colour, alpha=0.7, ms=4.5))
        sheet.key[f" {label(name, 16)}" + " " * k] = points  # the spaces keep names apart that shorten alike


def _ellipses(sheet: Sheet, axes: Axes, pair: Sequence[int], groups: Sequence[str], thin: int) -> None:
    centres = None
    if sheet.mle:
        _, mu, cov = Normals.of(sheet.mle, pair)
        outlines, centres = _outlines(mu, cov, sheet.level), mu[0]
        if sheet.has_mle(outlines):
            axes.plot(*strokes(outlines), **MLE)
            if lacking := [groups[k] for k in np.flatnonzero(np.isnan(outlines).any(axis=(1, 2))).tolist()]:
                sheet.sentences.append(f"Maximum likelihood has no ellipse for {listed(lacking)}.")
    if sheet.draws:
        _, mu, cov = Normals.of(sheet.draws, pair)
        centres = mu.mean(axis=0)
        axes.plot(*strokes(_outlines(centres, cov.mean(axis=0), sheet.level)), **POSTERIOR)
        axes.autoscale_view()
        axes.set_autoscale_on(False)
        step = -(-len(mu) // max(thin // len(centres), 1))
        faint = strokes(_outlines(mu[::step], cov[::step], sheet.level))
        axes.plot(*faint, **varied(POSTERIOR, linewidth=0.6, alpha=0.3))
    if centres is not None and len(groups) > 1 and not sheet.key:
        _name(axes, groups, centres)


def _outlines(mu: np.ndarray, cov: np.ndarray, level: float) -> np.ndarray:
    """(ellipse, point, 2). The squared Mahalanobis distance is chi-square on two degrees of freedom."""
    mu, cov = mu.reshape(-1, 1, 2), cov.reshape(-1, 2, 2)
    angle, shift = np.linspace(0, 2 * np.pi, 49), np.arccos(mvnormal.correlation(cov)[:, 0, 1, None])
    unit = np.stack(np.broadcast_arrays(np.cos(angle), np.cos(angle + shift)), axis=-1)
    return mu + np.sqrt(-2 * np.log1p(-level)) * mvnormal.standard_deviations(cov)[:, None] * unit


def _boundaries(sheet: Sheet, axes: Axes, pair: Sequence[int]) -> None:
    x, y = np.meshgrid(np.linspace(*axes.get_xlim(), GRID), np.linspace(*axes.get_ylim(), GRID))
    points, drawn = np.column_stack([x.ravel(), y.ravel()]), False
    for draws, style in ((sheet.mle, MLE), (sheet.draws, POSTERIOR)):
        if draws:
            scores = categorical.normalise_logs(Normals.of(thinned(draws, 100), pair).log_joint(points))[1]
            drawn |= bool(np.isfinite(scores).all()) and _borders(axes, x, y, scores.reshape(-1, GRID, GRID), style)
    if drawn:
        alone = " from these two columns alone" * (len(sheet.comparison.model.predictors) > 2)
        sheet.sentences.append(f"The lines between the classes are where the decision{alone} changes.")


def _borders(axes: Axes, x: np.ndarray, y: np.ndarray, scores: np.ndarray, style: dict[str, Any]) -> bool:
    """Each class against the best of the later ones, wherever no earlier one beats both. So no line is drawn twice."""
    drawn = False
    for k in range(len(scores) - 1):
        margin = np.ma.masked_where(scores.argmax(axis=0) < k, scores[k] - scores[k + 1 :].max(axis=0))
        if margin.count() and margin.min() < 0 < margin.max():
            line = [style.get("linestyle", "-")]
            axes.contour(
                x, y, margin, [0], colors=style["color"], linestyles=line, linewidths=1.1, zorder=style["zorder"]
            )
            drawn = True
    return drawn


def _name(axes: Axes, groups: Sequence[str], places: np.ndarray) -> None:
    """A name that would cover an earlier one moves up until it is clear."""
    names, spots = [label(name, 16) for name in groups[:MOST_NAMES]], places.copy()
    room = np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1) * [0.012 * max(map(len, names)), 0.05]
    style: dict[str, Any] = {
        "ha": "center",
        "va": "center",
        "size": 9,
        "clip_on": True,
        "zorder": 5,
        "in_layout": False,
    }
    for k, name in enumerate(names):
        for x, y in spots[np.argsort(spots[:k, 1])]:
            if (np.abs(spots[k] - [x, y]) < room).all():
                spots[k, 1] = y + room[1]
        axes.text(
            spots[k, 0], spots[k, 1], name, bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}, **style
        )
