"""The kinds of column that hold times: dates, times of day, and durations."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from . import values
from .cells import Cells
from .kinds import Kind, mostly

_TWO = r"-?\d+:\d\d"


@dataclass(frozen=True)
class Date(Kind):
    name: ClassVar = "date"
    order: str | None = None
    first_year: int | None = None  # of the hundred that a two-digit year can mean
    # "" if training had no zone. None in models from 0.2, which take all times as UTC.
    zone: str | None = field(default=None, compare=False)
    span: tuple[str, ...] = ()  # the first and last day of training
    midnights: float = 1.0  # the share of training rows that had no time of day

    @property
    def convention(self) -> str | None:
        return self.order

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        raw = cells.raw
        if raw.dtype.kind == "M":
            return True
        if cells.numeric and not 19000101 <= raw.min() <= raw.max() <= 20991231:
            return False
        parts = values.date_parts(sample := cells.sample)
        parts["seconds"] = 0  # a zone that is not known is a fault to report
        version = values.matches(sample, r"(\d\.\d\d?|\d\d\.\d)\.\d\d")  # such as 1.2.10
        real = [values.wall_clock(parts, order, 2000).notna() for order in ("dmy", "mdy")]
        found = (real[0] | real[1]) & ~version
        return bool(found.all()) if cells.numeric else mostly(found)

    @classmethod
    def clues(cls, cells: Cells) -> dict[str, set[str]]:
        if cells.raw.dtype.kind == "M":
            return {"date_order": set()}
        return {"date_order": _orders_shown(cells.dates)}

    def news(self, cells: Cells) -> dict[str, set[str]]:
        return {} if self.order == "ymd" else super().news(cells)  # 24-11-30 shows no "dmy"

    @classmethod
    def learn(cls, cells: Cells) -> "Date":
        order = first_year = None
        if cells.raw.dtype.kind != "M" and cells.dates["either"].any():
            order = cells.settle("date_order", cls.clues(cells)["date_order"], None)
            order = "ymd" if _year_first(cells) else order
        if cells.raw.dtype.kind != "M" and cells.dates["short"].any():
            # The century turns in the middle of the longest run of years that nobody has.
            years = np.unique(cells.dates["d" if order == "ymd" else "y"][cells.dates["short"]])
            gaps = np.diff(years, append=years[0] + 100)
            first_year = 1900 + int(years[gaps.argmax()] + np.ceil(gaps.max() / 2)) % 100
        wall, offset = Date(None, order, first_year)._clock(cells)
        zone = ""
        if offset.count():
            minutes = int(offset.mode()[0] // 60)
            fixed = "{}{:02}:{:02}".format("-+"[minutes >= 0], *divmod(abs(minutes), 60))
            named = getattr(cells.raw.dt, "tz", None) if cells.raw.dtype.kind == "M" else None
            zone = getattr(named, "key", None) or getattr(named, "zone", None) or fixed
        moments = _less(wall, offset).dropna()
        kind = Date if (moments == moments.dt.normalize()).all() else DateTime
        span = (
            tuple(map(str, moments.agg(["min", "max"]).to_numpy("M8[D]"))) if len(moments) else ()
        )
        midnights = float((wall.dropna() == wall.dropna().dt.normalize()).mean()) if span else 1.0
        return kind(None, order, first_year, zone, span, midnights)

    def review(self, cells: Cells) -> None:
        as_days = self.first_year and values.matches(cells.sample, r"\pL+[ -]([012]\d|3[01])").all()
        if as_days and cells.dates["y"].nunique() > 12:
            problem = "has …?, read as a month and a year. If that is a day, add the year."
            cells.doubt(problem, cells.candidates)

    def _check_range(self, cells: Cells, wall: pd.Series) -> None:
        if self.missing is None or not self.span or not len(wall := wall.dropna()):
            return
        days, (first, last) = wall.to_numpy("M8[D]"), np.array(self.span, "M8[D]")
        reach = max(3 * (last - first), np.timedelta64(3_650, "D"))
        far = int(((days < first - reach) | (days > last + reach)).sum())
        problem = f"is far outside its training range, {first} to {last}. Check how it is written."
        cells.doubt(problem, rows=far * (far > len(wall) / 2))
        if self.midnights < 0.2 and wall.nunique() >= 3 and (wall == wall.dt.normalize()).all():
            cells.doubt("has no time of day, but had one in training. Add it.", rows=len(wall))

    def _clock(self, cells: Cells) -> tuple[pd.Series, pd.Series]:
        """Each row's time on its own clock, and that clock's seconds from UTC or NaN."""
        raw = cells.raw
        if raw.dtype.kind == "M":
            raw = raw.astype(object) if isinstance(raw.dtype, pd.ArrowDtype) else raw
            moments = pd.to_datetime(raw).dt.as_unit("us")
            wall = moments.dt.tz_localize(None)
            utc = moments.dt.tz_convert(None) if moments.dt.tz else wall.where(wall.isna())
            return wall, (wall - utc).dt.total_seconds()
        parts = cells.dates
        # After training on 24-11-30, a date with a short year is always read in that way.
        year_first = parts["short"] & (self.order == "ymd" and not cells.reading.date_order)
        default = None if self.order == "ymd" else self.order
        order = cells.settle("date_order", _orders_shown(parts[~year_first]), default)
        either = parts["either"] & (parts["d"] != parts["m"]) & ~year_first
        clear = parts[["d", "m"]].max(axis=1) > 12
        if default and order != default:
            unclear, evidence = cells.candidates[either & ~clear], int((either & clear).sum())
            cells.overruled("date_order", default, unclear, evidence)
        if order is None:
            fix = "Set --date-order dmy or mdy" if cells.reading.from_file else "Use to_datetime"
            cells.refuse(cells.candidates[either], f"can be read two ways. {fix}.")
        if self.first_year is None:
            problem = "has a two-digit year, as in …?, taken as 1950 to 2049. Give four digits."
            cells.doubt(problem, cells.candidates[parts["short"]])
        wall = values.wall_clock(parts, order, self.first_year or 1950)
        if year_first.any():
            wall = wall.mask(year_first, values.wall_clock(parts, "ymd", self.first_year or 1950))
        what = f"a date in {order} order" if order else "a date"
        named = either & (order is None)  # as unclear, above
        cells.require(wall.mask(named, pd.Timestamp(0)), f"{what}, in a known zone if any")
        return cells.spread(wall), cells.spread(parts["offset"])

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        wall, offset = self._clock(cells)
        self._check_range(cells, wall)
        if self.zone and (bare := wall.notna() & offset.isna()).any():
            summer = np.ones(len(wall), bool)
            local = wall.dt.tz_localize(self.zone, summer, "shift_forward").dt.tz_convert(None)
            offset = offset.fillna((wall - local).dt.total_seconds())
            problem = f"has no time zone, and is taken to be in {self.zone}, as in training."
            cells.doubt(f"{problem} If it is not, give its zone.", rows=int(bare.sum()))
        elif self.zone == "":
            problem = "has a time zone, but had none in training, so its clock time is taken."
            cells.doubt(f"{problem} Convert it to the zone of training.", rows=offset.count())
            return {"": wall}
        return {"": _less(wall, offset)}

    def features(self, values: pd.Series) -> dict[str, Any]:
        parts = {
            "days": (values - pd.Timestamp(0).as_unit("s")).dt.total_seconds() / 86_400,
            "day of year": values.dt.day_of_year,
            "day of month": values.dt.day,
            "weekday": values.dt.day_of_week,
        }
        return {name: part.astype(float) for name, part in parts.items()}

    def describe(self, values: pd.Series) -> str:
        text = f"date, {values.min()} to {values.max()}".replace(" 00:00:00", "")
        text += f" UTC, given in {self.zone}" * bool(self.zone)
        if self.first_year:
            text += f"; two-digit years are {self.first_year} to {self.first_year + 99}"
        return text


def _orders_shown(parts: pd.DataFrame) -> set[str]:
    either = parts[parts["either"]]
    orders = {order for order, part in (("dmy", "d"), ("mdy", "m")) if either[part].max() > 12}
    dotted = either["dotted"].any()  # no locale writes month.day.year
    return orders or ({"dmy"} if dotted else set())


def _year_first(cells: Cells) -> bool:
    """As in 24-11-30: the last parts take many values, as days do, and the first parts few."""
    parts, reading = cells.dates, cells.reading
    if reading.date_order or not (parts["either"] & parts["short"]).all():
        return False
    found = values.wall_clock(parts, "ymd", 2000).notna().all()
    if found := found and parts["y"].nunique() > max(10, 3 * parts["d"].nunique()):
        fix = reading.to_set("date_order", "dmy")
        cells.doubt(f"has …?, read as year, month and day. If it is not, {fix}.", cells.candidates)
    return bool(found)


def _less(wall: pd.Series, offset: pd.Series) -> pd.Series:
    return wall - offset.fillna(0).to_numpy(np.int64).astype("m8[s]")


@dataclass(frozen=True)
class DateTime(Date):
    name: ClassVar = "datetime"

    def features(self, values: pd.Series) -> dict[str, Any]:
        return super().features(values) | {"hour": values.dt.hour + values.dt.minute / 60}


@dataclass(frozen=True)
class TimeOfDay(Kind):
    name: ClassVar = "time"

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        if cells.numeric or cells.raw.dtype.kind == "m":
            return False
        clock = values.clock_seconds(cells.sample) >= 0
        longer = (values.duration_seconds(cells.sample) > 86_400).any()
        return mostly(clock & values.matches(cells.sample, "(?i).*[:m].*")) and not longer

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        if cells.raw.dtype.kind == "m":  # since midnight
            return {"": cells.raw.dt.total_seconds().astype(float) / 3_600}
        seconds = pd.Series(values.clock_seconds(cells.candidates), cells.candidates.index)
        bare_hour = values.matches(cells.candidates, r"\d\d?")
        seconds = cells.require(seconds.mask(bare_hour), "a time of day")
        return {"": cells.spread(seconds / 3_600)}

    def describe(self, values: pd.Series) -> str:
        return f"time of day, {values.min():.4g} to {values.max():.4g} hours"


@dataclass(frozen=True)
class Duration(Kind):
    name: ClassVar = "duration"
    minutes_first: bool = False  # 59:30 beside 1:00:30
    least: float = 0.0  # of training's durations, other than zero
    most: float = 0.0
    bare_seconds: bool | None = None  # whether training had numbers alone; None before format 4

    @classmethod
    def learn(cls, cells: Cells) -> "Duration":
        if cells.raw.dtype.kind == "m":
            return cls(bare_seconds=False)
        if cells.numeric or values.matches(cells.candidates, r"-?[\d.]+").all():
            cells.doubt("has bare numbers, which are read as seconds.")
            return cls(bare_seconds=True)
        short, long = (values.matches(cells.candidates, own) for own in (_TWO, _TWO + r":.*"))
        problem = "has …?, read as minutes and seconds, since others have hours before them."
        cells.doubt(
            f"{problem} If it is not, add its seconds.", cells.candidates[short & long.any()]
        )
        return cls(minutes_first=bool(short.any() and long.any()), bare_seconds=False)

    def having_read(self, values: pd.Series) -> "Duration":
        sizes = values[values != 0].abs()
        least, most = np.nan_to_num([sizes.min(), sizes.max()]).tolist()
        return replace(super().having_read(values), least=least, most=most)

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        if cells.numeric or cells.raw.dtype.kind == "m":
            return not cells.numeric
        sure = not values.matches(cells.sample, r"[\d.]+ ?[dms]").all()  # 5m may be metres
        return sure and mostly(~np.isnan(values.duration_seconds(cells.sample)))

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        typed = cells.raw.dtype.kind == "m"
        seconds = cells.raw.dt.total_seconds().astype(float) if typed else self._parsed(cells)
        if self.most and len(sizes := seconds[seconds != 0].abs().dropna()):
            far = int((~sizes.between(self.least / 100, self.most * 100)).sum())
            problem = f"is far outside its training range, {self.least:g} to {self.most:g} seconds."
            cells.doubt(f"{problem} Check its unit.", rows=far * (far > len(sizes) / 2))
        return {"": seconds}

    def _parsed(self, cells: Cells) -> pd.Series:
        seconds = pd.Series(values.duration_seconds(cells.candidates), cells.candidates.index)
        seconds[values.matches(cells.candidates, _TWO) & self.minutes_first] /= 60
        bare = cells.amounts["."][cells.amounts["unit"] == ""].dropna()
        unitless = cells.candidates[bare.index[bare != 0]]
        if self.bare_seconds is None:
            cells.doubt("has a bare number, such as …?, read as seconds.", unitless)
        elif not self.bare_seconds:
            cells.refuse(unitless, "is a bare number. Add its unit.")
        seconds = seconds.fillna(bare)
        seconds = cells.require(seconds.where(seconds.abs() < 1e30), "a duration")
        return cells.spread(seconds)

    def describe(self, values: pd.Series) -> str:
        return super().describe(values) + " seconds"
