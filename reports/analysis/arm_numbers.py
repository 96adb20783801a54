"""Each arm's numbers under flat names, for a DataFrame and for `check`."""

from typing import Any

import pandas as pd
from msgspec.structs import asdict

from reports.core.answer_records import Arm, ArmsSummary

SAMPLED = ("mean", "median", "cri_low", "cri_high")  # they follow from the draws of p


def flat(arm: Arm) -> dict[str, Any]:
    """The fields of the arm and of its parts. Those of the two contrasts have a prefix, as in `ratio_ci_low`."""
    fields = asdict(arm.rate) | asdict(arm) | (asdict(arm.versus) if arm.versus else {})
    for kind in ("difference", "ratio"):
        if contrast := fields.pop(kind, None):
            fields |= {f"{kind}_{name}": value for name, value in asdict(contrast).items()}
    return {name: fields[name] for name in fields if name not in ("given", "level", "outcome", "rate", "versus")}


def without_chance(arm: Arm) -> dict[str, float | None]:
    """The arm's numbers that no random draw enters."""
    return {name: value for name, value in flat(arm).items() if not name.endswith((*SAMPLED, "prior", "p_method"))}


def as_frame(summary: ArmsSummary) -> pd.DataFrame:
    """A row for each arm. The control's has NaN for the comparisons with itself."""
    index = pd.Index([arm.rate.level for arm in summary.arms], name=summary.arms[0].rate.given)
    frame = pd.DataFrame([flat(arm) for arm in summary.arms], index=index)
    return frame.astype({name: float for name in frame if name not in ("events", "size", "prior", "p_method")})
