"""Numbers, dates and times as people spell them. Each function takes a column's distinct texts.

The patterns run in Arrow's RE2, whose time is linear in the text.
"""

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute

TEXT = pd.StringDtype("pyarrow")
# Missing only among numbers and dates: as a category, NA may be Namibia.
MISSING_WORDS = (
    *("na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "<na>", "\\n"),
    *("-", "--", "–", "—", ".", "#n/a", "#div/0!", "#value!", "#num!", "#ref!"),
)
CURRENCY = (
    r"(?i:(?:US|A|C|R|HK|NZ)?\p{Sc}|Rs\.?|kr\.?|Fr\.|zł|Kč|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD"
    r"|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD|KRW|TRY|RUB|AED)"
)
_GROUPING = " '’\u00a0\u202f"
_AMOUNT = (
    rf"(?P<sign>[-+(]?)\pZ?(?P<before>{CURRENCY}?)\pZ?(?P<minus>[-(]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,{_GROUPING}]*\d)?[.,]?(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?))"
    r"(?P<last>-?)\)?\pZ?(?P<after>(?:[\pL\p{Sc}°%‰][\pL\p{Sc}°/.²³]{0,11}[23]?(?: ft| m)?)?)\)?"
)
_SIGNS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "inr": "₹", "rs": "₹", "rs.": "₹"}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<m>{'|'.join(_MONTHS)})(?:r?uary|ch|il|[ey]|ust|t|t?ember|o?ber)?\.?"
_DAY, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<y>\d{4}|\d\d)"
_DATES = (
    r"(?P<y>\d{4})[/.-](?P<m>\d\d?)[/.-](?P<d>\d\d?)",
    rf"(?P<d>\d\d?)(?P<mark>[/.-])(?P<m>\d\d?)[/.-]{_YEAR}",  # in either order
    r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)",
    r"(?P<y>\d{4})-(?P<m>0\d|1[0-2])",
    rf"(?:[a-z]+,? )?{_DAY}[ /-]?{_MONTH},?[ /-]?{_YEAR}",
    rf"(?:[a-z]+,? )?{_MONTH}[ -]{_DAY},?[ /-]{_YEAR}",
    rf"{_MONTH}[ -]{_YEAR}",
)
_CLOCK = r"(?i)(?P<h>\d\d?)(?::?(?P<m>\d\d)(?::?(?P<s>\d\d(?:\.\d+)?))?)? ?(?P<half>[ap]\.?m\.?)?"
_AFTER = r"(?:(?:[ ,]+|T|,? at )(?P<time>\d[\d:.]*(?: ?[ap]\.?m\b\.?)?) ?(?P<zone>[a-z+-].*)?)?"
# Hours from UTC. CST, IST and BST each name several zones, and are refused.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONES |= {"msk": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "est": -5, "edt": -4, "cdt": -5}
_ZONES |= {"mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_N = r"\d{1,9}(?:\.\d+)?"
_DURATIONS = (
    rf"(?:(?P<d>-?{_N}) days?,? \+?|(?P<minus>-))?(?P<h>\d+):(?P<m>[0-5]\d)(?::(?P<s>{_N}))?",
    rf"(?P<minus>-)?(?:(?P<d>{_N}) ?(?:days?|d)[, ]*)?(?:(?P<h>{_N}) ?(?:hours?|hrs?|h)[, ]*)?"
    rf"(?:(?P<m>{_N}) ?(?:minutes?|mins?|m)[, ]*)?(?:(?P<s>{_N}) ?(?:seconds?|secs?|s))?",
    rf"(?P<minus>-)?P(?:(?P<d>{_N})D)?(?:T(?:(?P<h>{_N})H)?(?:(?P<m>{_N})M)?(?:(?P<s>{_N})S)?)?",
)


def matches(texts: pd.Series, pattern: str) -> np.ndarray:
    found = compute.match_substring_regex(pyarrow.array(texts), f"^(?:{pattern})$")
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def _parts(texts: pd.Series, *patterns: str) -> pd.DataFrame:
    """The groups of the first pattern that each text matches; absent where they are empty."""
    found, rest = [], texts
    for pattern in patterns:
        hit = matches(rest, pattern)
        groups = compute.extract_regex(pyarrow.array(rest[hit]), f"^(?:{pattern})$")
        frame = pyarrow.table([groups], [""]).flatten().to_pandas(types_mapper=lambda _: TEXT)
        found.append(frame.set_axis(rest.index[hit]).rename(columns=lambda name: name[1:]))
        rest = rest[~hit]
    parts = pd.concat(found).reindex(texts.index).astype(TEXT)
    return parts.mask(parts.fillna("") == "")


def _floats(texts: pd.Series) -> pd.Series:
    cast = pyarrow.array(texts).cast(pyarrow.float64())  # exact, unlike pandas.to_numeric
    return pd.Series(cast.to_numpy(zero_copy_only=False), texts.index)


def amounts(texts: pd.Series) -> pd.DataFrame:
    """Each text's ``unit``, and its value with a decimal ``.`` and with a decimal ``,``, or NaN."""
    plain = matches(texts, r"-?[\d.,]+")
    parts = _parts(texts[~plain].str.replace("[−–]", "-", regex=True), _AMOUNT).fillna("")
    negative = matches(parts["sign"] + parts["minus"] + parts["last"], r".*[-(].*")
    digits, unit = texts.copy(), pd.Series("", texts.index, TEXT)
    digits[~plain] = parts["digits"].mask(negative, "-" + parts["digits"])
    unit[~plain] = (parts["before"] + parts["after"]).str.lower().replace(_SIGNS)
    read = {}
    for mark, grouping in ((".", "," + _GROUPING), (",", "." + _GROUPING)):
        whole = rf"(?:[1-9]\d{{0,2}}(?:[{grouping}]\d{{2,3}})*[{grouping}]\d{{3}}|\d+)"
        number = rf"(?i)-?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?|inf(?:inity)?)"
        bare = digits[matches(digits, number)].str.replace(f"[{grouping}]", "", regex=True)
        read[mark] = _floats(bare.str.replace(",", ".")).reindex(texts.index)
    return pd.DataFrame(read).div(np.where(unit == "%", 100, 1), axis=0).assign(unit=unit)


def clock_seconds(texts: pd.Series) -> pd.Series:
    parts = _parts(texts, _CLOCK)
    hours, minutes, seconds = (_floats(parts[name]) for name in "hms")
    afternoon = matches(parts["half"], "(?i)p.*")
    hours = hours.mask(parts["half"].notna(), (hours % 12 + 12 * afternoon).where(hours <= 12))
    total = 3600 * hours + 60 * minutes.fillna(0) + seconds.fillna(0)
    return total.where((total <= 86_400) & ~(minutes >= 60) & ~(seconds >= 61))


def duration_seconds(texts: pd.Series) -> pd.Series:
    parts = _parts(texts, *_DURATIONS)
    sizes = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
    each = pd.DataFrame({name: _floats(parts[name]) * size for name, size in sizes.items()})
    return each.sum(axis=1, min_count=1) * np.where(parts["minus"].notna(), -1, 1)


def date_parts(texts: pd.Series) -> pd.DataFrame:
    """``y``, ``m`` and ``d``, the ``seconds`` into the day, and the zone's ``offset`` or NaN.

    Where there is a ``mark``, as in 01/02/24, day and month may be the other way round.
    """
    parts = _parts(texts, *(f"(?i){date}{_AFTER}" for date in _DATES))
    months = parts["m"].str.lower().replace({name: str(i) for i, name in enumerate(_MONTHS, 1)})
    zone = _parts(parts["zone"], r"(?:UTC|GMT)? ?(?P<sign>[+-])(?P<h>[01]?\d):?(?P<m>[0-5]\d)?")
    hours = _floats(zone["h"]) + _floats(zone["m"]).fillna(0) / 60
    hours = hours.mask(matches(zone["sign"], "-"), -hours)
    hours = hours.fillna(parts["zone"].str.lower().map(_ZONES).astype(float))
    seconds = clock_seconds(parts["time"].fillna("0")).mask(parts["zone"].notna() & hours.isna())
    numbers = {"y": _floats(parts["y"]), "m": _floats(months), "d": _floats(parts["d"]).fillna(1)}
    more = {"seconds": seconds, "offset": 3600 * hours, "mark": parts["mark"].fillna("")}
    return pd.DataFrame(numbers | more | {"short": matches(parts["y"], "..")})


def wall_clock(parts: pd.DataFrame, order: str | None, first_year: int) -> pd.Series:
    """NaT where there is no such date. A two-digit year is one of the 100 from ``first_year``."""
    y, m, d = parts["y"], parts["m"], parts["d"]
    swap = (parts["mark"] != "").to_numpy(bool) & (order == "mdy")
    y = y.mask(parts["short"], first_year + (y - first_year) % 100)
    m, d = m.mask(swap, d), d.mask(swap, m)
    month = ((y - 1970) * 12 + m - 1).fillna(0).to_numpy(np.int64).astype("M8[M]")
    day = month.astype("M8[D]") + (d.to_numpy(np.int64) - 1)
    time = (parts["seconds"].fillna(0) * 1e6).round().to_numpy(np.int64).astype("m8[us]")
    real = (day.astype("M8[M]") == month) & m.between(1, 12) & (y > 0) & parts["seconds"].notna()
    return pd.Series(day + time, parts.index).where(real)
