"""Numbers as result.json and study.json hold them: finite, or else None."""

import math
import sys
from typing import Annotated, Any

from msgspec import Meta

# msgspec holds a saved result to these bounds, which also keep out NaN and the infinities.
Number = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Size = Annotated[float, Meta(ge=0, le=sys.float_info.max)]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]


def finite(value: Any) -> float | None:
    """A plain float, or None for what JSON cannot hold: NaN and the infinities."""
    return float(value) if value is not None and math.isfinite(value) else None
