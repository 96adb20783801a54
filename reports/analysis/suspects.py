"""Rows that stand apart from all the others. Finding them takes no refit; `influence` then asks whether they matter.

A screen gives each row a distance from the rest. Rows stand apart if they are far, few, and beyond a gap. The gap tells
a slip from a long tail, and finds several slips together, where each would hide the others from a test of single rows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reports.analysis.run import Run
from reports.core.counts import rows_holding
from reports.models.design_capabilities import HasDesign

GAP = 1.5  # the ratio of the nearest such row's distance to the next row's
WIDE_GAP = 8  # that ratio for a slipped decimal point, and hardly ever for a long tail
FAR_VALUE = 4  # robust standard deviations from a column's median
FAR_FROM_FIT = 3  # standard deviations; a slip inflates the fitted spread, so this is lower
FAR_SHIFT = 1  # standard errors by which one row moves the coefficients
FEW = 0.1  # of the observations
FEW_IF_EQUAL = 0.25  # if they all hold one value, as a code for missing would
SAMPLE = 2001  # observations that give a median
MAD_TO_SD = 1.4826


class Suspects(NamedTuple):
    rows: np.ndarray
    distance: float  # of the nearest of them, over the least that counts as far
    column: str | None  # in which they stand apart, if they do in one
    by_outcome: bool  # whether the response had a say in choosing them
    is_isolated: bool = False  # whether a wide gap parts their values from the others


def find_suspects(run: Run, shifts: np.ndarray | None) -> list[Suspects]:
    """The sets of rows that stand apart, the farthest first. `shifts` has a regression's distance for each row."""
    model, rows = run.model, run.origin.rows
    sample = _sample(model.size, model.weights)
    given = {column.name for column in run.origin.predictors} if isinstance(model, HasDesign) else set()
    given |= {name for option, name in run.origin.roles.items() if option in ("exposure", "trials")}
    found: list[Suspects] = []
    for column in rows.columns:
        if column.levels is None and column.name != run.origin.roles.get("cluster"):
            for far, distance, gap in _far_values(rows.values[column.name], sample, model.weights):
                found.append(Suspects(far, distance, column.name, column.name not in given, gap >= WIDE_GAP))
    screens = [] if shifts is None else [shifts / FAR_SHIFT]
    if run.has_finite_maximum:
        terms = model.log_likelihood(run.mle, model.data)
        deficit = np.maximum(np.median(terms[sample]) - terms, 0)  # z²/2 for a normal variable
        screens.append(np.sqrt(2 * deficit) / FAR_FROM_FIT)
    for distances in screens:
        near = np.flatnonzero(distances > 1 / GAP)
        for far, distance, _ in _beyond_a_gap(near, distances[near]):
            if _observations(far, model.weights) <= max(1, FEW * model.size):
                found.append(Suspects(far, distance, None, by_outcome=True))
    return sorted(found, key=lambda suspects: (suspects.column is None, -suspects.distance))


def _sample(size: int, weights: np.ndarray | None) -> np.ndarray:
    """The rows of all the observations or, if there are many, of a fixed random choice of them."""
    observations = np.arange(size) if size <= SAMPLE else np.sort(np.random.default_rng(0).integers(size, size=SAMPLE))
    return rows_holding(observations, weights)


def _observations(rows: np.ndarray, weights: np.ndarray | None) -> float:
    return len(rows) if weights is None else weights[rows].sum()


def _far_values(
    x: np.ndarray, sample: np.ndarray, weights: np.ndarray | None
) -> Iterator[tuple[np.ndarray, float, float]]:
    """The rows that stand apart in one column. A column that mostly holds one value has no scale to judge by."""
    centre = np.nanmedian(x[sample])
    far = FAR_VALUE * MAD_TO_SD * np.nanmedian(np.abs(x[sample] - centre))
    if not far > 0:
        return
    size = len(x) if weights is None else weights.sum()
    near = np.flatnonzero((x < centre - far / GAP) | (x > centre + far / GAP))
    for rows, distance, gap in _beyond_a_gap(near, np.abs(x[near] - centre) / far):
        share = FEW_IF_EQUAL if np.ptp(x[rows]) == 0 else FEW
        if _observations(rows, weights) <= max(1, share * size):
            yield rows, distance, gap


def _beyond_a_gap(rows: np.ndarray, distances: np.ndarray) -> Iterator[tuple[np.ndarray, float, float]]:
    """The rows beyond each gap, the least of their distances, and the gap. A distance of 1 is far."""
    order = np.argsort(-distances)
    ordered = distances[order]
    following = np.append(ordered[1:], 1 / GAP)
    for last in np.flatnonzero((ordered >= 1) & (ordered >= GAP * following)):
        yield np.sort(rows[order[: last + 1]]), float(ordered[last]), float(ordered[last] / following[last])
