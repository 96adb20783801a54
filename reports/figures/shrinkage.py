"""Groups on their own and shrunk towards each other."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.lines import Line2D

from reports.figures import canvas
from reports.figures.labels import label, name_the_ticks
from reports.figures.sheet import LEVEL_WIDTH, MLE, POSTERIOR, Sheet, whiskers

UNPOOLED: dict[str, Any] = {"color": canvas.DATA, "linewidth": 1.4, "zorder": 3}
APART = 0.25  # the three intervals of a group


class Levels(NamedTuple):
    """Each estimate is an array (3, group): the centre, and both ends of its interval."""

    names: Sequence[str]
    unpooled: np.ndarray
    plug_in: np.ndarray
    posterior: np.ndarray | None
    overall: float  # the level that they are shrunk towards


def draw_groups(sheet: Sheet, levels: Levels, group_name: str, response_name: str) -> None:
    (axes,) = sheet.panels(1, 2.7)
    places = np.arange(len(levels.names))
    sheet.widen(len(places) * LEVEL_WIDTH)
    axes.axhline(levels.overall, color="#bbbbbb", linewidth=1, zorder=1)
    whiskers(axes, places - APART, levels.unpooled, UNPOOLED, upright=True)
    sheet.key["each group alone"] = Line2D([], [], **UNPOOLED)
    if sheet.has_mle(levels.plug_in):
        whiskers(axes, places, levels.plug_in, MLE, upright=True)
    if levels.posterior is not None:
        whiskers(axes, places + APART, levels.posterior, POSTERIOR, upright=True)
    name_the_ticks(axes, levels.names, room=46)
    axes.set(xlabel=label(group_name, 48), ylabel=label(response_name, 26))
