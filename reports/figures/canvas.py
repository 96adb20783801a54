"""How every figure looks, and how it gets into a page."""

import base64
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

# From Okabe and Ito's palette, which colour-blind readers can tell apart. The MLE's lines are dashed as well.
MLE, POSTERIOR, PRIOR, DATA = "#D55E00", "#0072B2", "#009E73", "#555555"

# Inches. A figure is narrow for its type, so that it can be read on a phone, or from the back of a room.
WIDTH = 4.8
WIDEST = 7.5  # for three panels or more in a row

STYLE: Any = {
    "svg.fonttype": "none",  # text stays text, so that the browser's fonts can show any script
    "svg.hashsalt": "ppl-compare",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # one of these spoils a whole image


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save figures within this. The user's own settings neither apply nor change."""
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the glyphs are only measured, never drawn
        yield


def data_uri(figure: Figure) -> str:
    """The figure as an SVG, in the form that the `src` of an image takes."""
    if layout := figure.get_layout_engine():  # `savefig` would draw the whole figure once more, only to lay it out
        FigureCanvasSVG(figure)
        figure.set_dpi(FigureCanvasSVG.fixed_dpi)
        layout.execute(figure)
        figure.set_layout_engine(None)
    svg = io.StringIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(NOT_XML.sub("\ufffd", svg.getvalue()).encode()).decode()
