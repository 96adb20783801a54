"""The merged cells of an OpenDocument sheet, which calamine does not report."""

import io
import zipfile
from xml.etree import ElementTree

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

type Range = tuple[tuple[int, int], tuple[int, int]]  # the first and last cell, each as (row, column) from 0


def merged_downwards(data: bytes, sheet: str) -> list[Range]:
    """The ranges of the sheet's cells that span several rows, each by its first column."""
    content = zipfile.ZipFile(io.BytesIO(data)).read("content.xml")
    if b"number-rows-spanned" not in content:
        return []
    tables = ElementTree.fromstring(content).iter(f"{TABLE}table")
    rows = (row for table in tables if table.get(f"{TABLE}name") == sheet for row in table.iter(f"{TABLE}table-row"))
    ranges = []
    top = 0
    for row in rows:
        left = 0
        for cell in row:
            if (height := int(cell.get(f"{TABLE}number-rows-spanned", 1))) > 1:
                ranges.append(((top, left), (top + height - 1, left)))
            left += int(cell.get(f"{TABLE}number-columns-repeated", 1))
        top += int(row.get(f"{TABLE}number-rows-repeated", 1))
    return ranges
