"""The data sets that come with ppl-compare, which `demo:NAME` stands for."""

from pathlib import Path
from typing import Any

from reports.core.errors import InputError

BUNDLED = Path(__file__).parent.parent / "data"


def located(source: Any) -> Any:
    """The bundled file if the source is `demo:NAME`, and any other source as it is."""
    if not (isinstance(source, str) and source.startswith("demo:")):
        return source
    known = {f"demo:{path.stem}": path for path in sorted(BUNDLED.glob("*.csv"))}
    if source not in known:
        raise InputError(f"There is no bundled data set {source!r}; choose from {', '.join(known)}.")
    return known[source]
