"""Tables of probabilities: a bar for what was seen, and each fit's estimate and interval."""

from collections.abc import Sequence

import numpy as np
from matplotlib.patches import Patch

from reports.core.choosing import largest
from reports.figures.labels import label
from reports.figures.sheet import BARS, MLE, POSTERIOR, Sheet, whiskers

MOST_CELLS = 28
MOST_CELLS_BELOW = 10  # under another drawing
MOST_PANELS = 4


def draw(
    sheet: Sheet, estimates: np.ndarray, cells: Sequence[str], titles: Sequence[str], seen: np.ndarray, bars: str
) -> None:
    """One panel for each title.

    `estimates` is (side, 3, panel × cell): each side's estimate and interval. `seen` is (panel, cell), and `bars` says
    what it is.
    """
    numbers = estimates.reshape(2, 3, len(titles), len(cells))
    kept = _chosen(sheet, numbers[1, 0] if sheet.draws else numbers[0, 0])
    at = np.arange(len(kept))
    names = [label(cells[j], 32) for j in kept]
    panels = sheet.panels(min(len(titles), MOST_PANELS), 1.0 + 0.2 * max(len(kept), 5), names)
    right = min(1.03, 1.06 * np.nanmax([*numbers[..., : len(panels), kept].ravel(), seen[:, kept].max()]))
    for k, axes in enumerate(panels):
        steps = np.column_stack([seen[k, kept], np.zeros(len(kept))]).ravel()[:-1]
        axes.stairs(steps, (at[:, None] + [-0.42, 0.42]).ravel(), orientation="horizontal", fill=True, **BARS)
        if sheet.has_mle(numbers[0, 0, k]):
            whiskers(axes, at - 0.18 if sheet.draws else at, numbers[0, :, k][:, kept], MLE, upright=False)
        if sheet.draws:
            whiskers(axes, at + 0.18, numbers[1, :, k][:, kept], POSTERIOR, upright=False)
        axes.set(xlim=(-0.03 * right, right), ylim=(len(kept) - 0.4, -0.6), yticks=[], xlabel="probability")
        axes.set_title(label(titles[k], 32 if len(panels) == 1 else 56 // len(panels)), fontsize=10, y=1)
        axes.locator_params("x", nbins=6 if len(panels) == 1 else 3)
    panels[0].set_yticks(at, names)
    sheet.key[bars] = Patch(**BARS)
    if np.isfinite(numbers[:, 1]).any():
        sheet.sentences.append(f"Lines through the marks are {sheet.percent} intervals.")
    if len(panels) < len(titles):
        sheet.sentences.append(f"These are the first {len(panels)} of {len(titles)} groups.")


def _chosen(sheet: Sheet, p: np.ndarray) -> np.ndarray:
    """The cells to draw. Of too many, the most probable; or with several groups, those that tell them apart best."""
    most = MOST_CELLS_BELOW if sheet.figure.axes else MOST_CELLS
    if p.shape[1] > most:
        which = "are most probable" if len(p) == 1 else "differ most between the groups"
        sheet.sentences.append(f"Of {p.shape[1]:,} cells, these {most} {which}.")
    return largest(p[0] if len(p) == 1 else np.ptp(p, axis=0), most)
