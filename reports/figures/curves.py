"""A regression's mean along its strongest predictors, with the others held at typical values."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from reports.core.wording import listed
from reports.figures.sheet import BAND, MLE, POINTS, POSTERIOR, Sheet, label, varied, whiskers
from reports.inputs import Column, Rows

if TYPE_CHECKING:
    from reports.models.regression import Regression

GRID = 100
MOST_PANELS = 2
MOST_LEVELS = 12
EVERY_ROW = Column("", ("all rows",))  # stands in for the predictor of a formula that has none


class Slices:
    """Design matrices in which one predictor varies, and each other is at its median or its commonest level."""

    def __init__(self, model: "Regression", rows: Rows) -> None:
        self.model, self.rows = model, rows
        self.typical = {column.name: _typical(column, rows.values[column.name]) for column in model.predictors}

    def along(self, *changes: tuple[Column, np.ndarray]) -> np.ndarray:
        """The rows for each (predictor, values), one after another."""
        ends = np.cumsum([len(x) for _, x in changes])
        values = {name: np.full(ends[-1], value, dtype=float) for name, value in self.typical.items()}
        for (column, x), end in zip(changes, ends, strict=True):
            values.get(column.name, np.empty(ends[-1]))[end - len(x) : end] = x
        return self.model.design.matrix(Rows(self.rows.columns, values, None, np.arange(ends[-1]), ends[-1], {}))

    def strongest(self, beta: np.ndarray) -> list[Column]:
        """By how much each moves the linear predictor over its own values."""
        columns = self.model.predictors
        if len(columns) <= MOST_PANELS:
            return columns or [EVERY_ROW]
        middles = (np.arange(20) + 0.5) * len(self.rows) // 20
        changes = [(column, np.sort(self.rows.values[column.name])[middles.astype(int)]) for column in columns]
        effects = (self.along(*changes) @ beta).reshape(len(columns), -1).std(axis=1)
        return [columns[j] for j in sorted(np.argsort(-effects, kind="stable")[:MOST_PANELS])]

    def held(self, column: Column) -> str:
        value = self.typical[column.name]
        return f"{column.name} = {column.levels[int(value)] if column.levels else f'{value:.6g}'}"


def _typical(column: Column, x: np.ndarray) -> float:
    return float(np.bincount(x).argmax() if column.levels else np.sort(x)[(len(x) - 1) // 2])


def draw(sheet: Sheet, model: "Regression", name: str) -> None:
    """`name` says what the mean is."""
    positions = sheet.sample(min(max(len(model.predictors), 1), MOST_PANELS))
    slices, (X, y) = Slices(model, model.rows.take(positions)), (part[positions] for part in model.data)
    table = sheet.comparison.table.iloc[: X.shape[1]]
    beta = table[[field for field in ("mle", "firth", "mean") if field in table]].bfill(axis=1).to_numpy()[:, 0]
    columns = slices.strongest(beta)
    panels = sheet.panels(len(columns), 3.5)
    for axes, column in zip(panels, columns, strict=True):
        x = slices.rows.values.get(column.name, np.zeros(len(y), int))
        adjusted = y if model.classifies else y + (slices.along((column, x)) - X) @ beta
        (_at_levels if column.levels else _along_numbers)(sheet, axes, slices, column, x, adjusted)
        axes.set_xlabel(label(column.name, 70 // len(columns)))
    panels[0].set_ylabel(label(name, 36))
    for axes in panels[1:]:
        limits = [*axes.get_ylim(), *panels[0].get_ylim()]
        for panel in panels:
            panel.set_ylim(min(limits), max(limits))
    sheet.sentences[:0] = _caption(sheet, slices, columns, name)


def _along_numbers(sheet: Sheet, axes: Axes, slices: Slices, column: Column, x: np.ndarray, y: np.ndarray) -> None:
    grid = np.linspace(x.min(), x.max(), GRID)
    mle, posterior = _fits(sheet, slices, column, grid)
    _points(axes, slices, x, y)
    if sheet.has_mle(mle):
        axes.plot(grid, mle[0], **MLE)
        axes.plot(grid, mle[1:].T, **varied(MLE, linewidth=0.8))
    if posterior is not None:
        axes.plot(grid, posterior[0], **POSTERIOR)
        axes.fill_between(grid, *posterior[1:], **BAND)
    axes.locator_params("x", nbins=5)


def _at_levels(sheet: Sheet, axes: Axes, slices: Slices, column: Column, x: np.ndarray, y: np.ndarray) -> None:
    levels = column.levels or ()
    kept = np.sort(np.argsort(-np.bincount(x, minlength=len(levels)), kind="stable")[:MOST_LEVELS])
    at, shown = np.arange(len(kept)), np.isin(x, kept)
    mle, posterior = _fits(sheet, slices, column, kept)
    _points(axes, slices, kept.searchsorted(x[shown]) - 0.16 + _jitter(int(shown.sum()), 0.13), y[shown])
    if sheet.has_mle(mle):
        whiskers(axes, at + 0.1, mle, MLE, upright=True)
    if posterior is not None:
        whiskers(axes, at + 0.25, posterior, POSTERIOR, upright=True)
    names = [label(levels[k], 16) for k in kept]
    slanted = len(kept) * max(map(len, names)) > 36
    axes.set_xticks(at, names, rotation=45 * slanted, ha="right" if slanted else "center", rotation_mode="anchor")
    axes.set_xlim(-0.6, len(kept) - 0.4)
    if len(kept) < len(levels):
        sheet.sentences.append(f"Only {len(kept)} common levels of the {len(levels)} in {column.name} are drawn.")


def _fits(sheet: Sheet, slices: Slices, column: Column, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Each side's (mean, low, high), with NaN where the formula has no value."""
    X, model, comparison = slices.along((column, grid)), slices.model, sheet.comparison
    known, mle = ~np.isnan(X).any(axis=1), np.full((3, len(X)), np.nan)
    mle[:, known] = model.mean_band(X[known], comparison.mle, comparison.state)
    if not sheet.draws:
        return mle, None
    means = model.mean(sheet.draws["beta"] @ X.T)
    return mle, np.array([means.mean(axis=0), *sheet.tails(means)])


def _points(axes: Axes, slices: Slices, x: np.ndarray, y: np.ndarray) -> None:
    """Outcomes of 0 and 1 are spread just outside the range of a probability."""
    if slices.model.classifies:
        y = y + (2 * y - 1) * (0.045 + _jitter(len(y), 0.03, seed=1))
        axes.set_yticks([0, 0.25, 0.5, 0.75, 1])
    axes.plot(x, y, **POINTS)


def _jitter(count: int, reach: float, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).uniform(-reach, reach, count)


def _caption(sheet: Sheet, slices: Slices, columns: list[Column], name: str) -> list[str]:
    model, exists = slices.model, sheet.comparison.result["frequentist"]["exists"]
    against = f" against {' and '.join(column.name for column in columns)}" * bool(model.predictors)
    kinds = " and ".join(
        ["confidence (Wald)" if model.classifies else "confidence"] * exists + ["credible"] * bool(sheet.draws)
    )
    intervals = f", with {sheet.percent} {kinds} intervals" * bool(kinds)
    sentences = [f"{name if model.classifies else f'The mean of {name}'}{against}{intervals}."]
    if several := len(model.predictors) > 1:
        held = listed([slices.held(column) for column in model.predictors], 6)
        sentences.append(f"In each panel the other predictors are held at typical values ({held}).")
    if model.classifies:
        whatever = ", whatever their other predictors" * several
        sentences.append(f"Points above 1 are rows with the event and points below 0 the rest{whatever}.")
    elif several:
        sentences.append("Points are partial residuals: each row is moved to those values along the fitted model.")
    if not exists:
        sentences.append("The likelihood has no maximum, so its fit is a limit, drawn only where that is unique.")
    return sentences
