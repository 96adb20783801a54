"""Answers as a DataFrame."""

from collections.abc import Sequence

import msgspec
import pandas as pd

from reports.core.answer_records import Answer
from reports.core.results import Result
from reports.questions.paradox import conflict_in

TEXTS = ("question", "label", "prior", "method", "notes")
ALWAYS = Answer.__struct_fields__.index("notes") + 1  # so many fields are columns even if they are empty


def as_frame(answers: Sequence[Answer], result: Result) -> pd.DataFrame:
    """A row for each answer. `attrs["findings"]` holds any conflict between a p-value and a Bayes factor."""
    rows = [msgspec.structs.asdict(answer) | {"notes": " ".join(answer.notes)} for answer in answers]
    frame = pd.DataFrame(rows, columns=Answer.__struct_fields__).drop(columns="log_bayes_factor_by_width")
    frame = frame.astype({name: float for name in frame if name not in TEXTS})
    frame = frame.drop(columns=[name for name in frame.columns[ALWAYS:] if frame[name].isna().all()])
    conflict = conflict_in(answers, result)
    frame.attrs["findings"] = [msgspec.to_builtins(conflict)] if conflict else []
    return frame
