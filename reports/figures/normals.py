"""Normal distributions, alone or one for each group: ellipses and decision boundaries, or densities in one column."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from mle_reference import mvnormal
from mle_reference.numerics import normal_densities
from mle_reference.numerics.probabilities import log, normalise_logs
from reports.core.parameters import Values, thinned
from reports.core.wording import listed
from reports.figures import boundaries, density, responsibilities
from reports.figures.labels import label
from reports.figures.sheet import MLE, POSTERIOR, Sheet, strokes, varied
from reports.inputs import Column

MOST_NAMES = 30
THIN_ELLIPSES = 24


class Normals(NamedTuple):
    """A normal distribution for each group, in each of several draws."""

    weight: np.ndarray  # (draw, group)
    mu: np.ndarray  # (draw, group, column)
    variance: np.ndarray  # (draw, group, column)
    cov: np.ndarray | None = None  # (draw, group, column, column); None if the columns are independent

    @classmethod
    def correlated(cls, weight: np.ndarray, mu: np.ndarray, cov: np.ndarray) -> "Normals":
        return cls(weight, mu, cov.diagonal(axis1=-2, axis2=-1), cov)

    def marginal(self, columns: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The means and covariances of some columns alone."""
        if self.cov is None:
            return self.mu[..., columns], self.variance[..., columns, None] * np.eye(len(columns))
        return self.mu[..., columns], self.cov[..., np.array(columns)[:, None], columns]

    def log_joint(self, columns: Sequence[int], points: np.ndarray) -> np.ndarray:
        """log p(point, group) as (draw, group, point), for points in those columns alone."""
        return log(self.weight)[..., None] + normal_densities.multivariate(points, *self.marginal(columns))


type AsNormals = Callable[[Values], Normals]  # from a model's draws


def draw(
    sheet: Sheet,
    columns: dict[str, np.ndarray],
    as_normals: AsNormals,
    groups: Sequence[str] = (),
    y: np.ndarray | None = None,
    other_features: bool = False,
    shares_of: Callable[[np.ndarray], np.ndarray | None] | None = None,
    pictured: Sequence[Column] = (),
) -> None:
    """`y` holds each row's group, if that is seen. `other_features` are drawn by the caller, on the same sheet.

    If the groups are hidden, `shares_of` gives the responsibilities (row, group) of the rows at some positions.
    `pictured` are the one or two columns that the user chose.
    """
    names = list(columns)
    chosen = [names.index(column.name) for column in pictured]
    if len(names) == 1 or len(chosen) == 1:
        _one_column(sheet, columns, chosen[0] if chosen else 0, as_normals, groups)
        return
    fitted = sheet.draws or sheet.mle
    if chosen:
        pairs = [(chosen[0], chosen[1])]
    elif len(groups) > 1:
        pairs = [_most_separated_pair(as_normals(fitted)) if fitted else (0, 1)]
    else:
        pairs = list(itertools.combinations(range(min(len(names), 3)), 2))
    rows = sheet.sample(len(pairs) + 1 if other_features else len(pairs))
    X = np.column_stack([values[rows] for values in columns.values()])
    shares = shares_of(rows) if shares_of else None
    alone = len(pairs) == 1
    for axes, pair in zip(sheet.panels(len(pairs), 3.2 if alone else 2.3), pairs, strict=True):
        if shares is None:
            boundaries.points(sheet, axes, X[:, pair], groups, None if y is None else y[rows])
        else:
            responsibilities.points(axes, X[:, pair], shares)
            sheet.sentences.append(
                "Each point's colour mixes the groups' colours by its responsibilities, the probabilities that it "
                "came from each group."
            )
        _ellipses(sheet, axes, as_normals, pair, groups, THIN_ELLIPSES // len(pairs))
        if y is not None and len(groups) <= boundaries.MOST_BOUNDED and _boundaries(sheet, axes, as_normals, pair):
            basis = " from these two columns alone" if other_features or len(names) > 2 else ""
            sheet.sentences.append(f"The lines between the classes are where the decision{basis} changes.")
        most = 34 if alone else 24
        axes.set(xlabel=label(names[pair[0]], most), ylabel=label(names[pair[1]], most))
        axes.locator_params(nbins=6 if alone else 4)
    sheet.sentences[:0] = _opening_sentences(sheet)
    if not chosen and len(shown := {j for pair in pairs for j in pair}) < len(names):
        which = "two in which the groups' means differ most" if len(groups) > 1 and fitted else f"first {len(shown)}"
        sheet.sentences.append(
            f"Of the {len(names):,} numeric columns, these are the {which}; --picture chooses others."
        )


def _opening_sentences(sheet: Sheet) -> list[str]:
    if not sheet.has_fit:
        return ["The rows, two columns at a time."]
    sentences = [f"Each ellipse holds {sheet.percent} of a fitted normal."]
    if sheet.draws:
        sentences.append("The posterior's bold line is at its mean, and its faint lines are single draws.")
    return sentences


def _most_separated_pair(normals: Normals) -> tuple[int, int]:
    """The two columns whose variance between the groups is largest, against that within them."""
    weight, mu = normals.weight.mean(axis=0), normals.mu.mean(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = weight @ (mu - weight @ mu) ** 2 / (weight @ np.nan_to_num(normals.variance.mean(axis=0)))
    first, second = sorted(np.argsort(-ratio, kind="stable")[:2].tolist())
    return first, second


def _one_column(
    sheet: Sheet, columns: dict[str, np.ndarray], j: int, as_normals: AsNormals, groups: Sequence[str]
) -> None:
    def curves(draws: Values, grid: np.ndarray) -> np.ndarray:
        return np.exp(as_normals(draws).log_joint([j], grid[:, None]))

    fitted = sheet.draws or sheet.mle
    centres = as_normals(fitted).mu.mean(axis=0)[:, j] if fitted else None
    axes = density.draw(sheet, *list(columns.items())[j], curves, centres)
    if centres is not None and len(groups) > 1:
        sheet.sentences.append("Thin lines are the groups, each scaled by its weight.")
        peaks = curves(fitted, centres).mean(axis=0).diagonal()
        _name(axes, groups, np.column_stack([centres, np.nan_to_num(peaks) / 2]))


def _ellipses(
    sheet: Sheet, axes: Axes, as_normals: AsNormals, pair: Sequence[int], groups: Sequence[str], thin: int
) -> None:
    centres = None
    if sheet.mle:
        mu, cov = as_normals(sheet.mle).marginal(pair)
        outlines = ellipse_outlines(mu, cov, sheet.level)
        centres = mu[0]
        if sheet.has_mle(outlines):
            axes.plot(*strokes(outlines), **MLE)
            if lacking := [groups[k] for k in np.flatnonzero(np.isnan(outlines).any(axis=(1, 2))).tolist()]:
                sheet.sentences.append(f"Maximum likelihood has no ellipse for {listed(lacking)}.")
    if sheet.draws:
        mu, cov = as_normals(sheet.draws).marginal(pair)
        centres = mu.mean(axis=0)
        axes.plot(*strokes(ellipse_outlines(centres, cov.mean(axis=0), sheet.level)), **POSTERIOR)
        axes.autoscale_view()
        axes.set_autoscale_on(False)
        step = -(-len(mu) // max(thin // len(centres), 1))
        faint = strokes(ellipse_outlines(mu[::step], cov[::step], sheet.level))
        axes.plot(*faint, **varied(POSTERIOR, linewidth=0.6, alpha=0.3))
    if centres is not None and len(groups) > 1 and not sheet.key:
        _name(axes, groups, centres)


def ellipse_outlines(mu: np.ndarray, cov: np.ndarray, level: float) -> np.ndarray:
    """The ellipses that hold `level` of each normal, as (ellipse, point, 2).

    The squared Mahalanobis distance is chi-square on two degrees of freedom.
    """
    mu, cov = mu.reshape(-1, 1, 2), cov.reshape(-1, 2, 2)
    angle = np.linspace(0, 2 * np.pi, 49)
    shift = np.arccos(mvnormal.correlation(cov)[:, 0, 1, None])
    unit = np.stack(np.broadcast_arrays(np.cos(angle), np.cos(angle + shift)), axis=-1)
    return mu + np.sqrt(-2 * np.log1p(-level)) * mvnormal.standard_deviations(cov)[:, None] * unit


def _boundaries(sheet: Sheet, axes: Axes, as_normals: AsNormals, pair: Sequence[int]) -> bool:
    """Draw each fit's decision boundaries, and return whether any is in view."""
    points = boundaries.grid(axes)
    drawn = False
    for draws, style in ((sheet.mle, MLE), (sheet.draws, POSTERIOR)):
        if draws:
            _, scores = normalise_logs(as_normals(thinned(draws, 100)).log_joint(pair, points))
            if np.isfinite(scores).all():
                drawn |= boundaries.draw(axes, points, scores, varied(style, linewidth=1.1))
    return drawn


def _name(axes: Axes, groups: Sequence[str], places: np.ndarray) -> None:
    """A name that would cover an earlier one moves up until it is clear."""
    names = [label(name, 16) for name in groups[:MOST_NAMES]]
    spots = places.copy()
    room = np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1) * [0.019 * max(map(len, names)), 0.07]
    style: dict[str, Any] = {
        "ha": "center",
        "va": "center",
        "size": 10,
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
