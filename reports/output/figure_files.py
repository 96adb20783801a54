"""A page's figures as SVG documents that stand alone, each under a name that is the same in every run."""

import base64
import re
import textwrap
from dataclasses import dataclass, field
from html import escape
from html.parser import HTMLParser

from reports.core.errors import printable

MARK = "<!-- A figure from ppl-compare -->\n"
LONGEST_NAME = 80
COLOURS = {"mle": "#a84a00", "posterior": "#0067a1", "prior": "#007455"}  # of text, as in style.css
TITLE_SIZE, KEY_SIZE = 10.5, 8.0  # points
MARGIN = 12.0
ZOOM = 1.5  # a file is this much larger than the figure was drawn, so that its type suits a slide

type Line = tuple[str, str]  # text, and its colour


@dataclass
class _Image:
    """The page sets a figure's title and key as its own text, so a file needs them put back."""

    name: str
    title: str
    svg: str
    key: list[Line] = field(default_factory=list)


class _Images(HTMLParser):
    """It collects each image, with the parts of its caption that have the class "key"."""

    def __init__(self) -> None:
        super().__init__()
        self.images: list[_Image] = []
        self._key: list[Line] = []  # shared by the images of one <figure>
        self._colour: str | None = None  # while within a part of the key

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        classes = given.get("class", "").split()
        self._colour = COLOURS.get(classes[0], "#000000") if "key" in classes else None
        if tag == "figure":
            self._key = []
        if tag == "img":
            svg = base64.b64decode(given["src"].partition(",")[2]).decode()
            name = given.get("data-name", f"figure {len(self.images) + 1}")
            self.images.append(_Image(name, given.get("data-title", ""), svg, self._key))

    def handle_data(self, data: str) -> None:
        if self._colour:
            self._key.append((data.strip(" .\n"), self._colour))

    def handle_endtag(self, tag: str) -> None:
        self._colour = None


def figures_of(page: str) -> dict[str, str]:
    """The text of each figure's SVG file, by its name, in the page's order."""
    parser = _Images()
    parser.feed(page)
    figures: dict[str, str] = {}
    for image in parser.images:
        name = stem = re.sub(r"[\W_]+", "-", image.name.lower())[:LONGEST_NAME].strip("-")
        copies = 1
        while name in figures:
            copies += 1
            name = f"{stem}-{copies}"
        figures[name] = _document(image)
    return figures


def _document(image: _Image) -> str:
    """The image on a white ground, with its title above it and its key below."""
    opening = re.search(r'<svg[^>]*viewBox="0 0 ([\d.]+) ([\d.]+)"[^>]*>', image.svg)
    assert opening is not None
    width, height = float(opening[1]), float(opening[2])
    title, top = _text([(image.title, "#000000")], 0, width, TITLE_SIZE)
    key, bottom = _text(image.key, top + height, width, KEY_SIZE)
    drawing = image.svg[opening.end() :].rpartition("</svg>")[0]
    return (
        f'{MARK}<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{ZOOM * width:g}pt" height="{ZOOM * bottom:g}pt" viewBox="0 0 {width:g} {bottom:g}">\n'
        f'<rect width="100%" height="100%" fill="#ffffff"/>\n'
        f'<g transform="translate(0 {top:g})">{drawing}</g>\n{title}{key}</svg>\n'
    )


def _text(lines: list[Line], top: float, width: float, size: float) -> tuple[str, float]:
    """The lines as SVG, wrapped to the width, and the height at which they end."""
    letters = int((width - 2 * MARGIN) / (0.53 * size))
    wrapped = [(part, colour) for text, colour in lines for part in textwrap.wrap(printable(text), letters)]
    elements = [
        f'<text x="{MARGIN:g}" y="{top + 1.35 * size * row:g}" font-family="sans-serif" font-size="{size:g}" '
        f'fill="{colour}">{escape(text)}</text>\n'
        for row, (text, colour) in enumerate(wrapped, start=1)
    ]
    return "".join(elements), top + 1.35 * size * (len(wrapped) + 0.5) if wrapped else top
