"""Reading dates as days since 1970-01-01. A time of day is a fraction, and one with a zone is taken in UTC."""

import itertools
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reports.inputs.decimal_marks import Doubt
from reports.inputs.missing import MISSING_NUMBER
from reports.inputs.numbers import Numbers, for_each_row
from reports.inputs.table import Cells

DAYS = "days"
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(r?uary|ch|il|e|y|ust|ember|ober)?\.?"
WEEKDAY = r"^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? "
DATE_SHAPES = [
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(\b|T)",
    r"\d{4}年\d\d?月\d\d?日",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}\b",
    r"(\d\d?[-/]\d\d?[-/]|\d\d\.\d\d\.)\d\d\b",
    r"(19|20)\d\d-[01]\d$",
    rf"\d\d?[ .-]*{MONTH}[ ,-]*\d\d+\b",
    rf"{MONTH}[ -](\d\d?,? )?\d{{4}}\b",
]
DATE = f"(?i)^({'|'.join(DATE_SHAPES)})"

# Formats of a date whose parts are separated by single spaces, and of the time that may follow it.
DATE_FORMATS = [
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y", "%Y %m"),
]
TIME = r"[T ,]+(?P<time>\d\d?:\d\d.*)$"


def read_dates(cells: Cells) -> Numbers | None:
    """The cells as days, or None unless most of them are dates."""
    if pa.types.is_temporal(cells.data.type):
        moments = cells.data if pa.types.is_timestamp(cells.data.type) else cells.data.cast(pa.timestamp("ms"))
        return Numbers(_days(moments.to_numpy()), np.empty(0, np.int64), DAYS)
    encoded = pc.dictionary_encode(cells.data.fill_null("")).combine_chunks()
    codes = encoded.indices.to_numpy()
    text = pd.Series(pc.utf8_trim_whitespace(encoded.dictionary), dtype="string").str.replace(WEEKDAY, "", regex=True)
    written = ~text.isin(MISSING_NUMBER).to_numpy()
    shaped = np.array(pc.match_substring_regex(pa.array(text), DATE))
    if 2 * np.count_nonzero(shaped[codes]) <= np.count_nonzero(written[codes]):
        return None
    days = np.full(len(text), np.nan)
    days[shaped], doubt = _parse(text[shaped])
    return for_each_row(Numbers(days, np.flatnonzero(written & np.isnan(days)), DAYS, doubt=doubt), codes)


def date_label(days: float) -> str:
    return str(np.datetime64(int(np.floor(days)), "D"))


def _days(moments: np.ndarray) -> np.ndarray:
    return (moments - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def _to_days(text: pd.Series, form: str) -> np.ndarray:
    """NaN where the text does not have this format."""
    return _days(pd.to_datetime(text, format=form, errors="coerce", utc=True).dt.tz_localize(None).to_numpy())


def _parse(text: pd.Series) -> tuple[np.ndarray, Doubt]:
    """The days under the format that reads the most cells, and a doubt if another format reads as many."""
    if re.match(r"\d{4}-", text.iloc[0]) and not np.isnan(days := _to_days(text, "ISO8601")).any():
        return days, None
    times = text.str.extract(TIME)["time"].fillna("0:00")
    codes, dates = pd.factorize(_in_parts(text.str.replace(TIME, "", regex=True)))
    readings = {form: _to_days(pd.Series(dates), form)[codes] for form in DATE_FORMATS}
    fewest = min(np.isnan(days).sum() for days in readings.values())
    readings = {form: days for form, days in readings.items() if np.isnan(days).sum() == fewest}
    if fewest == len(text):
        return np.full(len(text), np.nan), None
    # 24-01-15 can have its year at either end. With the wrong one, the days of a month spread over decades.
    spans = {form: np.nanmax(days) - np.nanmin(days) for form, days in readings.items()}
    if "%y %m %d" in readings and len(readings) > 1:
        year_first = spans["%y %m %d"] < min(span for form, span in spans.items() if form != "%y %m %d")
        readings = {form: days for form, days in readings.items() if (form == "%y %m %d") == year_first}
    form, days = next(iter(readings.items()))
    doubt = _doubt(form, list(readings.values()))
    return days + _fraction_of_day(times), doubt and (int(text.index[doubt[0]]), doubt[1])


def _in_parts(dates: pd.Series) -> pd.Series:
    """The dates with single spaces between their parts, and three letters for a month's name."""
    dates = dates.str.replace(r"([A-Za-z]{3})[A-Za-z]*", r" \1 ", regex=True)
    return dates.str.replace(r"[^0-9A-Za-z]+", " ", regex=True).str.strip()


def _fraction_of_day(times: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(times)
    return _to_days("1970-01-01 " + pd.Series(distinct), "mixed")[codes]


def _doubt(form: str, readings: list[np.ndarray]) -> Doubt:
    """The first date that the formats read differently, or whose century is unclear."""
    way_out = "save the column as year-month-day, like 2024-01-31"
    for one, other in itertools.combinations(readings, 2):
        if (differs := np.abs(one - other) > 0).any():
            first = int(differs.argmax())
            both = f"{date_label(one[first])} or {date_label(other[first])}"
            return first, f"may be {both}, and no date in the column settles the order of day and month; {way_out}"
    if "%y" in form and (far := readings[0] > 70 * 365).any():  # the years 40 to 68 are read as 2040 to 2068
        return int(far.argmax()), f"does not say which century it is in; {way_out}"
    return None
