"""Numbers, dates and times as people spell them. Each function takes a column's distinct texts.

The patterns run in Arrow's RE2, whose time is linear in the text.
"""

from collections import defaultdict
from typing import Any, TypeAlias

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
GAPS = ("", "?", *MISSING_WORDS)  # each way to write a gap, in lower case
CURRENCY = (
    r"(?i:(?:US|A|C|R|HK|NZ)?\p{Sc}|Rs\.?|kr\.?|Fr\.|zł|Kč|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD"
    r"|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD|KRW|TRY|RUB|AED)"
)
_GROUPING = " '’\u00a0\u202f"
_AMOUNT = (
    rf"(?P<sign>[-+(]?)\pZ?(?P<before>{CURRENCY}?)\pZ?(?P<minus>[-(]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,{_GROUPING}]*\d)?[.,]?(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?))"
    r"(?P<last>-?)\)?\pZ?(?P<after>(?:[\pL\p{Sc}°%‰][\pL\p{Sc}°/.²³]{0,11}[23]?"
    rf"(?: ft| m| {CURRENCY})?)?)\)?"
)
SIGNS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "inr": "₹", "rs": "₹", "rs.": "₹"}
_MONTHS = {
    m: i
    for i, m in enumerate(
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"], 1
    )
}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})(?:r?uary|ch|il|[ey]|ust|t|t?ember|o?ber)?\.?"
_DAY, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<y>\d{4}|\d\d)"
MONTH_OF_YEAR = r"(?P<m>0[1-9]|1[0-2])[/.](?P<y>(?:19|20)\d\d)"
_DATES = (
    r"(?P<y>\d{4})[/.-](?P<m>\d\d?)[/.-](?P<d>\d\d?)",
    rf"(?P<d>\d\d?)(?P<mark>[/.-])(?P<m>\d\d?)[/.-]{_YEAR}",  # in either order
    r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)",
    r"(?P<y>\d{4})-(?P<m>0\d|1[0-2])",
    MONTH_OF_YEAR,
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


Texts: TypeAlias = pd.Series | pyarrow.Array


def _arrow(texts: Texts) -> pyarrow.Array:
    array = pyarrow.array(texts.array) if isinstance(texts, pd.Series) else texts
    array = array.combine_chunks() if isinstance(array, pyarrow.ChunkedArray) else array
    return array.cast(pyarrow.large_string())


def matches(texts: Texts, pattern: str) -> np.ndarray:
    if not len(texts):  # compiling a pattern can take longer than a column's whole reading
        return np.zeros(0, bool)
    found = compute.match_substring_regex(_arrow(texts), f"^(?:{pattern})$")
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def _parts(texts: Texts, *patterns: str) -> dict[str, pyarrow.Array]:
    """The groups of the first pattern that each text matches; null where they are empty."""
    rest = _arrow(texts)
    parts: dict[str, Any] = defaultdict(lambda: pyarrow.nulls(len(texts), pyarrow.large_string()))
    for pattern in patterns:
        if rest.null_count < len(rest):
            groups = compute.extract_regex(rest, f"^(?:{pattern})$")
            for field, found in zip(groups.type, groups.flatten(), strict=True):
                found = compute.if_else(compute.equal(found, ""), None, found)
                parts[field.name] = compute.coalesce(parts[field.name], found)
            rest = compute.if_else(groups.is_valid(), None, rest)
    return parts


def _floats(texts: pyarrow.Array, gap: float = np.nan) -> np.ndarray:
    """Exact, unlike ``pandas.to_numeric``."""
    return texts.cast(pyarrow.float64()).fill_null(gap).to_numpy(zero_copy_only=False)


def _looked_up(texts: pyarrow.Array, table: dict[str, int]) -> np.ndarray:
    places = compute.index_in(compute.utf8_lower(texts), pyarrow.array(list(table), texts.type))
    return np.array([*table.values(), np.nan])[places.fill_null(-1).to_numpy()]


def amounts(texts: pd.Series) -> pd.DataFrame:
    """Each text's ``unit``, and its value with a decimal ``.`` and with a decimal ``,``, or NaN."""
    digits, unit, scale = _arrow(texts), np.full(len(texts), "", object), np.ones(len(texts))
    if (dressed := ~matches(digits, r"-?[\d.,]+")).any():
        parts = _parts(
            compute.replace_substring_regex(digits.filter(dressed), "[−–]", "-"), _AMOUNT
        )
        signs = [matches(parts[name], "[-(]") for name in ("sign", "minus", "last")]
        sides = (parts[name].fill_null("").to_pylist() for name in ("before", "after"))
        written_units = [(before + after).lower() for before, after in zip(*sides, strict=True)]
        unit[dressed] = [SIGNS.get(written, written) for written in written_units]
        scale[dressed] = np.where(np.any(signs, 0), -1, 1) * np.where(unit[dressed] == "%", 100, 1)
        digits = compute.replace_with_mask(digits, dressed, parts["digits"])
    read = {}
    for mark, grouping in ((".", "," + _GROUPING), (",", "." + _GROUPING)):
        whole = rf"(?:[1-9]\d{{0,2}}(?:[{grouping}]\d{{2,3}})*[{grouping}]\d{{3}}|\d+)"
        number = rf"(?i)-?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?|inf(?:inity)?)"
        bare = compute.if_else(matches(digits, number), digits, None)
        bare = compute.replace_substring_regex(bare, f"[{grouping}]", "")
        read[mark] = _floats(compute.replace_substring(bare, ",", ".")) / scale
    return pd.DataFrame(read | {"unit": pd.array(unit, TEXT)}, texts.index)


def clock_seconds(texts: Texts) -> np.ndarray:
    parts = _parts(texts, _CLOCK)
    hours, minutes, seconds = _floats(parts["h"]), _floats(parts["m"], 0), _floats(parts["s"], 0)
    half, afternoon = matches(parts["half"], ".+"), matches(parts["half"], "(?i)p.*")
    total = 3600 * np.where(half, hours % 12 + 12 * afternoon, hours) + 60 * minutes + seconds
    real = (total <= 86_400) & (minutes < 60) & (seconds < 61) & ~(half & (hours > 12))
    return np.where(real, total, np.nan)


def duration_seconds(texts: Texts) -> np.ndarray:
    parts = _parts(texts, *_DURATIONS)
    each = np.array([_floats(parts[name]) for name in "dhms"])
    total = np.nan_to_num(each).T @ [86_400, 3_600, 60, 1] * (1 - 2 * matches(parts["minus"], "-"))
    return np.where(np.isnan(each).all(0), np.nan, total)


def date_parts(texts: pd.Series) -> pd.DataFrame:
    """``y``, ``m`` and ``d``, the ``seconds`` into the day, and the zone's ``offset`` or NaN.

    Where ``either`` is set, as for 01/02/24, day and month may be the other way round.
    """
    parts = _parts(texts, *(f"(?i){date}{_AFTER}" for date in _DATES))
    zone = _parts(parts["zone"], r"(?:UTC|GMT)? ?(?P<sign>[+-])(?P<h>[01]?\d):?(?P<m>[0-5]\d)?")
    hours = (_floats(zone["h"]) + _floats(zone["m"], 0) / 60) * (1 - 2 * matches(zone["sign"], "-"))
    hours = np.fmin(hours, _looked_up(parts["zone"], _ZONES))
    strange = matches(parts["zone"], ".+") & np.isnan(hours)
    columns = {
        "y": _floats(parts["y"]),
        "m": np.fmin(_floats(parts["m"]), _looked_up(parts["month"], _MONTHS)),
        "d": _floats(parts["d"], 1),
        "seconds": np.where(strange, np.nan, clock_seconds(parts["time"].fill_null("0"))),
        "offset": 3600 * hours,
        "either": matches(parts["mark"], "."),
        "dotted": matches(parts["mark"], r"\."),
        "short": matches(parts["y"], ".."),
    }
    return pd.DataFrame(columns, texts.index)


def wall_clock(parts: pd.DataFrame, order: str | None, first_year: int) -> pd.Series:
    """NaT where there is no such date. A two-digit year is one of the 100 from ``first_year``."""
    y, m, d, seconds = (parts[name].to_numpy() for name in ("y", "m", "d", "seconds"))
    y, d = np.where(
        (parts["either"] & parts["short"]).to_numpy() & (order == "ymd"), [d, y], [y, d]
    )
    y = np.where(parts["short"], first_year + (y - first_year) % 100, y)
    m, d = np.where(parts["either"].to_numpy() & (order == "mdy"), [d, m], [m, d])
    month = np.nan_to_num((y - 1970) * 12 + m - 1).astype(np.int64).astype("M8[M]")
    day = month.astype("M8[D]") + (d.astype(np.int64) - 1)
    time = np.nan_to_num(seconds * 1e6).round().astype(np.int64).astype("m8[us]")
    real = (day.astype("M8[M]") == month) & (m >= 1) & (m <= 12) & (y > 0) & (seconds >= 0)
    return pd.Series(np.where(real, day + time, np.datetime64("NaT", "us")), parts.index)
