"""The kinds of column that hold times: dates, times of day, and durations."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from .cells import Cells
from .kinds import Kind, mostly
from .time_formats import DAY, HOUR, clock_seconds, date_parts, duration_seconds, wall_clock
from .values import matches

_VERSION = r"(\d\.\d\d?|\d\d\.\d)\.\d\d"  # 1.2.10 is no date
_MONTH_AND_DAY_OR_YEAR = r"\pL+[ -]([012]\d|3[01])"  # Mar-24
_SERIAL_NUMBER = r"[1-6]\d{4}(?:[.,]\d+)?"  # 45415 is a spreadsheet's 3 May 2024
_TWO_PARTS = r"-?\d+:\d\d"  # 59:30
_THREE_PARTS = rf"{_TWO_PARTS}:.*"  # 1:00:30

_ANY_CENTURY = 2000  # for asking only whether a date exists
_DEFAULT_FIRST_YEAR = 1950
_TEN_YEARS = np.timedelta64(3_650, "D")
_FEW_MIDNIGHTS = 0.2  # as a share of the training rows
_FAR_FACTOR = 100  # a duration this many times beyond training's is probably in another unit
_LONGEST_DURATION = 1e30  # seconds


def _has_datetime_dtype(cells: Cells) -> bool:
    return cells.raw.dtype.kind == "M"


def _has_timedelta_dtype(cells: Cells) -> bool:
    return cells.raw.dtype.kind == "m"


@dataclass(frozen=True)
class Date(Kind):
    """Dates, which are read as times in UTC if they have a zone.

    Attributes
    ----------
    order : "dmy", "mdy", "ymd" or None
        How training wrote a date such as 01/02/24. None if it had no such date.
    first_year : int or None
        The first of the hundred years that a two-digit year can mean. None if training had none.
    zone : str or None
        The zone of training's times, or "" if they had none. If that is not known it is None, and
        times without a zone are taken as UTC.
    span : tuple of str
        The first and the last day of training.
    midnights : float
        The share of training rows that had no time of day.
    """

    name: ClassVar = "date"
    order: str | None = None
    first_year: int | None = None
    zone: str | None = field(default=None, compare=False)
    span: tuple[str, ...] = ()
    midnights: float = 1.0

    @property
    def convention(self) -> str | None:
        return self.order

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        if _has_datetime_dtype(cells):
            return True
        if cells.numeric and not 1900_01_01 <= cells.raw.min() <= cells.raw.max() <= 2099_12_31:
            return False
        parts = date_parts(cells.sample)
        parts["seconds"] = 0  # a date in an unknown zone is still a date, and is refused later
        is_date = wall_clock(parts, "dmy", _ANY_CENTURY).notna()
        is_date |= wall_clock(parts, "mdy", _ANY_CENTURY).notna()
        is_date &= ~matches(cells.sample, _VERSION)
        if cells.numeric:
            return bool(is_date.all())
        return mostly(is_date)

    @classmethod
    def clues(cls, cells: Cells) -> dict[str, set[str]]:
        if _has_datetime_dtype(cells):
            return {"date_order": set()}
        return {"date_order": _orders_shown(cells.dates)}

    def new_clues(self, cells: Cells) -> dict[str, set[str]]:
        if self.order == "ymd":  # 24-11-30 would otherwise be a clue to "dmy"
            return {}
        return super().new_clues(cells)

    @classmethod
    def learn(cls, cells: Cells) -> "Date":
        order = _learn_order(cells)
        first_year = _learn_first_year(cells, order)
        local, offsets = Date(order=order, first_year=first_year)._local_times(cells)
        in_utc = _to_utc(local, offsets).dropna()

        span: tuple[str, ...] = ()
        midnights = 1.0
        if len(in_utc):
            first_and_last = in_utc.agg(["min", "max"]).to_numpy("datetime64[D]")
            span = tuple(str(day) for day in first_and_last)
            midnights = float(_is_midnight(local.dropna()).mean())
        kind = Date if _is_midnight(in_utc).all() else DateTime
        zone = _learn_zone(cells, offsets)
        return kind(order=order, first_year=first_year, zone=zone, span=span, midnights=midnights)

    def review(self, cells: Cells) -> None:
        may_be_days = self.first_year and matches(cells.sample, _MONTH_AND_DAY_OR_YEAR).all()
        if may_be_days and cells.dates["year"].nunique() > 12:
            problem = "has <text>, read as a month and a year. If that is a day, add the year."
            cells.doubt(problem, cells.candidates)

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        local, offsets = self._local_times(cells)
        self._compare_with_training(cells, local.dropna())
        if self.zone == "":
            problem = "has a time zone, but had none in training, so its clock time is taken."
            cells.doubt(f"{problem} Convert it to the zone of training.", rows=offsets.count())
            return {"": local}
        lacks_zone = local.notna() & offsets.isna()
        if self.zone and lacks_zone.any():
            offsets = offsets.fillna(_offsets_in_zone(local, self.zone))
            problem = f"has no time zone, and is taken to be in {self.zone}, as in training."
            cells.doubt(f"{problem} If it is not, give its zone.", rows=int(lacks_zone.sum()))
        return {"": _to_utc(local, offsets)}

    def _local_times(self, cells: Cells) -> tuple[pd.Series, pd.Series]:
        """Each row's time on its own clock, and that clock's seconds from UTC, or NaN."""
        if _has_datetime_dtype(cells):
            return _local_times_of_datetimes(cells.raw)
        parts = cells.dates
        # After training on 24-11-30, a date with a short year is always read in that way.
        trained_year_first = self.order == "ymd" and not cells.reading.date_order
        is_year_first = parts["short_year"] & trained_year_first
        is_swappable = parts["any_order"] & (parts["day"] != parts["month"]) & ~is_year_first
        order = self._settle_order(cells, _orders_shown(parts[~is_year_first]), is_swappable)

        if self.first_year is None:
            problem = "has a two-digit year, as in <text>, taken as 1950 to 2049. Give four digits."
            cells.doubt(problem, cells.candidates[parts["short_year"]])
        first_year = self.first_year or _DEFAULT_FIRST_YEAR
        local = wall_clock(parts, order, first_year)
        if is_year_first.any():
            local = local.mask(is_year_first, wall_clock(parts, "ymd", first_year))

        _require_dates(cells, local, order, is_swappable)
        return cells.spread(local), cells.spread(parts["offset"])

    def _settle_order(self, cells: Cells, clues: set[str], is_swappable: pd.Series) -> str | None:
        """The order to read these rows in. Without one, dates that need it are refused."""
        default = None if self.order == "ymd" else self.order
        order = cells.settle("date_order", clues, default)
        if default and order != default:
            shows_order = cells.dates[["day", "month"]].max(axis=1) > 12
            unclear = cells.candidates[is_swappable & ~shows_order]
            evidence = int((is_swappable & shows_order).sum())
            cells.doubt_convention("date_order", default, unclear, evidence=evidence)
        if order is None:
            fix = "Convert the column with pandas.to_datetime first"
            if cells.reading.from_file:
                fix = "Set --date-order dmy or mdy"
            cells.refuse(cells.candidates[is_swappable], f"can be read two ways. {fix}.")
        return order

    def _compare_with_training(self, cells: Cells, local: pd.Series) -> None:
        """Warn if most dates are far from those of training, or all have lost their hour."""
        if not (self.has_training_summary and self.span and len(local)):
            return
        days = local.to_numpy("datetime64[D]")
        first, last = np.array(self.span, "datetime64[D]")
        margin = max(3 * (last - first), _TEN_YEARS)
        far_rows = int(((days < first - margin) | (days > last + margin)).sum())
        if far_rows > len(local) / 2:
            problem = f"is far outside its training range, {first} to {last}."
            cells.doubt(f"{problem} Check how it is written.", rows=far_rows)
        if self.midnights < _FEW_MIDNIGHTS and local.nunique() >= 3 and _is_midnight(local).all():
            cells.doubt("has no time of day, but had one in training. Add it.", rows=len(local))

    def features(self, values: pd.Series) -> dict[str, Any]:
        since_1970 = values - pd.Timestamp(0).as_unit("s")
        features = {
            "days": since_1970.dt.total_seconds() / DAY,
            "day of year": values.dt.day_of_year,
            "day of month": values.dt.day,
            "weekday": values.dt.day_of_week,
        }
        return {name: feature.astype(float) for name, feature in features.items()}

    def describe(self, values: pd.Series) -> str:
        text = f"date, {values.min()} to {values.max()}".replace(" 00:00:00", "")
        if self.zone:
            text += f" UTC, given in {self.zone}"
        if self.first_year:
            text += f"; two-digit years are {self.first_year} to {self.first_year + 99}"
        return text


@dataclass(frozen=True)
class DateTime(Date):
    """Dates with a time of day, whose hour is a feature too."""

    name: ClassVar = "datetime"

    def features(self, values: pd.Series) -> dict[str, Any]:
        return super().features(values) | {"hour": values.dt.hour + values.dt.minute / 60}


def _require_dates(
    cells: Cells, local: pd.Series, order: str | None, is_swappable: pd.Series
) -> None:
    """Refuse each text for which ``local`` has a gap, unless it has been refused already."""
    is_refused = np.zeros(len(local), bool)
    if local.hasnans and not cells.reading.unreadable_as_missing:
        is_refused = matches(cells.candidates, _SERIAL_NUMBER)
        fix = "If it is a spreadsheet's serial number, format the column as dates."
        cells.refuse(cells.candidates[is_refused], f"is not a date. {fix}", unreadable=True)
    expected = f"a date in {order} order"
    if order is None:
        expected = "a date"
        is_refused |= is_swappable.to_numpy()  # as unclear
    cells.require(local.mask(is_refused, pd.Timestamp(0)), f"{expected}, in a known zone if any")


def _orders_shown(parts: pd.DataFrame) -> set[str]:
    """The orders that these dates prove: 25/12/2024 proves "dmy", and 12/25/2024 "mdy"."""
    parts = parts[parts["any_order"]]
    orders = set()
    if parts["day"].max() > 12:
        orders.add("dmy")
    if parts["month"].max() > 12:
        orders.add("mdy")
    if not orders and parts["dotted"].any():  # no locale writes month.day.year
        orders.add("dmy")
    return orders


def _learn_order(cells: Cells) -> str | None:
    if _has_datetime_dtype(cells) or not cells.dates["any_order"].any():
        return None
    order = cells.settle("date_order", _orders_shown(cells.dates), default=None)
    if cells.reading.date_order or not _looks_year_first(cells.dates):
        return order
    fix = cells.reading.to_set("date_order", "dmy")
    cells.doubt(f"has <text>, read as year, month and day. If it is not, {fix}.", cells.candidates)
    return "ymd"


def _looks_year_first(parts: pd.DataFrame) -> bool:
    """As in 24-11-30: the last part takes many values, as days do, and the first part few."""
    if not (parts["any_order"] & parts["short_year"]).all():
        return False
    if wall_clock(parts, "ymd", _ANY_CENTURY).isna().any():
        return False
    first_parts = parts["day"].nunique()
    last_parts = parts["year"].nunique()
    return bool(last_parts > max(10, 3 * first_parts))


def _learn_first_year(cells: Cells, order: str | None) -> int | None:
    """Place two-digit years so that the column spans the shortest time.

    The years 40 to 98 become 1940 to 1998. The years that the column lacks are shared equally
    between the two ends, so later rows may have any year from 1919 to 2018.
    """
    if _has_datetime_dtype(cells) or not cells.dates["short_year"].any():
        return None
    part_with_year = "day" if order == "ymd" else "year"
    years = np.unique(cells.dates[part_with_year][cells.dates["short_year"]])
    steps_to_next = np.diff(years, append=years[0] + 100)
    middle_of_longest = years[steps_to_next.argmax()] + np.ceil(steps_to_next.max() / 2)
    return 1900 + int(middle_of_longest) % 100


def _learn_zone(cells: Cells, offsets: pd.Series) -> str:
    """The name of the column's zone, or else its commonest offset, as in "+01:00", or else ""."""
    if not offsets.count():
        return ""
    if _has_datetime_dtype(cells):
        zone = getattr(cells.raw.dt, "tz", None)
        name = getattr(zone, "key", None) or getattr(zone, "zone", None)  # zoneinfo, or pytz
        if name:
            return name
    offset_minutes = int(offsets.mode()[0] // 60)
    sign = "-" if offset_minutes < 0 else "+"
    hours, minutes = divmod(abs(offset_minutes), 60)
    return f"{sign}{hours:02}:{minutes:02}"


def _local_times_of_datetimes(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(object)
    moments = pd.to_datetime(column).dt.as_unit("us")
    local = moments.dt.tz_localize(None)
    if moments.dt.tz is None:
        return local, pd.Series(np.nan, index=local.index)
    in_utc = moments.dt.tz_convert(None)
    return local, (local - in_utc).dt.total_seconds()


def _offsets_in_zone(local: pd.Series, zone: str) -> pd.Series:
    """The zone's seconds from UTC at these times. An hour that comes twice is in summer time."""
    in_summer = np.ones(len(local), bool)
    zoned = local.dt.tz_localize(zone, ambiguous=in_summer, nonexistent="shift_forward")
    return (local - zoned.dt.tz_convert(None)).dt.total_seconds()


def _to_utc(local: pd.Series, offsets: pd.Series) -> pd.Series:
    return local - offsets.fillna(0).to_numpy(np.int64).astype("timedelta64[s]")


def _is_midnight(times: pd.Series) -> pd.Series:
    return times == times.dt.normalize()


@dataclass(frozen=True)
class TimeOfDay(Kind):
    """Times such as 08:30 or 1:05 pm, which are read as hours since midnight."""

    name: ClassVar = "time"

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        if cells.numeric or _has_timedelta_dtype(cells):
            return False
        if (duration_seconds(cells.sample) > DAY).any():
            return False
        is_on_clock = clock_seconds(cells.sample) >= 0
        has_colon_or_am_pm = matches(cells.sample, "(?i).*[:m].*")
        return mostly(is_on_clock & has_colon_or_am_pm)

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        if _has_timedelta_dtype(cells):  # since midnight
            return {"": cells.raw.dt.total_seconds().astype(float) / HOUR}
        seconds = pd.Series(clock_seconds(cells.candidates), index=cells.candidates.index)
        is_bare_hour = matches(cells.candidates, r"\d\d?")
        seconds = cells.require(seconds.mask(is_bare_hour), "a time of day")
        return {"": cells.spread(seconds / HOUR)}

    def describe(self, values: pd.Series) -> str:
        return f"time of day, {values.min():.4g} to {values.max():.4g} hours"


@dataclass(frozen=True)
class Duration(Kind):
    """Lengths of time, which are read as seconds.

    Attributes
    ----------
    minutes_first : bool
        Whether 59:30 is minutes and seconds, as it is beside 1:00:30, and not hours and minutes.
    least, most : float
        The shortest and the longest of training's durations, other than zero.
    bare_seconds : bool or None
        Whether training had numbers without a unit. If not, such a number is refused. If that is
        not known it is None, and such a number is read as seconds, with a warning.
    """

    name: ClassVar = "duration"
    minutes_first: bool = False
    least: float = 0.0
    most: float = 0.0
    bare_seconds: bool | None = None

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        if cells.numeric:
            return False
        if _has_timedelta_dtype(cells):
            return True
        may_be_other_units = matches(cells.sample, r"[\d.]+ ?[dms]").all()  # 5m may be metres
        return not may_be_other_units and mostly(~np.isnan(duration_seconds(cells.sample)))

    @classmethod
    def learn(cls, cells: Cells) -> "Duration":
        if _has_timedelta_dtype(cells):
            return cls(bare_seconds=False)
        if cells.numeric or matches(cells.candidates, r"-?[\d.]+").all():
            cells.doubt("has bare numbers, which are read as seconds.")
            return cls(bare_seconds=True)
        has_two_parts = matches(cells.candidates, _TWO_PARTS)
        minutes_first = bool(has_two_parts.any() and matches(cells.candidates, _THREE_PARTS).any())
        if minutes_first:
            problem = (
                "has <text>, read as minutes and seconds, since others have hours before them."
            )
            cells.doubt(
                f"{problem} If it means hours and minutes, add the seconds, as in 1:30:00.",
                cells.candidates[has_two_parts],
            )
        return cls(minutes_first=minutes_first, bare_seconds=False)

    def having_read(self, values: pd.Series) -> "Duration":
        lengths = values[values != 0].abs()
        least, most = np.nan_to_num([lengths.min(), lengths.max()]).tolist()
        return replace(super().having_read(values), least=least, most=most)

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        if _has_timedelta_dtype(cells):
            seconds = cells.raw.dt.total_seconds().astype(float)
        else:
            seconds = cells.spread(self._parse(cells))
        if self.most:
            self._compare_with_training(cells, seconds)
        return {"": seconds}

    def _parse(self, cells: Cells) -> pd.Series:
        seconds = pd.Series(duration_seconds(cells.candidates), index=cells.candidates.index)
        if self.minutes_first:
            seconds[matches(cells.candidates, _TWO_PARTS)] /= 60
        bare_numbers = cells.amounts["."][cells.amounts["unit"] == ""].dropna()
        lacking_unit = cells.candidates[bare_numbers.index[bare_numbers != 0]]
        if self.bare_seconds is None:
            cells.doubt("has a bare number, such as <text>, read as seconds.", lacking_unit)
        elif not self.bare_seconds:
            cells.refuse(lacking_unit, "is a bare number. Add its unit.")
        seconds = seconds.fillna(bare_numbers)
        return cells.require(seconds.where(seconds.abs() < _LONGEST_DURATION), "a duration")

    def _compare_with_training(self, cells: Cells, seconds: pd.Series) -> None:
        lengths = seconds[seconds != 0].abs().dropna()
        is_near = lengths.between(self.least / _FAR_FACTOR, self.most * _FAR_FACTOR)
        far_rows = int((~is_near).sum())
        if far_rows > len(lengths) / 2:
            problem = f"is far outside its training range, {self.least:g} to {self.most:g} seconds."
            cells.doubt(f"{problem} Check its unit.", rows=far_rows)

    def describe(self, values: pd.Series) -> str:
        return super().describe(values) + " seconds"
