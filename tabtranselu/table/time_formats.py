"""Dates, times of day and durations as people spell them.

Each function takes a column's distinct texts, and gives NaN for a text that it cannot read.
"""

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute

from .values import MONTH_OF_YEAR, Texts, as_floats, matches, named_groups

MINUTE = 60
HOUR = 3_600
DAY = 86_400

_MONTH_NAMES = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH_NUMBERS = {name: number for number, name in enumerate(_MONTH_NAMES, start=1)}
_MONTH_ENDING = r"(?:r?uary|ch|il|[ey]|ust|t|t?ember|o?ber)"  # what follows the three letters
_MONTH_NAME = rf"(?P<month_name>{'|'.join(_MONTH_NAMES)}){_MONTH_ENDING}?\.?"
_WEEKDAY = r"(?:[a-z]+,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DATES = (
    r"(?P<year>\d{4})[/.-](?P<month>\d\d?)[/.-](?P<day>\d\d?)",  # 2024-03-01
    rf"(?P<day>\d\d?)(?P<mark>[/.-])(?P<month>\d\d?)[/.-]{_YEAR}",  # 01/03/24, in any order
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",  # 20240301
    r"(?P<year>\d{4})-(?P<month>0\d|1[0-2])",  # 2024-03
    MONTH_OF_YEAR,  # 03/2024
    rf"{_WEEKDAY}{_DAY}[ /-]?{_MONTH_NAME},?[ /-]?{_YEAR}",  # Fri, 1 Mar 2024
    rf"{_WEEKDAY}{_MONTH_NAME}[ -]{_DAY},?[ /-]{_YEAR}",  # March 1st, 2024
    rf"{_MONTH_NAME}[ -]{_YEAR}",  # Mar-24
)
_TIME_AND_ZONE = (
    r"(?:[ ,]+|T|,? at )"
    r"(?P<time>\d[\d:.]*(?: ?[ap]\.?m\b\.?)?)"  # 13:05:00 or 1:05 pm
    r" ?(?P<zone>[a-z+-].*)?"  # CET or +01:00
)
_DATES_WITH_TIMES = [f"(?i){date}(?:{_TIME_AND_ZONE})?" for date in _DATES]

_CLOCK = (
    r"(?i)(?P<hours>\d\d?)"
    r"(?::?(?P<minutes>\d\d)(?::?(?P<seconds>\d\d(?:\.\d+)?))?)?"
    r" ?(?P<am_or_pm>[ap]\.?m\.?)?"
)
_OFFSET = r"(?:UTC|GMT)? ?(?P<sign>[+-])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?"
# Hours from UTC. CST, IST and BST each name several zones, so they are refused.
_ZONE_HOURS = {
    **{"z": 0, "utc": 0, "gmt": 0},
    **{"wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3},
    **{"jst": 9, "kst": 9, "aest": 10, "aedt": 11},
    **{"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
}

_COUNT = r"\d{1,9}(?:\.\d+)?"
_DURATION_WITH_COLONS = (  # 36:00, or 3 days 01:00:30
    rf"(?:(?P<days>-?{_COUNT}) days?,? \+?|(?P<sign>-))?"
    rf"(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>{_COUNT}))?"
)
_DURATION_WITH_UNITS = (  # 1h 30m
    r"(?P<sign>-)?"
    rf"(?:(?P<days>{_COUNT}) ?(?:days?|d)[, ]*)?"
    rf"(?:(?P<hours>{_COUNT}) ?(?:hours?|hrs?|h)[, ]*)?"
    rf"(?:(?P<minutes>{_COUNT}) ?(?:minutes?|mins?|m)[, ]*)?"
    rf"(?:(?P<seconds>{_COUNT}) ?(?:seconds?|secs?|s))?"
)
_ISO_DURATION = (  # P1DT5M
    rf"(?P<sign>-)?P(?:(?P<days>{_COUNT})D)?"
    rf"(?:T(?:(?P<hours>{_COUNT})H)?(?:(?P<minutes>{_COUNT})M)?(?:(?P<seconds>{_COUNT})S)?)?"
)
_SECONDS_IN = {"days": DAY, "hours": HOUR, "minutes": MINUTE, "seconds": 1}


def clock_seconds(texts: Texts) -> np.ndarray:
    """The seconds since midnight of times of day, such as 08:30 or 1:05 pm."""
    groups = named_groups(texts, _CLOCK)
    hours = as_floats(groups["hours"])
    minutes = as_floats(groups["minutes"], gap=0)
    seconds = as_floats(groups["seconds"], gap=0)
    has_am_or_pm = matches(groups["am_or_pm"], ".+")
    is_pm = matches(groups["am_or_pm"], "(?i)p.*")

    hours_of_day = np.where(has_am_or_pm, hours % 12, hours)
    hours_of_day[is_pm] += 12
    total = HOUR * hours_of_day + MINUTE * minutes + seconds
    # 24:00 and a leap second are both allowed.
    is_valid = (total <= DAY) & (minutes < 60) & (seconds < 61)
    is_valid &= ~(has_am_or_pm & (hours > 12))
    return np.where(is_valid, total, np.nan)


def duration_seconds(texts: Texts) -> np.ndarray:
    """The seconds of durations, such as 3 days, 36:00, 1h 30m or PT5M."""
    groups = named_groups(texts, _DURATION_WITH_COLONS, _DURATION_WITH_UNITS, _ISO_DURATION)
    counts = np.array([as_floats(groups[unit]) for unit in _SECONDS_IN])  # (units, texts)
    total = np.nan_to_num(counts).T @ list(_SECONDS_IN.values())
    has_no_count = np.isnan(counts).all(axis=0)
    return np.where(has_no_count, np.nan, total * _signs(groups["sign"]))


def date_parts(texts: pd.Series) -> pd.DataFrame:
    """Split each date into its parts, before the order of day and month is known.

    Returns
    -------
    DataFrame
        With the index of ``texts``, and these columns:

        - ``year``, ``month`` and ``day``. In 01/02/24 they are taken as 24, 2 and 1;
        - ``seconds`` since midnight, or NaN if the time or its zone cannot be read;
        - ``offset``, the zone's seconds from UTC, or NaN if there is no zone;
        - ``any_order``, which is set for a date such as 01/02/24, whose parts may be swapped;
        - ``dotted``, which is set if such a date is written as 01.02.24;
        - ``short_year``, which is set if the year has two digits.
    """
    groups = named_groups(texts, *_DATES_WITH_TIMES)
    zone_hours = _zone_hours(groups["zone"])
    has_unknown_zone = matches(groups["zone"], ".+") & np.isnan(zone_hours)
    seconds = clock_seconds(groups["time"].fill_null("0"))
    named_months = _looked_up(groups["month_name"], _MONTH_NUMBERS)
    columns = {
        "year": as_floats(groups["year"]),
        "month": np.where(np.isnan(named_months), as_floats(groups["month"]), named_months),
        "day": as_floats(groups["day"], gap=1),
        "seconds": np.where(has_unknown_zone, np.nan, seconds),
        "offset": HOUR * zone_hours,
        "any_order": matches(groups["mark"], ".+"),
        "dotted": matches(groups["mark"], r"\."),
        "short_year": matches(groups["year"], r"\d\d"),
    }
    return pd.DataFrame(columns, index=texts.index)


def wall_clock(parts: pd.DataFrame, order: str | None, first_year: int) -> pd.Series:
    """Join ``date_parts`` to times as a local clock shows them, or NaT if there is no such date.

    A two-digit year is one of the hundred years from ``first_year``.
    """
    year = parts["year"].to_numpy()
    month = parts["month"].to_numpy()
    day = parts["day"].to_numpy()
    seconds = parts["seconds"].to_numpy()
    any_order = parts["any_order"].to_numpy()
    short_year = parts["short_year"].to_numpy()
    if order == "ymd":
        year, day = _swapped(year, day, where=any_order & short_year)
    if order == "mdy":
        month, day = _swapped(month, day, where=any_order)
    year = np.where(short_year, first_year + (year - first_year) % 100, year)

    months_since_1970 = np.nan_to_num((year - 1970) * 12 + month - 1).astype(np.int64)
    month_start = months_since_1970.astype("datetime64[M]")
    date = month_start.astype("datetime64[D]") + (day.astype(np.int64) - 1)
    microseconds = np.nan_to_num(seconds * 1e6).round().astype(np.int64)
    moment = date + microseconds.astype("timedelta64[us]")

    is_valid = date.astype("datetime64[M]") == month_start  # 30 February runs over into March
    is_valid &= (month >= 1) & (month <= 12) & (year > 0) & (seconds >= 0)
    return pd.Series(np.where(is_valid, moment, np.datetime64("NaT", "us")), index=parts.index)


def _swapped(
    first: np.ndarray, second: np.ndarray, *, where: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return np.where(where, second, first), np.where(where, first, second)


def _zone_hours(zones: pyarrow.Array) -> np.ndarray:
    """The hours from UTC of zones such as CET or +05:30."""
    groups = named_groups(zones, _OFFSET)
    hours = as_floats(groups["hours"]) + as_floats(groups["minutes"], gap=0) / 60
    return np.where(np.isnan(hours), _looked_up(zones, _ZONE_HOURS), hours * _signs(groups["sign"]))


def _signs(texts: pyarrow.Array) -> np.ndarray:
    return np.where(matches(texts, "-"), -1, 1)


def _looked_up(texts: pyarrow.Array, numbers: dict[str, int]) -> np.ndarray:
    """Each text's number, whatever its letter case, or NaN if it has none."""
    names = pyarrow.array(list(numbers), texts.type)
    positions = compute.index_in(compute.utf8_lower(texts), names).fill_null(-1)
    numbers_then_nan = np.array([*numbers.values(), np.nan])
    return numbers_then_nan[positions.to_numpy()]
