"""Read numbers and dates as people spell them. Each function takes a column's distinct texts."""

import numpy as np
import pandas as pd

ALWAYS_MISSING = ("", "?")
# Missing only among numbers and dates: as a category, NA may be Namibia.
MISSING_WORDS = (
    *("na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "<na>", "\\n"),
    *("-", "--", "–", "—", ".", "#n/a", "#div/0!", "#value!", "#num!", "#ref!"),
)
_GROUPING = " '’\u00a0\u202f"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY_AND_MONTH = r"^(\d\d?)([/.-])(\d\d?)[/.-](?:\d{4}|\d\d)(?:$|[ ,T])"
_OTHER_DATES = (
    rf"(?i)\d{{4}}[/.-]\d\d?[/.-]\d\d?(?:[ T].*)?|\d{{4}}-(?:0\d|1[0-2])|(?:19|20)\d{{6}}"
    rf"|(?:[a-z]+,? )?(?:\d\d?(?:st|nd|rd|th|\.)?[ /-]?{_MONTH}|{_MONTH} \d\d?(?:st|nd|rd|th)?)"
    rf",?[ /-]?(?:\d{{4}}|\d\d)(?:[ ,T].*)?|{_MONTH}[ -]\d{{4}}"
)


def numbers(texts: pd.Series, decimal: str) -> pd.Series:
    """NaN where a text is no number with this decimal mark."""
    grouping = ("," if decimal == "." else ".") + _GROUPING
    plain = (
        texts.str.replace("[−–]", "-", regex=True)
        .str.replace(
            "[ \u00a0]?[$€£¥₹][ \u00a0]?|^(?:USD|EUR|GBP) | (?:USD|EUR|GBP)$", "", regex=True
        )
        .str.replace(r"^\((.+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)
    )
    percent, plain = plain.str.endswith("%"), plain.str.rstrip("% \u00a0")
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{grouping}]\d{{2,3}})*[{grouping}]\d{{3}}|\d+)"
    pattern = (
        rf"(?i)[-+]?(?:(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?|inf(?:inity)?)"
    )
    plain = plain.where(plain.str.fullmatch(pattern))
    digits = plain.str.replace(f"[{grouping}]", "", regex=True).str.replace(",", ".")
    return digits.astype("float64") / np.where(percent, 100, 1)


def decimal_marks(texts: pd.Series) -> set[str]:
    """The marks that some value can only be read with."""
    point, comma = (numbers(texts, mark).notna() for mark in ".,")
    if not (point | comma).all():
        return set()
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def looks_like_date(texts: pd.Series) -> pd.Series:
    return texts.str.fullmatch(_OTHER_DATES) | texts.str.match(_DAY_AND_MONTH)


def date_orders(texts: pd.Series) -> tuple[set[str], str | None]:
    """The orders that some value can only be read in, and a value that reads in both."""
    parts = texts.str.extract(_DAY_AND_MONTH).dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)
    signs = (("dmy", first > 12), ("mdy", second > 12))
    orders = {order for order, sign in signs if sign.any()}
    if not orders and (parts[1] == ".").any():  # no locale writes month.day.year
        orders = {"dmy"}
    either = parts.index[(first <= 12) & (second <= 12) & (first != second)]
    return orders, texts[either[0]] if len(either) else None


def dates(texts: pd.Series, order: str | None) -> pd.Series:
    """NaT where a text is no date in this order. Times with an offset become UTC."""
    month_first = texts.where(looks_like_date(texts))
    parts = texts.str.extract(_DAY_AND_MONTH)
    # The parser would swap an impossible month with the day, in silence.
    month_first = month_first.mask(parts[2 if order == "dmy" else 0].astype(float) > 12)
    swap = r"\2/\1/" if order == "dmy" else r"\1/\2/"
    month_first = month_first.str.replace(r"^(\d\d?)[/.-](\d\d?)[/.-]", swap, regex=True)
    moments = pd.to_datetime(month_first, format="mixed", errors="coerce", utc=True)
    return moments.dt.tz_localize(None).dt.as_unit("us")
